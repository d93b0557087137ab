package rds

import (
	"context"
	"errors"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// InspectArchive reports what an apply with these cutoffs would do. It only reads.
func (e *Engine) InspectArchive(ctx context.Context, client Archive, cutoffs Cutoffs) (report.Report, error) {
	return e.inspectArchive(ctx, client, cutoffs, func(*tableArchive) {})
}

// RefreshArchive is InspectArchive for the start of a plan. It gives the legal holds that are recorded now, and takes them as seen.
func (e *Engine) RefreshArchive(ctx context.Context, client Archive, cutoffs Cutoffs) (report.Report, HoldsByTable, error) {
	seen := HoldsByTable{}
	f, err := e.inspectArchive(ctx, client, cutoffs, func(a *tableArchive) {
		a.liftable = a.ledger.holds()
		seen[a.table.Name] = a.ledger.holds()
	})
	return f, seen, err
}

func (e *Engine) inspectArchive(ctx context.Context, client Archive, cutoffs Cutoffs, opened func(*tableArchive)) (report.Report, error) {
	client.CatalogID = e.catalogOf(client)
	var f report.Report
	if err := e.checkCanLock(ctx, client); err != nil {
		return f, err
	}
	isStored, err := archiveDocument.isStored(ctx, e, client.Folder(), client)
	if err != nil {
		return f, err
	}
	describeDeclaration(&f, client.Folder(), isStored)
	client.warnOfHoldsWithNoBlock(&f)
	err = e.inSession(ctx, client, func(s *session) error {
		if err := s.inspectReplicas(ctx, &f); err != nil {
			return err
		}
		var unfit error
		for _, table := range client.Tables {
			err := s.inspectTable(ctx, &f, table, cutoffs[table.Name], opened)
			f, err = f.WithProblem(err)
			if _, isInput := errors.AsType[*report.InputError](err); err != nil && !isInput {
				return err
			}
			unfit = errors.Join(unfit, err)
		}
		return unfit
	})
	return f, err
}

func (s *session) inspectTable(ctx context.Context, f *report.Report, table Table, before period.Period, opened func(*tableArchive)) error {
	a, err := s.open(ctx, table)
	if err != nil {
		return err
	}
	opened(a)
	defer f.About(a.table.Name.String())()
	if err := a.inspectUpkeep(ctx, f); err != nil {
		return err
	}
	return a.inspectDays(ctx, f, before, wholeJob)
}

// inspectDays covers a table and those that it leads.
func (a *tableArchive) inspectDays(ctx context.Context, f *report.Report, before period.Period, do steps) error {
	if a.table.Suspended || a.client.isLed(a.table) {
		return nil
	}
	tables, err := a.openFamily(ctx)
	if err != nil {
		return err
	}
	if err := tables.prepare(ctx, f, before); err != nil {
		return err
	}
	for _, m := range tables.members {
		if err := m.inspectSelection(ctx, f); err != nil {
			return err
		}
	}
	if err := tables.triageDue(ctx, before, do); err != nil {
		return err
	}
	if err := tables.warnOfReferred(ctx, f, before); err != nil {
		return err
	}
	for _, m := range tables.members {
		if err := m.previewDue(ctx, f, m.due, before, do); err != nil {
			return err
		}
	}
	return tables.checkPlannedPurge(do)
}

func (a *tableArchive) inspectSelection(ctx context.Context, f *report.Report) error {
	defer f.About(a.table.Name.String())()
	warnings, err := a.source.Warnings(ctx, a.table, a.selection)
	if err != nil {
		return err
	}
	f.Warnings = append(f.Warnings, warnings...)
	suggestion, err := a.suggestKey(ctx)
	if err != nil {
		return err
	}
	f.Warnings = append(f.Warnings, suggestion...)
	a.warnOfRenamed(f)

	doubled, err := a.planDeduplication(ctx)
	if err != nil {
		return err
	}
	doubled.describe(f, a.table.Name)
	a.previewAdoptedDuplicates(f)
	return nil
}

func (a *tableArchive) previewDue(ctx context.Context, f *report.Report, due triage, before period.Period, do steps) (err error) {
	defer f.About(a.table.Name.String())()
	if err := a.warnOfUnplaced(ctx, f, due, before); err != nil {
		return err
	}
	due.describe(f, a.table)
	var files archive.Inventory
	if len(a.ledger.Slices(ledger.Verified)) > 0 {
		files, err = a.archive().List(ctx, "")
		if err != nil {
			return err
		}
	}

	plan := a.planDays(due.toArchive, do, files)
	uncopied := lists.Reject(due.toArchive, func(hot hotDay) bool { return a.isCopied(hot, files) && !a.purgesAtOnce(do) })
	if err := a.previewReplaced(ctx, f, uncopied); err != nil {
		return err
	}
	a.previewGivenUp(f)
	if a.table.Lock.IsIrreversible() && do.copy && len(uncopied) > 0 {
		f.Preview = append(f.Preview, a.table.Lock.Notice())
	}
	switch {
	case !a.table.PurgeAfter.IsZero() || len(plan.toPurge) == 0:
		a.preview(f, "copy", archive.CopyNotice, plan.toCopy, before)
		a.preview(f, "delete the copied", archive.MoveNotice, plan.toPurge, before)
	case do.copy:
		a.preview(f, "archive and delete", archive.MoveNotice, plan.toPurge, before)
	default:
		a.preview(f, "delete, once copied,", archive.MoveNotice, plan.toPurge, before)
	}
	if err := a.previewPartitions(ctx, f, due, before, do); err != nil {
		return err
	}
	a.previewUnmatched(f, due, plan.toWithdraw, before)
	if len(plan.toPurge) > 0 {
		a.purgedEarlier = append(a.purgedEarlier, a.table.Name)
		views, err := a.source.Views(ctx, a.table.Name)
		if err != nil {
			return err
		}
		f.Preview = append(f.Preview, a.table.Excluded.Notices(a.table.Name.String())...)
		f.Preview = append(f.Preview, archive.ViewsNotice(a.table.Name.String(), views)...)
	}
	if len(plan.waiting) > 0 {
		notice := a.table.WaitNotice(rowsOf(plan.waiting), daysOf(plan.waiting))
		notice.Summary += " of " + a.table.Name.String()
		f.Warnings = append(f.Warnings, notice)
	}
	return nil
}

func (a *tableArchive) preview(f *report.Report, verb string, noticeOf func(archive.Due) report.Notice, days []hotDay, before period.Period) {
	if len(days) == 0 {
		return
	}
	f.AddPending("%s %s of %s", verb, report.Span(daysOf(days)), a.table.Name)
	f.Preview = append(f.Preview, noticeOf(archive.Due{Rows: rowsOf(days), Periods: daysOf(days), Before: before, Table: a.table.Name.String()}))
}
