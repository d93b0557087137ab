package archive

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/report"
)

// Tag binds files for a storage class.
func (a Archive) Tag(ctx context.Context, files []File, class bucket.StorageClass) error {
	return a.Bucket.Tag(ctx, a.Location.Bucket, Keys(a.Location, files), ClassTag(class))
}

// move tags the files of each slice for its class, and then records the class.
func (a Archive) move(ctx context.Context, moved []ledger.Slice, files Inventory) error {
	if err := a.CheckWillLast(ctx, "tag", moved, files); err != nil {
		return err
	}
	byClass := map[bucket.StorageClass][]ledger.Slice{}
	for _, slice := range moved {
		byClass[slice.Class] = append(byClass[slice.Class], slice)
	}

	ctx, end := a.Track(ctx, report.Tagging, moved)
	defer end()
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		tagged := byClass[class]
		a.Log.InfoContext(ctx, "tagging files", "table", a.Table, "periods", ledger.SpanOf(tagged), "storage_class", string(class))
		if err := a.tagSlices(ctx, tagged, files, class); err != nil {
			return err
		}
		err := a.Ledger.Commit(ctx, tagged)
		if errors.Is(err, ledger.ErrOvertaken) && !class.Readable() {
			return errors.Join(err, a.untagReturned(ctx, tagged, files))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// filesPerAdvance is enough to keep the calls that run at once busy.
const filesPerAdvance = 200

// tagSlices goes in batches, so that its progress can be shown.
func (a Archive) tagSlices(ctx context.Context, tagged []ledger.Slice, files Inventory, class bucket.StorageClass) error {
	filesPerSlice := max(1, len(files.Of(tagged))/len(tagged))
	for batch := range slices.Chunk(tagged, max(1, filesPerAdvance/filesPerSlice)) {
		if err := a.Tag(ctx, files.Of(batch), class); err != nil {
			return err
		}
		Advance(ctx, report.Tagging, batch...)
	}
	return nil
}

// untagReturned takes a late tag off the slices that another apply has since begun to serve again.
func (a Archive) untagReturned(ctx context.Context, tagged []ledger.Slice, files Inventory) error {
	latest, err := a.Ledger.Latest(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, slice := range tagged {
		now, _ := latest.Slice(slice.SliceID)
		if now.State == ledger.Purged {
			errs = append(errs, a.Tag(ctx, files.BySlice[slice.SliceID], cmp.Or(now.Class, bucket.Standard)))
		}
	}
	return errors.Join(errs...)
}

// findUntagged finds the slices with a file that was uploaded again, and so lost its tag.
// It reads tags only where the listing shows a late upload that has not reached its class.
func (a Archive) findUntagged(ctx context.Context, files Inventory) ([]ledger.Slice, error) {
	var untagged []ledger.Slice
	for _, slice := range a.Ledger.Current().Slices(ledger.Verified, ledger.Purged, ledger.Cold, ledger.Stranded) {
		late := lists.Filter(files.BySlice[slice.SliceID], func(f File) bool {
			return slice.Class.ColderThan(f.Class) && f.Modified.Truncate(time.Second).After(slice.VerifiedAt)
		})
		tags, err := a.Bucket.Tags(ctx, a.Location.Bucket, Keys(a.Location, late))
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(tags, lacksClassTag) {
			untagged = append(untagged, slice)
		}
	}
	return untagged, nil
}

func lacksClassTag(tags []bucket.Tag) bool {
	return !slices.ContainsFunc(tags, func(tag bucket.Tag) bool { return tag.Key == classTagKey })
}

func (a Archive) retag(ctx context.Context, files Inventory) error {
	untagged, err := a.findUntagged(ctx, files)
	if err != nil {
		return err
	}
	return a.move(ctx, untagged, files)
}
