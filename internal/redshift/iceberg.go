package redshift

import (
	"context"
	"errors"
	"strings"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/redshift/external"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

func (a *tableArchive) hasIceberg() bool { return !a.marker.Iceberg.IsZero() }

// declareIceberg records the archive's Iceberg table in the marker, which must exist. The zero value withdraws it.
func (a *tableArchive) declareIceberg(ctx context.Context, declared iceberg.Declaration) error {
	was := a.marker.Iceberg
	if was == declared {
		return nil
	}
	a.marker.Iceberg = declared
	err := a.replaceMarker(ctx, a.marker)
	if err == nil {
		return nil
	}
	a.marker.Iceberg = was
	if !errors.Is(err, bucket.ErrPrecondition) {
		return err
	}
	// The other writer may have been this one, whose reply was lost.
	if err := a.reload(ctx); err != nil {
		return err
	}
	if a.marker.Iceberg != declared {
		return ledger.ErrOvertaken
	}
	return nil
}

// icebergCatalog is the archive.IcebergCatalog of a table in Redshift.
type icebergCatalog struct{ of *tableArchive }

func (c icebergCatalog) Publisher() iceberg.Publisher {
	a := c.of
	return iceberg.Publisher{Declaration: a.marker.Iceberg, KMSKey: a.table.KMSKey, Bucket: a.Bucket, Catalog: a.Catalog}
}

func (c icebergCatalog) Declare(ctx context.Context, declared iceberg.Declaration) error {
	if err := c.of.checkMayCommit(); err != nil {
		return err
	}
	return c.of.declareIceberg(ctx, declared)
}

// Outdated has none for a key that is new, since until its first search the rows were not versions of each other.
func (c icebergCatalog) Outdated(ctx context.Context) ([]ledger.Slice, error) {
	a := c.of
	if a.key() == nil {
		return nil, nil
	}
	// The record changes with the ledger, which has just been read.
	if err := a.store.Reread(ctx, keyCheck{Table: a.table.Name}.Key()); err != nil {
		return nil, err
	}
	check, err := a.findKeyCheck(ctx)
	return lists.Filter(a.ledger.Slices(ledger.Purged), check.isUnchecked), err
}

// icebergDatabase tells an external schema which archives its Glue database shows, so that it need read no marker.
type icebergDatabase struct {
	Table    sqlname.Relation `json:"external_table"`
	Database string           `json:"glue_database"`
}

func (d icebergDatabase) Key() store.Key {
	return store.Key{Kind: store.KindIcebergDatabase, Name: d.Table.String()}
}

// PublishedIn names the external tables that have an Iceberg table in a Glue database.
func (e *Engine) PublishedIn(ctx context.Context, glueDatabase string) ([]sqlname.Relation, error) {
	all, err := store.AllDeclared[icebergDatabase](ctx, e.store)
	inside := lists.Filter(all, func(d icebergDatabase) bool { return strings.EqualFold(d.Database, glueDatabase) })
	return lists.Map(inside, func(d icebergDatabase) sqlname.Relation { return d.Table }), err
}

// FindIceberg reads the Iceberg table that an archive's marker declares. It is zero if there is none.
func (e *Engine) FindIceberg(ctx context.Context, t Table) (iceberg.Table, error) {
	m, err := e.readMarker(ctx, t.Location)
	return m.Iceberg.Table, err
}

// InspectIceberg compares an Iceberg table with its archive. The planned schemas stand in for what the warehouse has.
func (e *Engine) InspectIceberg(ctx context.Context, t Table, table iceberg.Table, planned ...external.Schema) (report.Report, error) {
	f, err := e.store.InspectDeclaration(ctx, icebergDatabase{t.Name, table.Database})
	if err != nil {
		return f, err
	}
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return f.WithProblem(err)
	}
	if a.adopting {
		f.AddPending("publish Iceberg table %s, once the archive is adopted", table)
		return f, nil
	}
	if err := a.files().InspectIcebergTable(ctx, &f, table); err != nil {
		return f.WithProblem(err)
	}
	return f.WithProblem(a.checkIcebergReaders(ctx, table, planned))
}

// checkIcebergReaders is the check of the archive's own schema, for each schema over the Iceberg table's Glue database.
func (a *tableArchive) checkIcebergReaders(ctx context.Context, table iceberg.Table, planned []external.Schema) error {
	find := a.external.AudiencesOver
	if a.marker.Iceberg.Database == table.Database {
		if len(a.hotNames()) == 0 {
			return nil
		}
		find = a.external.DeclaredAudiencesOver
	}
	audiences, err := find(ctx, table.Database, planned)
	if err != nil {
		return err
	}
	return a.engine.checkAudiences(ctx, *a.table.Source, a.hotNames(), audiences)
}

// ApplyIceberg declares an Iceberg table, rewrites the slices that it could not read, and publishes it.
func (e *Engine) ApplyIceberg(ctx context.Context, t Table, table iceberg.Table) error {
	ctx = trail.WithReference(ctx, t.Reference)
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	a, err := e.openWithSourceIfAny(ctx, t)
	if err != nil {
		return err
	}
	if err := a.checkIcebergReaders(ctx, table, nil); err != nil {
		return err
	}
	if err := a.followColumns(ctx); err != nil {
		return err
	}
	if err := a.files().CheckIcebergTable(ctx, table); err != nil {
		return err
	}
	if err := a.beginPublishing(ctx, table); err != nil {
		return &report.LeftoverError{Err: err}
	}
	return nil
}

func (a *tableArchive) beginPublishing(ctx context.Context, table iceberg.Table) error {
	if err := a.store.Declare(ctx, icebergDatabase{a.table.Name, table.Database}); err != nil {
		return err
	}
	if err := a.numberColumns(ctx); err != nil {
		return err
	}
	if err := a.files().DeclareIcebergTable(ctx, table); err != nil {
		return err
	}
	if err := a.takeOver(ctx); err != nil {
		return err
	}
	if err := a.convertSlices(ctx); err != nil {
		return err
	}
	_, err := a.files().Reconcile(ctx)
	return err
}

// DropIceberg removes the table's Glue entry and its declaration. A clone or a former owner leaves both alone.
func (e *Engine) DropIceberg(ctx context.Context, t Table, table iceberg.Table) error {
	release, err := e.takeTurn(ctx, t.Name)
	if err != nil {
		return err
	}
	defer release()
	t.Adopt = "" // A destroy adopts nothing.
	a, err := e.open(ctx, t)
	if err != nil {
		return archive.LeaveIcebergTable(ctx, table, err)
	}
	if err := a.files().DropIcebergTable(ctx, table); err != nil || a.hasIceberg() {
		return err
	}
	return e.store.Withdraw(ctx, icebergDatabase{Table: t.Name})
}

// ownOriginal is the location that this warehouse is moving its archive from. It is zero for a copy of another's archive.
func (a *tableArchive) ownOriginal() bucket.Location {
	if a.marker.Owner != a.owner {
		return bucket.Location{}
	}
	return a.copiedFrom()
}
