package rds

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/sqlname"
)

// A slice's folder, <day>/<run>/, holds these two. Query engines pass over a name that starts with an underscore.
const (
	rowsName    = "rows.parquet"
	receiptName = archive.ReceiptName

	receiptVersion = 1
)

func rowsPath(id ledger.SliceID) string { return id.String() + "/" + rowsName }

// fileLayout gives each slice a run of its own.
type fileLayout struct{}

func (fileLayout) SliceFolder(id ledger.SliceID) string { return id.String() + "/" }
func (fileLayout) RunFolder(id ledger.SliceID) string   { return id.String() + "/" }

func (fileLayout) KindOf(fileName string) archive.FileKind {
	switch fileName {
	case rowsName:
		return archive.DataFile
	case receiptName:
		return archive.ReceiptFile
	}
	return archive.ForeignFile
}

// parseRowsPath undoes rowsPath.
func parseRowsPath(path string) (id ledger.SliceID, ok bool) {
	parts := strings.Split(path, "/")
	if len(parts) != 3 || parts[2] != rowsName {
		return id, false
	}
	day, err := time.Parse(time.DateOnly, parts[0])
	return ledger.SliceID{Run: ledger.RunID(parts[1]), Period: DayOf(day)}, err == nil
}

func (a *tableArchive) listDay(ctx context.Context, day period.Period) (archive.Inventory, error) {
	return a.archive().List(ctx, day.String()+"/")
}

// sliceReceipt says what was proved of a file. It is never tiered, and needs no database to read.
type sliceReceipt struct {
	Version     int                 `json:"format_version"`
	Source      sqlname.Relation    `json:"source"`
	TimeColumn  sqlname.Identifier  `json:"time_column"`
	Day         period.Period       `json:"day"`
	Run         ledger.RunID        `json:"run"`
	VerifiedAt  time.Time           `json:"verified_at"`
	Fingerprint rowfile.Fingerprint `json:"fingerprint"`
	File        archive.File        `json:"file"`
	rowfile.Summary
	Dating
	TimeFrom family.Chain `json:"time_from,omitempty"`
}

func (r sliceReceipt) slice() ledger.Slice {
	return archive.WithFiles(ledger.Slice{
		SliceID: ledger.SliceID{Run: r.Run, Period: r.Day}, State: ledger.Verified, VerifiedAt: r.VerifiedAt,
		Fingerprint: inLedger(r.Fingerprint), ColumnsDigest: columnsDigest(r.Columns),
	}, []archive.File{r.File})
}

func inLedger(f rowfile.Fingerprint) ledger.Fingerprint {
	return ledger.Fingerprint{Rows: f.Rows, Sum: strconv.FormatUint(f.Sum, 10)}
}

func (e *Engine) readReceipt(ctx context.Context, at bucket.Location, id ledger.SliceID) (sliceReceipt, error) {
	return archive.ReadDocument[sliceReceipt](ctx, e.bucket, at.Sub(id.String()), receiptName, receiptVersion)
}

// errDamaged means that S3 answered, and the file is absent or does not hold the slice's rows.
var errDamaged = errors.New("it does not hold the rows that were archived")

// download is a slice's file as S3 has it now.
type download struct {
	*rowfile.File
	object      archive.File
	fingerprint rowfile.Fingerprint
}

// download turns a slice's file back into rows.
func (a *tableArchive) download(ctx context.Context, id ledger.SliceID) (download, error) {
	key := a.at.Key(rowsPath(id))
	body, etag, err := a.bucket.Get(ctx, a.at.Bucket, key)
	if errors.Is(err, bucket.ErrNotFound) {
		return download{}, fmt.Errorf("%w: %w", err, errDamaged)
	}
	if err != nil {
		return download{}, err
	}
	d, err := decode(body)
	if errors.Is(err, rowfile.ErrNewerFormat) {
		return download{}, fmt.Errorf("reading back %s: %w", a.at.URL(key), err)
	}
	if err != nil {
		return download{}, fmt.Errorf("reading back %s: %w (%w)", a.at.URL(key), errDamaged, err)
	}
	d.object = archive.File{Path: rowsPath(id), Size: int64(len(body)), ETag: etag}
	return d, nil
}

func decode(body []byte) (download, error) {
	file, err := rowfile.Open(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return download{}, err
	}
	d := download{File: file}
	err = file.Each(d.fingerprint.Add)
	return d, err
}

