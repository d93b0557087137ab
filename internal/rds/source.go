package rds

import (
	"context"
	"errors"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// OpenFunc connects to one kind of database.
type OpenFunc func(context.Context, LoginFunc) (Source, error)

// Sources has an OpenFunc for each kind of database.
type Sources map[DatabaseEngine]OpenFunc

// Source is one connection to a client's database. It does what it is told and reports what it saw: the engine decides.
// It is not safe for concurrent use, and never reconnects, as that would lose its locks.
type Source interface {
	Inspector
	Remover
	Matcher
	// ListTables names a schema's tables, without their partitions.
	ListTables(ctx context.Context, schema sqlname.Identifier) (tables []sqlname.Relation, schemaExists bool, err error)
	// Size is the bytes that a table takes, with its indexes and its partitions.
	Size(ctx context.Context, table sqlname.Relation) (int64, error)
	// PrimaryKey gives no columns for a table that has no such key.
	PrimaryKey(ctx context.Context, table sqlname.Relation) ([]string, error)
	// CheckCondition checks a condition against a table, and against the table of its subquery, which the user must be able to read in full.
	// A fault is a report.InputError, whose argument the caller fills in.
	CheckCondition(ctx context.Context, where condition.Condition, table sqlname.Relation) (condition.Checked, error)
	// CheckConditionOnFiles does the same for the columns of some files, whatever has become of their table.
	CheckConditionOnFiles(ctx context.Context, where condition.Condition, table sqlname.Relation, columns []rowfile.Column) (condition.Checked, error)
	// ExplainMissing tells the user that a table does not exist, and what to try.
	ExplainMissing(ctx context.Context, table sqlname.Relation) string
	// Warnings names what will make the job slow, leave rows behind or stop it.
	Warnings(ctx context.Context, t Table, rows Selection) ([]report.Notice, error)
	// AccountForUnplaced counts the whole table if it has rows that belong to no day, and otherwise gives zero.
	AccountForUnplaced(ctx context.Context, rows Selection, before period.Period) (archive.HotRows, error)
	// CheckLink refuses a time_from whose tables cannot be joined. A fault is a report.InputError, whose argument the caller fills in.
	CheckLink(ctx context.Context, link Reference) error
	// CountUnlinked counts the rows to which a selection's parent gives no day.
	CountUnlinked(ctx context.Context, rows Selection) (Unlinked, error)
	// FindReferred gives, by day, a range for each selected row that is referred to, however indirectly, for a row that stays.
	// A row stays if it is not selected, is not before a day, or lies in the staying days. With more such rows than the limit, the error is ErrTooManyReferred.
	FindReferred(ctx context.Context, rows Selection, crossings []Crossing, before period.Period, staying []period.Range, limit int) (map[period.Period][]Range, error)
	// FindDependencies says which parts refer to which. There is at least one, and they are in the order of their days.
	FindDependencies(ctx context.Context, rows Selection, crossings []Crossing, parts []Part) ([]Dependency, error)
	// Views names the ordinary views that read a table, themselves or through other views.
	Views(ctx context.Context, table sqlname.Relation) ([]string, error)
	// CheckCanCreate refuses a restore's own table if the user could neither make nor reach it, or if making it would publish its rows.
	CheckCanCreate(ctx context.Context, r Restore) error

	// Replicas lists the read replicas, with the lag of each. If the user cannot see them, the error is a report.InputError for ArgMaxReplicaLag.
	Replicas(ctx context.Context) ([]Replica, error)

	// TryLock takes the lock that keeps other runs away from a table's archive. It never waits.
	TryLock(ctx context.Context, table sqlname.Relation) (bool, error)
	Unlock(ctx context.Context, table sqlname.Relation)

	// Survey counts the rows of some days. A day may have several ranges, which do not overlap and are not empty.
	Survey(ctx context.Context, rows Selection, from, before period.Period) ([]RangeCount, error)
	// Read sends the rows of a day that now lie in a range.
	Read(ctx context.Context, rows Selection, day period.Period, r Range, receive rowfile.Receiver) error
	// ReadAll sends the described columns of every row, whatever its time.
	ReadAll(ctx context.Context, table Description, receive rowfile.Receiver) error
	// KeyFaults lists, oldest first, the days that have a row whose key has a null, or is that of another row of the table.
	KeyFaults(ctx context.Context, rows Selection, key []string) ([]KeyFault, error)
	// Export gives a cursor with a connection of its own, so that one chunk is read while the last is stored.
	Export(rows Selection, lockTimeout time.Duration) Cursor

	// ListLedgers lists the database's ledgers, of every client, by table name.
	ListLedgers(ctx context.Context) ([]LedgerEntry, error)
	// LoadLedger reads a ledger from one snapshot. It refuses one that is newer than LedgerVersion.
	LoadLedger(ctx context.Context, table sqlname.Relation) (record LedgerRecord, found bool, err error)
	// LoadRecords gives the records of a kind whose names have a prefix, in order of name.
	LoadRecords(ctx context.Context, kind RecordKind, prefix string) ([][]byte, error)
	// Begin starts a transaction with a change of one or more ledgers, so that no row is deleted or restored without one.
	// If a ledger's token is not the old one, the error is ledger.ErrOvertaken.
	Begin(ctx context.Context, changes ...LedgerChange) (Tx, error)

	// PrepareTrail creates the audit trail if there is none. It comes before a transaction that may record an event.
	PrepareTrail(ctx context.Context) error
	// ReadTrail sends the events of one client that a query picks, in no order.
	ReadTrail(ctx context.Context, client string, q trail.Query, receive func(trail.Event)) error

	IsClosed() bool
	Close(ctx context.Context)
}

// Describer reads the columns of tables.
type Describer interface {
	// Describe gives no columns for a table that does not exist.
	Describe(ctx context.Context, table sqlname.Relation) (Description, error)
}

// Inspector reads what a plan checks, and what a transaction checks again under its lock.
type Inspector interface {
	Describer
	HasRows(ctx context.Context, table sqlname.Relation) (bool, error)
	// References lists the foreign keys that reach a table's rows, in order of name.
	References(ctx context.Context, table sqlname.Relation) ([]Reference, error)
	// ArchiveHazards lists, each with its remedy, the ways in which archiving a table would destroy data that no file has,
	// or could not work. It leaves out the risks that are accepted, and the cascades that a purge guards against.
	ArchiveHazards(ctx context.Context, t Table, guards []Reference) ([]string, error)
	// RestoreHazards does the same for a restore's target.
	RestoreHazards(ctx context.Context, r Restore) ([]string, error)
}

// Tx is a transaction that has changed a ledger. After any error it must be rolled back.
type Tx interface {
	Inspector
	// LockTable keeps out a new column, foreign key, trigger or rule. The timeout also bounds each later wait for a lock.
	LockTable(ctx context.Context, table sqlname.Relation, timeout time.Duration) error
	// LockRows keeps the rows of some parts as they are, lets no new row refer to them by a foreign key, and gives their fingerprint.
	LockRows(ctx context.Context, rows Selection, parts []Part) (rowfile.Fingerprint, error)
	// Delete removes the rows of some parts at once, or none if a guard still reaches one, and gives the fingerprint of those that it really took.
	Delete(ctx context.Context, rows Selection, parts []Part) (rowfile.Fingerprint, error)
	// DeleteUpTo removes rows of a day that lie in a range and have no copy. It takes no more than the limit, and gives their number.
	DeleteUpTo(ctx context.Context, rows Selection, day period.Period, r Range, limit int64) (int64, error)
	// DeleteMatches removes matches that are neither spared nor referred to. It takes no more than the limit, and gives their number. A transaction may call it once.
	DeleteMatches(ctx context.Context, m ValueMatch, limit int64) (int64, error)
	// CreateTable makes a table that is granted to no one. It takes the rowfile.Versions of its columns, and gives a column
	// whose type no longer exists the plain type of its values. The table may outlast a rollback.
	CreateTable(ctx context.Context, table sqlname.Relation, versions []rowfile.Column) error
	// Stage holds a file's rows back until Insert, which loads them at once with its own and counts them as those. The files have the same columns.
	Stage(ctx context.Context, file *rowfile.File) error
	// Insert loads a file, and gives the fingerprint of what the table really stored, in the file's columns and types.
	// Given a key, it leaves out the rows whose key the table has, and counts them in the fingerprint as the file has them.
	// With mayRetype, a column whose type refuses the values takes their plain type.
	Insert(ctx context.Context, target Description, file *rowfile.File, key []string, mayRetype bool) (stored rowfile.Fingerprint, inserted int64, err error)
	// InsertedOrphans reports whether one of the rows that Insert loaded into a table has no parent.
	InsertedOrphans(ctx context.Context, rows Selection) (bool, error)
	// Record adds events to the audit trail, with the name of the database user.
	Record(ctx context.Context, client string, events []trail.Event) error
	// PutRecord stores a JSON document beside the ledgers, or removes it if it is nil. Its text appears in no statement and no error.
	PutRecord(ctx context.Context, kind RecordKind, name string, body []byte) error
	Commit(ctx context.Context) error
	// Rollback does nothing after Commit.
	Rollback(ctx context.Context)
}

// Cursor reads a day's rows a chunk at a time, each in one short transaction.
type Cursor interface {
	// Seek starts on the rows of a day that lie in its surveyed ranges, and outside the skipped ones.
	Seek(day period.Period, surveyed []RangeCount, skipped []Range) error
	// More reports whether Next may be called.
	More() bool
	// Next sends the rows of one chunk, which may be none, and gives their range. It fails if the table's columns have changed.
	// After ErrReadAgain, or ErrChunkFull from the cursor or from receive, the next call starts at the same row.
	Next(ctx context.Context, size ChunkSize, receive rowfile.Receiver) (Range, error)
	Close(ctx context.Context)
}

// Range says where some of a day's rows lie, in terms that only the source reads: row addresses, or keys.
// Rows move, so it only says where to look: their fingerprint says whether they are the same. An unknown range is empty.
type Range string

// Vacated is the range of a slice that was adopted and is not set aside, or of a stranded one whose hot rows are all in other files.
// It holds no row, so any that are hot are copied again before a purge.
const Vacated Range = "vacated"

// RangeCount is the number of a day's rows that a survey found in a range.
type RangeCount struct {
	Day   period.Period
	Range Range
	Rows  int64
	// Stamp changes whenever one of the rows is written. A source that cannot tell leaves it zero, and the rows are read instead.
	Stamp uint64
}

// KeyFault is a day with rows that a key does not identify.
type KeyFault struct {
	Day  period.Period
	Rows int64
	// Repeated has the keys that another row has too. A source need list only one more than MaxOmittedKeys.
	Repeated []KeyDigest
}

// KeyDigest stands for the values of a key, in terms that only the source reads. Two keys may have the same one.
type KeyDigest int64

// ChunkSize is a number of rows. A cursor aims at Wanted. If it estimates where they end, it fails with ErrChunkFull beyond Max.
type ChunkSize struct{ Wanted, Max int64 }

// The errors of a source that the engine acts on.
var (
	ErrChunkFull = errors.New("the chunk is full")
	// ErrReadAgain means that a cursor has changed how it reads, and that the rows which it sent are to be dropped.
	ErrReadAgain = errors.New("the rows must be read again")
	// ErrLocked means that a purge gave way to another transaction, by a timeout or a deadlock.
	ErrLocked = errors.New("the rows are locked")
	// ErrReferenced means that a foreign key stopped a purge or a restore.
	ErrReferenced = errors.New("a reference between rows would break")

	// ErrRowsChanged means that a purge found other rows than those of the file.
	ErrRowsChanged = errors.New("the rows are not those that were copied")

	ErrTooManyReferred = errors.New("too many rows are referred to")
)

// Classified gives an error that keeps the server's text, and also matches one of those errors.
func Classified(cause, sentinel error) error { return classified{cause, sentinel} }

type classified struct{ cause, sentinel error }

func (c classified) Error() string { return c.cause.Error() }

func (c classified) Unwrap() []error { return []error{c.cause, c.sentinel} }
