package trail

import (
	"cmp"
	"context"
	"time"

	"terraform-provider-retention/internal/lists"
)

// Cause is why the work under a context is done.
type Cause struct {
	// Action is TTL or Erasure while one of those removes archived rows.
	Action    Action
	Reference Reference
	// IsRedundant is set while stranded copies are discarded whose rows were found elsewhere.
	IsRedundant bool
}

// removal names a removal of archived rows.
func (c Cause) removal(otherwise Action) Action {
	if c.Action == TTL || c.Action == Erasure {
		return c.Action
	}
	return otherwise
}

type causeKey struct{}

// WithCause opens the work of a TTL or an erasure. Each commit under the context records its reference.
func WithCause(ctx context.Context, action Action, reference Reference) context.Context {
	return context.WithValue(ctx, causeKey{}, Cause{Action: action, Reference: reference})
}

// WithReference opens the work of any other resource.
func WithReference(ctx context.Context, reference Reference) context.Context {
	return WithCause(ctx, "", reference)
}

// AsRedundant is for a commit that discards stranded copies and so destroys nothing.
func AsRedundant(ctx context.Context) context.Context {
	cause := CauseOf(ctx)
	cause.IsRedundant = true
	return context.WithValue(ctx, causeKey{}, cause)
}

// CauseOf is zero outside the work of any resource.
func CauseOf(ctx context.Context) Cause {
	cause, _ := ctx.Value(causeKey{}).(Cause)
	return cause
}

// Via is the command that did something.
type Via string

// The commands.
const (
	Apply Via = "apply"
	Run   Via = "run"
)

// Actor is who did something.
type Actor struct {
	Via Via `json:"via"`
	// DatabaseUser is filled in by the database, as it stores the event.
	DatabaseUser string `json:"database_user,omitempty"`
	// AWSIdentity is an ARN, if the settings tell it.
	AWSIdentity string `json:"aws_identity,omitempty"`
}

type viaKey struct{}

// WithRun marks work that no apply does.
func WithRun(ctx context.Context) context.Context { return context.WithValue(ctx, viaKey{}, Run) }

// Stamp makes events ready to store: it leaves out the empty ones, and adds when, who and why.
// An event that has a reference keeps it.
func Stamp(ctx context.Context, now time.Time, awsIdentity string, events []Event) []Event {
	via, _ := ctx.Value(viaKey{}).(Via)
	return lists.Map(lists.Reject(events, Event.isEmpty), func(event Event) Event {
		event.At = now.UTC().Truncate(time.Microsecond)
		event.Actor = Actor{Via: cmp.Or(via, Apply), AWSIdentity: awsIdentity}
		event.Reference = cmp.Or(event.Reference, CauseOf(ctx).Reference)
		return event
	})
}
