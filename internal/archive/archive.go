// Package archive is what every archive does with its files, whichever engine wrote them: inventory, damage, clean-up,
// holds, tiers, expiry, status and audit. It has the only code that deletes an archived file.
//
// Three invariants set the order of its writes:
//
//   - A slice leaves the ledger's served states, then the catalog, and only then do its files freeze or go.
//   - A file is deleted by its exact key, after the ledger has been read back and calls its slice over.
//   - A file that the ledger does not know is never deleted. The copies that WithReadable makes have a folder of their own.
package archive

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Archive is the files of one table. Its engine supplies the seven parts that differ between engines.
type Archive struct {
	Settings
	Ledger    Ledger
	Layout    Layout
	Catalog   Catalog
	Reader    Reader
	Sieve     Sieve
	Converter Converter
	Iceberg   IcebergCatalog

	Bucket *bucket.Client
	Log    *slog.Logger
	Now    func() time.Time
}

// Settings is what the configuration says of an archive.
type Settings struct {
	// Table names the archive in messages.
	Table string
	// IsOneOfMany is set where a resource has several tables, so that its pending work must name each.
	IsOneOfMany bool
	// ReceiptsHaveValues is set where a receipt has each column's least and greatest value.
	ReceiptsHaveValues bool
	// Readers names, for a plan, what rows leave once they are in Glacier, such as "the view".
	Readers  string
	Location bucket.Location
	Calendar period.Calendar
	// TimeFormat is how the time column holds a time.
	TimeFormat period.TimeFormat
	// AcceptDamage lists slices, as period/run, whose damage is no longer a problem.
	AcceptDamage []string
	Lock         *ObjectLock
	LegalHolds   []period.Range
	// SeenHolds are the legal holds that were declared when the plan was made. An apply lifts no other.
	SeenHolds HoldSet
	RowHolds  RowHolds
	Excluded  Exclusion
}

// spanOf names slices in a sentence of pending work.
func (s Settings) spanOf(of []ledger.Slice) string { return s.ofTable(ledger.SpanOf(of)) }

// ofTable adds the table's name to some of its periods, where a resource has several tables.
func (s Settings) ofTable(periods string) string {
	if s.IsOneOfMany {
		return periods + " of " + s.Table
	}
	return periods
}

// Ledger is an engine's store of one table's ledger.
type Ledger interface {
	// Current is the ledger as it was last read or committed.
	Current() ledger.Ledger
	// Latest reads what is stored now, and leaves Current as it is.
	Latest(ctx context.Context) (ledger.Ledger, error)
	// ReadBack returns once Current is known to be stored, the archive to be this engine's, and the marker to say so.
	ReadBack(ctx context.Context) error
	// Commit changes slices by compare-and-set. It returns ledger.ErrOvertaken if Current is no longer what is stored.
	Commit(ctx context.Context, changed []ledger.Slice) error
	// Declared reads what earlier applies have stored about the archive.
	Declared(ctx context.Context) (Declared, error)
	// LatestHolds reads the legal holds that are stored now. If the archive has been withdrawn, they are those of its settings.
	LatestHolds(ctx context.Context) ([]period.Range, error)
	// Abandoned picks, among copies of hot rows, those that nothing will look at again: their table is gone, or their rows
	// are and nothing archives the table.
	Abandoned(ctx context.Context, copies []ledger.Slice) ([]ledger.Slice, error)
	// AwaitReaders returns once every query that could have seen an earlier ledger has ended.
	AwaitReaders(ctx context.Context) error
	// ReceiptETags gives what the marker records of the receipts.
	ReceiptETags() ReceiptETags
	// RecordReceipts adds to them, and saves the marker.
	RecordReceipts(ctx context.Context, sound ReceiptETags) error
}

// Declared is what decides, beside the settings at hand, whether a slice may expire.
type Declared struct {
	Holds HoldSet
	// Children take their time from the table.
	Children  []sqlname.Relation
	Restores  []Restore
	Suspended bool
	// Schedule is zero if the archive has no tiers.
	Schedule Schedule
}

// Restore is a restore that may still load slices.
type Restore struct {
	Name  string
	Needs func(ledger.Slice) bool
}

// Layout says where an engine puts its files. A folder starts at the archive's location, and ends in a slash.
type Layout interface {
	SliceFolder(id ledger.SliceID) string
	// RunFolder holds the receipt of the slice's run. It is the slice's folder, or one above it.
	RunFolder(id ledger.SliceID) string
	KindOf(fileName string) FileKind
}

// FileKind is what a file's name says that it is.
type FileKind int

// The kinds of file.
const (
	ForeignFile FileKind = iota
	DataFile
	// ReceiptFile is a receipt, or another record of a run.
	ReceiptFile
)

// Catalog is where query engines find slices.
type Catalog interface {
	// Compare lists the slices that the catalog should have and lacks, and those that it should no longer have.
	Compare(ctx context.Context, l ledger.Ledger) (missing, unused []ledger.Slice, err error)
	Publish(ctx context.Context, slices []ledger.Slice) error
	Withdraw(ctx context.Context, slices []ledger.Slice) error
}

// Reader reads slices back. Each call is for slices of one run.
type Reader interface {
	// Name says, in an audit, what read the rows.
	Name() string
	// Receipts leaves out the slices whose receipt is missing or damaged.
	Receipts(ctx context.Context, run []ledger.Slice) (map[ledger.SliceID]Receipt, error)
	// RewriteReceipt makes a run's receipt anew from the ledger and the files, of which some slice's are usable.
	RewriteReceipt(ctx context.Context, run []ledger.Slice, files Inventory) (etag string, err error)
	// Fingerprints reads every row. If the files are at fault, the error is an UnreadableError.
	Fingerprints(ctx context.Context, run []ledger.Slice) (map[period.Period]ledger.Fingerprint, error)
}

// Receipt is what was recorded of a slice when it was verified.
type Receipt struct {
	Fingerprint ledger.Fingerprint
	Files       []File
}

// UnreadableError means that S3 answered, and the files cannot be turned back into rows.
type UnreadableError struct{ Err error }

func (e *UnreadableError) Error() string { return e.Err.Error() }
func (e *UnreadableError) Unwrap() error { return e.Err }

func isUnreadable(err error) bool {
	_, unreadable := errors.AsType[*UnreadableError](err)
	return unreadable
}

// hasMovedOn reports whether someone else has changed the ledger since it was read.
func (a Archive) hasMovedOn(ctx context.Context) (bool, error) {
	latest, err := a.Ledger.Latest(ctx)
	if err != nil {
		return false, err
	}
	return latest.Token != a.Ledger.Current().Token, nil
}

// UnlessOvertaken gives the true cause of an error when another apply has discarded the files meanwhile.
func (a Archive) UnlessOvertaken(ctx context.Context, err error) error {
	// If the ledger cannot be read either, the first error is the one to show.
	if movedOn, _ := a.hasMovedOn(ctx); movedOn {
		return ledger.ErrOvertaken
	}
	return err
}
