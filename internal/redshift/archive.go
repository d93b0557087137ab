package redshift

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/store"
	"terraform-provider-retention/internal/redshift/warehouse"
)

// files gives the table's files to the code that every engine shares.
func (a *tableArchive) files() archive.Archive {
	t := a.table
	return archive.Archive{
		Settings: archive.Settings{
			Table: t.Source.String(), Readers: readers, Location: t.Location, Calendar: a.source.Time.Calendar, TimeFormat: a.layout.TimeFormat,
			AcceptDamage: t.AcceptDamage, Lock: t.Lock, LegalHolds: t.LegalHolds, SeenHolds: t.SeenHolds, RowHolds: t.RowHolds, Excluded: t.Source.Excluded,
		},
		Ledger: warehouseLedger{a}, Layout: fileLayout(a.source.Keys), Catalog: glueCatalog{a}, Reader: warehouseReader{a}, Sieve: warehouseSieve{a}, Converter: warehouseConverter{a}, Iceberg: icebergCatalog{a},
		Bucket: a.Bucket, Log: a.Log, Now: a.Now,
	}
}

const readers = "the view"

// warehouseLedger is the archive.Ledger of a table in Redshift.
type warehouseLedger struct{ of *tableArchive }

func (l warehouseLedger) Current() ledger.Ledger { return l.of.ledger.Ledger }

func (l warehouseLedger) Latest(ctx context.Context) (ledger.Ledger, error) {
	latest, err := l.of.store.Load(ctx, l.of.ledgerSource())
	return latest.Ledger, err
}

func (l warehouseLedger) ReadBack(ctx context.Context) error {
	if err := l.of.reload(ctx); err != nil {
		return err
	}
	if l.of.adopting || l.of.isRenaming() {
		return ledger.ErrOvertaken
	}
	return l.of.saveMarker(ctx)
}

func (l warehouseLedger) Commit(ctx context.Context, changed []ledger.Slice) error {
	return l.of.commitReturning(ctx, changed)
}

func (l warehouseLedger) AwaitReaders(ctx context.Context) error {
	return l.of.store.AwaitReaders(ctx, l.of.layout.Source)
}

func (l warehouseLedger) ReceiptETags() archive.ReceiptETags { return l.of.receipts }

func (l warehouseLedger) RecordReceipts(ctx context.Context, sound archive.ReceiptETags) error {
	l.of.receipts = l.of.receipts.With(sound)
	return l.of.saveMarker(ctx)
}

func (l warehouseLedger) Declared(ctx context.Context) (archive.Declared, error) {
	a := l.of
	holds, errHolds := a.engine.DeclaredHolds(ctx, a.table)
	archives, errArchives := a.engine.Archives(ctx)
	policy, errPolicy := a.engine.policyOver(ctx, a.table)
	tiers, errTiers := store.DeclaredOrZero(ctx, a.store, Tiers{Table: a.table.Name})
	restores, errRestores := a.unfinishedRestores(ctx)
	return archive.Declared{
		Holds:     holds,
		Children:  linksOf(archives).Children(a.table.Source.Table),
		Restores:  lists.Map(restores, func(r Restore) archive.Restore { return archive.Restore{Name: r.Name(), Needs: r.takes} }),
		Suspended: policy.Suspended,
		Schedule:  tiers.Schedule,
	}, cmp.Or(errHolds, errArchives, errPolicy, errTiers, errRestores)
}

func (l warehouseLedger) LatestHolds(ctx context.Context) ([]period.Range, error) {
	a := l.of
	if err := a.store.Reread(ctx, a.table.Key()); err != nil {
		return nil, err
	}
	latest, err := store.Declared(ctx, a.store, a.table)
	if errors.Is(err, store.ErrNotDeclared) {
		return a.table.LegalHolds, nil
	}
	return latest.LegalHolds, err
}

// warehouseReader is the archive.Reader that reads through Spectrum or, for a slice that Glue does not have, through COPY.
type warehouseReader struct{ of *tableArchive }

func (warehouseReader) Name() string { return "Spectrum" }

func (r warehouseReader) Receipts(ctx context.Context, run []ledger.Slice) (map[ledger.SliceID]archive.Receipt, error) {
	stored, err := r.of.readReceipt(ctx, run[0].Run)
	if archive.IsLost(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	receipts := map[ledger.SliceID]archive.Receipt{}
	for _, part := range stored.Slices {
		receipts[ledger.SliceID{Run: run[0].Run, Period: part.Period}] = archive.Receipt{Fingerprint: part.Fingerprint, Files: part.Files}
	}
	return receipts, nil
}

func (r warehouseReader) RewriteReceipt(ctx context.Context, run []ledger.Slice, files archive.Inventory) (string, error) {
	if err := r.of.rewriteReceipt(ctx, run, files); err != nil {
		return "", err
	}
	return r.of.receipts[run[0].Run], nil
}

func (r warehouseReader) Fingerprints(ctx context.Context, run []ledger.Slice) (fingerprints, error) {
	read, err := r.read(ctx, run)
	if _, refused := errors.AsType[*warehouse.StatementError](err); refused || archive.IsLost(err) {
		return nil, &archive.UnreadableError{Err: err}
	}
	return read, err
}

func (r warehouseReader) read(ctx context.Context, run []ledger.Slice) (fingerprints, error) {
	a := r.of
	written, err := a.asWritten(ctx, run[0].Run)
	if err != nil {
		return nil, err
	}
	written = written.HashedLike(run[0].Fingerprint)
	periods := ledger.PeriodsOf(run)
	withheld, err := a.withheldAmong(ctx, run)
	if err != nil {
		return nil, err
	}
	// During an adoption Glue may lack the slices, or have them at the location that they were copied from.
	if !a.adopting && len(withheld) == 0 && !slices.ContainsFunc(run, func(s ledger.Slice) bool { return !s.State.IsRegistered() }) {
		return a.fingerprints(ctx, written.FingerprintArchived(string(run[0].Run), periods), periods)
	}

	schema, err := a.external.FindSchema(ctx, a.table.Name.Schema)
	if err != nil {
		return nil, err
	}
	together := len(run)
	if written.TimeFrom != nil { // Its rows do not tell their period.
		together = 1
	}
	var rows []warehouse.Row
	for part := range slices.Chunk(run, together) {
		stage := written.Stage(lists.Map(part, a.files().FolderURL), schema.Role)
		read, err := a.warehouse.QueryLast(ctx, "", append(stage, written.Staged().FingerprintHot(ledger.PeriodsOf(part)))...)
		if err != nil {
			return nil, err
		}
		rows = append(rows, read...)
	}
	return parseFingerprints(a.source, rows, periods)
}
