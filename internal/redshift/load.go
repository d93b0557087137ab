package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// slicesPerLoad leaves room in a batch for a COPY of each slice, the locks, the ledger's statements, the guards, and what a key adds.
const slicesPerLoad = 20

// load is one transaction of a restore: slices of one run, and the target as that run's columns see it.
type load struct {
	slices []ledger.Slice
	target redshiftsql.Source
	// direct is set if an IDENTITY column rules a staging table out.
	direct bool
}

// loadTarget is the table that a restore fills.
type loadTarget struct {
	table      sqlname.Relation
	columns    []redshiftsql.Column
	identities []sqlname.Identifier
	isNew      bool
	// needsPeriodsOfStaged is set if outdated rows are left out of files that have no time. Only a load of one slice knows their period.
	needsPeriodsOfStaged bool
}

const workTablePrefix = "retention_restoring_"

// workTable is where a new table is filled, so that it appears under its name whole or not at all.
func (r Restore) workTable() sqlname.Relation {
	return sqlname.Relation{Schema: r.Into.Schema, Name: sqlname.Identifier(workTablePrefix + archive.Digest(r.Name())[:12])}
}

// newTableColumns is every column that the archive has ever had, under today's name where that is free.
func (a *tableArchive) newTableColumns() []redshiftsql.Column {
	renames := a.table.Source.Renamed
	return lists.Map(a.columns, func(c storedColumn) redshiftsql.Column {
		name, renamed := renames[c.Name]
		isTaken := slices.ContainsFunc(a.columns, func(other storedColumn) bool {
			return other.Name == name || other.Name > c.Name && renames[other.Name] == name
		})
		if !renamed || isTaken {
			name = c.Name
		}
		return redshiftsql.Column{Name: name, StoredAs: c.Name, Type: c.Type}
	})
}

func (r *restoration) planLoads(ctx context.Context) ([]load, error) {
	into, err := r.findTarget(ctx)
	if err != nil {
		return nil, err
	}
	into.needsPeriodsOfStaged = r.archive.hasKey() && r.archive.source.TimeFrom != nil
	var loads []load
	for _, run := range ledger.ByRun(r.todo) {
		written, err := r.archive.asWritten(ctx, run[0].Run)
		if err != nil {
			return nil, err
		}
		more, err := into.loadsOf(run, written)
		if err != nil {
			return nil, err
		}
		loads = append(loads, more...)
	}
	if r.archive.hasKey() {
		newestFirst(loads)
	}
	if r.restore.InPlace() {
		return loads, r.archive.checkRequiredColumns(ctx, loads)
	}
	return loads, nil
}

func (r *restoration) findTarget(ctx context.Context) (loadTarget, error) {
	if !r.restore.InPlace() {
		if r.archive.hasKey() { // The hot table, if there still is one, may have newer versions.
			if err := r.archive.readSource(ctx); err != nil && !errors.Is(err, errNoSource) {
				return loadTarget{}, err
			}
		}
		return loadTarget{table: r.restore.workTable(), columns: r.archive.newTableColumns(), isNew: true}, nil
	}
	if err := r.archive.readSource(ctx); err != nil {
		return loadTarget{}, err
	}
	if r.archive.undatable != nil {
		return loadTarget{}, r.archive.undatable
	}
	hot := r.archive.source
	identities, err := r.archive.warehouse.IdentityColumns(ctx, hot.Table)
	if err != nil {
		return loadTarget{}, err
	}
	return loadTarget{table: hot.Table, columns: hot.Columns, identities: identities}, nil
}

