package rds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/trail"
)

// steps says which halves of the job to do. A scheduler runs them apart.
type steps struct{ copy, purge bool }

var wholeJob = steps{copy: true, purge: true}

func (a *tableArchive) prepare(ctx context.Context, f *report.Report) error {
	selection, err := a.readSelection(ctx, a.table)
	if err != nil {
		return err
	}
	a.selection = selection
	return a.checkFitsGlue(ctx, f)
}

// ApplyArchive archives each table up to its cutoff. One table's failure does not hold back the others.
func (e *Engine) ApplyArchive(ctx context.Context, client Archive, cutoffs Cutoffs) error {
	client.CatalogID = e.catalogOf(client)
	if err := e.checkCanLock(ctx, client); err != nil {
		return err
	}
	stored, err := archiveDocument.read(ctx, e, client.Folder())
	isNew := archive.IsLost(err)
	if err != nil && !isNew {
		return err
	}
	// Rows that a failed apply has purged must be restorable, so the archive is declared before any work.
	starting := client.whileStarting(stored)
	declare := sync.OnceValue(func() error { return archiveDocument.write(ctx, e, client, starting) })

	return e.inSession(ctx, client, func(s *session) error {
		if !isNew {
			if err := s.checkOwns(ctx, stored); err != nil {
				return err
			}
			if err := declare(); err != nil {
				return err
			}
		}
		declareAndRepair := func(a *tableArchive) (archive.Inventory, error) {
			if err := declare(); err != nil {
				return archive.Inventory{}, err
			}
			return a.repair(ctx)
		}
		if len(client.Tables) == 0 { // The client has only TTLs.
			return archiveDocument.write(ctx, e, client, client)
		}
		var outcome outcomes
		for _, table := range client.roots() {
			err := s.applyTable(ctx, table, cutoffs[table.Name], wholeJob, declareAndRepair)
			outcome.add(err)
			if s.source.IsClosed() {
				break
			}
		}
		if len(outcome.failures) == 0 {
			outcome.add(archiveDocument.replace(ctx, e, client, starting, client))
		}
		return outcome.err()
	})
}

// checkOwns does not let a database that the archive does not belong to take the scheduler away from the one that it does.
func (s *session) checkOwns(ctx context.Context, stored Archive) error {
	if stored.Database.equal(s.client.Database) {
		return nil
	}
	for _, was := range stored.Tables {
		table, _ := s.client.table(was.Name)
		if _, err := s.open(ctx, table); err != nil {
			return err
		}
	}
	return nil
}

// applyTable works on a table and on those that it leads. It calls repair once an archive is known to be this database's, and before anything else changes it.
func (s *session) applyTable(ctx context.Context, table Table, before period.Period, do steps, repair func(*tableArchive) (archive.Inventory, error)) error {
	ctx = trail.WithReference(ctx, table.Reference)
	if today := table.Calendar().Cutoff(s.Now(), table.HotFor); today.Before(before) {
		return report.NotYetDue(before, today)
	}
	return s.changeFamily(ctx, table, func(f *familyArchive) error {
		for _, m := range f.members {
			var err error
			m.files, err = repair(m.tableArchive)
			if err != nil {
				return err
			}
		}
		if f.root().table.Suspended {
			return nil
		}
		return f.apply(ctx, before, do)
	})
}

func (f *familyArchive) apply(ctx context.Context, before period.Period, do steps) error {
	repaired := map[*member]string{}
	for _, m := range f.members {
		repaired[m] = m.ledger.Token
	}
	if err := f.prepare(ctx, &report.Report{}, before); err != nil {
		return err
	}
	for _, m := range f.members {
		if err := m.deduplicate(ctx); err != nil {
			return err
		}
	}
	if err := f.triageDue(ctx, before, do); err != nil {
		return err
	}
	for _, m := range f.members {
		if err := m.recordTotals(ctx, m.due, before); err != nil {
			return err
		}
	}
	dropper, err := f.root().newPartitionDropper(ctx, f.root().due, before, do)
	if err != nil {
		return err
	}
	unsettled, err := f.archiveDays(ctx, before, do, dropper)
	if err != nil {
		return err
	}
	undropped, err := dropper.dropEmpty(ctx)
	if err != nil {
		return err
	}
	var problems []string
	for _, m := range f.members {
		problems = append(problems, m.due.problems(m.table)...)
		if m.ledger.Token == repaired[m] {
			continue
		}
		if err := m.reconcile(ctx); err != nil {
			return err
		}
		// The new copies may have outdated rows of those that were set aside.
		if err := m.deduplicate(ctx); err != nil {
			return err
		}
		// A copy that was made before the Iceberg table has no field ids, and may just have been purged.
		if err := m.tryToConvert(ctx); err != nil {
			return err
		}
		if err := m.lockFiles(ctx); err != nil {
			return err
		}
	}
	if err := report.AsProblem(problems); err != nil {
		return err
	}
	return cmp.Or(f.root().explainUnsettled(unsettled), dropper.explainUndropped(undropped))
}

