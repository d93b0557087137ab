package erasure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
	"terraform-provider-retention/internal/trail"
)

// Pass is one plan or apply of an erasure that is not complete.
type Pass struct {
	Request Request
	// Conditions are the columns of the match, in order.
	Conditions []Condition
	// Record is zero for an erasure that has not begun.
	Record Record
	Table  Table
	// Archive is nil for a table that has none.
	Archive Archive
	Now     func() time.Time
}

// Condition is what may be said of a column's values.
type Condition struct {
	Column sqlname.Identifier
	// Values counts the different ones.
	Values    int
	HasBlanks bool
}

// Table is an engine's hot table, with the match.
type Table interface {
	// Count gives the matches that Erase would take, and those that it would leave.
	Count(ctx context.Context) (Hot, error)
	// CountIn counts all the matches of some periods.
	CountIn(ctx context.Context, periods []period.Range) (int64, error)
	// Erase deletes the matches that it may, and commits the record with each delete that it adds to it.
	// It moves the ledger on even if nothing matches, so that no copy made before it can be committed.
	Erase(ctx context.Context, record *Record) (Hot, error)
	// Commit stores the record, if the ledger is still as it was read.
	Commit(ctx context.Context, record Record) error
	// Elsewhere names the matches that the erasure does not delete, and is not complete with.
	Elsewhere(ctx context.Context) ([]report.Notice, error)
	// Matched gives the values that the matching rows have in some columns: those of some slices, and the hot ones if asked.
	// It leaves out the rows in which one of them is null or absent.
	Matched(ctx context.Context, columns []sqlname.Identifier, hot bool, in []ledger.Slice) ([][]string, error)
	// Children lists the tables that take their time from this one.
	Children(ctx context.Context) ([]Child, error)
}

// Hot counts the matches of a hot table.
type Hot struct {
	Erased, Left int64
	// Similar rows are no matches, though a column's collation takes them for such.
	Similar int64
	// Blocked says why rows are left.
	Blocked []report.Notice
}

// Archive is an engine's archive of the table.
type Archive interface {
	Files() archive.Archive
	// Search counts the matches of some intact slices, as far as a plan can. It refuses a match by which their rows cannot be found.
	Search(ctx context.Context, among []ledger.Slice, files archive.Inventory) (Found, error)
	// Count gives the matches of a slice that Search has left unread, once its files are not frozen or have been retrieved.
	Count(ctx context.Context, slice ledger.Slice) (SliceCount, error)
	// SearchFree is Search for slices with matches that a row hold covers. It gives at least the number of those that are not held.
	SearchFree(ctx context.Context, among []ledger.Slice, files archive.Inventory) (map[ledger.SliceID]int64, error)
	// CountFree gives their exact number, for any such slice that Count can read.
	CountFree(ctx context.Context, slice ledger.Slice) (int64, error)
	// CountChanged counts the matching hot rows whose copy in a slice does not match.
	CountChanged(ctx context.Context, copied ledger.Slice) (int64, error)
	// Remove replaces a slice with one that lacks the matches that are not held, once old = new + removed is proved.
	// It commits the record in the same transaction, as AfterRewrite gives it.
	Remove(ctx context.Context, slice ledger.Slice, matches int64, record *Record) error
	// PrepareSweep drops any work table that has archived rows, and leaves the sweep nothing to write to the ledger.
	PrepareSweep(ctx context.Context) error
}

// Found is the outcome of a search. A slice that it does not name has no match.
type Found struct {
	Matches map[ledger.SliceID]int64
	Unread  []ledger.Slice
	// Lacking slices were written before a column of the match was added. One that may have it under another name can be Unread too.
	Lacking []ledger.Slice
	// Similar is as in Hot, for the slices that were read.
	Similar map[ledger.SliceID]int64
}

// SliceCount counts the matches of a slice, and its similar rows.
type SliceCount struct{ Matches, Similar int64 }

