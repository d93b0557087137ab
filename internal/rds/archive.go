package rds

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
)

// archive gives the table's files to the code that every engine shares.
func (a *tableArchive) archive() archive.Archive {
	return archive.Archive{
		Settings: archive.Settings{
			Table:              a.table.Name.String(),
			IsOneOfMany:        true,
			ReceiptsHaveValues: true,
			Readers:            readers,
			Location:           a.at,
			Calendar:           a.ledger.Calendar(),
			TimeFormat:         a.ledger.TimeFormat,
			AcceptDamage:       a.table.AcceptDamage,
			Lock:               a.table.Lock,
			LegalHolds:         a.legalHolds(),
			RowHolds:           a.holds().Rows,
			Excluded:           a.table.Excluded,
		},
		Ledger:    databaseLedger{a},
		Layout:    fileLayout{},
		Catalog:   a.glueCatalog(),
		Reader:    downloader{a},
		Sieve:     databaseSieve{a},
		Converter: databaseConverter{a},
		Iceberg:   icebergCatalog{a},
		Bucket:    a.bucket,
		Log:       a.log.With("client", a.client.Client),
		Now:       a.Now,
	}
}

// databaseLedger is the archive.Ledger of a table in a database.
type databaseLedger struct{ of *tableArchive }

func (l databaseLedger) Current() ledger.Ledger { return l.of.ledger.Ledger }

func (l databaseLedger) Latest(ctx context.Context) (ledger.Ledger, error) {
	latest, err := loadLedger(ctx, l.of.source, cmp.Or(l.of.ledger.renamedFrom, l.of.table.Name))
	return latest.Ledger, err
}

// ReadBack gives way to any other change: under the table's lock there is none.
func (l databaseLedger) ReadBack(ctx context.Context) error {
	latest, err := l.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.Token != l.Current().Token {
		return ledger.ErrOvertaken
	}
	return l.of.saveMarker(ctx)
}

func (l databaseLedger) Commit(ctx context.Context, changed []ledger.Slice) error {
	return l.of.commit(ctx, changed...)
}

// AwaitReaders has no one to wait for, as no query of the database reads the files.
func (databaseLedger) AwaitReaders(context.Context) error { return nil }

func (l databaseLedger) ReceiptETags() archive.ReceiptETags { return l.of.receipts }

func (l databaseLedger) RecordReceipts(ctx context.Context, sound archive.ReceiptETags) error {
	l.of.receipts = l.of.receipts.With(sound)
	return l.of.mark(ctx, nil)
}

func (l databaseLedger) Declared(ctx context.Context) (archive.Declared, error) {
	a := l.of
	tiers, err := tiersDocument.read(ctx, a.Engine, a.client.Folder())
	if err != nil && !archive.IsLost(err) {
		return archive.Declared{}, err
	}
	restores, err := a.familyRestores(ctx)
	if err != nil {
		return archive.Declared{}, err
	}
	_, isDeclared := a.client.table(a.table.Name)
	return archive.Declared{
		Holds:    a.ledger.holds(),
		Children: a.client.links().Children(a.table.Name),
		Restores: lists.Map(restores, func(r restoreRecord) archive.Restore { return archive.Restore{Name: r.Name(), Needs: r.needs} }),
		// A table that is no longer declared is not archived, and its tiers go on.
		Suspended: isDeclared && a.table.Suspended,
		Schedule:  tiers.Schedule,
	}, nil
}

// LatestHolds reads nothing, as holds change only under the table's lock.
func (l databaseLedger) LatestHolds(context.Context) ([]period.Range, error) {
	return l.of.legalHolds(), nil
}

// downloader is the archive.Reader that reads files in this process.
type downloader struct{ of *tableArchive }

func (downloader) Name() string { return "a download" }

func (d downloader) Receipts(ctx context.Context, run []ledger.Slice) (map[ledger.SliceID]archive.Receipt, error) {
	receipts := map[ledger.SliceID]archive.Receipt{}
	for _, slice := range run {
		r, err := d.of.readReceipt(ctx, d.of.at, slice.SliceID)
		if archive.IsLost(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		receipts[slice.SliceID] = archive.Receipt{Fingerprint: inLedger(r.Fingerprint), Files: []archive.File{r.File}}
	}
	return receipts, nil
}

// RewriteReceipt has one slice to describe, as each has a run of its own.
func (d downloader) RewriteReceipt(ctx context.Context, run []ledger.Slice, _ archive.Inventory) (string, error) {
	if _, err := d.of.writeReceipt(ctx, run[0], d.of.ledger.daySource()); err != nil {
		return "", err
	}
	return d.of.receipts[run[0].Run], nil
}

func (d downloader) Fingerprints(ctx context.Context, run []ledger.Slice) (map[period.Period]ledger.Fingerprint, error) {
	read := map[period.Period]ledger.Fingerprint{}
	for _, slice := range run {
		// The same values under other columns are other rows, so only fetch can vouch for a fingerprint.
		_, _, err := d.of.fetch(ctx, slice)
		if errors.Is(err, errDamaged) {
			return nil, &archive.UnreadableError{Err: err}
		}
		if err != nil {
			return nil, err
		}
		read[slice.Period] = slice.Fingerprint
	}
	return read, nil
}
