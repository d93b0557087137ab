package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// isForAnother reports whether a restore only goes along with that of another table of its family.
func (r Restore) isForAnother() bool { return r.For != sqlname.Relation{} }

// ofFamily lists a restore among those that bring back the rest of its family, parents first.
func (c Archive) ofFamily(r Restore) []Restore {
	if !r.GoesBack() {
		return []Restore{r}
	}
	return lists.Map(c.familyOf(r.Table), func(member Table) Restore {
		along := r
		if member.Name != r.Table {
			along.Table = member.Name
			along.For = r.Table
		}
		return along
	})
}

// restoreFamily loads each table, and confirms the restore once all have been.
// A table may refer to a later one by a foreign key, so one that is refused for that has another turn after the others.
func (s *session) restoreFamily(ctx context.Context, r Restore) error {
	ctx = trail.WithReference(ctx, r.Reference)
	all := s.client.ofFamily(r)
	outcome, mayRetry := s.restoreEach(ctx, all)
	for turn := 1; mayRetry && turn < len(all); turn++ {
		outcome, mayRetry = s.restoreEach(ctx, all)
	}
	if len(outcome.failures) == 0 && len(all) > 1 {
		table, _ := s.client.table(r.Table)
		err := s.change(ctx, table, func(a *tableArchive) error { return a.confirmRestore(ctx, r) })
		outcome.add(err)
	}
	return outcome.err()
}

// restoreEach gives each table one turn. It goes on after a refusal by a foreign key, which another turn may get past, and stops at any other failure.
func (s *session) restoreEach(ctx context.Context, all []Restore) (outcome outcomes, mayRetry bool) {
	for _, each := range all {
		table, _ := s.client.table(each.Table)
		err := s.change(ctx, table, func(a *tableArchive) error { return a.restore(ctx, each) })
		outcome.add(err)
		if !report.IsSettled(err) && !errors.Is(err, ErrReferenced) {
			return outcome, false
		}
	}
	return outcome, len(outcome.failures) > 0
}

func (a *tableArchive) confirmRestore(ctx context.Context, r Restore) error {
	l, _ := a.ledger.restore(r.Name())
	if !l.Tentative {
		return nil
	}
	l.Tentative = false
	return a.transact(ctx, l.record, nil, nil)
}

// standsFor reports whether an apply has left a restore on record with these settings.
func (l restoreRecord) standsFor(r Restore) bool {
	return l.isSame(r) && (!l.Tentative || r.isForAnother())
}

// familyRestores lists the standing restores that need a table's files: its own, and those that bring back its family.
func (a *tableArchive) familyRestores(ctx context.Context) ([]restoreRecord, error) {
	restores := a.ledger.standingRestores()
	for _, other := range a.client.familyOf(a.table.Name) {
		if other.Name == a.table.Name {
			continue
		}
		theirs, err := loadLedger(ctx, a.source, other.Name)
		if err != nil {
			return nil, err
		}
		restores = append(restores, lists.Filter(theirs.standingRestores(), restoreRecord.GoesBack)...)
	}
	return restores, nil
}

// awaitingParents picks the slices of the days whose parents are still in the archive.
func (a *tableArchive) awaitingParents(ctx context.Context, r Restore, toLoad []ledger.Slice) ([]ledger.Slice, error) {
	if !r.GoesBack() || len(a.ledger.TimeFrom) == 0 {
		return nil, nil
	}
	parent, err := loadLedger(ctx, a.source, a.ledger.TimeFrom[0].Parent)
	if err != nil {
		return nil, err
	}
	return lists.Filter(toLoad, func(s ledger.Slice) bool { return len(parent.slicesOf(s.Period, ledger.Purged, ledger.Cold)) > 0 }), nil
}

func (a *tableArchive) explainAwaitedParents(awaiting []ledger.Slice) error {
	if len(awaiting) == 0 {
		return nil
	}
	return report.Incomplete(fmt.Sprintf("The rows of %s in %s are loaded once those days of %s are restored.", ledger.SpanOf(awaiting), a.table.Name, a.ledger.TimeFrom[0].Parent))
}

// checkHaveParents does for a time_from what a foreign key would. A parent may have been deleted, or archived again on another day.
func (a *tableArchive) checkHaveParents(ctx context.Context, tx Tx, r Restore) error {
	parent := a.selection.Parent
	if !r.GoesBack() || parent == nil || parent.Link.IsEnforced() {
		return nil
	}
	hasOrphans, err := tx.InsertedOrphans(ctx, a.selection)
	if err != nil || !hasOrphans {
		return err
	}
	return fmt.Errorf("%s lacks a parent (%w)", parent.Link.To, ErrReferenced)
}

// loadEach loads slices one by one. In a table that refers to itself a row may need one of a later file, so after a refusal twice as many go together.
func (a *tableArchive) loadEach(ctx context.Context, l *restoreRecord, rest []ledger.Slice) error {
	for together := 1; len(rest) > 0; {
		err := a.load(ctx, l, rest[0], nil, rest[1:together]...)
		if err == nil {
			rest = rest[together:]
			together = 1
			continue
		}
		if !errors.Is(err, ErrReferenced) {
			return err
		}
		if !l.Where.IsZero() {
			return fmt.Errorf("%w. The matching rows refer to others that are not there: restore into a table with no foreign key", err)
		}
		keys, keysErr := a.source.References(ctx, l.Target())
		if keysErr != nil {
			return keysErr
		}
		alike := countAlike(rest)
		if together == alike || !slices.ContainsFunc(keys, Reference.IsToItself) {
			return fmt.Errorf("%w. The rows refer to others that are not in the database: restore those too, or set into", err)
		}
		together = min(2*together, alike)
	}
	return nil
}

// countAlike counts the leading slices that have the columns of the first.
func countAlike(of []ledger.Slice) int {
	if i := slices.IndexFunc(of, func(s ledger.Slice) bool { return s.ColumnsDigest != of[0].ColumnsDigest }); i >= 0 {
		return i
	}
	return len(of)
}

// stage hands a transaction some files, one at a time.
func (a *tableArchive) stage(ctx context.Context, tx Tx, of []ledger.Slice) error {
	for _, slice := range of {
		file, _, err := a.fetch(ctx, slice)
		if err != nil {
			return err
		}
		if err := tx.Stage(ctx, file); err != nil {
			return err
		}
	}
	return nil
}
