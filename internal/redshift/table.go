package redshift

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Table is an external table: the archive of a Source or, without one, files that something else wrote.
type Table struct {
	Name     sqlname.Relation `json:"name"`
	Location bucket.Location  `json:"location"`
	Source   *Source          `json:"source,omitempty"`

	KMSKey        string `json:"kms_key_id,omitempty"`
	MaxFileSizeMB int    `json:"max_file_size_mb,omitempty"`
	// AcceptDamage lists slices, as period/run, whose damage is no longer a problem.
	AcceptDamage []string            `json:"accept_damage,omitempty"`
	Lock         *archive.ObjectLock `json:"object_lock,omitempty"`
	LegalHolds   []period.Range      `json:"legal_holds,omitempty"`
	// SeenHolds are the legal holds that were declared when the plan was made. An apply lifts no other.
	SeenHolds archive.HoldSet `json:"-"`
	// Adopt is the code with which this warehouse takes the archive over. It works once.
	Adopt string `json:"-"`

	// Columns and PartitionKeys describe files with no Source. Glue is their record.
	Columns       []catalog.Column `json:"-"`
	PartitionKeys []catalog.Column `json:"-"`

	// CatalogID is the account of the Glue table, if the apply named one. The engine fills it in.
	CatalogID string `json:"catalog_id,omitempty"`

	RowHolds archive.RowHolds `json:"row_holds,omitempty"`
	// AcceptRisks are those of the tables that the holds' subqueries read.
	AcceptRisks    []redshiftsql.Risk     `json:"accept_risks,omitempty"`
	Reference      trail.Reference        `json:"reference,omitempty"`
	HoldReferences archive.HoldReferences `json:"hold_references,omitempty"`
}

// Source is a hot table and how it divides into periods.
type Source struct {
	Table sqlname.Relation `json:"table"`
	// IsPattern means that Table is the pattern of a set of period tables, with one period in each.
	IsPattern       bool               `json:"is_pattern,omitempty"`
	TimeColumn      sqlname.Identifier `json:"time_column"`
	TimeFormat      period.TimeFormat  `json:"time_format,omitempty"`
	Grain           period.Grain       `json:"grain"`
	Zone            string             `json:"time_zone"`
	PartitionPrefix sqlname.Identifier `json:"partition_prefix"`
	// Renamed maps a column's name in the archive to its name in the table today.
	Renamed map[sqlname.Identifier]sqlname.Identifier `json:"renamed_columns,omitempty"`
	// Dropped lists columns that the archive has and the table no longer does.
	Dropped []sqlname.Identifier `json:"dropped_columns,omitempty"`
	// Previous is what Table was before a rename.
	Previous sqlname.Relation `json:"previous_table,omitzero"`
	// Key is the columns that make two rows versions of one row.
	Key      []sqlname.Identifier `json:"key,omitempty"`
	Excluded archive.Exclusion    `json:"exclude_columns,omitempty"`
	// TimeFrom is set if TimeColumn is a column of another table.
	TimeFrom family.Link `json:"time_from,omitzero"`
}

func (t Table) Key() store.Key { return store.Key{Kind: store.KindTable, Name: t.Name.String()} }

// sourceTable is zero for a table with no source.
func (t Table) sourceTable() sqlname.Relation {
	if t.Source == nil {
		return sqlname.Relation{}
	}
	return t.Source.Table
}

// Calendar gives the table's periods. A table with no source has none.
func (t Table) Calendar() (period.Calendar, error) {
	if t.Source == nil {
		return period.Calendar{}, report.InputErrorf(ArgExternalTable, "external table %s has no source block, so it has no periods: add one, or name a table that has", t.Name)
	}
	zone, err := period.ParseZone(t.Source.Zone)
	return period.Calendar{Grain: t.Source.Grain, Zone: zone}, err
}