func (a *tableArchive) explainUnsettled(days []period.Period) error {
	switch {
	case len(days) == 0:
		return nil
	case a.refusal != nil:
		return report.Problemf("Rows of %s in %s are still referred to, and stay with the others of their file: %s. "+
			"Let this user read the table that refers to them, and only they stay.", report.Span(days), a.table.Name, a.refusal)
	}
	return report.Incomplete(fmt.Sprintf("Some rows of %s in %s were locked or kept changing, and are still in the database. The next run tries again.",
		report.Span(days), a.table.Name))
}

func (a *tableArchive) archiveDays(ctx context.Context, days []hotDay, do steps, files archive.Inventory, dropper *partitionDropper) (unsettled []period.Period, err error) {
	if err := a.table.checkPurgeSize(rowsOf(a.planDays(days, do, files).toPurge)); err != nil {
		return nil, err
	}
	if err := a.commit(ctx, ledger.AllIn(ledger.Discarded, a.strandedToDiscard())...); err != nil {
		return nil, err
	}

	x, err := a.newExporter()
	if err != nil {
		return nil, err
	}
	defer x.cursor.Close(ctx)
	x.skipsUnchanged = a.purgesAtOnce(do)
	// A partition may have several days, so those that it could take are purged once all are copied.
	var deferred []period.Period
	for _, hot := range days {
		isDeferred := dropper.mayTake(hot.day)
		settled, err := x.archiveDay(ctx, hot, steps{copy: do.copy, purge: do.purge && !isDeferred}, files)
		if err != nil {
			return nil, err
		}
		report.Complete(ctx, report.Copying, hot.day)
		if !settled {
			unsettled = append(unsettled, hot.day)
		} else if isDeferred {
			deferred = append(deferred, hot.day)
		}
	}
	if err := dropper.dropCopied(ctx, deferred); err != nil {
		return nil, err
	}
	for _, day := range deferred {
		settled, err := x.purgeDay(ctx, day)
		if err != nil {
			return nil, err
		}
		if !settled {
			unsettled = append(unsettled, day)
		}
	}
	slices.SortFunc(unsettled, period.Period.Compare)
	return unsettled, a.saveStamps(ctx, lists.Filter(days, func(hot hotDay) bool { return do.copy && !slices.Contains(unsettled, hot.day) }))
}

func (x *exporter) archiveDay(ctx context.Context, hot hotDay, do steps, files archive.Inventory) (settled bool, err error) {
	if do.copy && !x.isCopied(hot, files) {
		isClear, err := x.clearToCopy(ctx, hot)
		if err != nil || !isClear {
			return false, err
		}
		if err := x.copyDay(ctx, hot, files); err != nil {
			return false, err
		}
	} else if x.table.Purge.RemovesRows() {
		// A run may have died just after its last copy.
		if err := x.release(ctx, hot.day, nil); err != nil {
			return false, err
		}
	}
	if x.matchesCopies(hot) {
		if err := x.vacate(ctx, hot.day); err != nil {
			return false, err
		}
	}
	if !do.purge || !x.table.Purge.RemovesRows() {
		return true, nil
	}
	return x.purgeDay(ctx, hot.day)
}

// DropArchive withdraws the declaration and the Glue tables. The files and the ledger stay.
func (e *Engine) DropArchive(ctx context.Context, client Archive) error {
	stored, err := archiveDocument.read(ctx, e, client.Folder())
	if err != nil && !archive.IsLost(err) {
		return err
	}
	if err == nil && !stored.Database.equal(client.Database) {
		// Either another configuration owns the archive, or this one's last apply failed after it had stored new settings.
		err := e.inSession(ctx, client, func(s *session) error { return s.checkOwns(ctx, stored) })
		if _, notTheOwner := errors.AsType[report.Problem](err); notTheOwner {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s declares other database settings, and whether it is still this resource's is not known: %w", client.Folder(), err)
		}
	}
	if err := archiveDocument.withdraw(ctx, e, client.Folder()); err != nil {
		return err
	}
	return e.dropGlueTables(ctx, client)
}
