package archive_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/glue"
	gluetypes "github.com/aws/aws-sdk-go-v2/service/glue/types"
	"github.com/parquet-go/parquet-go"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sandbox"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/faulttest"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// icebergEngine is an engine's Iceberg tables. Each call is a new process. No other call of a world applies one.
type icebergEngine interface {
	planIceberg(c config, table iceberg.Table) (report.Report, error)
	applyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error
	destroyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error
}

func (e inWarehouse) planIceberg(c config, table iceberg.Table) (report.Report, error) {
	j := e.job(c)
	return j.InspectIceberg(e.t.Context(), j.table, table)
}

func (e inWarehouse) applyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error {
	j := e.job(c, options...)
	return j.ApplyIceberg(e.t.Context(), j.table, table)
}

func (e inWarehouse) destroyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error {
	j := e.job(c, options...)
	return j.DropIceberg(e.t.Context(), j.table, table)
}

func (e inDatabase) planIceberg(c config, table iceberg.Table) (report.Report, error) {
	process, client := e.job(c)
	return process.InspectIceberg(e.t.Context(), client, cmp.Or(c.renamed, events), table)
}

func (e inDatabase) applyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error {
	process, client := e.job(c, options...)
	return process.ApplyIceberg(e.t.Context(), client, cmp.Or(c.renamed, events), table)
}

func (e inDatabase) destroyIceberg(c config, table iceberg.Table, options ...faulttest.Option) error {
	process, client := e.job(c, options...)
	return process.DropIceberg(e.t.Context(), client, cmp.Or(c.renamed, events), table)
}

const (
	lakeName   = "lake_events"
	lakeFolder = "lake/events/"
)

func (w *world) icebergs() icebergEngine { return w.engine.(icebergEngine) }

func (w *world) lake() iceberg.Table {
	return iceberg.Table{Database: w.GlueDatabase, Name: lakeName, Location: bucket.Location{Bucket: w.Bucket, Prefix: lakeFolder}}
}

func (w *world) publish(options ...faulttest.Option) error {
	return w.icebergs().applyIceberg(w.config, w.lake(), options...)
}

func (w *world) planLake() report.Report {
	w.t.Helper()
	f, err := w.icebergs().planIceberg(w.config, w.lake())
	check.NoError(w.t, err)
	return f
}

// beginLake gives the archive its Iceberg table before any row is archived.
func (w *world) beginLake() {
	w.t.Helper()
	w.suspended = true
	check.NoError(w.t, w.apply())
	check.NoError(w.t, w.publish())
	w.suspended = false
}

func (w *world) lakeSnapshot() sandboxtest.IcebergSnapshot {
	w.t.Helper()
	s, err := w.Iceberg(lakeName)
	check.NoError(w.t, err)
	return s
}

// readLake gives the first column of every row. It fails for a file that is gone, frozen, or not as the manifest says, and for an id that it has twice.
func (w *world) readLake() (ids []string, err error) {
	s, err := w.Iceberg(lakeName)
	if err != nil {
		return nil, err
	}
	for _, f := range s.Files {
		body, err := w.ReadURL(f.URL)
		if err != nil {
			return nil, err
		}
		reader := parquet.NewReader(bytes.NewReader(body))
		if reader.NumRows() != f.Rows || int64(len(body)) != f.Size {
			return nil, fmt.Errorf("%+v has %d rows in %d bytes", f, reader.NumRows(), len(body))
		}
		for range f.Rows {
			row := make([]parquet.Row, 1)
			if n, err := reader.ReadRows(row); n == 0 {
				return nil, err
			}
			if slices.Contains(ids, row[0][0].String()) {
				return nil, fmt.Errorf("the Iceberg table has row %s twice", row[0][0])
			}
			ids = append(ids, row[0][0].String())
		}
	}
	return ids, nil
}

// wantLake wants the table to have these rows, and its plan to be empty.
func (w *world) wantLake(ids ...string) {
	w.t.Helper()
	found, err := w.readLake()
	check.NoError(w.t, err)
	check.SameItems(w.t, ids, found, "the rows of the Iceberg table")
	f := w.planLake()
	check.Equal(w.t, nil, slices.Concat(f.Pending, f.Problems), "the Iceberg table's plan")
}

// watchLake wants the table to be readable before each call that could follow a change of it, and no listed file to be bound for Glacier.
func (w *world) watchLake() {
	w.Intercept(func(_ context.Context, call sandbox.Call) sandbox.Fault {
		if !slices.Contains([]string{"UpdateTable", "DeleteObjects", "PutObjectTagging", "GetTable"}, call.Operation) {
			return sandbox.Proceed
		}
		if _, err := w.readLake(); err != nil {
			w.t.Errorf("before %s: %v", call, err)
		}
		s, _ := w.Iceberg(lakeName)
		for _, f := range s.Files {
			if strings.Contains(string(call.Body), "DEEP_ARCHIVE") && strings.HasSuffix(f.URL, "/"+call.Key) {
				w.t.Errorf("%s is tagged for Glacier while the Iceberg table lists it", f.URL)
			}
		}
		return sandbox.Proceed
	})
}

// editLakeEntry changes the Glue entry as another engine would.
func (w *world) editLakeEntry(edit func(*gluetypes.TableInput)) {
	stored := check.Must(w.Glue.GetTable(w.t.Context(), &glue.GetTableInput{DatabaseName: &w.GlueDatabase, Name: new(lakeName)})).Table
	input := &gluetypes.TableInput{Name: stored.Name, TableType: stored.TableType, Parameters: stored.Parameters, StorageDescriptor: stored.StorageDescriptor}
	edit(input)
	check.Must(w.Glue.UpdateTable(w.t.Context(), &glue.UpdateTableInput{DatabaseName: &w.GlueDatabase, TableInput: input, SkipArchive: new(true)}))
}

// commitElsewhere points the entry at an edited copy of its metadata.
func (w *world) commitElsewhere(old, replacement string) {
	const path = lakeFolder + "metadata/00099-another-engine.metadata.json"
	body := check.Must(w.ReadURL(w.lakeSnapshot().MetadataURL))
	check.Contains(w.t, string(body), old)
	w.WriteObject(path, bytes.Replace(body, []byte(old), []byte(replacement), 1))
	w.editLakeEntry(func(entry *gluetypes.TableInput) { entry.Parameters["metadata_location"] = w.Location(path) })
}

func (w *world) deleteLakeEntry() {
	check.Must(w.Glue.DeleteTable(w.t.Context(), &glue.DeleteTableInput{DatabaseName: &w.GlueDatabase, Name: new(lakeName)}))
}
