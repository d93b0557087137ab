package provider

import (
	"context"
	"time"

	"terraform-provider-retention/internal/report"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// kind is what sets one resource type apart. M is its Terraform model, S is the engine's form of that model,
// called the spec, and T is the type of its site.
//
// The methods are exported because the linter cannot follow unexported ones through a generic interface.
type kind[M, S any, T site] interface {
	TypeName() string
	Schema() schema.Schema
	Parse(p *parser, m *M) (resourceID, S)
	// Load sets the arguments of an imported object. The name is the local name of its id.
	Load(ctx context.Context, s T, name string, set setter) error
	Inspect(ctx context.Context, s T, spec S, m *M) (report.Report, error)
	Apply(ctx context.Context, s T, spec S, m *M) error
	Drop(ctx context.Context, s T, spec S) error
}

// setter sets one top-level attribute in the state of an imported resource.
type setter func(attribute string, value any)

// The interfaces below are optional, and found by type assertion. A kind declares each one that it has in a
// blank variable, so that a wrong signature fails the build.

// scheduled is a kind with cutoffs: attributes that follow from the clock, and that the apply never passes.
type scheduled[M, S any, T site] interface {
	// Schedule sets the cutoffs as they stand at now.
	Schedule(ctx context.Context, s T, spec S, now time.Time, m *M) error
	// Unschedule makes the cutoffs unknown.
	Unschedule(m *M)
}

// observed is a kind with attributes that tell how far its work has got.
type observed[M, S any, T site] interface {
	// Observe reads those attributes from the live system. It sets them even if it fails, because Read stores
	// the model when the error is a problem.
	Observe(ctx context.Context, s T, spec S, m *M) error
	// Expect plans them. It copies them from same, or makes them unknown if same is nil.
	Expect(m, same *M)
}

// pinned is a kind whose apply is bound to a value of the live system, such as the digest of a manifest.
// Terraform plans again at apply, with no refresh, so the two plans agree only on what Read has put in state.
type pinned[M, S any, T site] interface {
	// Pin reads the value from the live system.
	Pin(ctx context.Context, s T, spec S, m *M) error
	// PlanPin plans the value. It copies it from prior, unless that is nil or is about something else.
	PlanPin(ctx context.Context, b *bound[M, S, T], prior *M) error
}

// movedByRuns is a pinned kind whose value a run changes.
type movedByRuns[M any] interface {
	// HidePin ends a Read. If there is no work, it moves the value to private state and puts back the one from before.
	HidePin(ctx context.Context, m, was *M, isIdle bool, private privateState, diags *diag.Diagnostics)
	// RevealPin sets the value that Read has found.
	RevealPin(ctx context.Context, m *M, private privateState)
}

// abridged is a kind with a long attribute that a reviewer need not read.
type abridged[M any] interface {
	// Abridge makes it unknown in the plan of a create. Apply then sets it.
	Abridge(m *M)
}

// owned is a kind whose object another configuration can take over, and whose arguments do not say whose it is.
// Private state keeps the owner from the last apply for the destroy.
type owned[S any, T site] interface {
	Owner(ctx context.Context, s T, spec S) (string, error)
	OwnedBy(spec S, owner string) S
}

// randomlyNamed is a kind whose arguments are secret, so that its id must not follow from them. Its first Apply sets the id.
type randomlyNamed[S any] interface {
	// WithID adds the id that is in state to the spec.
	WithID(spec S, id types.String) S
}

// aliased is a kind whose object can have several ids.
type aliased[S any, T site] interface {
	// CanonicalID is the same for all of them.
	CanonicalID(ctx context.Context, s T, id resourceID, spec S) resourceID
}

// nameable is a kind of which a table can have several, if they have different names.
type nameable interface {
	NameArgument() string
}

// holder is a kind that declares legal holds. Private state keeps those that Read found, and the apply lifts no other.
type holder[M, S any, T site] interface {
	// Refresh is the Inspect of a Read. It gives the holds that the live system has, and takes them as seen.
	Refresh(ctx context.Context, s T, spec S, m *M) (report.Report, tableHolds, error)
	// Holds gives those of the configuration, which may be known while the rest is not.
	Holds(spec S, m *M) (holds tableHolds, known bool)
	Seeing(spec S, seen tableHolds) S
}

// destructive is a kind that deletes rows for good, and so must come after any change to the holds on them.
type destructive[M any] interface {
	// Targets gives the ids of the holders whose rows it deletes.
	Targets(p *parser, m *M) []resourceID
	// HoldChanges gives the attribute that ties its plan to the holder's.
	HoldChanges(m *M) *types.List
}

// parent is a kind that other resources refer to. They need its planned form to preview their own work.
type parent[S any, T site] interface {
	// Share gives the site the planned spec, which is nil if it is not fully known.
	Share(s T, name string, spec *S) error
}
