package rds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/receipt"
	"terraform-provider-retention/internal/tier"
)

// Restore brings days back into their table or, if Into is set, copies them into another.
type Restore struct {
	Table           Relation       `json:"table"`
	Days            period.Range   `json:"days"`
	Into            Relation       `json:"into,omitzero"`
	IncludeStranded bool           `json:"include_stranded,omitempty"`
	Retrieval       tier.Retrieval `json:"retrieval"`
}

func (r Restore) goesBack() bool { return r.Into == Relation{} }

// Name tells a restore from the others of its client.
func (r Restore) Name() string {
	name := fmt.Sprintf("%s/%s..%s", folderOf(r.Table), r.Days.From, r.Days.Through)
	if !r.goesBack() {
		name += "/" + folderOf(r.Into)
	}
	return name
}

// loading is a restore as the ledger records it, in the transaction of each load.
type loading struct {
	Restore
	// Waiting is what is still to go into another table. The slices are chosen once, so that no row arrives twice.
	Waiting []ledger.RunID `json:"waiting,omitempty"`
}

// holds reports whether a restore keeps a day in the table.
func (h head) holds(day period.Period) bool {
	return slices.ContainsFunc(h.Restores, func(l loading) bool { return l.goesBack() && l.Days.Contains(day) })
}

func (h head) loading(name string) (l loading, begun bool) {
	if i := slices.IndexFunc(h.Restores, func(l loading) bool { return l.Name() == name }); i >= 0 {
		return h.Restores[i], true
	}
	return l, false
}

func (h *head) forget(name string) {
	h.Restores = slices.DeleteFunc(slices.Clone(h.Restores), func(l loading) bool { return l.Name() == name })
}

func (l loading) record(h *head) {
	h.forget(l.Name())
	h.Restores = append(h.Restores, l)
}

// unloaded lists the slices that a restore has yet to load.
func (b book) unloaded(r Restore) []ledger.Slice {
	states := []ledger.State{ledger.Purged, ledger.Cold}
	l, begun := b.loading(r.Name())
	switch {
	case r.goesBack():
	case begun:
		return slices.DeleteFunc(b.Slices(), func(s ledger.Slice) bool { return !slices.Contains(l.Waiting, s.Run) })
	case r.IncludeStranded:
		states = ledger.Kept
	default:
		states = append(states, ledger.Verified, ledger.Restored)
	}
	return slices.DeleteFunc(b.Slices(states...), func(s ledger.Slice) bool { return !r.Days.Contains(s.Period) })
}

func (e *Engine) inArchive(ctx context.Context, client Archive, name Relation, read func(*archive) error) error {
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
		if i := slices.IndexFunc(all, func(r Restore) bool { return strings.EqualFold(r.Name(), name) }); i >= 0 {
			found = all[i]
		} else if err == nil {
			err = fmt.Errorf("the database has no record of a restore named %s", name)
		}
		return err
	})
	return found, err
}

func (s *session) restores(ctx context.Context) (all []Restore, err error) {
	tables, err := s.archivedTables(ctx)
	for _, table := range tables {
		b, err := loadBook(ctx, s.conn, table.Name)
		if err != nil {
			return nil, err
		}
		all = append(all, mapped(b.Restores, func(l loading) Restore { return l.Restore })...)
	}
	return all, err
}

// IsRestored reports whether all the rows are loaded.
func (e *Engine) IsRestored(ctx context.Context, client Archive, r Restore) (complete bool, err error) {
	err = e.inArchive(ctx, client, r.Table, func(a *archive) error {
		_, begun := a.book.loading(r.Name())
		complete = begun && len(a.book.unloaded(r)) == 0
		return nil
	})
	return complete, err
}

