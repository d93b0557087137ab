package archive

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
)

// File is an object of an archive. Its path starts at the archive's location.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	ETag string `json:"etag"`
	// Rows is in the receipt of a file that Redshift wrote for an Iceberg table.
	Rows int64 `json:"rows,omitempty"`
	// Class and Modified are known only from a listing.
	Class    bucket.StorageClass `json:"-"`
	Modified time.Time           `json:"-"`
}

func (f File) isFrozen() bool                  { return !f.Class.Readable() }
func (f File) hasSamePath(other File) bool     { return f.Path == other.Path }
func (f File) url(root bucket.Location) string { return root.String() + f.Path }

// URLs gives the files' s3:// addresses.
func URLs(root bucket.Location, files []File) []string {
	return lists.Map(files, func(f File) string { return f.url(root) })
}

// FileOf describes a listed object that lies in root.
func FileOf(root bucket.Location, object bucket.Object) File {
	return File{Path: strings.TrimPrefix(object.Key, root.Prefix), Size: object.Size, ETag: object.ETag, Class: object.Class, Modified: object.Modified}
}

// Keys gives the files' whole keys.
func Keys(root bucket.Location, files []File) []string {
	return lists.Map(files, func(f File) string { return root.Key(f.Path) })
}

// FilesDigest changes with any file's path, size or ETag, and not with their order.
func FilesDigest(files []File) string {
	lines := lists.Map(files, func(f File) string { return fmt.Sprint(f.Path, " ", f.Size, " ", f.ETag) })
	slices.Sort(lines)
	return Digest(lines...)
}

// WithFiles gives the slice with these as its files.
func WithFiles(slice ledger.Slice, files []File) ledger.Slice {
	slice.Files = int64(len(files))
	slice.FilesDigest = FilesDigest(files)
	slice.Bytes = 0
	for _, f := range files {
		slice.Bytes += f.Size
	}
	return slice
}