// loadsOf cuts the slices of one run into loads, and gives each written column the name that the target has for it.
func (t loadTarget) loadsOf(run []ledger.Slice, written redshiftsql.Source) ([]load, error) {
	target := written.HashedLike(run[0].Fingerprint)
	if t.isNew {
		target = target.Detached()
	}
	target.Table = t.table
	target.Columns = slices.Clone(written.Columns)
	direct := false
	for i, column := range written.Columns {
		current, found := lists.Find(t.columns, func(c redshiftsql.Column) bool { return c.StoredAs == column.StoredAs })
		if !found {
			return nil, report.InputErrorf(ArgInto, "the files of %s have column %s, which %s has since dropped or retyped: set into, to restore into a new table", ledger.SpanOf(run), column.StoredAs, t.table)
		}
		target.Columns[i].Name = current.Name
		if column.StoredAs == target.Time.StoredAs {
			target.Time.Name = current.Name
		}
		if slices.Contains(t.identities, current.Name) {
			direct = true
		}
	}

	size := slicesPerLoad
	if t.needsPeriodsOfStaged {
		size = 1
	}
	if direct {
		if encoded, found := lists.Find(target.Columns, func(c redshiftsql.Column) bool { return !c.Type.CopiesDirectly() }); found {
			return nil, report.InputErrorf(ArgInto, "only COPY can set IDENTITY column %s of %s, and COPY cannot decode %s column %s: set into, to restore into a new table",
				t.identities[0], t.table, encoded.Type, encoded.Name)
		}
		size = 1
	}
	var loads []load
	for chunk := range slices.Chunk(run, size) {
		loads = append(loads, load{slices: chunk, target: target, direct: direct})
	}
	return loads, nil
}

// loadInPlace moves each slice out of the view in the transaction that inserts its rows.
func (r *restoration) loadInPlace(ctx context.Context, loads []load) error {
	if err := r.skipReloaded(ctx); err != nil {
		return err
	}
	for _, l := range loads {
		l.slices = ledger.Without(l.slices, r.archive.ledger.Slices(ledger.Restored))
		if len(l.slices) == 0 {
			continue
		}
		if _, err := r.load(ctx, l, ledger.AllIn(ledger.Restored, l.slices)); err != nil {
			return err
		}
	}
	_, err := r.archive.files().Reconcile(ctx)
	return err
}

// loadNewTable changes no slice. It commits through the ledger all the same, to give way to an erasure or another apply.
func (r *restoration) loadNewTable(ctx context.Context, loads []load) error {
	work := r.restore.workTable()
	if err := r.archive.createClosed(ctx, work, redshiftsql.CreateTable(work, r.archive.newTableColumns())); err != nil {
		return err
	}
	var err error
	r.choice.subquery, err = r.readSubquery(ctx, loads[0])
	if err != nil {
		return err
	}
	var from []ledger.Slice
	var total int64
	for _, l := range loads {
		rows, err := r.load(ctx, l, nil)
		if err != nil {
			return r.unlessSubqueryChanged(ctx, l, err)
		}
		from = append(from, l.slices...)
		total += rows
	}
	effect := trail.Restored(r.archive.layout.Source, r.restore.Into, from, total)
	if err := r.archive.commitWriting(ctx, sqlname.Relation{}, effect, r.restore.loadedTable(), nil, redshiftsql.RenameTable(work, r.restore.Into.Name)); err != nil {
		return err
	}
	if !r.restore.Where.IsZero() {
		report.Notify(ctx, r.filter().Outcome(total))
	}
	return nil
}

// load gives the number of rows that arrived.
func (r *restoration) load(ctx context.Context, l load, changed []ledger.Slice) (rows int64, err error) {
	err = r.archive.files().WithReadable(ctx, l.slices, r.archive.table.KMSKey, func(folders []string) (err error) {
		rows, err = r.loadFrom(ctx, folders, l, changed)
		return err
	})
	if err != nil {
		return 0, err
	}
	archive.Advance(ctx, report.Restoring, l.slices...)
	return rows, nil
}