// InspectRestore reports what is left to load, and how far Glacier has got.
func (e *Engine) InspectRestore(ctx context.Context, client Archive, r Restore) (f finding.Report, err error) {
	err = e.inArchive(ctx, client, r.Table, func(a *archive) error {
		l, begun := a.book.loading(r.Name())
		if l.Restore != r {
			f.Pend("record this restore in the database, which has other settings or none")
		}
		wanted := a.book.unloaded(r)
		thaw, err := a.checkRestore(ctx, r, wanted)
		if thaw.Describe(&f, r.Retrieval); len(wanted) > 0 {
			f.Pend("restore %s into %s", ledger.SpanOf(wanted), r.target())
			f.Preview = append(f.Preview, finding.Notice{
				Summary: fmt.Sprintf("will restore %s of %s into %s", phrase.Count(ledger.RowsOf(wanted), "row"), ledger.SpanOf(wanted), r.target()),
				Detail:  "Each file is loaded in one transaction, which commits only if the table then has the very rows that were archived.",
			})
		} else if !begun {
			f.Warnings = append(f.Warnings, finding.Notice{Summary: "has nothing to restore yet", Detail: fmt.Sprintf("The archive of %s has no rows of %s.", r.Table, r.Days)})
		}
		return err
	})
	return f.Noting(err)
}

func (r Restore) target() Relation {
	if r.goesBack() {
		return r.Table
	}
	return r.Into
}

func (a *archive) checkRestore(ctx context.Context, r Restore, wanted []ledger.Slice) (none tier.Thaw, err error) {
	l, begun := a.book.loading(r.Name())
	_, declared := a.client.table(r.Table)
	_, intoIsArchived := a.client.table(r.Into)
	switch {
	case !declared && a.book.IsUnused():
		return none, finding.Blame("table", "%s archives no table %s: choose among %s", a.client.Folder(), r.Table, phrase.Brief(mapped(a.client.Tables, func(t Table) Relation { return t.Name })))
	case intoIsArchived:
		return none, finding.Blame("into", "%s is itself archived, so the rows would be archived twice: choose another table, or remove into", r.Into)
	case begun && l.IncludeStranded != r.IncludeStranded:
		return none, finding.Blame("include_stranded", "the files for %s have been chosen already: restore into another table", r.Into)
	case !begun && !r.goesBack():
		if _, err := a.checkEmpty(ctx, r.Into); err != nil {
			return none, err
		}
	}
	if len(wanted) == 0 {
		return none, nil
	}
	listed, err := a.list(ctx, a.at)
	if err != nil {
		return none, err
	}
	files := map[ledger.SliceID][]receipt.File{}
	for _, slice := range wanted {
		if !listed.has(slice.SliceID) {
			return none, finding.Problemf("%s%s, which this restore needs, is gone. If it expired or was copied anew, restore into another table; "+
				"if not, bring it back from the bucket's versions or a replica.", a.at, rowsPath(slice.SliceID))
		}
		files[slice.SliceID] = []receipt.File{listed.rows[slice.SliceID]}
	}
	return tier.SurveyThaw(ctx, a.bucket, a.at, wanted, files)
}

// checkEmpty refuses a table with rows, which may be those of an earlier restore.
func (a *archive) checkEmpty(ctx context.Context, table Relation) (exists bool, err error) {
	live, err := describe(ctx, a.conn, table)
	if err != nil || len(live.columns) == 0 {
		return false, err
	}
	var hasRows bool
	if err = a.conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+table.SQL()+")").Scan(&hasRows); hasRows {
		err = finding.Blame("into", "%s has rows already: choose a table that is empty or does not exist", table)
	}
	return true, err
}

// ApplyRestore loads what can be read, and asks S3 for the rest. It then returns Incomplete, and never waits.
func (e *Engine) ApplyRestore(ctx context.Context, client Archive, r Restore) error {
	return e.inSession(ctx, client, func(s *session) error {
		table, _ := client.table(r.Table)
		return s.change(ctx, table, func(a *archive) error {
			l, begun := a.book.loading(r.Name())
			if unattended := client.unchanged != nil; unattended && l.Restore != r {
				return ledger.ErrRedeclared
			}
			wanted := a.book.unloaded(r)
			thaw, err := a.checkRestore(ctx, r, wanted)
			if l.Restore != r && err == nil {
				l.Restore = r
				err = a.declareRestore(ctx, &l, begun, wanted)
			}
			for i := 0; i < len(thaw.Ready) && err == nil; i++ {
				err = a.load(ctx, &l, thaw.Ready[i])
			}
			if err == nil {
				err = a.tidy(ctx)
			}
			if err != nil {
				return err
			}
			return thaw.Request(ctx, a.bucket, r.Retrieval)
		})
	})
}

