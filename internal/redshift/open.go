package redshift

import (
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// tableArchive is one table's archive as last read, and known to belong to this warehouse.
type tableArchive struct {
	Services
	engine    *Engine
	warehouse *warehouse.Client
	external  *external.Engine
	// store is the engine's, until heedDeclaredHolds adds a guard to it.
	store  *store.Store
	table  Table
	layout store.Layout
	ledger store.Ledger
	marker marker
	// receipts has the marker's, and those that this process has written or read since.
	receipts archive.ReceiptETags
	// claimed are the runs that this process has begun. The ledger may also have another's.
	claimed []ledger.RunID
	// owner is this warehouse's identity.
	owner string
	// adopting is set while the archive is someone else's, and the table has the code to take it over.
	adopting bool
	// source has its columns only once readSource has run.
	source redshiftsql.Source
	// periodTables are the tables that fit a source's pattern, oldest first. The newest is the source.
	periodTables []redshiftsql.PeriodTable
	columns      []storedColumn
	// recoveredExclusion and recoveredFields are what the receipts have in place of a lost marker's.
	recoveredExclusion archive.Exclusion
	recoveredFields    field.List
	// primaryKey is the one that the source declares.
	primaryKey []sqlname.Identifier
	// sortedBy is the leading column of its sort key.
	sortedBy sqlname.Identifier
	// undatable is why time_from leads to no time column. No hot row can then be placed in a period.
	undatable error
	// parent is set while the table is archived under the policy of an ancestor.
	parent *tableArchive
	// rowHolds are those of the table that checkedHolds has checked so far.
	rowHolds archive.CheckedHolds
	// share is set by the plan of a family.
	share familyShare
}

// open reads the marker and the ledger. It does not need the source table, which an archive can outlive.
func (e *Engine) open(ctx context.Context, t Table) (*tableArchive, error) {
	calendar, err := t.Calendar()
	if err != nil {
		return nil, err
	}
	s := t.Source
	a := &tableArchive{Services: e.Services, engine: e, warehouse: e.warehouse, external: e.External(), store: e.store, table: t}
	a.layout = store.Layout{
		Source: s.Table, TimeColumn: s.TimeColumn, TimeFormat: s.TimeFormat, Grain: s.Grain, Zone: s.Zone,
		PartitionPrefix: s.PartitionPrefix, Location: t.Location, TimeFrom: s.storedLinkText(),
	}
	for _, stored := range slices.Sorted(maps.Keys(s.Renamed)) {
		if s.Renamed[stored] == s.TimeColumn {
			a.layout.TimeColumn = stored
		}
	}
	a.source = redshiftsql.Source{External: t.Name, Keys: redshiftsql.PartitionKeys(s.PartitionPrefix, s.Grain)}
	a.source.Time.Calendar = calendar
	if !s.TimeFrom.IsZero() { // readSource finds the parent.
		a.source.TimeFrom = &redshiftsql.TimeFrom{Stored: s.storedLink()}
	}
	a.owner, err = e.identity.Get(ctx, e.warehouse.Identity)
	if err != nil {
		return nil, err
	}
	return a, a.reload(ctx)
}

func (e *Engine) openWithSource(ctx context.Context, t Table) (*tableArchive, error) {
	a, err := e.open(ctx, t)
	if err != nil {
		return nil, err
	}
	return a, a.readSource(ctx)
}

// openWithSourceIfAny lets an archive that holds data outlive its source table. The source then has no columns.
func (e *Engine) openWithSourceIfAny(ctx context.Context, t Table) (*tableArchive, error) {
	a, err := e.openWithSource(ctx, t)
	if errors.Is(err, errNoSource) && !a.ledger.IsUnused() && !a.adopting {
		return a, nil
	}
	return a, err
}

func (a *tableArchive) reload(ctx context.Context) error {
	read, err := a.engine.readRecords(ctx, a.table.Location, a.layout.Source)
	if err != nil {
		return err
	}
	a.marker = read.marker
	a.ledger = read.ledger
	a.receipts = a.receipts.With(a.marker.Receipts)
	if err := a.findPreviousLedger(ctx); err != nil {
		return err
	}
	if err := a.checkLayouts(); err != nil {
		return err
	}
	if err := a.checkOwner(); err != nil {
		return err
	}
	if a.marker.exists() && a.marker.isUsed() {
		a.columns = mergeColumns(a.marker.Columns, a.columns)
		return nil
	}
	if len(a.columns) > 0 {
		return nil
	}
	return a.recoverFromReceipts(ctx)
}

// establish makes the ledger, the marker and the Glue table agree with the table and its source.
func (a *tableArchive) establish(ctx context.Context) error {
	if err := a.checkCanBegin(ctx); err != nil {
		return err
	}
	if err := a.settleLedger(ctx); err != nil {
		return err
	}
	if err := a.saveMarker(ctx); err != nil {
		return err
	}
	if err := a.registerFirst(ctx); err != nil {
		return err
	}
	if err := a.external.PutTable(ctx, a.glueTable(), a.checkColumnsAreLatest); err != nil {
		return err
	}
	return a.finishKnownHandovers(ctx)
}

// checkColumnsAreLatest gives way to an apply that has added a column, since the view cannot be read if Glue loses it.
func (a *tableArchive) checkColumnsAreLatest(ctx context.Context) error {
	latest, err := a.engine.readMarker(ctx, a.table.Location)
	if err != nil {
		return err
	}
	if !slices.Equal(mergeColumns(a.columns, latest.Columns), a.columns) {
		return ledger.ErrOvertaken
	}
	return nil
}

func (a *tableArchive) logStep(ctx context.Context, step string, table sqlname.Relation, periods []period.Period) {
	a.Log.InfoContext(ctx, step, "table", table.String(), "periods", report.Span(periods))
}
