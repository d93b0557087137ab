package rds

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// A table's legal holds are recorded in its ledger and in its marker, and only under the table's lock. So they outlive its block,
// its name, the declaration and the resource, and the apply that adds one ends only after any run that did not know it.
// That apply writes the declaration before it waits for the lock, and the run gives way as soon as it sees the hold there.

// HoldsByTable has the legal holds of some tables.
type HoldsByTable map[sqlname.Relation]archive.HoldSet

// seenHoldsOn gives the holds that an apply may lift from a table. A table with no block keeps all of its own.
func (c Archive) seenHoldsOn(name sqlname.Relation) archive.HoldSet {
	table, isDeclared := c.table(name)
	if !isDeclared {
		return archive.HoldSet{}
	}
	return c.SeenHolds[table.Name].With(c.SeenHolds[table.Previous])
}

// Holds gives the legal holds of both kinds that the table block has.
func (t Table) Holds() archive.HoldSet {
	return archive.HoldSet{Periods: t.LegalHolds, Rows: t.RowHolds}
}

func (h head) holds() archive.HoldSet {
	return archive.HoldSet{Periods: h.LegalHolds, Rows: h.RowHolds}
}

func (h *head) setHolds(holds archive.HoldSet) {
	h.LegalHolds = holds.Periods
	h.RowHolds = holds.Rows
}

func (m marker) holds() archive.HoldSet {
	return archive.HoldSet{Periods: m.LegalHolds, Rows: m.RowHolds}
}

// holds gives those of the table block, and the recorded ones that are not about to be lifted.
func (a *tableArchive) holds() archive.HoldSet {
	return a.table.Holds().With(a.ledger.holds().Without(a.liftable))
}

// legalHolds gives those of them that are on whole days.
func (a *tableArchive) legalHolds() []period.Range { return a.holds().Periods }

// asConfigured is the archive with only the holds of its table block, for a comparison with the recorded ones.
func (a *tableArchive) asConfigured(seen archive.HoldSet) archive.Archive {
	files := a.archive()
	files.LegalHolds = a.table.LegalHolds
	files.RowHolds = a.table.RowHolds
	files.SeenHolds = seen
	return files
}

// checkCanLock comes before a lock is declared, since no run could then carry it out.
func (e *Engine) checkCanLock(ctx context.Context, client Archive) error {
	table, isLocked := lists.Find(client.Tables, func(t Table) bool { return t.Lock != nil })
	if !isLocked {
		return nil
	}
	settings := archive.Settings{Location: client.Folder(), Lock: table.Lock}
	return archive.Archive{Settings: settings, Bucket: e.bucket}.CheckCanLock(ctx)
}

// inspectHolds reports what declareHolds would do.
func (a *tableArchive) inspectHolds(ctx context.Context, f *report.Report) error {
	if err := a.checkRowHolds(ctx); err != nil {
		return err
	}
	if a.table.Holds().IsSame(a.ledger.holds()) {
		return nil
	}
	for _, hold := range period.Subtract(a.table.LegalHolds, a.ledger.LegalHolds) {
		f.AddPending("put a legal hold on %s of %s", hold, a.table.Name)
	}
	return a.asConfigured(a.liftable).InspectHolds(ctx, f)
}

// declareHolds records the holds of the table block, and lifts only those that the plan has seen.
func (a *tableArchive) declareHolds(ctx context.Context) error {
	if a.table.Holds().IsSame(a.ledger.holds()) {
		return nil
	}
	if err := a.checkRowHolds(ctx); err != nil {
		return err
	}
	files := a.asConfigured(a.client.seenHoldsOn(a.table.Name))
	holds, err := files.HoldsToDeclare(ctx)
	if err != nil || holds.IsSame(a.ledger.holds()) {
		return err
	}
	if err := a.client.checkUnchanged(ctx); err != nil {
		return err
	}
	files.LegalHolds = holds.Periods
	return files.ReleaseHolds(ctx, func() error {
		events := a.holdEvents(holds)
		a.ledger.setHolds(holds)
		return a.mark(ctx, nil, events...)
	})
}

