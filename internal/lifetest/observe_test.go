package lifetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
	"terraform-provider-retention/internal/sqlname"
)

// An observation is every row that anyone could find. It is read without the ledger, the marker or the receipts.
type observation struct {
	hot []row
	// view is empty for an engine that has none, and while it is not defined.
	view    []row
	glue    []row
	iceberg []row
	// files are the current objects, and versions those and all that they hide.
	files, versions []row
	// byKey has the rows of each current object.
	byKey       map[string][]row
	glacierDays map[time.Time]bool
	// children is nil without a family. Its glacierDays are also among these.
	children *observation
}

func (h *history) observe() observation {
	seen := h.observeTable(h.table.name(), viewName, h.table.columns())
	if !h.table.hasChild {
		return seen
	}
	children := h.observeTable(childName, childView, childColumns)
	children.hot = h.parentsOf(children.hot)
	children.view = h.parentsOf(children.view)
	seen.children = &children
	maps.Copy(seen.glacierDays, children.glacierDays)
	return seen
}

func namesChildsFolder(text string) bool { return strings.Contains(text, string(childName.Name)+"/") }

func (h *history) observeTable(table, view sqlname.Relation, columns []string) observation {
	seen := observation{hot: selectRows(h.engine, table.String(), columns), byKey: map[string][]row{}, glacierDays: map[time.Time]bool{}}
	if h.defined && h.engine.has(unionView) {
		seen.view = selectRows(h.engine, view.String(), columns)
	}

	partitions, err := catalog.New(h.box.AWS).Partitions(h.Context(), h.engine.glueTable(table))
	if !errors.Is(err, catalog.ErrNotFound) {
		check.NoError(h, err)
	}
	var published []sandboxtest.IcebergFile
	if table != childName {
		snapshot, err := h.box.Iceberg(icebergName)
		check.NoError(h, err)
		published = snapshot.Files
	}
	listed := check.Must(h.box.S3.ListObjectVersions(h.Context(), &s3.ListObjectVersionsInput{Bucket: &h.box.Bucket}))
	for _, version := range listed.Versions {
		if path.Ext(*version.Key) != ".parquet" || namesChildsFolder(*version.Key) != (table == childName) {
			continue
		}
		rows := h.rowsIn(version)
		seen.versions = append(seen.versions, rows...)
		if !*version.IsLatest {
			continue
		}
		seen.files = append(seen.files, rows...)
		seen.byKey[*version.Key] = rows
		inGlacier := !bucket.StorageClass(version.StorageClass).Readable()
		if inGlacier {
			seen.glacierDays[rows[0].day()] = true
		}
		file := sandboxtest.IcebergFile{URL: h.box.Location(*version.Key), Rows: int64(len(rows)), Size: *version.Size}
		if i := slices.Index(published, file); i >= 0 && !inGlacier {
			seen.iceberg = append(seen.iceberg, rows...)
			published = slices.Delete(published, i, i+1)
		}
		for _, partition := range partitions {
			if !strings.HasPrefix(h.box.Location(*version.Key), partition.Location) {
				continue
			}
			if inGlacier {
				h.Fatalf("Glue has %s, which is in Glacier", *version.Key)
			}
			seen.glue = append(seen.glue, rows...)
		}
	}
	if len(published) > 0 {
		h.Fatalf("the Iceberg table lists %v, which are gone, in Glacier, or not as it says", published)
	}
	return seen
}

// rowsIn reads a version once, when it is new, and so knows it even in Glacier.
func (h *history) rowsIn(version s3types.ObjectVersion) []row {
	id := *version.Key + "?" + *version.VersionId
	if _, known := h.contents[id]; !known {
		object := check.Must(h.box.S3.GetObject(h.Context(), &s3.GetObjectInput{Bucket: &h.box.Bucket, Key: version.Key, VersionId: version.VersionId}))
		defer object.Body.Close()
		h.contents[id] = readParquet(check.Must(io.ReadAll(object.Body)))
		if namesChildsFolder(*version.Key) {
			h.contents[id] = h.parentsOf(h.contents[id])
		}
	}
	return h.contents[id]
}

// readParquet reads a file as any other tool would.
func readParquet(content []byte) []row {
	reader := parquet.NewReader(bytes.NewReader(content))
	defer reader.Close()
	fields := reader.Schema().Fields()
	var rows []row
	for range reader.NumRows() {
		next := make([]parquet.Row, 1)
		if n, err := reader.ReadRows(next); n == 0 {
			panic(err)
		}
		values := map[string]string{}
		for _, value := range next[0] {
			if name := fields[value.Column()].Name(); !value.IsNull() {
				values[name] = textOf(name, value)
			}
		}
		rows = append(rows, rowFrom(values))
	}
	return rows
}

func textOf(column string, value parquet.Value) string {
	const julianDayOf1970 = 2440588
	switch {
	case column != "happened_at" || value.Kind() == parquet.ByteArray:
		return fmt.Sprint(value)
	case value.Kind() == parquet.Int96:
		parts := value.Int96()
		nanoseconds := int64(parts[1])<<32 | int64(parts[0])
		return time.Unix(0, nanoseconds).UTC().AddDate(0, 0, int(parts[2])-julianDayOf1970).Format(time.DateTime)
	}
	return time.UnixMicro(value.Int64()).UTC().Format(time.DateTime)
}
