package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// loadRemains reads those tables of a ledger that the catalog has.
func (s *Store) loadRemains(ctx context.Context, t tables) (Ledger, error) {
	existing, err := s.warehouse.Existing(ctx, t.head, t.slices)
	switch {
	case err != nil || len(existing) == 0:
		return Ledger{}, err
	case !slices.Contains(existing, t.head):
		return s.loadIncomplete(ctx, t.selectHeadless())
	case !slices.Contains(existing, t.slices):
		return s.loadIncomplete(ctx, t.selectHead())
	}
	return s.loadWhole(ctx, t)
}

func (s *Store) exists(ctx context.Context, table sqlname.Relation) (bool, error) {
	_, err := s.warehouse.FindRelation(ctx, table)
	if errors.Is(err, warehouse.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) loadIncomplete(ctx context.Context, query redshiftsql.Statement) (Ledger, error) {
	rows, err := s.warehouse.Query(ctx, query)
	if err != nil || len(rows) == 0 {
		return Ledger{Incomplete: true}, err
	}
	l, err := parseLedger(rows)
	l.Incomplete = true
	return l, err
}

// Complete creates whatever is missing of a source's ledger, empty. What is there stays.
func (s *Store) Complete(ctx context.Context, source sqlname.Relation) error {
	t := s.tablesOf(source)
	if err := s.createIfAbsent(ctx, t.slices, t.createSlices()); err != nil {
		return err
	}
	if err := s.createIfAbsent(ctx, t.head, t.createHead()); err != nil {
		return err
	}
	return warehouse.RetryConflicts(ctx, func() error { return s.warehouse.Transact(ctx, redshiftsql.Lock(t.head), t.insertHeadIfNone()) })
}

// Rename gives a ledger the layout and the tables' names of another source, in place of any unused ledger of that one.
func (s *Store) Rename(ctx context.Context, base Ledger, layout Layout) (Ledger, error) {
	from, to := s.tablesOf(base.Layout.Source), s.tablesOf(layout.Source)
	var changes []redshiftsql.Statement
	hasSlices, err := s.exists(ctx, to.slices)
	if err != nil {
		return Ledger{}, err
	}
	if hasSlices {
		changes = append(changes, redshiftsql.Lock(to.slices), to.guardUnused(), redshiftsql.DropTable(to.slices))
	}
	hasHead, err := s.exists(ctx, to.head)
	if err != nil {
		return Ledger{}, err
	}
	if hasHead {
		changes = append(changes, redshiftsql.DropTable(to.head))
	}
	changes = append(changes, redshiftsql.RenameTable(from.head, to.head.Name), redshiftsql.RenameTable(from.slices, to.slices.Name))
	next := base
	next.Layout = layout
	next.Sequence++
	return s.Recording(trail.Renamed(layout.Source, base.Layout.Source)).compareAndSet(ctx, from, base.Sequence, next, changes...)
}

func (t tables) selectHead() redshiftsql.Statement {
	return redshiftsql.Statement("SELECT format_version, sequence_number, token, layout, CAST(NULL AS VARCHAR) FROM " + t.head.SQL())
}

// selectHeadless reads the slices under the head that a new ledger has.
func (t tables) selectHeadless() redshiftsql.Statement {
	const blank = "(SELECT %d AS format_version, 0 AS sequence_number, CAST('' AS VARCHAR) AS token, CAST('{}' AS VARCHAR) AS layout)"
	return t.selectUnder(fmt.Sprintf(blank, FormatVersion), 0)
}

func (t tables) insertHeadIfNone() redshiftsql.Statement {
	return redshiftsql.Statement(fmt.Sprintf("INSERT INTO %[1]s SELECT %[2]d, 0, CAST('' AS VARCHAR), CAST('{}' AS VARCHAR) "+
		"FROM (SELECT COUNT(*) AS heads FROM %[1]s) AS counted WHERE heads = 0", t.head.SQL(), FormatVersion))
}

func (t tables) guardUnused() redshiftsql.Statement {
	return redshiftsql.Guard("COUNT(*) = 0", t.slices.SQL()+" WHERE state <> 'discarded'")
}