// loadFrom commits only if the target then holds what it held before and exactly the slices' rows, less those that have a newer version or do not match.
func (r *restoration) loadFrom(ctx context.Context, folders []string, l load, changed []ledger.Slice) (int64, error) {
	schema, err := r.archive.external.FindSchema(ctx, r.archive.table.Name.Schema)
	if err != nil {
		return 0, err
	}
	periods := ledger.PeriodsOf(l.slices)
	r.archive.logStep(ctx, "restoring", l.target.Table, periods)
	before, err := r.archive.fingerprints(ctx, l.target.FingerprintHot(periods), periods)
	if err != nil {
		return 0, fmt.Errorf("reading what %s holds of %s: %w", l.target.Table, report.Span(periods), err)
	}
	stage := l.target.Stage(folders, schema.Role)
	current, filter, err := r.currentRows(ctx, l, stage)
	if err != nil {
		return 0, err
	}
	record, err := r.vacancyAfter(ctx, periods, before, current)
	if err != nil {
		return 0, err
	}
	want := sumOf(current)
	rows := want.Rows
	for _, p := range periods {
		want = redshiftsql.AddFingerprints(want, before[p])
	}
	addsUp := l.target.GuardUnchanged(periods, want)
	var statements []redshiftsql.Statement
	switch {
	case rows == 0: // They are all outdated, or none matches.
		statements = append(slices.Concat(stage, filter), redshiftsql.GuardRows(l.target.Staged().Table, 0))
	case l.direct:
		statements = []redshiftsql.Statement{l.target.CopyWithIdentity(folders[0], schema.Role), addsUp}
	default:
		statements = append(slices.Concat(stage, filter), l.target.InsertStaged(), addsUp)
	}
	var effect trail.Event
	if r.restore.InPlace() { // A new table has its rows only once it has its name.
		effect = trail.Restored(r.archive.layout.Source, l.target.Table, l.slices, rows)
	}
	err = r.archive.commitWriting(ctx, l.target.Table, effect, record, changed, statements...)
	_, refused := errors.AsType[*store.GuardError](err)
	if refused && r.restore.InPlace() && l.target.TimeFrom != nil {
		return 0, report.Problemf("Refusing to restore %s into %s: some of its rows would no longer have their one row of that period in %s, or something wrote to these periods meanwhile. "+
			"The load was rolled back. Put those rows of %[3]s back and apply again, or set into to restore into a new table.", report.Span(periods), l.target.Table, l.target.TimeFrom.Parent.Table)
	}
	if refused {
		return 0, fmt.Errorf("refusing the restore of %s: the rows that were loaded are not those that were archived, so the load was rolled back. "+
			"If something wrote to these periods meanwhile, apply again; otherwise run the verify command", report.Span(periods))
	}
	if err != nil {
		return 0, fmt.Errorf("restoring %s: %w", report.Span(periods), err)
	}
	return rows, nil
}

// onStage loads a slice into a temporary table, proves it whole, runs the statements and gives the last one's rows.
func (a *tableArchive) onStage(ctx context.Context, name string, slice ledger.Slice, written redshiftsql.Source, statements ...redshiftsql.Statement) ([]warehouse.Row, error) {
	schema, err := a.external.FindSchema(ctx, a.table.Name.Schema)
	if err != nil {
		return nil, err
	}
	isWhole := written.Staged().GuardUnchanged([]period.Period{slice.Period}, slice.Fingerprint)
	var rows []warehouse.Row
	err = a.files().WithReadable(ctx, []ledger.Slice{slice}, a.table.KMSKey, func(folders []string) (err error) {
		load := append(written.Stage(folders, schema.Role), isWhole)
		rows, err = a.warehouse.QueryLast(ctx, name, append(load, statements...)...)
		return err
	})
	if _, refused := warehouse.FailedGuard(err); refused {
		err = errors.New("its files do not hold the rows that were archived: run the verify command")
	}
	if err != nil {
		return nil, a.files().UnlessOvertaken(ctx, fmt.Errorf("reading the files of %s: %w", slice.Period, err))
	}
	return rows, nil
}
