package archive

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// Inventory is a listing, sorted by what a ledger knows of each file.
type Inventory struct {
	BySlice map[ledger.SliceID][]File
	// ByRun holds what a run has outside its slices: its receipt, a manifest, a file of no rows.
	ByRun   map[ledger.RunID][]File
	Foreign []File
	// drafts are what a run wrote before FinishDrafts.
	drafts map[ledger.RunID][]File
	// hasReadableCopies is set if a process is reading retrieved files, or was killed while it did.
	hasReadableCopies bool
}

// List reads one folder of the archive, or all of it if folder is empty.
func (a Archive) List(ctx context.Context, folder string) (Inventory, error) {
	return a.ListAgainst(ctx, a.Ledger.Current(), folder)
}

// ListAgainst is List with a ledger that has not been committed.
func (a Archive) ListAgainst(ctx context.Context, l ledger.Ledger, folder string) (Inventory, error) {
	objects, err := a.Bucket.List(ctx, a.Location.Sub(folder))
	if err != nil {
		return Inventory{}, err
	}
	files := lists.Map(objects, func(object bucket.Object) File { return FileOf(a.Location, object) })
	return classify(a.Layout, l, folder, files), nil
}

// classify names only the slices that can lie in the folder, since each run of a long backlog lists its own.
func classify(layout Layout, l ledger.Ledger, folder string, files []File) Inventory {
	sliceAt := map[string]ledger.SliceID{}
	runAt := map[string]ledger.RunID{}
	for id := range l.IDs() {
		runFolder := layout.RunFolder(id)
		if strings.HasPrefix(runFolder, folder) || strings.HasPrefix(folder, runFolder) {
			sliceAt[layout.SliceFolder(id)] = id
			runAt[runFolder] = id.Run
		}
	}

	found := Inventory{BySlice: map[ledger.SliceID][]File{}, ByRun: map[ledger.RunID][]File{}, drafts: map[ledger.RunID][]File{}}
	for _, f := range files {
		final, isDraft := strings.CutPrefix(f.Path, draftsFolder)
		dir, name := path.Split(final)
		id, inSlice := sliceAt[dir]
		run, inRun := runAt[dir]
		kind := layout.KindOf(name)
		switch {
		case f.Path == MarkerName:
		case f.Path == bucket.LeaseKey: // The archive is at the top of its bucket.
		case name == "" && f.Size == 0: // The console makes a folder as an empty object.
		case copiesFolder.MatchString(f.Path):
			found.hasReadableCopies = true
		case isDraft && (inSlice || inRun) && kind != ForeignFile:
			run = cmp.Or(run, id.Run)
			found.drafts[run] = append(found.drafts[run], f)
		case inSlice && kind == DataFile:
			found.BySlice[id] = append(found.BySlice[id], f)
		case inRun && kind != ForeignFile:
			found.ByRun[run] = append(found.ByRun[run], f)
		default:
			found.Foreign = append(found.Foreign, f)
		}
	}
	return found
}

// IsIntact reports whether a slice's files are the ones that were verified.
func (i Inventory) IsIntact(slice ledger.Slice) bool {
	return FilesDigest(i.BySlice[slice.SliceID]) == slice.FilesDigest
}

// IsReadable reports whether no file of a slice must be retrieved before it can be read.
func (i Inventory) IsReadable(slice ledger.Slice) bool {
	return !slices.ContainsFunc(i.BySlice[slice.SliceID], File.isFrozen)
}

// IsUsable reports whether a slice is both intact and readable.
func (i Inventory) IsUsable(slice ledger.Slice) bool {
	return i.IsIntact(slice) && i.IsReadable(slice)
}

// Of gives the files of some slices.
func (i Inventory) Of(wanted []ledger.Slice) []File {
	var files []File
	for _, slice := range wanted {
		files = append(files, i.BySlice[slice.SliceID]...)
	}
	return files
}

// known gives every file that belongs to a run, in no order.
func (i Inventory) known() []File {
	groups := slices.Collect(maps.Values(i.BySlice))
	groups = slices.AppendSeq(groups, maps.Values(i.ByRun))
	return slices.Concat(slices.AppendSeq(groups, maps.Values(i.drafts))...)
}
