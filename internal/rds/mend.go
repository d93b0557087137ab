package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/sqlname"
)

// comparison is what newer files have of a slice's keys.
type comparison struct {
	slice ledger.Slice
	keys  *rowfile.Keys
	// outdated has the keys of which another file has a newer version.
	outdated map[rowfile.Hash]bool
	// frozen lists the newer slices that may have more, and cannot be read.
	frozen []ledger.Slice
	// losesColumn is set if a newer version may lack a column that the slice has.
	losesColumn bool
}

func (c comparison) isOutdated(key rowfile.Hash) bool { return c.outdated[key] }

// uncompared keeps those of some slices that may have an outdated version of a row.
// A verified copy has the table's own rows, and an adopted stranded one may be of another history.
func (l storedLedger) uncompared(among []ledger.Slice) []ledger.Slice {
	listed := map[ledger.RunID]bool{}
	for _, run := range l.Uncompared {
		listed[run] = true
	}
	return lists.Filter(among, func(s ledger.Slice) bool {
		return listed[s.Run] && s.State != ledger.Verified && (s.State != ledger.Stranded || !l.isAdopted(s))
	})
}

// mayOutdate reports whether a rival's rows are at least as new as a slice's.
func mayOutdate(rival, slice ledger.Slice) bool {
	switch {
	case rival.SliceID == slice.SliceID:
		return false
	case rival.State == ledger.Restored:
		return rival.VerifiedAt.After(slice.VerifiedAt)
	}
	return !rival.VerifiedAt.Before(slice.VerifiedAt)
}

// inBatches cuts slices into groups whose rows can be compared at once.
func inBatches(rest []ledger.Slice) [][]ledger.Slice {
	var batches [][]ledger.Slice
	for len(rest) > 0 {
		size := 1
		for size < len(rest) && ledger.RowsOf(rest[:size+1]) <= comparedAtOnce {
			size++
		}
		batches = append(batches, rest[:size])
		rest = rest[size:]
	}
	return batches
}

// compareEach looks for newer versions of the rows of some slices, of a bounded number of rows at a time.
func (a *tableArchive) compareEach(ctx context.Context, all []ledger.Slice, receive func([]comparison) error) error {
	for _, batch := range inBatches(all) {
		compared, err := a.compare(ctx, batch)
		if err != nil {
			return err
		}
		if err := receive(compared); err != nil {
			return err
		}
	}
	return nil
}

func (a *tableArchive) compare(ctx context.Context, group []ledger.Slice) ([]comparison, error) {
	rivals := a.ledger.Slices(ledger.Verified, ledger.Purged, ledger.Cold, ledger.Restored)
	if err := a.summarize(ctx, slices.Concat(rivals, group)); err != nil {
		return nil, err
	}
	compared := make([]comparison, len(group))
	for i, slice := range group {
		keys, err := a.comparableKeys(ctx, slice)
		if err != nil {
			return nil, err
		}
		compared[i] = comparison{slice: slice, keys: keys, outdated: map[rowfile.Hash]bool{}}
	}
	for _, rival := range rivals {
		keysOfRival := sync.OnceValues(func() ([]rowfile.Hash, error) { return a.keysOf(ctx, rival) })
		for i := range compared {
			if err := a.compareWith(&compared[i], rival, keysOfRival); err != nil {
				return nil, err
			}
		}
	}
	return compared, nil
}

// comparableKeys gives nil for a slice whose rows the key does not identify.
func (a *tableArchive) comparableKeys(ctx context.Context, slice ledger.Slice) (*rowfile.Keys, error) {
	file, err := a.fetchToCompare(ctx, slice)
	if err != nil || file == nil || !rowfile.HasAll(file.Columns, a.ledger.Key) {
		return nil, err
	}
	keys := rowfile.NewKeys(file.Columns, a.ledger.Key)
	if err := file.Each(keys.Add); err != nil {
		return nil, err
	}
	switch {
	case !keys.HasRepeats:
		return keys, nil
	case slice.State == ledger.Stranded:
		return nil, nil
	}
	return nil, a.notUnique("archived rows of " + slice.Period.String())
}

