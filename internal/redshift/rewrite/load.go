package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Load keeps a table's rows those of the files in a manifest.
type Load struct {
	Table    sqlname.Relation    `json:"table"`
	Manifest string              `json:"manifest"`
	Role     redshiftsql.Role    `json:"iam_role"`
	Reading  redshiftsql.Reading `json:"reading"`
	Method   Method              `json:"method"`
	// AllowTruncate lets Auto choose ByTruncateAppend.
	AllowTruncate bool `json:"allow_truncate,omitempty"`
}

// Key implements store.Declarable.
func (l Load) Key() store.Key { return store.Key{Kind: store.KindLoad, Name: l.Table.String()} }

// snapshot is the record of what a table was last loaded from. It commits with the swap or the TRUNCATE.
type snapshot struct {
	Table    sqlname.Relation    `json:"table"`
	Manifest string              `json:"manifest"`
	Digest   string              `json:"manifest_sha256"`
	Reading  redshiftsql.Reading `json:"reading"`
	// Files is empty in a record of the first release.
	Files string `json:"files_sha256,omitempty"`
}

func (s snapshot) Key() store.Key {
	return store.Key{Kind: store.KindLoadedSnapshot, Name: s.Table.String()}
}

func (l Load) snapshotOf(v Version) snapshot {
	return snapshot{Table: l.Table, Manifest: l.Manifest, Digest: v.Manifest, Reading: l.Reading, Files: v.Files}
}

// whyDue says why a load is due, if one is. A manifest or a file that is gone makes none due, as people clear them away after a load.
func (e *Engine) whyDue(ctx context.Context, l Load, table sqlname.Relation, current Version, pendingAppend bool) (string, error) {
	last, err := store.DeclaredOrZero(ctx, e.store, snapshot{Table: l.Table})
	switch {
	case err != nil:
		return "", err
	case last.Manifest != l.Manifest:
		return "the table has not been loaded from it", nil
	case current.Manifest != "" && last.Digest != current.Manifest:
		return "it has changed since the last load", nil
	case current.Files != "" && last.Files != "" && last.Files != current.Files:
		return "its files have been overwritten since the last load", nil
	case !reflect.DeepEqual(last.Reading, l.Reading):
		return "the last load read it with other settings", nil
	case pendingAppend:
		return "", nil
	}
	emptied, err := e.isEmpty(ctx, table)
	if err != nil || !emptied {
		return "", err
	}
	return "the table has been emptied since the last load", nil
}

// isEmpty reports whether a table is known to have no rows. With row-level security on, they may only be hidden.
func (e *Engine) isEmpty(ctx context.Context, table sqlname.Relation) (bool, error) {
	for _, query := range []redshiftsql.Statement{redshiftsql.SelectAnyRow(table), redshiftsql.RowSecurity(table).Select()} {
		rows, err := e.warehouse.Query(ctx, query)
		if err != nil {
			return false, fmt.Errorf("looking at %s: %w", table, err)
		}
		if len(rows) > 0 {
			return false, nil
		}
	}
	return true, nil
}

// prepare checks the table, and chooses a method.
func (e *Engine) prepare(ctx context.Context, l Load, table sqlname.Relation) (Table, choice, error) {
	t, err := Describe(ctx, e.warehouse, table)
	if err != nil {
		return Table{}, choice{}, err
	}
	if err := l.checkColumns(t); err != nil {
		return Table{}, choice{}, err
	}
	chosen, err := l.choose(t)
	return t, chosen, err
}

// checkedFiles is a manifest whose files keep every promise that can be checked without loading them.
type checkedFiles struct {
	manifest manifest
	// reading has the columns in the files' order.
	reading redshiftsql.Reading
	rows    promisedRows
}

func (m manifest) check(ctx context.Context, r redshiftsql.Reading, t Table) (checkedFiles, error) {
	if err := m.checkFiles(); err != nil {
		return checkedFiles{}, err
	}
	outlines, err := m.readOutlines(ctx, r)
	if err != nil {
		return checkedFiles{}, err
	}
	files := checkedFiles{manifest: m, reading: r}
	if r.Format == redshiftsql.Parquet {
		files.rows, err = m.parquetRows(outlines)
	} else {
		files.rows, err = m.countedRows(r.HeaderLines())
	}
	if err != nil {
		return checkedFiles{}, err
	}
	if r.Format == redshiftsql.CSV || r.Format == redshiftsql.Text {
		outlines = append(outlines, m.schemaOutline(cmp.Or(len(r.Columns), len(t.columnOrder))))
	}
	files.reading.Columns, err = matchColumns(r, t.columnOrder, outlines)
	return files, err
}