func (a *archive) declareRestore(ctx context.Context, l *loading, begun bool, wanted []ledger.Slice) error {
	if begun || l.goesBack() {
		return a.transact(ctx, l.record, nil, nil)
	}
	if len(wanted) == 0 {
		return finding.Blame("from", "the archive of %s has no rows of %s: choose other days", l.Table, l.Days)
	}
	l.Waiting = mapped(wanted, func(s ledger.Slice) ledger.RunID { return s.Run })
	var columns []rowfile.Column
	for _, slice := range wanted {
		r, err := a.readReceipt(ctx, a.at, slice.SliceID)
		if isGone(err) || err == nil && columnsDigest(r.Columns) != slice.ColumnsDigest {
			r.Columns = a.book.Columns
		} else if err != nil {
			return err
		}
		columns = rowfile.Union(columns, r.Columns)
	}
	return a.transact(ctx, l.record, nil, func() error {
		exists, err := a.checkEmpty(ctx, l.Into)
		if err == nil && !exists {
			if _, err = a.conn.Exec(ctx, createTable(l.Into, columns)); err != nil {
				err = finding.Blame("into", "creating %s: %w", l.Into, err)
			}
		}
		return err
	})
}

// load inserts one slice. The INSERT returns what the table stored, and commits only if that is exactly what was archived.
func (a *archive) load(ctx context.Context, l *loading, slice ledger.Slice) error {
	file, _, err := a.fetch(ctx, slice)
	if err != nil {
		return err
	}
	var changed []ledger.Slice
	if l.goesBack() {
		changed = append(changed, slice.In(ledger.Restored))
	}
	l.Waiting = slices.DeleteFunc(slices.Clone(l.Waiting), func(run ledger.RunID) bool { return run == slice.Run })
	err = a.transact(ctx, l.record, changed, func() error {
		target, err := a.stage(ctx, l.target(), file)
		var stored rowfile.Fingerprint
		if err == nil {
			// The table's triggers and checks expect the user's usual path.
			_, err = a.conn.PgConn().CopyTo(ctx, rowfile.Receiver(stored.Add), "SET LOCAL search_path TO DEFAULT; "+target.insertStaged(file.Columns))
		}
		if err == nil && inLedger(stored) != slice.Fingerprint {
			err = errors.New("a trigger, a generated column or a changed type would alter the rows, so none was loaded: restore into a new table")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("restoring %s into %s: %w", slice.Period, l.target(), err)
	}
	a.log.InfoContext(ctx, "restored", "client", a.client.Client, "table", l.target().String(), "day", slice.Period.String(), "rows", slice.Fingerprint.Rows)
	return nil
}

// stage locks the target and copies a file into a temporary table.
func (a *archive) stage(ctx context.Context, name Relation, file *rowfile.File) (target source, err error) {
	if _, err = a.conn.Exec(ctx, a.client.lock(name, "ROW EXCLUSIVE")+"; "+createStaging(file.Columns)); err == nil {
		target, err = describe(ctx, a.conn, name)
	}
	if err != nil {
		return target, err
	}
	for _, column := range file.Columns {
		if rowfile.Index(target.columns, column.Name) < 0 {
			return target, fmt.Errorf("the archived rows have a column %s, and the table has not: add it as %s, or restore into a new table", Identifier(column.Name), column.Type)
		}
	}
	rows, sender := io.Pipe()
	defer rows.Close()
	go func() { sender.CloseWithError(file.WriteCopy(sender)) }()
	_, err = a.conn.PgConn().CopyFrom(ctx, rows, "COPY "+stagingTable+" FROM STDIN (FORMAT binary)")
	return target, err
}

// DropRestore lets the days be archived again. It drops no table and no row.
func (e *Engine) DropRestore(ctx context.Context, client Archive, r Restore) error {
	err := e.inSession(ctx, client, func(s *session) error {
		table, _ := client.table(r.Table)
		return s.change(ctx, table, func(a *archive) error {
			if _, begun := a.book.loading(r.Name()); !begun {
				return nil
			}
			return a.transact(ctx, func(h *head) { h.forget(r.Name()) }, nil, nil)
		})
	})
	if _, notTheOwner := errors.AsType[finding.Problem](err); notTheOwner {
		return nil
	}
	return err
}