// CheckApart refuses two tables that would share a source, or files that either of them manages.
func (t Table) CheckApart(other Table) error {
	switch {
	case t.Source != nil && other.Source != nil && (t.Source.includes(other.Source.Table) || other.Source.includes(t.Source.Table)):
		return report.InputErrorf(ArgSourceTable, "%s is already archived by %s, and a table has one archive: use that external table", t.Source, other.Name)
	case (t.Source != nil || other.Source != nil) && t.Location.Overlaps(other.Location):
		return report.InputErrorf(ArgLocation, "%s overlaps %s, the location of %s: give each a folder of its own", t.Location, other.Location, other.Name)
	}
	return nil
}

// FindTable reads a table as it was declared or, if it was made by other means, as Glue has it.
func (e *Engine) FindTable(ctx context.Context, name sqlname.Relation) (Table, error) {
	table, err := store.Declared(ctx, e.store, Table{Name: name})
	if errors.Is(err, store.ErrNotDeclared) {
		return e.findUndeclaredTable(ctx, name, err)
	}
	if err != nil {
		return Table{}, err
	}
	if table.Source != nil {
		return table, nil
	}
	live, found, err := e.findExistingFiles(ctx, name)
	if err != nil {
		return Table{}, err
	}
	if found {
		table.Columns = live.Columns
		table.PartitionKeys = live.PartitionKeys
	}
	return table, nil
}

// findUndeclaredTable reads a table that was made by other means. It returns notDeclared if there is none.
func (e *Engine) findUndeclaredTable(ctx context.Context, name sqlname.Relation, notDeclared error) (Table, error) {
	live, found, err := e.findExistingFiles(ctx, name)
	if err != nil {
		return Table{}, err
	}
	if !found {
		return Table{}, notDeclared
	}
	location, err := bucket.ParseLocation(live.Location)
	return Table{Name: name, Location: location, Columns: live.Columns, PartitionKeys: live.PartitionKeys}, err
}

// findExistingFiles reads a Glue table, unless it is an archive's.
func (e *Engine) findExistingFiles(ctx context.Context, name sqlname.Relation) (live catalog.Table, found bool, err error) {
	live, err = e.External().FindTable(ctx, name)
	if external.IsAbsent(err) {
		return catalog.Table{}, false, nil
	}
	if err != nil {
		return catalog.Table{}, false, err
	}
	return live, live.Parameters[sourceParameter] == "", nil
}

// InspectTable compares a table with its source, its ledger, Glue and the listing of its files. It reads no data.
// The planned schemas stand in for what the warehouse has.
func (e *Engine) InspectTable(ctx context.Context, t Table, planned ...external.Schema) (report.Report, error) {
	t.CatalogID = e.CatalogID
	findings, err := e.inspectUpkeep(ctx, t)
	if err != nil || t.Source == nil {
		return findings, err
	}
	return findings.WithProblem(e.inspectReaders(ctx, t, planned))
}

// inspectUpkeep leaves out who can read the table, which must not stop the erasures and expiries of a run.
func (e *Engine) inspectUpkeep(ctx context.Context, t Table) (report.Report, error) {
	findings, err := e.store.InspectDeclaration(ctx, t)
	if err != nil {
		return findings, err
	}
	if t.Source == nil {
		err := e.External().InspectTable(ctx, &findings, t.existingFiles())
		return findings, err
	}
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return findings.WithProblem(err)
	}
	if err := a.checkNotNested(ctx); err != nil {
		return findings, err
	}
	if err := a.checkHolds(ctx); err != nil {
		return findings, err
	}
	if err := a.files().InspectHolds(ctx, &findings); err != nil {
		return findings, err
	}
	if len(a.source.Columns) == 0 {
		findings.Warnings = append(findings.Warnings, report.Notice{
			Summary: "its source table " + t.Source.String() + " does not exist",
			Detail:  "The archive stays readable through the external table, and its tiers go on. Its policy and its union view cannot work until the table is back.",
		})
	}
	a.warnIfUndatable(&findings)
	switch {
	case a.adopting:
		findings.AddPending("adopt the archive at %s", t.Location)
		findings.Preview = append(findings.Preview, archive.AdoptionNotice(t.Location, a.copiedFrom()))
		return findings, nil
	case a.isRenaming():
		archive.DescribeRename(&findings, t.Source.Previous.String(), t.Source.String())
	case !a.ledger.Exists() || a.ledger.Incomplete || a.ledger.Layout != a.layout:
		findings.AddPending("start the ledger of %s", t.Source)
	case !a.markerIsCurrent():
		findings.AddPending("bring the archive's marker up to date")
	}
	if err := e.External().InspectTable(ctx, &findings, a.glueTable()); err != nil {
		return findings, err
	}
	if err := a.inspectFiles(ctx, &findings); err != nil {
		return findings, err
	}
	err = a.inspectKey(ctx, &findings)
	return findings.WithProblem(err)
}