func (l Load) checkColumns(t Table) error {
	for _, listed := range l.Reading.Columns {
		if !slices.Contains(t.columns(), listed) {
			return report.InputErrorf(ArgColumns, "table %s has no column %s: choose from %s", t.Name, listed, report.Brief(t.columns()))
		}
	}
	for _, identity := range t.definition.names(redshiftsql.FactIdentity) {
		if len(l.Reading.Columns) > 0 && !slices.Contains(l.Reading.Columns, identity) {
			return report.InputErrorf(ArgColumns, "a staging table would number identity column %s from its start again: list it, and give its values in the files", identity)
		}
	}
	return nil
}

// InspectLoad says what ApplyLoad would do, given the CurrentVersion. It only reads.
func (e *Engine) InspectLoad(ctx context.Context, l Load, current Version) (report.Report, error) {
	found, err := e.store.InspectDeclaration(ctx, l)
	if err != nil {
		return found, err
	}
	isNew := len(found.Pending) > 0
	table, left, err := e.inspectStaging(ctx, l.Table, forLoad, &found)
	if err != nil {
		return found, err
	}
	err = e.previewLoad(ctx, l, table, current, left.pendingAppend, isNew, &found)
	if isInputError(err) && left.pendingAppend { // No other check may fail the plan that brings the rows back.
		found.Warnings = append(found.Warnings, report.Notice{Summary: "cannot then be loaded", Detail: err.Error()})
		return found, nil
	}
	return found, err
}

func (e *Engine) previewLoad(ctx context.Context, l Load, table sqlname.Relation, current Version, pendingAppend, isNew bool, found *report.Report) error {
	why, err := e.whyDue(ctx, l, table, current, pendingAppend)
	if err != nil {
		return err
	}
	if current.Manifest == "" {
		found.Warnings = append(found.Warnings, report.Notice{
			Summary: "its manifest does not exist", Detail: "S3 has no " + l.Manifest + " at present. The table keeps its rows until there is one.",
		})
	}
	if why == "" && !isNew {
		return nil
	}
	t, chosen, err := e.prepare(ctx, l, table)
	if err != nil || why == "" {
		return err
	}
	if err := e.checkMayReplace(ctx, l.Table); err != nil {
		*found, err = found.WithProblem(err)
		return err
	}
	files, err := e.previewFiles(ctx, l, t)
	if err != nil {
		return err
	}
	found.AddPending("replace its rows from %s by %s: %s", l.Manifest, chosen.method, why)
	found.Preview = append(found.Preview, report.Notice{
		Summary: fmt.Sprintf("will REPLACE all its rows with those of %s, by %s", files, chosen.method),
		Detail:  fmt.Sprintf("The manifest is %s: %s.\n%s", l.Manifest, why, chosen.explanation),
		Impact:  report.Loss,
	})
	return nil
}

// previewFiles checks a load's files, and counts them in words.
func (e *Engine) previewFiles(ctx context.Context, l Load, t Table) (string, error) {
	m, err := e.readManifest(ctx, l)
	if errors.Is(err, bucket.ErrNotFound) {
		return "its manifest's files", nil // The same apply may write it.
	}
	if err != nil {
		return "", err
	}
	_, err = m.check(ctx, l.Reading, t)
	return report.Count(len(m.Entries), "file"), err
}

// ApplyLoad loads the manifest, unless the table has it already. It may be killed and repeated.
// Planned is the version that the plan went by, and no other is loaded.
func (e *Engine) ApplyLoad(ctx context.Context, l Load, planned Version) error {
	return e.store.DeclareWith(ctx, l, func() error {
		table, err := e.find(ctx, l.Table)
		if err != nil {
			return err
		}
		if err := e.cleanUpStaging(ctx, table, forLoad); err != nil {
			return err
		}
		e.store.ForgetDeclarations()
		m, err := e.readManifest(ctx, l)
		if err != nil && !errors.Is(err, bucket.ErrNotFound) {
			return err
		}
		current := m.version()
		why, err := e.whyDue(ctx, l, table, current, false)
		switch {
		case err != nil || why == "":
			return err
		case current.Manifest == "":
			return m.refuse("does not exist: check its address, or write it before the apply")
		case planned != current:
			return report.Incomplete("the manifest or one of its files has changed since the plan, so it was not loaded: plan and apply again")
		}
		return e.load(ctx, l, table, m)
	})
}

