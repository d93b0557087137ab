package rds

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/rds/rowfile"
)

// rowFilter picks rows out of a file that has these columns.
type rowFilter func(columns []rowfile.Column) func(rowfile.Row) bool

// remainder is a file without some of its rows.
type remainder struct {
	chunk
	removed rowfile.Fingerprint
}

// without makes, in memory, a file of the rows that a filter does not pick.
func without(file *rowfile.File, filter rowFilter) (remainder, error) {
	writer, err := rowfile.NewWriter(file.Columns)
	if err != nil {
		return remainder{}, err
	}
	var out bytes.Buffer
	writer.Begin(&out)
	var rest remainder
	isRemoved := filter(file.Columns)
	err = file.Each(func(row rowfile.Row) error {
		if isRemoved(row) {
			return rest.removed.Add(row)
		}
		return errors.Join(rest.fingerprint.Add(row), writer.Add(row))
	})
	if err != nil {
		return remainder{}, err
	}
	if err := writer.End(); err != nil {
		return remainder{}, err
	}
	rest.body = out.Bytes()
	return rest, nil
}

// except picks the other rows.
func (f rowFilter) except(columns []rowfile.Column) func(rowfile.Row) bool {
	picks := f(columns)
	return func(row rowfile.Row) bool { return !picks(row) }
}

// rewritten is a slice, and the file that is ready to take its place.
type rewritten struct {
	old ledger.Slice
	// next has been read back, and is still only claimed. It is zero if no row stays.
	next    ledger.Slice
	removed rowfile.Fingerprint
	// aside has the removed rows, if they are kept as a stranded copy.
	aside ledger.Slice
	// expires is set if they are past their retention.
	expires bool
}

// rewrite uploads a slice's rows, less those that a filter picks. No reader sees the new file before swap.
func (a *tableArchive) rewrite(ctx context.Context, old ledger.Slice, filter rowFilter) (rewritten, error) {
	r, removed, err := a.uploadWithout(ctx, old, filter)
	if err != nil || r.Run == "" {
		return rewritten{old: old, removed: removed}, err
	}
	next := r.slice().In(old.State)
	next.Class = old.Class
	if next.Class != "" {
		if err := a.archive().Tag(ctx, []archive.File{r.File}, next.Class); err != nil {
			return rewritten{}, err
		}
	}
	return rewritten{old: old, next: next, removed: removed}, nil
}

// rewriteReplaced removes the outdated versions of some rows. With keepsAside they become a stranded copy,
// for when they are all that is left of a column.
func (a *tableArchive) rewriteReplaced(ctx context.Context, old ledger.Slice, outdated rowFilter, keepsAside bool) (rewritten, error) {
	done, err := a.rewrite(ctx, old, outdated)
	if err != nil || !keepsAside {
		return done, err
	}
	r, _, err := a.uploadWithout(ctx, old, outdated.except)
	if err != nil || r.Run == "" {
		return done, err
	}
	done.aside = r.slice().In(ledger.Stranded)
	done.removed = r.Fingerprint
	a.ledger.ranges[done.aside.SliceID] = Vacated
	return done, nil
}

// uploadWithout gives a zero receipt if no row stays.
func (a *tableArchive) uploadWithout(ctx context.Context, old ledger.Slice, filter rowFilter) (r sliceReceipt, removed rowfile.Fingerprint, err error) {
	file, _, err := a.fetch(ctx, old)
	if err != nil {
		return r, removed, err
	}
	rest, err := without(file, filter)
	if err != nil {
		return r, removed, fmt.Errorf("rewriting %s%s: %w", a.at, rowsPath(old.SliceID), err)
	}
	if rest.fingerprint.Rows == 0 {
		return r, rest.removed, nil
	}
	was, err := a.readReceipt(ctx, a.at, old.SliceID)
	if err != nil && !archive.IsLost(err) {
		return r, removed, err
	}
	datedBy := a.ledger.daySource()
	if was.TimeColumn != "" {
		datedBy = daySource{was.TimeColumn, was.TimeFrom}
	}
	rest.within = a.ledger.ranges[old.SliceID]
	// The rows are as old as they were, which is how their versions are ordered.
	origin := provenance{day: old.Period, columns: file.Columns, datedBy: datedBy, verifiedAt: old.VerifiedAt}
	r, err = a.upload(ctx, origin, rest.chunk)
	return r, rest.removed, err
}

// retired is the old slice once the new one has its place.
func (r rewritten) retired() ledger.Slice {
	if r.expires {
		return archive.ExpiredPart(r.old, r.next)
	}
	return r.old.In(ledger.Superseded)
}

// uncount keeps what the head has noted of a day true, when rows leave its archive for good.
func (r rewritten) uncount(h *head) {
	day := r.old.Period
	if !r.old.State.IsOnlyCopy() {
		h.Stamps = maps.Clone(h.Stamps)
		delete(h.Stamps, day)
		return
	}
	if _, isRecorded := h.Totals[day]; isRecorded {
		h.Totals = maps.Clone(h.Totals)
		h.Totals[day] -= r.removed.Rows
	}
}

// addsUp reports whether old = new + removed.
func (r rewritten) addsUp() bool {
	return inLedger(sumOf([]ledger.Slice{r.next}).Plus(r.removed)) == r.old.Fingerprint
}

// swap puts each new file in the place of its old one, in one transaction with any other changes.
// The next reconcile takes the old files out of Glue and deletes them.
func (a *tableArchive) swap(ctx context.Context, rewrites []rewritten, edit func(*head), others ...ledger.Slice) error {
	return a.swapWith(ctx, rewrites, edit, nil, others...)
}

func (a *tableArchive) swapWith(ctx context.Context, rewrites []rewritten, edit func(*head), do effect, others ...ledger.Slice) error {
	changed := slices.Clone(others)
	for _, r := range rewrites {
		if !r.addsUp() {
			return fmt.Errorf("refusing to replace %s%s: its rows are not those of the new file and those that were removed", a.at, rowsPath(r.old.SliceID))
		}
		changed = append(changed, r.retired())
		if r.next.Run != "" {
			changed = append(changed, r.next)
		}
		if r.aside.Run != "" {
			changed = append(changed, r.aside)
		}
	}
	return a.transact(ctx, func(h *head) {
		edit(h)
		for _, r := range rewrites {
			h.replaceRun(r.old.Run, r.next.Run)
		}
	}, changed, do)
}

// replaceRun hands what the head says of a run to its successor, which is empty if there is none.
func (h *head) replaceRun(old, next ledger.RunID) {
	replace := func(runs []ledger.RunID) []ledger.RunID {
		if slices.Contains(runs, old) && next != "" {
			runs = append(slices.Clone(runs), next)
		}
		return lists.Reject(runs, func(run ledger.RunID) bool { return run == old })
	}
	h.Uncompared = replace(h.Uncompared)
	h.Outdated = replace(h.Outdated)
	h.Restores = lists.Map(h.Restores, func(l restoreRecord) restoreRecord {
		l.Waiting = replace(l.Waiting)
		return l
	})
}