// Apply erases what it can reach, and returns report.Incomplete while any match may be left.
func (p *Pass) Apply(ctx context.Context) error {
	if p.Record.IsComplete() { // Another process has just finished it.
		return nil
	}
	ctx = trail.WithCause(ctx, trail.Erasure, p.Request.Reference)
	if p.Record.Name == "" {
		p.Record = Record{Name: p.Request.Name(), Columns: p.Request.Columns(), StartedAt: p.now()}
	}
	p.Record.MatchDigest = p.Request.matchDigest(p.Record.Name)
	s, err := p.search(ctx)
	if err != nil {
		return err
	}
	if err := p.checkUnreadCopies(ctx, s); err != nil {
		return err
	}
	children, err := p.findChildren(ctx, s, asApply)
	if err != nil {
		return err
	}
	if len(children) > 0 {
		return incomplete(children)
	}
	// The hot rows go first, so that no later run can copy them.
	hot, err := p.eraseHot(ctx)
	if err != nil {
		return err
	}
	lockedFiles, err := p.eraseArchived(ctx, &s)
	if err != nil {
		return err
	}
	elsewhere, err := p.Table.Elsewhere(ctx)
	if err != nil {
		return err
	}
	blocked := slices.Concat(s.blocked(), hot.Blocked, elsewhere)
	if !p.Request.AcceptsSimilar {
		blocked = append(blocked, p.explainSimilar(hot, s)...)
	}
	if len(blocked) > 0 {
		return incomplete(blocked)
	}
	if lockedFiles > 0 {
		return report.Incomplete(fmt.Sprintf("Object Lock keeps %s, which may hold matching rows. The first apply after the lock ends deletes them.", report.Count(lockedFiles, "discarded file")))
	}
	p.Record.CompletedAt = p.now()
	p.Record.Cleared = nil
	p.Record.Spared = nil
	p.Record.Similar = nil
	p.Record.MatchDigest = ""
	return p.Table.Commit(ctx, p.Record)
}

func (p *Pass) now() time.Time { return p.Now().UTC().Truncate(time.Second) }

func incomplete(blocked []report.Notice) error {
	return report.Incomplete(strings.Join(lists.Map(blocked, func(n report.Notice) string { return n.Summary + ". " + n.Detail }), "\n\n"))
}

func (p *Pass) eraseHot(ctx context.Context) (Hot, error) {
	table := p.Request.Table
	if p.Archive != nil { // A warehouse records the erasure under its external table.
		table = p.Archive.Files().Table
	}
	defer report.Busy(ctx, table, report.Deleting)()
	return p.Table.Erase(ctx, &p.Record)
}

// eraseArchived rewrites the slices, deletes the old files and asks for the frozen ones. It adds to the damaged slices those that have hidden files.
func (p *Pass) eraseArchived(ctx context.Context, s *search) (lockedFiles int, err error) {
	if p.Archive == nil {
		return 0, nil
	}
	if err := p.eraseSlices(ctx, *s); err != nil {
		return 0, err
	}
	if err := p.Archive.PrepareSweep(ctx); err != nil {
		return 0, err
	}
	files := p.Archive.Files()
	remains, err := files.SweepErased(ctx)
	if err != nil {
		return 0, err
	}
	s.damaged = append(s.damaged, remains.Hidden...)
	return remains.LockedFiles, s.thaw.Request(ctx, files.Bucket, p.Request.Retrieval)
}

func (p *Pass) eraseSlices(ctx context.Context, s search) error {
	due := slices.Concat(lists.Reject(s.matching, s.held.Has), s.thaw.Ready)
	ctx, end := p.Archive.Files().Track(ctx, report.Rewriting, due)
	defer end()
	for _, slice := range due {
		if err := p.eraseSlice(ctx, s, slice); err != nil {
			return err
		}
		archive.Advance(ctx, report.Rewriting, slice)
	}
	return nil
}

func (p *Pass) eraseSlice(ctx context.Context, s search, slice ledger.Slice) error {
	count, err := p.countIn(ctx, s, slice)
	if err != nil {
		return err
	}
	s.Similar[slice.SliceID] = count.Similar
	if slice.State == ledger.Cold {
		p.Record = p.Record.withSimilar(slice, count.Similar)
	}
	free, err := p.spareHeld(ctx, s, slice, count.Matches)
	if err != nil {
		return err
	}
	if free > 0 {
		return p.Archive.Remove(ctx, slice, free, &p.Record)
	}
	if slice.State != ledger.Cold {
		return nil
	}
	// The record saves a later pass from retrieving the slice again.
	if count.Matches == 0 && !slices.Contains(s.Lacking, slice) {
		p.Record = p.Record.withCleared(slice)
	}
	return p.Table.Commit(ctx, p.Record)
}

func (p *Pass) countIn(ctx context.Context, s search, slice ledger.Slice) (SliceCount, error) {
	if matches, counted := s.Matches[slice.SliceID]; counted {
		return SliceCount{Matches: matches, Similar: s.Similar[slice.SliceID]}, nil
	}
	return p.Archive.Count(ctx, slice)
}