func (e *Engine) load(ctx context.Context, l Load, table sqlname.Relation, m manifest) error {
	defer report.Busy(ctx, table.String(), report.Loading)()
	t, chosen, err := e.prepare(ctx, l, table)
	if err != nil {
		return err
	}
	files, err := m.check(ctx, l.Reading, t)
	if err != nil {
		return err
	}
	// Measuring takes a privilege that a load does not need, so a failure costs only the figures.
	before, beforeErr := Measure(ctx, e.warehouse, table)
	if err := e.reload(ctx, l, t, chosen.method, files); err != nil {
		return fmt.Errorf("loading %s by %s: %w", table, chosen.method, err)
	}
	notice := report.Notice{Summary: "was loaded by " + string(chosen.method), Detail: "The manifest is " + l.Manifest + "."}
	after, afterErr := Measure(ctx, e.warehouse, table)
	if beforeErr == nil && afterErr == nil {
		notice.Detail = beforeAndAfter(before, after)
	}
	report.Notify(ctx, notice)
	return nil
}

// reload copies the files to a staging table, which blocks no one, and only then touches the table.
func (e *Engine) reload(ctx context.Context, l Load, t Table, method Method, files checkedFiles) (err error) {
	staging := newLoadStaging(t.Name)
	defer func() {
		if err != nil {
			_ = e.drop(ctx, staging) // If this fails too, the next apply drops it.
		}
	}()
	if err := e.stage(ctx, l, t, staging, files); err != nil {
		return err
	}
	e.store.ForgetDeclarations() // The COPY may have taken hours.
	if err := e.checkMayReplace(ctx, l.Table); err != nil {
		return err
	}
	return e.replace(ctx, t, staging, method, l.snapshotOf(files.manifest.version()))
}

func (e *Engine) stage(ctx context.Context, l Load, t Table, staging sqlname.Relation, files checkedFiles) error {
	if !t.superuser {
		if err := e.warehouse.CheckSeesDefaults(ctx, staging.Schema, t.user); err != nil {
			return err
		}
	}
	notEmpty := redshiftsql.GuardNotEmpty(staging)
	statements := append(t.createStaging(staging), files.reading.CopyManifest(staging, l.Manifest, l.Role), notEmpty)
	refused, err := e.transact(ctx, append(statements, files.rows.guards(staging)...)...)
	switch {
	case err != nil:
		return fmt.Errorf("COPY did not succeed, so the table is untouched: %w", err)
	case refused == notEmpty:
		return files.manifest.refuse("gave no rows, and an empty load never replaces a table: check its files")
	case refused != "":
		return files.manifest.refuseBroken("%s and its files hold another number", report.Count(files.rows.count, "row"))
	}
	return e.checkUnchanged(ctx, l, files.manifest)
}

func (e *Engine) replace(ctx context.Context, t Table, staging sqlname.Relation, method Method, loaded snapshot) error {
	// Declaring a blank record creates the declarations table, which the transaction below cannot do.
	_, err := store.Declared(ctx, e.store, loaded)
	if errors.Is(err, store.ErrNotDeclared) {
		err = e.store.Declare(ctx, snapshot{Table: loaded.Table})
	}
	if err != nil {
		return err
	}
	record, err := e.store.DeclareStatements(loaded)
	if err != nil {
		return err
	}
	defer e.store.ForgetDeclarations()
	if method == BySwap {
		return e.swap(ctx, t.Name, t.replaceWith(staging, swapRoom), record...)
	}
	return e.refill(ctx, t, []redshiftsql.Statement{redshiftsql.RenameTable(staging, stagingFor(t.Name, forAppend).Name)}, record...)
}

// DropLoad leaves the table with its rows, and keeps the record of their load: a resource that is replaced must not load them again.
func (e *Engine) DropLoad(ctx context.Context, l Load) error {
	if err := e.release(ctx, l.Table, forLoad); err != nil {
		return err
	}
	return e.store.Withdraw(ctx, l)
}
