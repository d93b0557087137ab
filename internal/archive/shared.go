package archive

import (
	"context"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/redshiftsql"
	"terraform-provider-retention/internal/warehouse"
)

// Planning gives a context in which inspections share what they read. No Apply or Drop may be given one.
func (e *Engine) Planning(ctx context.Context) context.Context { return e.sharedReads.In(ctx) }

// declaredRelations lists the source tables and the views.
func (e *Engine) declaredRelations(ctx context.Context) ([]redshiftsql.Relation, error) {
	tables, err := ledger.AllDeclared[Table](ctx, e.store)
	if err != nil {
		return nil, err
	}
	views, err := ledger.AllDeclared[createdView](ctx, e.store)
	relations := mapped(views, func(v createdView) redshiftsql.Relation { return v.Name })
	for _, table := range tables {
		if table.Source != nil {
			relations = append(relations, table.Source.Table)
		}
	}
	return relations, err
}

// records is the two accounts of an archive.
type records struct {
	marker marker
	ledger ledger.Ledger
}

// readRecords reads the marker first. It is written after the ledger, so it can be ahead only if the ledger went back.
func (e *Engine) readRecords(ctx context.Context, at bucket.Location, source redshiftsql.Relation) (records, error) {
	type key struct {
		at     bucket.Location
		source redshiftsql.Relation
	}
	return warehouse.Share(ctx, key{at, source}, func(ctx context.Context) (r records, err error) {
		if r.marker, err = e.readMarker(ctx, at); err == nil {
			r.ledger, err = e.store.Load(ctx, source)
		}
		return r, err
	})
}
