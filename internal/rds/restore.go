package rds

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Restore brings days back into their table or, if Into is set, copies them into another.
type Restore struct {
	Table           sqlname.Relation  `json:"table"`
	Days            period.Range      `json:"days"`
	Into            sqlname.Relation  `json:"into,omitzero"`
	IncludeStranded bool              `json:"include_stranded,omitempty"`
	AcceptTriggers  bool              `json:"accept_triggers,omitempty"`
	Retrieval       archive.Retrieval `json:"retrieval"`
	// For names the table of the family whose restore this one goes along with. Its record stays tentative, as the other's stands for both.
	For sqlname.Relation `json:"for,omitzero"`
	// Where chooses the rows of another table.
	Where     condition.Condition `json:"where,omitzero"`
	Reference trail.Reference     `json:"reference,omitempty"`
}

// GoesBack reports whether the rows return to the table that they came from.
func (r Restore) GoesBack() bool { return r.Into == sqlname.Relation{} }

// Target is the table that the rows go into.
func (r Restore) Target() sqlname.Relation {
	if r.GoesBack() {
		return r.Table
	}
	return r.Into
}

// Name tells a restore from the others of its client.
func (r Restore) Name() string {
	name := fmt.Sprintf("%s/%s..%s", folderOf(r.Table), r.Days.From, r.Days.Through)
	if !r.GoesBack() {
		name += "/" + folderOf(r.Into)
	}
	if r.isForAnother() {
		name += "/for/" + folderOf(r.For)
	}
	return name
}

func (e *Engine) inArchive(ctx context.Context, client Archive, name sqlname.Relation, read func(*tableArchive) error) error {
	return e.inSession(ctx, client, func(s *session) error {
		table, _ := client.table(name)
		a, err := s.open(ctx, table)
		if err != nil {
			return err
		}
		return read(a)
	})
}

// FindRestore reads the restore that has a name.
func (e *Engine) FindRestore(ctx context.Context, client Archive, name string) (found Restore, err error) {
	err = e.inSession(ctx, client, func(s *session) error {
		all, err := s.restores(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(r Restore) bool { return strings.EqualFold(r.Name(), name) })
		if i < 0 {
			return fmt.Errorf("the database has no record of a restore named %s", name)
		}
		found = all[i]
		return nil
	})
	return found, err
}

func (s *session) restores(ctx context.Context) (all []Restore, err error) {
	tables, err := s.archivedTables(ctx)
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		b, err := loadLedger(ctx, s.source, table.Name)
		if err != nil {
			return nil, err
		}
		all = append(all, lists.Map(b.standingRestores(), func(l restoreRecord) Restore { return l.Restore })...)
	}
	return all, nil
}

// IsRestored reports whether all the rows are loaded.
func (e *Engine) IsRestored(ctx context.Context, client Archive, r Restore) (complete bool, err error) {
	for _, each := range client.ofFamily(r) {
		err = e.inArchive(ctx, client, each.Table, func(a *tableArchive) error {
			_, begun := a.ledger.restore(each.Name())
			complete = begun && len(a.ledger.unloaded(each)) == 0
			return nil
		})
		if err != nil || !complete {
			return false, err
		}
	}
	return true, nil
}

// InspectRestore reports what is left to load, and how far Glacier has got.
func (e *Engine) InspectRestore(ctx context.Context, client Archive, r Restore) (f report.Report, err error) {
	for _, each := range client.ofFamily(r) {
		if err := e.inspectRestore(ctx, &f, client, each); err != nil {
			return f.WithProblem(err)
		}
	}
	return f, nil
}

