package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// maxFamily is how many tables one purge has room for. Each takes four of a transaction's 40 statements, and they share up to 15.
const maxFamily = 6

// members are the archives that one policy selects the rows of: its own table's, then its descendants', each after its parent.
// Most have only the first.
type members []*tableArchive

func (m members) root() *tableArchive { return m[0] }

// openFamily opens the archives under a policy, and refuses a policy that could part a child from its parent.
func (e *Engine) openFamily(ctx context.Context, t Table, p Policy) (members, error) {
	related, err := e.relativesOf(ctx, t)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(related.checkNoChildIsMissed(t), related.checkFits(t, p), e.checkOnlyPolicy(ctx, t, related)); err != nil {
		return nil, err
	}
	var opened members
	for _, table := range append([]Table{t}, related.descendants...) {
		a, err := e.openWithSource(ctx, table)
		if err != nil {
			return nil, asFamilyError(err, t, table)
		}
		if a.undatable != nil {
			return nil, asFamilyError(a.undatable, t, table)
		}
		a.parent, _ = lists.Find(opened, func(other *tableArchive) bool { return other.table.Source.Table == table.Source.TimeFrom.Parent })
		opened = append(opened, a)
	}
	opened.root().store = e.store.AlsoFollowing(lists.Map(related.descendants, func(t Table) store.Declarable { return t })...)
	return opened, opened.checkColumns()
}

// asFamilyError keeps an error in a child's settings from pointing at the arguments of its parent's resource.
func asFamilyError(err error, root, member Table) error {
	if _, isInput := errors.AsType[*report.InputError](err); !isInput || member.Name == root.Name {
		return err
	}
	return report.InputErrorf(ArgExternalTable, "the rows of %s go with those of %s, and in its external table %s", member.Source, root.Source, err.Error())
}

func (r relatives) checkFits(t Table, p Policy) error {
	subquery, _ := p.Where.OtherTable()
	switch {
	case len(r.descendants) == 0:
		return nil
	case slices.Contains(sourceNames(r.descendants), subquery):
		return report.InputErrorf(ArgWhere, "the subquery reads %s, whose rows the same purge deletes, so other rows would match halfway through it: test a column of %s, or select from a table outside its family",
			subquery, t.Source)
	case p.Purge == PurgeRebuild:
		return report.InputErrorf(ArgPurge, `the rows of %s leave in one transaction with those of %s, which has no room for a rebuild: set purge = "delete", with vacuum = true to free the space`,
			t.Source, report.Brief(sourceNames(r.descendants)))
	case len(r.descendants) >= maxFamily:
		return report.InputErrorf(ArgExternalTable, "%d tables take their time from %s, and one transaction has room for %d beside it: give some of them a time column and a policy of their own",
			len(r.descendants), t.Source, maxFamily-1)
	}
	return nil
}

func sourceNames(tables []Table) []sqlname.Relation { return lists.Map(tables, Table.sourceTable) }

func (e *Engine) checkOnlyPolicy(ctx context.Context, t Table, related relatives) error {
	if len(related.ancestors)+len(related.descendants) == 0 {
		return nil
	}
	policies, err := store.AllDeclared[Policy](ctx, e.store)
	if err != nil {
		return err
	}
	hasPolicy := func(other Table) bool {
		return slices.ContainsFunc(policies, func(p Policy) bool { return p.Table == other.Name })
	}
	if ancestor, found := lists.Find(related.ancestors, hasPolicy); found {
		return RefuseChildPolicy(t.Source.Table, ancestor.Source.Table)
	}
	if child, found := lists.Find(related.descendants, hasPolicy); found {
		return report.InputErrorf(ArgExternalTable, "%s takes its time from %s and has a policy of its own, but the two must leave together: destroy the policy of %[1]s first, and then add this one",
			child.Source, t.Source)
	}
	return nil
}

// RefuseChildPolicy is the error for a policy on a table whose ancestor has one.
func RefuseChildPolicy(child, ancestor sqlname.Relation) error {
	return report.InputErrorf(ArgExternalTable, "%s takes its time from %s, whose policy archives the rows of both: remove the policy of %[1]s", child, ancestor)
}

// checkColumns refuses a family that could not be joined in the archive, or whose guards are too long for one transaction.
func (m members) checkColumns() error {
	size := 0
	for _, a := range m {
		size += len(a.source.Detached().GuardUnchanged([]period.Period{a.source.Time.Calendar.At(a.Now())}, ledger.Fingerprint{}))
		if a.parent == nil {
			continue
		}
		for _, name := range a.source.TimeFrom.Parents {
			if !slices.ContainsFunc(a.parent.source.Columns, func(c redshiftsql.Column) bool { return c.Name == name }) {
				return report.InputErrorf(ArgExternalTable, "%s finds its parents by column %s of %s, which is not archived: keep that column in the archive", a.table.Source, name, a.parent.table.Source)
			}
		}
	}
	if len(m) > 1 && size > maxColumnSQL {
		return report.InputErrorf(ArgExternalTable, "naming every column of %s and its children takes %d bytes of SQL, and the Data API leaves room for %d: give the widest child a time column and a policy of its own",
			m.root().table.Source, size, maxColumnSQL)
	}
	return nil
}

// familyShare is what a family takes of one table's due rows. The zero value takes them all.
type familyShare struct {
	// spared has the children of the policy's own table, if a descendant has two parents.
	spared []redshiftsql.Child
	// parent is the selection of a child's parent, if that leaves rows behind.
	parent *redshiftsql.Source
}

func (f familyShare) of(source redshiftsql.Source) redshiftsql.Source {
	if f.parent != nil {
		return source.Under(*f.parent)
	}
	return source.Sparing(f.spared)
}

// leavesRows reports whether a policy may take only some of a due period's rows.
func (a *tableArchive) leavesRows(p Policy) bool {
	return !p.Where.IsZero() || len(a.share.spared) > 0 || a.share.parent != nil
}

// selection is selectionOf for a member of a family, which is never a set of period tables.
func (a *tableArchive) selection(plan policyPlan) redshiftsql.Source {
	return a.selectionOf(period.Period{}, plan.hot.where)
}

func (m members) childrenOf(parent *tableArchive) []redshiftsql.Child {
	return lists.Map(lists.Filter(m, func(a *tableArchive) bool { return a.parent == parent }), func(a *tableArchive) redshiftsql.Child {
		return redshiftsql.Child{Table: a.source.Table, Link: a.source.TimeFrom.Link, Children: m.childrenOf(a)}
	})
}

// takeFamilyTurns is takeTurn for a table and its descendants. Everyone takes them in the same order.
func (e *Engine) takeFamilyTurns(ctx context.Context, t Table) (release func(), err error) {
	related, err := e.relativesOf(ctx, t)
	if err != nil {
		return nil, err
	}
	var releases []func()
	release = func() {
		for _, one := range releases {
			one()
		}
	}
	for _, name := range append([]sqlname.Relation{t.Name}, namesOf(related.descendants)...) {
		one, err := e.takeTurn(ctx, name)
		if err != nil {
			release()
			return nil, err
		}
		releases = append(releases, one)
	}
	return release, nil
}