func (a *tableArchive) compareWith(c *comparison, rival ledger.Slice, keysOfRival func() ([]rowfile.Hash, error)) error {
	theirs := a.index.summaries[rival.SliceID]
	if c.keys == nil || !mayOutdate(rival, c.slice) || !c.keys.MayBeIn(theirs) {
		return nil
	}
	// With no receipt, a rival's summary has the columns of every file.
	isGuessed := columnsDigest(theirs.Columns) != rival.ColumnsDigest
	losesColumn := rival.ColumnsDigest != c.slice.ColumnsDigest && (isGuessed || a.hasColumnBeyond(c.slice, theirs.Columns))
	if c.slice.State == ledger.Stranded && losesColumn {
		return nil // The copy may be all that is left of a column.
	}
	hashes, err := keysOfRival()
	if errors.Is(err, bucket.ErrFrozen) {
		c.frozen = append(c.frozen, rival)
		return nil
	}
	if err != nil {
		return err
	}
	archivedTogether := rival.State.IsOnlyCopy() && c.slice.State.IsOnlyCopy() && rival.VerifiedAt.Equal(c.slice.VerifiedAt)
	for _, hash := range lists.Filter(hashes, c.keys.Has) {
		if archivedTogether {
			return a.notUnique("archived rows of " + c.slice.Period.String())
		}
		c.outdated[hash] = true
		c.losesColumn = c.losesColumn || losesColumn
	}
	return nil
}

func (a *tableArchive) notUnique(rows string) report.Problem {
	return report.Problemf("Nothing of %s is archived or replaced: its key, %s, repeats among %s that were in the table together. "+
		"Add the columns that tell them apart to key, or remove key.", a.table.Name, report.Brief(a.table.Key), rows)
}

// deduplication is the work on the uncompared slices that can be read.
type deduplication struct {
	// outdated slices lose rows, and settled ones have been compared with every newer file.
	outdated, settled []ledger.Slice
	rows              int64
	// blocked names the outdated slices that a hold keeps as they are. They are in neither list.
	blocked []report.Notice
	held    []ledger.Slice
}

// planDeduplication reads every uncompared file before any is changed, so that a key that is not unique costs no row.
func (a *tableArchive) planDeduplication(ctx context.Context) (deduplication, error) {
	uncompared := a.ledger.uncompared(a.ledger.Slices(ledger.Kept...))
	if len(uncompared) == 0 {
		return deduplication{}, nil
	}
	files, err := a.archive().List(ctx, "")
	if err != nil {
		return deduplication{}, err
	}
	var m deduplication
	var heldVersions []ledger.Slice
	outdatedRows := map[ledger.SliceID]int64{}
	err = a.compareEach(ctx, lists.Filter(uncompared, files.IsReadable), func(compared []comparison) error {
		for _, c := range compared {
			outdatedRows[c.slice.SliceID] = int64(len(c.outdated))
			if len(c.outdated) > 0 {
				m.outdated = append(m.outdated, c.slice)
				held, err := a.withHeldVersions(ctx, []ledger.Slice{c.slice}, withKeyIn(a.ledger.Key, c.isOutdated))
				if err != nil {
					return err
				}
				heldVersions = append(heldVersions, held...)
			}
			if len(c.frozen) == 0 {
				m.settled = append(m.settled, c.slice)
			}
		}
		return nil
	})
	if err != nil {
		return deduplication{}, err
	}
	holds, err := a.holdsOn(ctx, m.outdated)
	if err != nil {
		return deduplication{}, err
	}
	for _, slice := range heldVersions {
		holds.AddLegalHold(slice)
	}
	m.blocked = holds.Blocking("removal of the outdated rows", m.outdated)
	m.held = lists.Filter(m.outdated, holds.Has)
	m.outdated = lists.Reject(m.outdated, holds.Has)
	m.settled = lists.Reject(m.settled, holds.Has)
	for _, slice := range m.outdated {
		m.rows += outdatedRows[slice.SliceID]
	}
	if !slices.ContainsFunc(m.outdated, func(s ledger.Slice) bool { return s.State.IsOnlyCopy() }) {
		return m, nil
	}
	faults, err := a.keyFaults(ctx)
	if err != nil {
		return deduplication{}, err
	}
	if fault, repeats := lists.Find(faults, func(f KeyFault) bool { return len(f.Repeated) > 0 }); repeats {
		return deduplication{}, a.notUnique("rows of " + fault.Day.String())
	}
	return m, nil
}