// warnOfHoldsWithNoBlock is for the plan that removes the block of a held table.
func (c Archive) warnOfHoldsWithNoBlock(f *report.Report) {
	byName := func(x, y sqlname.Relation) int { return cmp.Compare(x.String(), y.String()) }
	for _, name := range slices.SortedFunc(maps.Keys(c.SeenHolds), byName) {
		if _, isDeclared := c.table(name); isDeclared || c.isPreviousName(name) || c.SeenHolds[name].IsZero() {
			continue
		}
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("keeps the legal hold on %s of %s, which has no table block any more", c.SeenHolds[name], name),
			Detail:  "It goes on blocking expiry, TTLs and erasure. To lift it, first apply the table block with no legal_hold.",
		})
	}
}

// inspectLocks reports the files that lack their lock, and a lock that cannot be undone.
func (a *tableArchive) inspectLocks(ctx context.Context, f *report.Report, files archive.Inventory) error {
	var earlier Table
	if a.table.Lock.IsIrreversible() {
		stored, err := archiveDocument.read(ctx, a.Engine, a.client.Folder())
		if err != nil && !archive.IsLost(err) {
			return err
		}
		earlier, _ = stored.table(a.table.Name)
	}
	return a.archive().InspectLocks(ctx, f, files, earlier.Lock)
}

// lockFiles comes once the copies are settled, so that none is locked only to be discarded.
func (a *tableArchive) lockFiles(ctx context.Context) error {
	if a.table.Lock == nil && len(a.legalHolds()) == 0 {
		return nil
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return err
	}
	return a.archive().LockFiles(ctx, files)
}

// checkNoNewHold comes before anything that destroys rows of a table. The known holds are those that the work spares.
func (s *session) checkNoNewHold(ctx context.Context, name sqlname.Relation, known archive.HoldSet) error {
	stored, err := archiveDocument.read(ctx, s.Engine, s.client.Folder())
	if err != nil && !archive.IsLost(err) {
		return err
	}
	table, _ := lists.Find(stored.Tables, func(t Table) bool { return t.Name == name || t.Previous == name })
	if unknown := table.Holds().Without(known); !unknown.IsZero() {
		return fmt.Errorf("gave way to a new legal hold on %s of %s: %w", report.Brief(unknown.Redacted()), name, ledger.ErrRedeclared)
	}
	return nil
}

// mayBeHeld is false if neither a legal hold nor Object Lock can keep an archived row.
func (a *tableArchive) mayBeHeld(ctx context.Context) (bool, error) {
	if !a.holds().IsZero() {
		return true, nil
	}
	return a.canLock(ctx)
}

// canLock asks once whether the bucket has Object Lock.
func (s *session) canLock(ctx context.Context) (bool, error) {
	if s.hasObjectLock != nil {
		return *s.hasObjectLock, nil
	}
	can, err := s.bucket.CanLock(ctx, s.client.Location.Bucket)
	if err != nil {
		return false, err
	}
	s.hasObjectLock = &can
	return can, nil
}

// holdsOn finds what keeps any of these slices from being rewritten.
func (a *tableArchive) holdsOn(ctx context.Context, candidates []ledger.Slice) (archive.Holds, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	mayBeHeld, err := a.mayBeHeld(ctx)
	if err != nil || !mayBeHeld {
		return nil, err
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return nil, err
	}
	return a.archive().HoldsOn(ctx, candidates, files)
}

// checkNoHeldTableIsMissing is for a table that seems to have no archive. It may be a held one under a new name, of which its archive has yet to learn.
func (s *session) checkNoHeldTableIsMissing(ctx context.Context, table sqlname.Relation) error {
	entries, err := s.source.ListLedgers(ctx)
	if err != nil {
		return err
	}
	for _, entry := range lists.Filter(entries, func(entry LedgerEntry) bool { return entry.IsHeld }) {
		live, err := s.source.Describe(ctx, entry.Table)
		if err != nil {
			return err
		}
		if !live.exists() && !s.client.isPreviousName(entry.Table) {
			return report.Problemf("Refusing to delete from %s: %s has a legal hold and no longer exists, so this may be that table under a new name. "+
				"If it is, apply its table block with previous_table first. If that table was dropped, create it again, empty.", table, entry.Table)
		}
	}
	return nil
}
