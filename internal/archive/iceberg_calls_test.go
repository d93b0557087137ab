package archive_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/catalog"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/iceberg"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

// longArchive is an engine whose ledger is in memory, since a real one would take minutes to archive a thousand periods.
// Each slice has two files, whose rows only its receipt tells. Reconcile calls no other method.
type longArchive struct {
	archive.Ledger
	archive.Reader
	archive.Converter
	archive.IcebergCatalog

	w       *world
	current ledger.Ledger
	files   map[ledger.SliceID][]archive.File
}

var longFields = field.List{{ID: 1, Name: "at", Type: field.Timestamp}}

func (l *longArchive) Current() ledger.Ledger             { return l.current }
func (*longArchive) ReadBack(context.Context) error       { return nil }
func (*longArchive) SliceFolder(id ledger.SliceID) string { return id.String() + "/" }
func (*longArchive) RunFolder(id ledger.SliceID) string   { return id.String() + "/" }
func (*longArchive) KindOf(string) archive.FileKind       { return archive.DataFile }

func (*longArchive) Schema() field.Schema {
	return longFields.Schema(field.Naming{Shown: func(f field.Field) string { return f.Name }})
}

func (l *longArchive) Publisher() iceberg.Publisher {
	declared := iceberg.Declaration{Table: l.w.lake(), Archive: l.location(), UUID: "0b0e8f5e-6f0b-4a57-9c2e-3f1f6a1d7c11"}
	return iceberg.Publisher{Declaration: declared, Bucket: l.w.s3(), Catalog: catalog.New(l.w.AWS)}
}

func (*longArchive) Outdated(context.Context) ([]ledger.Slice, error) { return nil, nil }

func (l *longArchive) location() bucket.Location {
	return bucket.Location{Bucket: l.w.Bucket, Prefix: folder}
}

// Receipts costs a call, as an engine's does.
func (l *longArchive) Receipts(ctx context.Context, run []ledger.Slice) (map[ledger.SliceID]archive.Receipt, error) {
	receipts := map[ledger.SliceID]archive.Receipt{}
	for _, slice := range run {
		receipts[slice.SliceID] = archive.Receipt{Files: l.files[slice.SliceID]}
	}
	_, _, err := l.w.s3().Get(ctx, l.w.Bucket, folder+l.files[run[0].SliceID][0].Path)
	return receipts, err
}

// purge adds one run of months, counted from 1900.
func (l *longArchive) purge(from, through int) {
	const etagOfNothing = "d41d8cd98f00b204e9800998ecf8427e"
	labels := check.Must(longFields.Labels([]field.Column{{Name: "at", Type: field.Timestamp}}, "at"))
	run := labels.Mark(ledger.NewRunID(today))
	var purged []ledger.Slice
	for month := from; month <= through; month++ {
		id := ledger.SliceID{Run: run, Period: period.Of(period.Month, time.Date(1900, time.Month(month), 1, 0, 0, 0, 0, time.UTC))}
		for part := range int64(2) {
			f := archive.File{Path: fmt.Sprintf("%s/%d.parquet", id, part), ETag: etagOfNothing, Rows: 1 + part}
			l.w.WriteObject(folder+f.Path, nil)
			l.files[id] = append(l.files[id], f)
		}
		purged = append(purged, archive.WithFiles(ledger.Slice{SliceID: id, State: ledger.Purged, Fingerprint: ledger.Fingerprint{Rows: 3}}, l.files[id]))
	}
	l.current = l.current.With(purged...)
	l.current.Token = string(run)
}

func TestPublishingAMonthToAThousandTakesAtMost15Calls(t *testing.T) {
	t.Parallel()
	w := &world{World: sandboxtest.New(t), t: t}
	w.Sandbox()
	l := &longArchive{w: w, files: map[ledger.SliceID][]archive.File{}}
	a := archive.Archive{
		Settings: archive.Settings{Location: l.location(), Calendar: period.Calendar{Grain: period.Month}},
		Ledger:   l, Layout: l, Catalog: archive.NoCatalog{}, Reader: l, Converter: l, Iceberg: l, Bucket: w.s3(), Log: quiet,
	}
	publish := func(from, through int) {
		l.purge(from, through)
		w.ResetHistory()
		_, err := a.Reconcile(t.Context())
		check.NoError(t, err)
	}
	publish(1, 999)
	publish(1000, 1000)
	publish(1001, 1001) // It is the first that has old metadata to delete.

	if calls := w.Calls(); len(calls) > 15 {
		t.Errorf("%d calls, with the archive's own listing: %v", len(calls), calls)
	}
	var rows int64
	for _, f := range w.lakeSnapshot().Files {
		rows += f.Rows
	}
	check.Equal(t, 3*1001, rows, "the rows of the manifest")
	check.Equal(t, 6, len(w.Objects(lakeFolder)), "the files of the last two generations")
}
