package queue

import (
	"context"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/family"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// Site is a warehouse or a database, for one queue.
type Site interface {
	// Links are the time_from of all its archives.
	Links(ctx context.Context) (family.Links, error)
	// Referrers lists the tables that have a foreign key to a table.
	Referrers(ctx context.Context, table sqlname.Relation) ([]sqlname.Relation, error)
	// Read opens a table for a plan.
	Read(ctx context.Context, table Listed, of Subjects, look func(Target) error) error
	// Change opens a table once no other work is changing it, and ends the unfinished runs of its archive.
	Change(ctx context.Context, table Listed, of Subjects, work func(Target) error) error
}

// Batch numbers the subjects that were admitted together, from 1.
type Batch int64

// Subjects says whose rows match.
type Subjects struct {
	Through Batch
	// AreRequested takes all that the request table has, whether or not they are admitted. It is for a plan, which admits none.
	AreRequested bool
}

// MaxSubjectBytes is the length of the longest subject. A longer value is ignored, and is never complete.
const MaxSubjectBytes = 1024

// Progress is a queue's OwnTables. Only Census and Notes are called before Create.
type Progress interface {
	// Create makes the tables that are missing. It refuses to if they would give the subjects a new reader.
	Create(ctx context.Context) error
	Census(ctx context.Context) (Census, error)
	// Notes reads every note, and the highest batch that was ever admitted.
	Notes(ctx context.Context) (map[string]string, Batch, error)
	// SetNote stores a note, or removes it if it is empty.
	SetNote(ctx context.Context, name, body string) error
	// Admit gives a batch to the requested subjects that have none. It does nothing, and returns ErrRequestsChanged,
	// if they are more than the limit, or if that batch or a later one has been given.
	Admit(ctx context.Context, batch Batch, limit int64, at time.Time) error
	// Forget removes every copy of the subjects that the request table no longer has.
	Forget(ctx context.Context) error
	// Tally counts what Settle would change, and what it could not.
	Tally(ctx context.Context, c Completion) (Tally, error)
	// Settle records which subjects are complete, and which no longer are.
	Settle(ctx context.Context, c Completion, at time.Time) error
}

// Census compares the request table with the admitted subjects.
type Census struct {
	// New subjects are only requested, and Withdrawn ones only admitted. The others are Open or Complete.
	New, Withdrawn, Open, Complete int64
	// Highest is the last batch that has an open or a complete subject.
	Highest Batch
	// OldestOpen is when the first of the open subjects was admitted.
	OldestOpen time.Time
	// Ignored counts the requests whose value is NULL, blank or too long.
	Ignored int64
	// NewNonIntegers counts the new subjects that are not spelt as a database prints an integer.
	NewNonIntegers int64
}

// Completion says which subjects have no row left.
type Completion struct {
	// Searched is the last batch that the pass has looked for. Every slice has been searched through Clean.
	Searched, Clean Batch
	// Slices and Places still have rows of some subjects, who are not complete.
	Slices []SliceKey
	Places []Place
	// HasOldFiles keeps every open subject open, since it is not known whose rows those files have.
	HasOldFiles bool
}

// Completes is the last batch whose open subjects may become complete.
func (c Completion) Completes() Batch {
	if c.HasOldFiles {
		return 0
	}
	return c.Clean
}

// Tally counts subjects by what a Completion says of them.
type Tally struct {
	// Unsettled ones are recorded otherwise than they stand, and Kept ones have a row in one of its slices or places.
	Unsettled, Kept int64
}

// Place is a column that has subjects, in a table of the warehouse or database.
type Place struct {
	Table  sqlname.Relation
	Column sqlname.Identifier
	Kind   Kind
}

// Kind is how a column spells a subject.
type Kind int

// The kinds. A column of any other type has no one spelling for a value, and is refused.
const (
	Text Kind = iota + 1
	// PaddedText ignores trailing blanks, where a database's other texts do not.
	PaddedText
	Integer
	// LongInteger has more digits than a database's integers.
	LongInteger
	UUID
	// CaselessText is the same in any letter case.
	CaselessText
)

// Target is a listed table, opened for some subjects. One whose delete has a hazard that is not accepted is never opened.
type Target struct {
	Table Table
	Kind  Kind
	// Archive is nil for a table that has none.
	Archive Archive
	// IsAdopting is set while that archive is another's, which the same apply takes over.
	IsAdopting bool
}

// Table is an engine's hot table. Its methods spare the rows under a legal hold, and those of the waiting periods.
type Table interface {
	Count(ctx context.Context, waiting []period.Range) (HotMatches, error)
	// Delete removes the free matches, in transactions that check the hazards and the holds again. It returns report.Incomplete if it must leave some.
	Delete(ctx context.Context, waiting []period.Range) (int64, error)
	// Elsewhere counts the matches in other tables that show rows as this one's. A queue deletes from none of them.
	Elsewhere(ctx context.Context) ([]Unreached, error)
}

// HotMatches counts the matches of a hot table.
type HotMatches struct {
	// Free rows may go. Spared ones are held or must wait, and Referred ones stay while another row refers to them.
	Free, Spared, Referred int64
	// Similar rows stay, and keep their subjects open. Only a column's collation takes them for matches.
	Similar int64
	// Places have these rows.
	Places []Place
}

// Unreached is the matches of a table that someone else must remove.
type Unreached struct {
	Place
	Rows   int64
	Remedy string
}

// Archive is an engine's archive of a table.
type Archive interface {
	Files() archive.Archive
	// Renames spells what the engine was told of renamed and dropped columns.
	Renames() string
	// Fit says whether a slice's files can tell whose rows they have.
	Fit(ctx context.Context, slice ledger.Slice) (Fit, error)
	// Search counts the matches of each intact slice that a plan can read. It leaves out the others.
	Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]Matches, error)
	// Count counts the matches of any slice whose files are not frozen, or have been retrieved.
	Count(ctx context.Context, slice ledger.Slice) (Matches, error)
	// Remove replaces a slice with one that lacks its free matches, once old = new + removed is proved. It gives the slice
	// that has the rest, which is not kept if there is none. With another number of them it returns ErrRequestsChanged.
	Remove(ctx context.Context, slice ledger.Slice, free int64) (ledger.Slice, error)
	// RecordKept stores under a key which of all the admitted subjects have a row in a slice.
	RecordKept(ctx context.Context, slice ledger.Slice, key SliceKey) error
	// CountByPeriod gives the free and the referred hot matches of each of the archive's periods.
	CountByPeriod(ctx context.Context) (map[period.Period]int64, error)
	// CountHot counts all the hot rows of a period.
	CountHot(ctx context.Context, p period.Period) (int64, error)
	// PrepareSweep drops any work table that has archived rows, and leaves the sweep nothing to write to the ledger.
	PrepareSweep(ctx context.Context) error
}

// Matches counts the subjects' rows in a slice. The Held ones meet a hold by condition.
type Matches struct {
	Free int64 `json:"free,omitempty"`
	Held int64 `json:"held,omitempty"`
	// Similar is as in HotMatches.
	Similar int64 `json:"similar,omitempty"`
}

// Fit is what a slice's files have of the subject column.
type Fit int

// The fits.
const (
	HasColumn Fit = iota
	// PredatesColumn files were written before the table had it, so none of their rows match.
	PredatesColumn
	// Unfit files may have a subject's rows, under another name or type, or without the column.
	Unfit
)

// ErrRequestsChanged is the outcome of a step that finds other subjects or rows than were counted.
const ErrRequestsChanged = report.Incomplete("The requests or their rows have changed since they were counted. The next apply or run counts them again.")
