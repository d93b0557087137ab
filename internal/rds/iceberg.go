package rds

import (
	"cmp"
	"context"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

func (a *tableArchive) hasIceberg() bool { return !a.iceberg.IsZero() }

// declareIceberg records the archive's Iceberg table in the marker. The zero value withdraws it.
func (a *tableArchive) declareIceberg(ctx context.Context, declared iceberg.Declaration) error {
	if a.iceberg == declared {
		return nil
	}
	a.iceberg = declared
	return a.mark(ctx, nil)
}

// icebergCatalog is the archive.IcebergCatalog of a table in a database.
type icebergCatalog struct{ of *tableArchive }

func (c icebergCatalog) Publisher() iceberg.Publisher {
	a := c.of
	return iceberg.Publisher{Declaration: a.iceberg, KMSKey: a.client.KMSKey, Bucket: a.bucket, Catalog: a.catalog}
}

func (c icebergCatalog) Declare(ctx context.Context, declared iceberg.Declaration) error {
	return c.of.declareIceberg(ctx, declared)
}

func (c icebergCatalog) Outdated(context.Context) ([]ledger.Slice, error) {
	return lists.Filter(c.of.ledger.Slices(ledger.Purged), c.of.ledger.isOutdated), nil
}

// FindIceberg reads the Iceberg table that the marker of a table's archive declares. It is zero if there is none.
func (e *Engine) FindIceberg(ctx context.Context, folder bucket.Location, name sqlname.Relation) (iceberg.Table, error) {
	_, m, err := e.findMarker(ctx, folder, name)
	return m.Iceberg.Table, err
}

// checkCanPublish also takes a table that is no longer declared, and still has its archive.
func (a *tableArchive) checkCanPublish(table iceberg.Table) error {
	if _, isDeclared := a.client.table(a.table.Name); !isDeclared && !a.marker.exists() {
		names := namesOfTables(a.client.Tables)
		return report.InputErrorf("table", "%s has no archive of %s: give it a table block, or choose from %s", a.client.Folder(), a.table.Name, cmp.Or(report.Brief(names), "none"))
	}
	return archive.CheckIcebergApart(table, a.client.Folder())
}

// InspectIceberg compares an Iceberg table with the archive of a table.
func (e *Engine) InspectIceberg(ctx context.Context, client Archive, name sqlname.Relation, table iceberg.Table) (report.Report, error) {
	var f report.Report
	err := e.inSession(ctx, client, func(s *session) error {
		declared, _ := client.table(name)
		a, err := s.open(ctx, declared)
		if err != nil {
			return err
		}
		if err := a.checkCanPublish(table); err != nil {
			return err
		}
		if a.adopting {
			f.AddPending("publish Iceberg table %s, once the archive is adopted", table)
			return nil
		}
		if !a.hasIceberg() {
			renamed, err := a.renamedBeforeIceberg(ctx)
			if err != nil {
				return err
			}
			f.Warnings = slices.Concat(f.Warnings, a.inexactInIceberg(), renamed)
		}
		return a.archive().InspectIcebergTable(ctx, &f, table)
	})
	return f.WithProblem(err)
}

// ApplyIceberg declares an Iceberg table, rewrites the slices that it could not read, and publishes it.
func (e *Engine) ApplyIceberg(ctx context.Context, client Archive, name sqlname.Relation, table iceberg.Table) error {
	declared, _ := client.table(name)
	ctx = trail.WithReference(ctx, declared.Reference)
	return e.inSession(ctx, client, func(s *session) error {
		return s.change(ctx, declared, func(a *tableArchive) error {
			if err := a.checkCanPublish(table); err != nil {
				return err
			}
			if err := a.archive().CheckIcebergTable(ctx, table); err != nil {
				return err
			}
			if err := a.beginPublishing(ctx, table); err != nil {
				return &report.LeftoverError{Err: err}
			}
			return nil
		})
	})
}

func (a *tableArchive) beginPublishing(ctx context.Context, table iceberg.Table) error {
	if err := a.archive().DeclareIcebergTable(ctx, table); err != nil {
		return err
	}
	if err := a.discardClaims(ctx); err != nil {
		return err
	}
	if err := a.convertSlices(ctx); err != nil {
		return err
	}
	return a.reconcile(ctx)
}

// DropIceberg removes the table's Glue entry and its declaration. A clone or a former owner leaves both alone.
func (e *Engine) DropIceberg(ctx context.Context, client Archive, name sqlname.Relation, table iceberg.Table) error {
	declared, _ := client.table(name)
	declared.Adopt = "" // A destroy adopts nothing.
	err := e.inSession(ctx, client, func(s *session) error {
		return s.change(ctx, declared, func(a *tableArchive) error { return a.archive().DropIcebergTable(ctx, table) })
	})
	return archive.LeaveIcebergTable(ctx, table, err)
}
