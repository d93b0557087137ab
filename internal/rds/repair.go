package rds

import (
	"context"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/report"
)

// inspectUpkeep reports what repair would do, and what it could not.
func (a *tableArchive) inspectUpkeep(ctx context.Context, f *report.Report) error {
	if err := a.checkNotNested(ctx); err != nil {
		return err
	}
	if err := a.checkNotRenamed(ctx); err != nil {
		return err
	}
	a.warnOfNoPrevious(f)
	if a.isRenaming() {
		archive.DescribeRename(f, a.marker.Source.String(), a.table.Name.String())
	}
	if err := a.inspectHolds(ctx, f); err != nil {
		return err
	}
	if a.adopting {
		f.AddPending("adopt the archive of %s", a.table.Name)
		f.Preview = append(f.Preview, archive.AdoptionNotice(a.at, a.copiedFrom))
		return nil
	}
	if !a.markerIsCurrent() {
		f.AddPending("bring the marker of %s up to date", a.table.Name)
	}
	current, err := a.isGlueTableCurrent(ctx)
	if err != nil {
		return err
	}
	if !current {
		f.AddPending("bring Glue table %s up to date", a.client.glueName(a.table.Name))
	}
	a.warnOfStranded(f)
	files, err := a.archive().Inspect(ctx, f)
	if err != nil {
		return err
	}
	return a.inspectLocks(ctx, f, files)
}

// repair clears away the claims of runs that died, mends all else that can be mended, and returns the rest as a Problem.
func (a *tableArchive) repair(ctx context.Context) (archive.Inventory, error) {
	if err := a.declareHolds(ctx); err != nil {
		return archive.Inventory{}, err
	}
	if err := a.recordLock(ctx); err != nil {
		return archive.Inventory{}, err
	}
	if err := a.discardClaims(ctx); err != nil {
		return archive.Inventory{}, err
	}
	if err := a.syncGlueTable(ctx); err != nil {
		return archive.Inventory{}, err
	}
	files, err := a.archive().Repair(ctx)
	if err != nil {
		return archive.Inventory{}, err
	}
	repaired := a.ledger.Token
	err = a.tryToConvert(ctx)
	if err != nil || a.ledger.Token == repaired {
		return files, err
	}
	return a.archive().List(ctx, "")
}

func (a *tableArchive) discardClaims(ctx context.Context) error {
	return a.commit(ctx, ledger.AllIn(ledger.Discarded, a.ledger.Slices(ledger.Unloading))...)
}

// cleanUp clears away this process's own claims.
func (a *tableArchive) cleanUp(ctx context.Context) error {
	if err := a.discardClaims(ctx); err != nil {
		return err
	}
	return a.reconcile(ctx)
}

// reconcile makes the marker, Glue and the files follow the ledger.
func (a *tableArchive) reconcile(ctx context.Context) error {
	_, err := a.archive().Reconcile(ctx)
	return err
}

func (a *tableArchive) checkNotNested(ctx context.Context) error {
	isAbandoned := func(above bucket.Location) bool {
		m, err := a.readMarker(ctx, above)
		return err == nil && m.Database == a.client.Database.Identity() && m.Source == a.table.Name && m.ledger().IsUnused()
	}
	return archive.CheckNotNested(ctx, a.bucket, archive.Site{Location: a.at, HasMarker: a.marker.exists(), IsCopy: a.isCopy(), IsAbandoned: isAbandoned})
}