func (m deduplication) describe(f *report.Report, table sqlname.Relation) {
	f.Warnings = append(f.Warnings, m.blocked...)
	if len(m.outdated) == 0 {
		return
	}
	f.AddPending("remove the rows of %s of %s that are archived twice", ledger.SpanOf(m.outdated), table)
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE %s from the archive of %s", report.Count(m.rows, "outdated row"), table),
		Detail:  fmt.Sprintf("They are of %s. For each, a newer file has a row with the same key, which stays.", ledger.SpanOf(m.outdated)),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: m.rows},
	})
}

// previewAdoptedDuplicates has no count, as the files are not in the ledger yet.
func (a *tableArchive) previewAdoptedDuplicates(f *report.Report) {
	if !a.adopting || len(a.ledger.Key) == 0 {
		return
	}
	f.Preview = append(f.Preview, report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE any outdated rows that the adopted files of %s have", a.table.Name),
		Detail:  "Of archived rows with the same key, only the newest stays. To have them counted first, adopt with the table suspended.",
		Impact:  report.Loss,
	})
}

// deduplicate removes from the uncompared slices every row of which a newer file has a version.
func (a *tableArchive) deduplicate(ctx context.Context) error {
	m, err := a.planDeduplication(ctx)
	if err != nil {
		return err
	}
	if err := a.settle(ctx, ledger.Without(m.settled, m.outdated)); err != nil {
		return err
	}
	if err := a.noteOutdated(ctx, m); err != nil {
		return err
	}
	return a.compareEach(ctx, m.outdated, func(compared []comparison) error {
		var rewrites []rewritten
		var settled []ledger.Slice
		for _, c := range compared {
			next, err := a.rewriteReplaced(ctx, c.slice, withKeyIn(a.ledger.Key, c.isOutdated), c.losesColumn)
			if err != nil {
				return err
			}
			rewrites = append(rewrites, next)
			if len(c.frozen) == 0 {
				settled = append(settled, c.slice)
			}
		}
		edit := func(h *head) {
			h.Uncompared = withoutRuns(h.Uncompared, settled)
			h.Outdated = withoutRuns(h.Outdated, lists.Map(rewrites, func(r rewritten) ledger.Slice { return r.old }))
		}
		if err := a.swap(ctx, rewrites, edit); err != nil {
			return err
		}
		return a.reconcile(ctx)
	})
}

// noteOutdated records the slices that a hold keeps from being deduplicated. One whose hold has ended stays on record until it is.
func (a *tableArchive) noteOutdated(ctx context.Context, m deduplication) error {
	noted := slices.Concat(m.held, lists.Filter(m.outdated, a.ledger.isOutdated))
	runs := lists.Map(noted, func(s ledger.Slice) ledger.RunID { return s.Run })
	slices.Sort(runs)
	if slices.Equal(runs, a.ledger.Outdated) {
		return nil
	}
	if err := a.transact(ctx, func(h *head) { h.Outdated = runs }, nil, nil); err != nil {
		return err
	}
	return a.reconcile(ctx)
}

func (h head) isOutdated(s ledger.Slice) bool { return slices.Contains(h.Outdated, s.Run) }

// settle takes slices off the uncompared list, and with them those that have no business on it.
func (a *tableArchive) settle(ctx context.Context, settled []ledger.Slice) error {
	left := ledger.Without(a.ledger.uncompared(a.ledger.Slices(ledger.Kept...)), settled)
	if len(left) == len(a.ledger.Uncompared) {
		return nil
	}
	return a.transact(ctx, func(h *head) {
		h.Uncompared = nil
		h.markUncompared(left)
	}, nil, nil)
}

func withoutRuns(runs []ledger.RunID, of []ledger.Slice) []ledger.RunID {
	return lists.Reject(runs, func(run ledger.RunID) bool {
		return slices.ContainsFunc(of, func(s ledger.Slice) bool { return s.Run == run })
	})
}