func (e *Engine) inspectRestore(ctx context.Context, f *report.Report, client Archive, r Restore) error {
	return e.inArchive(ctx, client, r.Table, func(a *tableArchive) error {
		defer f.About(r.Table.String())()
		if err := a.forgetOtherChoice(ctx, r); err != nil {
			return err
		}
		l, begun := a.ledger.restore(r.Name())
		if !l.standsFor(r) {
			f.AddPending("record this restore in the database, which has other settings or none")
		}
		missing, err := a.findLostRows(ctx, r)
		if err != nil {
			return err
		}
		a.describeLostRows(f, l, missing)
		wanted := slices.Concat(a.ledger.unloaded(r), missing.Lost, missing.frozen)
		thaw, err := a.checkRestore(ctx, r, wanted)
		thaw.Describe(f, r.Retrieval)
		if len(wanted) > 0 {
			f.AddPending("restore %s into %s", ledger.SpanOf(wanted), r.Target())
			f.Preview = append(f.Preview, r.notice(wanted))
		} else if !begun && !r.isForAnother() {
			f.Warnings = append(f.Warnings, report.Notice{Summary: "has nothing to restore yet", Detail: fmt.Sprintf("The archive of %s has no rows of %s.", r.Table, r.Days)})
		}
		if err != nil {
			return err
		}
		chosen, err := a.checkWhere(ctx, r, wanted)
		if err != nil {
			return err
		}
		f.Warnings = append(f.Warnings, chosen.warnings...)
		if chosen.isAwaited {
			f.Warnings = append(f.Warnings, r.filter().AwaitedNotice())
		}
		a.warnOfUnloaded(f, r)
		_, err = a.planLoads(ctx, r, ledger.Without(thaw.Ready, missing.frozen))
		return err
	})
}

func (r Restore) notice(wanted []ledger.Slice) report.Notice {
	if !r.Where.IsZero() {
		return r.filter().Notice(wanted)
	}
	return report.Notice{
		Summary: fmt.Sprintf("will restore %s of %s into %s", report.Count(ledger.RowsOf(wanted), "row"), ledger.SpanOf(wanted), r.Target()),
		Detail:  "Each file is loaded in one transaction, which commits only if the table then has the very rows that were archived.",
		Impact:  report.Transfer,
		Amount:  report.Amount{Effect: report.Restore, Rows: ledger.RowsOf(wanted)},
	}
}

func (a *tableArchive) checkRestore(ctx context.Context, r Restore, wanted []ledger.Slice) (none archive.Thaw, err error) {
	l, begun := a.ledger.restore(r.Name())
	_, declared := a.client.table(r.Table)
	_, intoIsArchived := a.client.table(r.Into)
	switch {
	case !declared && a.ledger.IsUnused():
		return none, report.InputErrorf("table", "%s archives no table %s: choose among %s", a.client.Folder(), r.Table, report.Brief(namesOfTables(a.client.Tables)))
	case intoIsArchived:
		return none, report.InputErrorf("into", "%s is itself archived, so the rows would be archived twice: choose another table, or remove into", r.Into)
	case begun && l.IncludeStranded != r.IncludeStranded:
		return none, report.InputErrorf("include_stranded", "the files for %s have been chosen already: restore into another table", r.Into)
	}
	isNewTarget := !begun && !r.GoesBack()
	if isNewTarget {
		if err := a.source.CheckCanCreate(ctx, r); err != nil {
			return none, err
		}
	}
	if len(wanted) > 0 {
		if err := checkRestoreHazards(ctx, a.source, r); err != nil {
			return none, err
		}
		if err := a.checkHasPartitions(ctx, r, wanted); err != nil {
			return none, err
		}
		if err := a.checkRequiredColumns(ctx, r, wanted); err != nil {
			return none, err
		}
	}
	if isNewTarget {
		if _, err := checkEmpty(ctx, a.source, r.Into); err != nil {
			return none, err
		}
	}
	if err := a.checkComplete(ctx, r); err != nil {
		return none, err
	}
	if len(wanted) == 0 {
		return none, nil
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return none, err
	}
	for _, slice := range wanted {
		if len(files.BySlice[slice.SliceID]) == 0 {
			return none, report.Problemf("%s%s, which this restore needs, is gone. If it expired or was copied anew, restore into another table; "+
				"if not, bring it back from the bucket's versions or a replica.", a.at, rowsPath(slice.SliceID))
		}
	}
	return a.archive().SurveyThaw(ctx, wanted, files)
}

// checkEmpty refuses a table with rows, which may be those of an earlier restore.
func checkEmpty(ctx context.Context, db Inspector, table sqlname.Relation) (exists bool, err error) {
	live, err := db.Describe(ctx, table)
	if err != nil || !live.exists() {
		return false, err
	}
	hasRows, err := db.HasRows(ctx, table)
	if err != nil {
		return true, err
	}
	if hasRows {
		return true, report.InputErrorf("into", "%s has rows already: choose a table that is empty or does not exist", table)
	}
	return true, nil
}
