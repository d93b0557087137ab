package rewrite

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// The arguments that an InputError can name.
const (
	ArgTable    report.Argument = "table"
	ArgMethod   report.Argument = "method"
	ArgManifest report.Argument = "manifest"
	ArgColumns  report.Argument = "columns"
)

// swapRoom is how many statements a swap may have. The rest of a batch of 40 is for the locks and the record of a load.
const swapRoom = 30

// Engine compacts and reloads the tables of one database.
type Engine struct {
	warehouse *warehouse.Client
	store     *store.Store
	bucket    *bucket.Client
	// checkMayReplace refuses a load of a table whose rows must stay.
	checkMayReplace func(context.Context, sqlname.Relation) error
}

// New calls nothing.
func New(client *warehouse.Client, records *store.Store, files *bucket.Client) *Engine {
	return &Engine{warehouse: client, store: records, bucket: files, checkMayReplace: func(context.Context, sqlname.Relation) error { return nil }}
}

// Guarding gives an engine whose loads make a check at plan, and again just before they touch their table.
func (e *Engine) Guarding(checkMayReplace func(context.Context, sqlname.Relation) error) *Engine {
	guarded := *e
	guarded.checkMayReplace = checkMayReplace
	return &guarded
}

// find gives a table's name as the catalog spells it.
func (e *Engine) find(ctx context.Context, name sqlname.Relation) (sqlname.Relation, error) {
	table, err := e.warehouse.FindTable(ctx, name)
	switch {
	case errors.Is(err, warehouse.ErrNotFound):
		return sqlname.Relation{}, report.InputErrorf(ArgTable, "the database has no local table %s: check the name, or create the table first", name)
	case err != nil:
		return sqlname.Relation{}, err
	case !table.IsTable:
		return sqlname.Relation{}, report.InputErrorf(ArgTable, "%s is a view: name the table that holds the rows", name)
	}
	return table.Name, nil
}

// transact runs a transaction. If a guard ends it, transact gives that guard and no error.
func (e *Engine) transact(ctx context.Context, statements ...redshiftsql.Statement) (refused redshiftsql.Statement, err error) {
	err = warehouse.RetryConflicts(ctx, func() error { return e.warehouse.Transact(ctx, statements...) })
	if i, guarded := warehouse.FailedGuard(err); guarded {
		return statements[i], nil
	}
	return "", err
}

// swap runs a swap in a transaction of its own, which ends with the given statements.
func (e *Engine) swap(ctx context.Context, table sqlname.Relation, s Swap, then ...redshiftsql.Statement) error {
	if err := s.Prepare(ctx, e.warehouse); err != nil {
		return err
	}
	// Rows that await an APPEND belong to the table as it is now.
	opening := append(redshiftsql.Yielding(redshiftsql.Lock(table)), GuardNoPendingAppend(table))
	refused, err := e.transact(ctx, slices.Concat(opening, s.Copy, s.Replace, then)...)
	if refused != "" {
		return ErrChanged
	}
	return err
}

// release readies a table for being left alone: it finishes a pending APPEND, and drops the spare staging tables.
func (e *Engine) release(ctx context.Context, name sqlname.Relation, p purpose) error {
	table, err := e.find(ctx, name)
	if isInputError(err) { // The table has gone.
		return nil
	}
	if err != nil {
		return err
	}
	return e.cleanUpStaging(ctx, table, p)
}

// releaseAfterRuns is release, but first waits for any transaction that may be about to truncate the table.
func (e *Engine) releaseAfterRuns(ctx context.Context, name sqlname.Relation, p purpose) error {
	table, err := e.find(ctx, name)
	if isInputError(err) { // The table has gone.
		return nil
	}
	if err != nil {
		return err
	}
	if _, err := e.transact(ctx, redshiftsql.Yielding(redshiftsql.Lock(table))...); err != nil {
		return err
	}
	return e.cleanUpStaging(ctx, table, p)
}

func isInputError(err error) bool {
	_, is := errors.AsType[*report.InputError](err)
	return is
}