// ApplyTable repairs all that it can, and returns the rest as a Problem.
func (e *Engine) ApplyTable(ctx context.Context, t Table) error {
	ctx = trail.WithReference(ctx, t.Reference)
	t.CatalogID = e.CatalogID
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	others, err := store.AllDeclared[Table](ctx, e.store)
	if err != nil {
		return err
	}
	for _, other := range slices.DeleteFunc(others, func(other Table) bool { return other.Name == t.Name }) {
		if err := t.CheckApart(other); err != nil {
			return err
		}
	}
	if t.Source == nil {
		if err := e.External().PutTable(ctx, t.existingFiles()); err != nil {
			return err
		}
		return e.store.Declare(ctx, t)
	}
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return err
	}
	if err := a.checkHolds(ctx); err != nil {
		return err
	}
	isNew, err := e.isNewInSchema(ctx, t)
	if err != nil {
		return err
	}
	if isNew {
		if err := e.checkAllReaders(ctx, t, a.hotNames(), nil); err != nil {
			return err
		}
	}
	// establish then finds the location vacant, so there is nothing to repair.
	isBlank := !a.marker.exists() && !a.ledger.Exists() && !a.ledger.Incomplete
	if err := a.establish(ctx); err != nil {
		return err
	}
	if err := a.admitKey(ctx); err != nil {
		return err
	}
	if err := a.declareTable(ctx); err != nil {
		return err
	}
	if !isBlank {
		if err := a.repair(ctx); err != nil {
			return err
		}
	}
	if err := a.removeOutdated(ctx); err != nil || isNew {
		return err
	}
	// This comes last, so that a reader too many never keeps a hold from being placed.
	return e.checkDeclaredReaders(ctx, t, a.hotNames(), nil)
}

// DropTable removes the Glue table. The files, the marker and the ledger stay, and ApplyTable finds them again.
func (e *Engine) DropTable(ctx context.Context, t Table) error {
	if err := e.checkDropsOnlyOwnHolds(ctx, t); err != nil {
		return err
	}
	err := e.dropGlueTable(ctx, t)
	if err != nil && !external.IsAbsent(err) {
		return fmt.Errorf("dropping external table %s: %w", t.Name, err)
	}
	if err := e.retainHolds(ctx, t); err != nil {
		return err
	}
	return e.store.Withdraw(ctx, t)
}

// dropGlueTable leaves alone a Glue table that describes other files or is of another kind, or an archive that has another owner.
func (e *Engine) dropGlueTable(ctx context.Context, t Table) error {
	live, err := e.External().FindTable(ctx, t.Name)
	if err != nil {
		return err
	}
	if !external.IsAt(live, t.Location) || live.ForeignKind != "" {
		return nil
	}
	if t.Source != nil {
		isOwner, err := e.mayDismantle(ctx, t.Location)
		if err != nil {
			return err
		}
		if !isOwner {
			return nil
		}
		if err := e.dropLeftoverStaging(ctx, t); err != nil {
			return err
		}
	}
	return e.Catalog.DeleteTable(ctx, live.Name)
}

// checkGrain refuses a range that is not in the table's periods.
func (t Table) checkGrain(argument report.Argument, r period.Range) error {
	for _, p := range []period.Period{r.From, r.Through} {
		_, err := period.ParseAs(t.Source.Grain, p.String())
		if err != nil || p.Grain() != t.Source.Grain {
			return report.InputErrorf(argument, "the table's periods are %ss, and %s is a %s: write it in the table's grain, in quotes (an unquoted 2024-01 arrives as 2023)", t.Source.Grain, p, p.Grain())
		}
	}
	return nil
}
