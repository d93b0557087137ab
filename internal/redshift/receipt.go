package redshift

import (
	"context"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/field"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/redshiftsql"
	"terraform-provider-retention/internal/redshift/store"
)

const (
	receiptName = archive.ReceiptName
	// A receipt has the version of its fingerprints, since the first release checks only the former.
	receiptVersion = int(redshiftsql.NewestFingerprint)
)

// runReceipt says what a run wrote and what was proved of it. It needs no warehouse to read.
type runReceipt struct {
	Version            int                       `json:"format_version"`
	Run                ledger.RunID              `json:"run"`
	Layout             store.Layout              `json:"layout"`
	VerifiedAt         time.Time                 `json:"verified_at"`
	FingerprintVersion ledger.FingerprintVersion `json:"fingerprint_version"`
	Columns            []redshiftsql.Column      `json:"columns"`
	Slices             []receiptSlice            `json:"slices"`
	// Replaces is the run of the slice that an erasure rewrote as this one.
	Replaces ledger.RunID `json:"replaces,omitempty"`
	// Excluded has every column that had been kept out by then.
	Excluded archive.Exclusion `json:"excluded_columns,omitempty"`
	// Fields is the archive's list of field ids as it was then.
	Fields field.List `json:"field_ids,omitempty"`
}

type receiptSlice struct {
	Period      period.Period      `json:"period"`
	Fingerprint ledger.Fingerprint `json:"fingerprint"`
	Files       []archive.File     `json:"files"`
}

func (r runReceipt) part(p period.Period) (receiptSlice, bool) {
	return lists.Find(r.Slices, func(s receiptSlice) bool { return s.Period == p })
}

// rowsVerifiedAt orders the versions of a row. The first release gave a rewritten slice's receipt the time of the rewrite.
func (r runReceipt) rowsVerifiedAt() time.Time {
	if r.Replaces != "" && !r.VerifiedAt.Before(r.Run.Began()) {
		return r.Replaces.Began()
	}
	return r.VerifiedAt
}

// slice gives the ledger's row for a part of the receipt.
func (r runReceipt) slice(s receiptSlice) ledger.Slice {
	slice := ledger.Slice{
		SliceID: ledger.SliceID{Run: r.Run, Period: s.Period}, State: ledger.Verified, VerifiedAt: r.VerifiedAt,
		Fingerprint: s.Fingerprint, ColumnsDigest: columnsDigest(r.Columns),
	}
	return archive.WithFiles(slice, s.Files)
}

func (a *tableArchive) newReceipt(run ledger.RunID, columns []redshiftsql.Column) runReceipt {
	return runReceipt{
		Version: receiptVersion, Run: run, Layout: a.layout, VerifiedAt: a.Now().UTC().Truncate(time.Second),
		FingerprintVersion: redshiftsql.NewestFingerprint, Columns: columns, Excluded: a.everExcluded(), Fields: a.marker.Fields,
	}
}

func (a *tableArchive) writeReceipt(ctx context.Context, r runReceipt) error {
	etag, err := archive.WriteDocument(ctx, a.Bucket, a.table.Location, runFolder(r.Run)+receiptName, r, bucket.PutOptions{KMSKey: a.table.KMSKey})
	if err != nil {
		return err
	}
	a.receipts[r.Run] = etag
	return nil
}

func (a *tableArchive) readReceipt(ctx context.Context, run ledger.RunID) (runReceipt, error) {
	r, err := archive.ReadDocument[runReceipt](ctx, a.Bucket, a.table.Location, runFolder(run)+receiptName, receiptVersion)
	for i := range r.Slices {
		r.Slices[i].Fingerprint.Version = r.FingerprintVersion
	}
	return r, err
}

// recoverFromReceipts finds the archive's columns, their ids and those that were kept out of it, when the marker is lost.
func (a *tableArchive) recoverFromReceipts(ctx context.Context) error {
	var columns []storedColumn
	for _, run := range ledger.ByRun(a.ledger.Slices(ledger.Kept...)) {
		r, err := a.readReceipt(ctx, run[0].Run)
		if err != nil && !archive.IsLost(err) {
			return err
		}
		columns = mergeColumns(columns, storedColumnsOf(r.Columns))
		a.recoveredExclusion = a.recoveredExclusion.With(r.Excluded)
		a.recoveredFields = field.Longer(a.recoveredFields, r.Fields)
	}
	a.columns = columns
	return nil
}

// asWritten is the source with the columns that one run's files have, in their order.
func (a *tableArchive) asWritten(ctx context.Context, run ledger.RunID) (redshiftsql.Source, error) {
	r, err := a.readReceipt(ctx, run)
	if archive.IsLost(err) {
		r.Columns, err = a.recoverColumns(ctx, run)
	}
	if err != nil {
		return redshiftsql.Source{}, err
	}
	return a.sourceOf(r), nil
}

func (a *tableArchive) sourceOf(r runReceipt) redshiftsql.Source {
	source := a.source
	source.Columns = r.Columns
	source.Time.Format = a.layout.TimeFormat
	for _, column := range r.Columns {
		if source.TimeFrom == nil && strings.EqualFold(string(column.StoredAs), string(a.layout.TimeColumn)) {
			source.Time.Column = column
		}
	}
	return source
}
