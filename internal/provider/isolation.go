package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// When one instance of a for_each fails, Terraform applies no instance of any resource that refers to it, also across the instances of a module.
// So a table's problem can leave the other tables alone only as a warning, and the provider must then stop that table's own resources.

func isolateProblemsArgument() schema.Attribute {
	return schema.BoolAttribute{
		Optional: true,
		MarkdownDescription: "Whether a problem of this table lets Terraform go on with the other tables of a `for_each`. " +
			"If it is `true`, a problem that arises while the settings are unchanged is only a warning in the apply. " +
			"Any work of this table's policy, tiers, restores and erasures still fails, and each plan still shows the problem and exits with 2. " +
			"Defaults to `false`.",
	}
}

// isolating is a kind that has isolate_problems.
type isolating[M, S any] interface {
	IsolatesProblems(m *M) types.Bool
	// ExternalTable is the one whose other resources must not go on.
	ExternalTable(spec S) sqlname.Relation
}

var (
	_ isolating[externalTableModel, redshift.Table] = externalTableKind{}
	_ isolating[unionViewModel, redshift.View]      = unionViewKind{}
)

func (externalTableKind) IsolatesProblems(m *externalTableModel) types.Bool { return m.IsolateProblems }

func (externalTableKind) ExternalTable(spec redshift.Table) sqlname.Relation { return spec.Name }

func (unionViewKind) IsolatesProblems(m *unionViewModel) types.Bool { return m.IsolateProblems }

func (unionViewKind) ExternalTable(spec redshift.View) sqlname.Relation { return spec.Table }

// isolate reports whether it has turned the failure of an update into a warning. It never does so for a change of settings,
// such as a new hold, which the state would then claim to be in force.
func (r *managed[M, S, T, P]) isolate(ctx context.Context, b bound[M, S, T], prior modelSource, failure error, diags *diag.Diagnostics) bool {
	kind, isIsolating := r.kind.(isolating[M, S])
	if !isIsolating || !kind.IsolatesProblems(&b.model).ValueBool() {
		return false
	}
	_, isProblem := errors.AsType[report.Problem](failure)
	if !isProblem && !isInputError(failure) || !b.meansTheSameAs(r.bind(ctx, prior, &diag.Diagnostics{})) {
		return false
	}
	r.addNotices(ctx, diags, b, []report.Notice{{Summary: "has a problem, and is left as it is", Detail: sentence(failure.Error()), Impact: report.Obstacle}})
	site(b.site).(*warehouseSite).stop(kind.ExternalTable(b.spec), fmt.Errorf("%s has a problem, which a warning of this apply gives: mend that first", b.id))
	return true
}

// stop makes each later use of an external table fail.
func (p *plannedObjects) stop(table sqlname.Relation, reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped[table] = reason
}
