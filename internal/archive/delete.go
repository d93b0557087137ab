package archive

import (
	"context"
	"path"
	"slices"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// obsoleteFiles lists the files of slices that are over, the records of runs that have no other slices, and the drafts of runs that have ended.
func obsoleteFiles(l ledger.Ledger, files Inventory) []File {
	var obsolete []File
	for _, run := range ledger.ByRun(l.Slices()) {
		over := lists.Filter(run, func(s ledger.Slice) bool { return s.State.IsTerminal() })
		obsolete = append(obsolete, files.Of(over)...)
		if len(over) == len(run) {
			obsolete = append(obsolete, files.ByRun[run[0].Run]...)
		}
		if !slices.ContainsFunc(run, func(s ledger.Slice) bool { return s.State == ledger.Unloading }) {
			obsolete = append(obsolete, files.drafts[run[0].Run]...)
		}
	}
	return obsolete
}

// splitByLock gives the files that can be deleted, and those with values of rows that Object Lock keeps. Any other locked receipt is in neither.
func (a Archive) splitByLock(ctx context.Context, versions *bucket.Versions, files []File) (free, locked []File, err error) {
	isLocked, err := versions.LockedKeys(ctx, Keys(a.Location, files))
	if err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		switch {
		case !isLocked[a.Location.Key(f.Path)]:
			free = append(free, f)
		case a.ReceiptsHaveValues || a.Layout.KindOf(path.Base(f.Path)) == DataFile:
			locked = append(locked, f)
		}
	}
	return free, locked, nil
}

// deleteObsolete is the only function that deletes archived files. The ledger must have just been read back.
// It adds to the drift the hidden files that are locked, and gives the kept slices that have hidden files.
func (a Archive) deleteObsolete(ctx context.Context, d *Drift) ([]ledger.Slice, error) {
	l := a.Ledger.Current()
	hidden, err := a.listHidden(ctx, d.versions, d.Inventory)
	if err != nil {
		return nil, err
	}
	kept := lists.Filter(l.Slices(), func(s ledger.Slice) bool { return !s.State.IsTerminal() && len(hidden.BySlice[s.SliceID]) > 0 })

	free, locked, err := a.splitByLock(ctx, d.versions, obsoleteFiles(l, hidden))
	if err != nil {
		return nil, err
	}
	d.locked = append(d.locked, locked...)
	doomed := Keys(a.Location, slices.Concat(d.obsolete, free))
	if len(doomed) == 0 {
		return kept, nil
	}

	defer report.Busy(ctx, a.Table, report.DeletingFiles)()
	// A query that listed these files while they were published would fail, even if it shows none of their rows.
	if err := a.Ledger.AwaitReaders(ctx); err != nil {
		return nil, err
	}
	if err := a.abortSplices(ctx, d.obsolete); err != nil {
		return nil, err
	}
	a.Log.InfoContext(ctx, "deleting discarded and expired files", "table", a.Table, "files", len(doomed))
	return kept, d.versions.Erase(ctx, doomed)
}

// listHidden finds the files that have versions and are not in a listing, because a delete marker hides them.
func (a Archive) listHidden(ctx context.Context, versions *bucket.Versions, visible Inventory) (Inventory, error) {
	keys, err := versions.Keys(ctx)
	if err != nil {
		return Inventory{}, err
	}
	isVisible := map[string]bool{}
	for _, f := range visible.known() {
		isVisible[f.Path] = true
	}
	all := lists.Map(keys, func(key string) File { return FileOf(a.Location, bucket.Object{Key: key}) })
	hidden := lists.Reject(all, func(f File) bool { return isVisible[f.Path] })
	return classify(a.Layout, a.Ledger.Current(), "", hidden), nil
}
