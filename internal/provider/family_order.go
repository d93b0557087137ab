package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A policy must not purge a parent before the external table of a new child exists, and nothing in the configuration says so.
// Terraform takes the two in either order:
//
//   - If the child is planned first, the policy lists it in joining_tables. Terraform plans the policy again just before it applies it,
//     and stops unless the list is the same. It is the same only once the child's turn has come, so the policy can wait for it.
//   - If the policy is planned first, the child's plan fails.

const (
	// siblingGrace lets the tables that Terraform has begun beside a policy be planned before it. It only makes the failure rare.
	siblingGrace = 100 * time.Millisecond
	// joiningWait bounds the wait for a table that Terraform has planned and then not applied.
	joiningWait = 10 * time.Minute
)

func joiningTablesAttribute() schema.ListAttribute {
	return schema.ListAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "The tables that the same plan joins to this one with `time_from`, or null if there are none. " +
			"No row is purged until their external tables exist.",
	}
}

// related is a kind whose plan bears on a family.
type related[M, S any, T site] interface {
	// PlanFamily reports whether the plan changes the family, so that what Read found is out of date.
	PlanFamily(ctx context.Context, p *providerData, b *bound[M, S, T], prior bound[M, S, T], settled bool) (isChanged bool, err error)
}

func (r *managed[M, S, T, P]) planFamily(ctx context.Context, b *bound[M, S, T], prior bound[M, S, T], settled bool, diags *diag.Diagnostics) (isChanged bool) {
	kind, isRelated := r.kind.(related[M, S, T])
	if !isRelated {
		return false
	}
	isChanged, err := kind.PlanFamily(ctx, r.provider, b, prior, settled)
	addError(diags, "Cannot Plan "+b.id.String(), err)
	return isChanged
}

// linkedTable is the part of an external table that places it in a family. It is often known when the rest is not.
type linkedTable struct {
	source sqlname.Relation
	link   family.Link
	// applied is nil unless the plan gives the table this link. It is closed when the table has had its turn.
	applied chan struct{}
}

// plannedPolicy is a policy that has work to do.
type plannedPolicy struct {
	table   sqlname.Relation
	purges  bool
	joining []string
}

// familyOrder is what one warehouse's tables and policies have planned so far. Its zero value is ready to use.
type familyOrder struct {
	mu sync.Mutex
	// declared has the tables as they were last read from the warehouse, and tables has those that were planned.
	declared, tables map[sqlname.Relation]linkedTable
	policies         []plannedPolicy
}

// plannedFamilies is the families as the plan leaves them.
type plannedFamilies struct {
	// tables is by the name of the external table.
	tables map[sqlname.Relation]linkedTable
	links  family.Links
	// joined are the sources to which the plan gives a link.
	joined []sqlname.Relation
}

func (o *familyOrder) families() plannedFamilies {
	f := plannedFamilies{tables: map[sqlname.Relation]linkedTable{}, links: family.Links{}}
	maps.Copy(f.tables, o.declared)
	maps.Copy(f.tables, o.tables)
	for _, t := range f.tables {
		f.links[t.source] = t.link
		if t.applied != nil {
			f.joined = append(f.joined, t.source)
		}
	}
	return f
}

func (f plannedFamilies) sourceOf(policy plannedPolicy) sqlname.Relation {
	return f.tables[policy.table].source
}

func (f plannedFamilies) ancestorsOf(policy plannedPolicy) []sqlname.Relation {
	chain, _ := f.links.Chain(f.sourceOf(policy)) // The table's own plan reports a cycle.
	return chain.Parents()
}

func (f plannedFamilies) joining(policy plannedPolicy) []string {
	if !policy.purges || len(f.joined) == 0 {
		return nil
	}
	relatives := slices.Concat(f.links.Members(f.sourceOf(policy))[1:], f.ancestorsOf(policy))
	joining := lists.Filter(f.joined, func(source sqlname.Relation) bool { return slices.Contains(relatives, source) })
	return slices.Sorted(slices.Values(lists.Map(joining, sqlname.Relation.String)))
}

// checkOnePolicy refuses two policies of this plan in one family. The engine sees only those that are declared.
func (f plannedFamilies) checkOnePolicy(policies []plannedPolicy) error {
	governed := lists.Map(policies, f.sourceOf)
	for _, policy := range policies {
		for _, ancestor := range f.ancestorsOf(policy) {
			if slices.Contains(governed, ancestor) {
				return errors.New(redshift.RefuseChildPolicy(f.sourceOf(policy), ancestor).Error()) // The resource in hand may be neither policy.
			}
		}
	}
	return nil
}

func (o *familyOrder) planTable(name sqlname.Relation, t linkedTable, isApplying bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.tables == nil {
		o.tables = map[sqlname.Relation]linkedTable{}
	}
	o.tables[name] = t
	families := o.families()
	for _, policy := range o.policies {
		// During an apply, Terraform has stopped such a policy already.
		if missed := lists.Without(families.joining(policy), policy.joining); len(missed) > 0 && !isApplying {
			return fmt.Errorf("the policy of %s was planned before %s joined its family, so it would neither count nor wait for those rows. Nothing has changed: "+
				"add this external table to the depends_on of that policy, or apply it first with -target", policy.table, report.Brief(missed))
		}
	}
	return families.checkOnePolicy(o.policies)
}

func (o *familyOrder) setDeclared(declared []redshift.Table) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.declared = map[sqlname.Relation]linkedTable{}
	for _, t := range declared {
		o.declared[t.Name] = linkedTableOf(t)
	}
}

func (o *familyOrder) planPolicy(policy plannedPolicy) (joining []string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	families := o.families()
	policy.joining = families.joining(policy)
	o.policies = append(o.policies, policy)
	return policy.joining, families.checkOnePolicy(o.policies)
}

// release ends the wait for a table, whether or not its apply has succeeded.
func (o *familyOrder) release(name sqlname.Relation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.tables[name]
	if t.applied == nil {
		return
	}
	select {
	case <-t.applied:
	default:
		close(t.applied)
	}
}

func (o *familyOrder) has(name sqlname.Relation) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, isPlanned := o.tables[name]
	return isPlanned
}

func (o *familyOrder) find(source string) linkedTable {
	o.mu.Lock()
	defer o.mu.Unlock()
	t, _ := lists.Find(slices.Collect(maps.Values(o.tables)), func(t linkedTable) bool { return t.source.String() == source })
	return t
}

// unknownFamilies refuses a plan that cannot tell which policy a new child belongs to. Its zero value is ready to use.
type unknownFamilies struct {
	mu                   sync.Mutex
	children, policies   bool
	isChildUnknown       bool
	isPolicyTableUnknown bool
}

func (u *unknownFamilies) planChild(isUnknown bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.children = true
	u.isChildUnknown = u.isChildUnknown || isUnknown
	return u.check()
}

func (u *unknownFamilies) planPolicy(isUnknown bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.policies = true
	u.isPolicyTableUnknown = u.isPolicyTableUnknown || isUnknown
	return u.check()
}

func (u *unknownFamilies) check() error {
	if u.isChildUnknown && u.policies || u.isPolicyTableUnknown && u.children {
		return errors.New("this plan has a new time_from and a policy that purges, and the warehouse or the names of their tables are not known until apply, " +
			"so it cannot tell which rows must leave together: apply the external tables first, with -target")
	}
	return nil
}