// fetch downloads a slice's file, and compares its rows with the slice's fingerprint.
func (a *tableArchive) fetch(ctx context.Context, s ledger.Slice) (*rowfile.File, archive.File, error) {
	d, err := a.download(ctx, s.SliceID)
	if err != nil {
		return nil, archive.File{}, err
	}
	if inLedger(d.fingerprint) != s.Fingerprint || columnsDigest(d.Columns) != s.ColumnsDigest {
		return nil, archive.File{}, fmt.Errorf("reading back %s%s: %w", a.at, rowsPath(s.SliceID), errDamaged)
	}
	a.readBack.Store(s.SliceID, true)
	return d.File, d.object, nil
}

// daySource is the column that gave a file's rows their day, and the links that lead to its table.
type daySource struct {
	column sqlname.Identifier
	from   family.Chain
}

func (h head) daySource() daySource { return daySource{h.TimeColumn, h.TimeFrom} }

// provenance says whose rows a new file has.
type provenance struct {
	day     period.Period
	columns []rowfile.Column
	datedBy daySource
	// verifiedAt is zero for rows that come from the table.
	verifiedAt time.Time
}

func (a *tableArchive) provenanceOf(day period.Period) provenance {
	return provenance{day: day, columns: a.selection.Columns, datedBy: a.ledger.daySource()}
}

// store uploads a chunk and calls it verified.
func (x *exporter) store(ctx context.Context, day period.Period, c chunk) error {
	if len(x.ledger.Key) > 0 {
		return x.storeNewest(ctx, day, c)
	}
	r, err := x.upload(ctx, x.provenanceOf(day), c)
	if err != nil {
		return err
	}
	return x.transact(ctx, func(h *head) { h.Columns = rowfile.Union(h.Columns, r.Columns) }, []ledger.Slice{r.slice()}, nil)
}

// upload claims a slice for a chunk, uploads it, reads it back and writes its receipt.
func (a *tableArchive) upload(ctx context.Context, from provenance, c chunk) (sliceReceipt, error) {
	fields, labels, err := a.labelsOf(from)
	if err != nil {
		return sliceReceipt{}, err
	}
	body, err := labels.Apply(c.body)
	if err != nil {
		return sliceReceipt{}, fmt.Errorf("giving field ids to a file of %s: %w", a.table.Name, err)
	}
	id := ledger.SliceID{Run: labels.Mark(ledger.NewRunID(a.Now())), Period: from.day}
	claimed := ledger.Slice{SliceID: id, State: ledger.Unloading, Fingerprint: inLedger(c.fingerprint), ColumnsDigest: columnsDigest(from.columns)}
	a.ledger.ranges[id] = c.within
	a.noteBatch(id.Run, c)
	edit := func(h *head) {
		h.Fields = fields
		if from.verifiedAt.IsZero() {
			h.noteReadmitted(from.columns)
		}
	}
	if err := a.transact(ctx, edit, []ledger.Slice{claimed}, nil); err != nil {
		return sliceReceipt{}, err
	}
	encrypted := bucket.PutOptions{KMSKey: a.client.KMSKey}
	if _, err := a.bucket.Put(ctx, a.at.Bucket, a.at.Key(rowsPath(id)), body, encrypted); err != nil {
		return sliceReceipt{}, err
	}
	claimed.VerifiedAt = cmp.Or(from.verifiedAt, a.Now())
	return a.writeReceipt(ctx, claimed, from.datedBy)
}

// writeReceipt reads a slice's file back, and records what that proved.
func (a *tableArchive) writeReceipt(ctx context.Context, slice ledger.Slice, datedBy daySource) (sliceReceipt, error) {
	read, file, err := a.fetch(ctx, slice)
	if err != nil {
		return sliceReceipt{}, err
	}
	r := sliceReceipt{
		Version: receiptVersion, Source: a.table.Name, TimeColumn: datedBy.column, Day: slice.Period, Run: slice.Run,
		VerifiedAt: slice.VerifiedAt.UTC().Truncate(time.Second), Fingerprint: sumOf([]ledger.Slice{slice}), File: file, Summary: read.Summary(), Dating: a.ledger.Dating,
		TimeFrom: datedBy.from,
	}
	etag, err := archive.WriteDocument(ctx, a.bucket, a.at.Sub(slice.String()), receiptName, r, bucket.PutOptions{KMSKey: a.client.KMSKey})
	if err != nil {
		return sliceReceipt{}, err
	}
	a.receipts[slice.Run] = etag
	return r, nil
}
