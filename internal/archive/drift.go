package archive

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Drift is how the catalog and S3 differ from the ledger.
type Drift struct {
	Inventory
	toPublish  []ledger.Slice
	toWithdraw []ledger.Slice
	// obsolete files belong to slices that are over. The locked ones have to wait for their Object Lock to end.
	obsolete []File
	locked   []File
	// versions lets the checks of the locks and the deletion share one listing.
	versions *bucket.Versions
	// unpublished is why the Iceberg table could not be made to follow the ledger.
	unpublished error
}

// LockedFiles counts the files of discarded or expired rows that Object Lock keeps.
func (d Drift) LockedFiles() int { return len(d.locked) }

// CountLockedFiles is LockedFiles for a caller that needs no other drift.
func (a Archive) CountLockedFiles(ctx context.Context) (int, error) {
	files, err := a.List(ctx, "")
	if err != nil {
		return 0, err
	}
	_, locked, err := a.splitByLock(ctx, a.Bucket.VersionsIn(a.Location), obsoleteFiles(a.Ledger.Current(), files))
	return len(locked), err
}

func (a Archive) findDrift(ctx context.Context) (Drift, error) {
	l := a.Ledger.Current()
	files, err := a.List(ctx, "")
	if err != nil {
		return Drift{}, err
	}
	d := Drift{Inventory: files, versions: a.Bucket.VersionsIn(a.Location)}
	d.toPublish, d.toWithdraw, err = a.Catalog.Compare(ctx, l)
	if err != nil {
		return Drift{}, err
	}

	d.obsolete, d.locked, err = a.splitByLock(ctx, d.versions, obsoleteFiles(l, files))
	return d, err
}

// Inspect reports what Repair would do, and what it could not. It reads no archived row.
func (a Archive) Inspect(ctx context.Context, f *report.Report) (Inventory, error) {
	d, err := a.findDrift(ctx)
	if err != nil {
		return Inventory{}, err
	}
	if len(a.Ledger.Current().Slices(ledger.Unloading)) > 0 {
		f.AddPending("clear away a run of %s that has not finished", a.Table)
	}
	a.describeDrift(f, d)
	if changed := a.rereadable(d.Inventory); len(changed) > 0 {
		f.AddPending("read the changed files of %s, and accept those that hold the same rows", a.spanOf(changed))
	}
	if spoilt := lists.Reject(a.Ledger.Current().Slices(ledger.Verified), d.IsIntact); len(spoilt) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: "the copy of " + ledger.SpanOf(spoilt) + " has missing or changed files",
			Detail:  "Its rows are still in " + a.Table + ". The next apply or run that archives them copies them again.",
		})
	}

	if err := a.inspectReceipts(ctx, f, d.Inventory); err != nil {
		return Inventory{}, err
	}
	untiered, err := a.findUntiered(ctx, d.Inventory)
	if err != nil {
		return Inventory{}, err
	}
	if len(untiered) > 0 {
		f.AddPending("bring %s back into %s, as no tier wants it frozen", a.spanOf(untiered), a.Readers)
	}
	untagged, err := a.findUntagged(ctx, d.Inventory)
	if err != nil {
		return Inventory{}, err
	}
	if len(untagged) > 0 {
		f.AddPending("tag the files of %s again, as they were uploaded anew", a.spanOf(untagged))
	}

	if err := a.inspectDeclaredIceberg(ctx, f, d.Inventory); err != nil {
		return Inventory{}, err
	}

	problems, err := a.Problems(ctx, d.Inventory)
	f.Problems = append(f.Problems, problems...)
	return d.Inventory, err
}

func (a Archive) describeDrift(f *report.Report, d Drift) {
	if len(d.toPublish) > 0 {
		f.AddPending("register the partition of %s, which Glue lacks or has at another location", a.spanOf(d.toPublish))
	}
	if len(d.toWithdraw) > 0 {
		f.AddPending("unregister the partition of %s, which is no longer in use", a.spanOf(d.toWithdraw))
	}
	if len(d.obsolete) > 0 {
		f.AddPending("delete the files of discarded or expired slices of %s", a.Table)
	}
	if d.hasReadableCopies {
		f.AddPending("delete the copies of retrieved files that an unfinished restore or erasure of %s has made", a.Table)
	}
	if len(d.locked) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: "Object Lock keeps " + report.Count(len(d.locked), "discarded file") + " of " + a.Table,
			Detail:  "No reader sees them. The first apply after their lock ends deletes them.",
		})
	}
}

// Repair mends all that can be mended, and returns the rest as a Problem.
func (a Archive) Repair(ctx context.Context) (Inventory, error) {
	d, err := a.Reconcile(ctx)
	if d.unpublished != nil { // No Iceberg table may keep a hold from being placed.
		return Inventory{}, errors.Join(err, a.LockFiles(ctx, d.Inventory))
	}
	if err != nil {
		return Inventory{}, err
	}
	reconciled := a.Ledger.Current().Token
	if d.hasReadableCopies {
		if err := a.DeleteReadableCopies(ctx); err != nil {
			return Inventory{}, err
		}
	}
	if err := a.reacceptFiles(ctx, d.Inventory); err != nil {
		return Inventory{}, err
	}
	if err := a.repairReceipts(ctx, d.Inventory); err != nil {
		return Inventory{}, err
	}
	if err := a.warmUntiered(ctx, d.Inventory); err != nil {
		return Inventory{}, err
	}
	if err := a.RepublishSince(ctx, reconciled); err != nil {
		return Inventory{}, err
	}
	if err := a.LockFiles(ctx, d.Inventory); err != nil {
		return Inventory{}, err
	}
	problems, err := a.Problems(ctx, d.Inventory)
	if err != nil {
		return Inventory{}, err
	}
	if len(problems) > 0 {
		// A tag could hand a file to the very rule that is the problem.
		return Inventory{}, report.AsProblem(problems)
	}
	return d.Inventory, a.retag(ctx, d.Inventory)
}

// Reconcile makes the catalog and S3 follow the ledger. It covers every slice that was ever discarded,
// because a cancelled copy can go on writing.
func (a Archive) Reconcile(ctx context.Context) (Drift, error) {
	d, err := a.reconcileCatalog(ctx)
	if err != nil || len(d.obsolete) == 0 {
		return d, err
	}
	_, err = a.deleteObsolete(ctx, &d)
	return d, err
}

// Sweep is Reconcile for an expiry or an erasure, which must also reach the files that only a delete marker hides.
// It gives the slices that are kept and have such files.
func (a Archive) Sweep(ctx context.Context) (Drift, []ledger.Slice, error) {
	d, err := a.reconcileCatalog(ctx)
	if err != nil {
		return d, nil, err
	}
	hidden, err := a.deleteObsolete(ctx, &d)
	return d, hidden, err
}

// reconcileCatalog withdraws first, so that a reader of the catalog never sees both a slice and its replacement.
func (a Archive) reconcileCatalog(ctx context.Context) (Drift, error) {
	d, err := a.readBackAndPublish(ctx)
	if err != nil {
		return Drift{}, err
	}
	if err := a.withdraw(ctx, d.toWithdraw); err != nil {
		return Drift{}, err
	}
	return d, cmp.Or(a.publishMissing(ctx, d.toPublish), d.unpublished)
}
