package lifetest

import (
	"context"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

const icebergName = "lake_events"

func icebergTable(box *sandboxtest.World) iceberg.Table {
	return iceberg.Table{Database: box.GlueDatabase, Name: icebergName, Location: bucket.Location{Bucket: box.Bucket, Prefix: "lake/"}}
}

func warehouseIceberg(e warehouseProcess, t redshift.Table, table iceberg.Table) resource {
	return resource{
		kind:        icebergKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.Planning().InspectIceberg(ctx, t, table) },
		apply:       func(ctx context.Context) error { return e.ApplyIceberg(ctx, t, table) },
		drop:        func(ctx context.Context) error { return e.DropIceberg(ctx, t, table) },
		checkImport: imports(table, func(ctx context.Context) (iceberg.Table, error) { return e.FindIceberg(ctx, t) }),
	}
}

func databaseIceberg(e *rds.Engine, client rds.Archive, name sqlname.Relation, table iceberg.Table) resource {
	return resource{
		kind:        icebergKind,
		inspect:     func(ctx context.Context) (report.Report, error) { return e.InspectIceberg(ctx, client, name, table) },
		apply:       func(ctx context.Context) error { return e.ApplyIceberg(ctx, client, name, table) },
		drop:        func(ctx context.Context) error { return e.DropIceberg(ctx, client, name, table) },
		checkImport: imports(table, func(ctx context.Context) (iceberg.Table, error) { return e.FindIceberg(ctx, client.Folder(), name) }),
	}
}

func (h *history) addIcebergTable() { h.change(func(c *config) { c.published = true }) }

// wantEachRowOnceInIceberg allows a lag until an apply has finished. The table may also lack rows of which the plan says so.
func (h *history) wantEachRowOnceInIceberg(seen observation) {
	for _, r := range seen.iceberg {
		if shown := versionsOf(r.ID, seen.iceberg); count(r, shown) > 1 || len(shown) > 1 && !slices.ContainsFunc(shown, h.holds) {
			h.Fatalf("the Iceberg table has %v", shown)
		}
	}
	if !h.finished {
		return
	}
	h.wantOnlyKnownRecords("the Iceberg table", seen.iceberg)
	for _, r := range h.all() {
		shown := versionsOf(r.ID, seen.iceberg)
		mayShow := h.published && (r.places.has(served) || r.cameBack)
		mustShow := h.published && r.places == served && !h.warnsOf("the Iceberg table lacks")
		if len(shown) > 0 && !mayShow || mustShow && !slices.Contains(shown, r.row) {
			h.Fatalf("the Iceberg table has %v for row %v, which is %v", shown, r.row, r.places)
		}
	}
}
