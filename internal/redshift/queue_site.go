package redshift

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/queue"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// queueSite is the queue.Site of a warehouse.
type queueSite struct {
	engine   *Engine
	queue    Queue
	progress queueProgress
	// planned tables stand in for those that the warehouse has.
	planned  []Table
	takeTurn turnTaker
}

func (s queueSite) archives(ctx context.Context) ([]Table, error) {
	declared, err := s.engine.Archives(ctx)
	unplanned := lists.Reject(declared, func(t Table) bool {
		return slices.ContainsFunc(s.planned, func(planned Table) bool { return planned.Name == t.Name })
	})
	return append(unplanned, lists.Filter(s.planned, func(t Table) bool { return t.Source != nil })...), err
}

func (s queueSite) Links(ctx context.Context) (family.Links, error) {
	archives, err := s.archives(ctx)
	return linksOf(archives), err
}

func (s queueSite) Referrers(ctx context.Context, table sqlname.Relation) ([]sqlname.Relation, error) {
	keys, err := findForeignKeys(ctx, s.engine.warehouse, table)
	return lists.Map(keys, func(key foreignKey) sqlname.Relation { return key.table }), err
}

func (s queueSite) Read(ctx context.Context, table queue.Listed, of queue.Subjects, look func(queue.Target) error) error {
	hot, err := s.open(ctx, table, of)
	if err != nil {
		return err
	}
	return hot.withTarget(ctx, look)
}

// Change starts again if the table gets an archive, as it may in the same apply.
func (s queueSite) Change(ctx context.Context, table queue.Listed, of queue.Subjects, work func(queue.Target) error) error {
	err := s.change(ctx, table, of, work)
	if !errors.Is(err, errArchiveBegun) {
		return err
	}
	s.engine.store.ForgetDeclarations()
	return s.change(ctx, table, of, work)
}

func (s queueSite) change(ctx context.Context, table queue.Listed, of queue.Subjects, work func(queue.Target) error) error {
	t, err := s.engine.archiveOf(ctx, table.Table, nil)
	if err != nil {
		return err
	}
	if t.Source == nil {
		return s.changeUnarchived(ctx, table, of, work)
	}
	release, err := s.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	// A pass is long, and a hold may have been declared since it began.
	if err := s.engine.store.Reread(ctx, t.Key()); err != nil {
		return err
	}
	hot, err := s.open(ctx, table, of)
	if err != nil {
		return err
	}
	a := hot.archive
	if a == nil { // The same apply has destroyed the external table while this waited.
		return ledger.ErrOvertaken
	}
	if err := a.heedDeclaredHolds(ctx); err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	if err := a.takeOver(ctx); err != nil {
		return err
	}
	err = hot.withTarget(ctx, work)
	switch {
	case errors.Is(err, ledger.ErrOvertaken):
		return errors.Join(err, a.giveWay(ctx))
	case err != nil && len(a.ledger.Slices(ledger.Unloading)) > 0:
		return errors.Join(err, a.cleanUp(ctx))
	}
	return err
}

// changeUnarchived looks again afterwards, since a new archive may have taken the rows before they were counted.
func (s queueSite) changeUnarchived(ctx context.Context, table queue.Listed, of queue.Subjects, work func(queue.Target) error) error {
	hot, err := s.open(ctx, table, of)
	if err != nil {
		return err
	}
	if hot.archive != nil {
		return errArchiveBegun
	}
	if err := hot.withTarget(ctx, work); err != nil {
		return err
	}
	if err := s.engine.store.Reread(ctx, store.Key{Kind: store.KindTable}); err != nil {
		return err
	}
	t, err := s.engine.archiveOf(ctx, table.Table, nil)
	if t.Source != nil {
		return errArchiveBegun
	}
	return err
}

func (s queueSite) open(ctx context.Context, table queue.Listed, of queue.Subjects) (*queueTable, error) {
	archives, err := s.archives(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkNoHoldSelectsFrom(table.Table, archives); err != nil {
		return nil, err
	}
	hot := &queueTable{site: s, listed: table, subjects: s.progress.subjects(of)}
	t, err := s.engine.archiveOf(ctx, table.Table, s.planned)
	if err != nil {
		return nil, err
	}
	if t.Source == nil {
		return hot, hot.openUnarchived(ctx)
	}
	if t.Source.Table != table.Table {
		return nil, report.InputErrorf(queue.ArgTables, "%s is one of the tables of %s, which have one archive: list that pattern in its place", table.Table, t.Source)
	}
	hot.archive, err = s.engine.openWithSource(ctx, t)
	if errors.Is(err, errNoSource) {
		return nil, queue.MissingTable(table.Table)
	}
	if fault, isInput := errors.AsType[*report.InputError](err); isInput {
		return nil, report.Problemf("The archive of %s cannot be opened until external table %s is put right: %s.", table.Table, t.Name, fault)
	}
	if err != nil {
		return nil, err
	}
	return hot, hot.openArchived(ctx)
}

// checkHasNoOtherArchive is for a table that no external table declares. Its rows may be archived all the same:
// by one that was destroyed, or under a former name.
func (s queueSite) checkHasNoOtherArchive(ctx context.Context, name sqlname.Relation, table warehouse.Table) error {
	e := s.engine
	stored, err := e.store.Load(ctx, name)
	if err != nil {
		return err
	}
	if len(stored.Slices(ledger.Kept...)) > 0 {
		return report.Problemf("Refusing to erase from %s: its archive at %s would keep the subjects' rows, and no retention_external_table declares it. Declare it again.",
			name, stored.Layout.Location)
	}
	archives, err := s.archives(ctx)
	if err != nil {
		return err
	}
	if err := e.checkNoHeldTableIsMissing(ctx, name, archives); err != nil {
		return err
	}
	for _, t := range lists.Reject(archives, func(t Table) bool { return t.Source.IsPattern }) {
		mayBe, err := e.Planning().mayHaveBecome(ctx, t, table)
		if err != nil {
			return err
		}
		if mayBe {
			return report.Problemf("Refusing to erase from %[1]s: it has all the columns of %[2]s, which no longer exists, and whose archive would keep the subjects' rows. "+
				"If it is that table, apply %[3]s with previous_table first. If not, create %[2]s again, empty.", name, t.Source, t.Name)
		}
	}
	return nil
}

// mayHaveBecome reports whether an archive's source is gone, and a table has all its columns.
func (e *Engine) mayHaveBecome(ctx context.Context, t Table, table warehouse.Table) (bool, error) {
	if _, err := e.warehouse.FindTable(ctx, t.Source.Table); !errors.Is(err, warehouse.ErrNotFound) {
		return false, err
	}
	a, err := e.open(ctx, t)
	if err != nil {
		return false, err
	}
	lacks := func(archived redshiftsql.Column) bool {
		return !slices.ContainsFunc(table.Columns, func(c warehouse.Column) bool { return c.Name.Folded() == archived.Name.Folded() })
	}
	return len(a.ledger.Slices(ledger.Kept...)) > 0 && !slices.ContainsFunc(a.holdableColumns(), lacks), nil
}
