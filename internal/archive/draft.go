package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// A writer that cannot give its files field ids writes drafts, from which the slices' files are made by changing only the footer.
// No reader sees a draft, and none is ever the only place of a row. They are obsolete once their run has no unloading slice.

// draftsFolder has the layout of the archive itself.
const draftsFolder = "retention_drafts/"

// concurrentDrafts bounds the memory, since a small draft is downloaded.
const concurrentDrafts = 8

// Drafts gives the folder of the drafts as an archive of its own, which is good only for listing.
func (a Archive) Drafts() Archive {
	a.Location = a.Location.Sub(draftsFolder)
	return a
}

// FinishDrafts makes the files of one run from a listing of its Drafts, and deletes those. Any that Object Lock keeps are left to Reconcile.
func (a Archive) FinishDrafts(ctx context.Context, run ledger.SliceID, drafts Inventory, labels field.Labels, kmsKey string) error {
	from := a.Drafts().Location
	group, finishing := errgroup.WithContext(ctx)
	group.SetLimit(concurrentDrafts)
	for _, f := range slices.Concat(slices.Collect(maps.Values(drafts.BySlice))...) {
		group.Go(func() error {
			to := bucket.Splice{Bucket: from.Bucket, From: from.Key(f.Path), To: a.Location.Key(f.Path), KMSKey: kmsKey}
			return CopyWithLabels(finishing, a.Bucket, to, f.Size, labels)
		})
	}
	if err := group.Wait(); err != nil {
		return a.UnlessOvertaken(ctx, err)
	}

	versions := a.Bucket.VersionsIn(from.Sub(a.Layout.RunFolder(run)))
	keys := Keys(from, drafts.known())
	isLocked, err := versions.LockedKeys(ctx, keys)
	if err != nil {
		return err
	}
	return versions.Erase(ctx, lists.Reject(keys, func(key string) bool { return isLocked[key] }))
}

// CopyWithLabels copies a Parquet file of a size, and gives the copy field ids. The rows of a large file do not leave S3.
func CopyWithLabels(ctx context.Context, client *bucket.Client, s bucket.Splice, size int64, labels field.Labels) error {
	source := bucket.Location{Bucket: s.Bucket}.URL(s.From)
	if size > bucket.MinSpliceBytes {
		trailer, err := client.GetRange(ctx, s.Bucket, s.From, size-field.TrailerBytes, field.TrailerBytes)
		if err != nil {
			return err
		}
		footer, err := field.FooterBytes(trailer)
		if err != nil {
			return fmt.Errorf("giving field ids to %s: %w", source, err)
		}
		if size-footer >= bucket.MinSpliceBytes {
			s.Keep = size - footer
		}
	}
	end, err := client.GetRange(ctx, s.Bucket, s.From, s.Keep, size-s.Keep)
	if err != nil {
		return err
	}
	s.End, err = labels.Apply(end)
	if err != nil {
		return fmt.Errorf("giving field ids to %s: %w", source, err)
	}
	return client.Splice(ctx, s)
}

// abortSplices deletes the parts that a killed FinishDrafts has left, which have rows and are in no listing of objects.
// It comes before the drafts are deleted, since only those show that there may be any.
func (a Archive) abortSplices(ctx context.Context, obsolete []File) error {
	var folders []string
	for _, f := range obsolete {
		if final, isDraft := strings.CutPrefix(f.Path, draftsFolder); isDraft && f.Size > bucket.MinSpliceBytes {
			top, _, _ := strings.Cut(final, "/")
			folders = append(folders, top)
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		if err := a.Bucket.AbortUploads(ctx, a.Location.Sub(folder)); err != nil {
			return err
		}
	}
	return nil
}
