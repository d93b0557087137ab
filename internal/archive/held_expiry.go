package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
)

// heldRetrieval brings back frozen files that may have held rows. Nobody waits for an expiry, so it is the cheapest,
// and lasts long enough for a weekly run.
var heldRetrieval = Retrieval{Tier: bucket.BulkRetrieval, Days: 14}

// HeldExpiry is the expiry of those slices of one table that a row hold covers. Each is in one of its lists.
type HeldExpiry struct {
	table string
	holds RowHolds
	// marked slices are known to have only held rows, and allHeld ones were found so just now.
	marked, allHeld []ledger.Slice
	// mixed slices have held rows, and up to freeRows others among them.
	mixed    []ledger.Slice
	freeRows int64
	// unread slices are left to an apply, and thaw has those that S3 must first retrieve.
	unread  []ledger.Slice
	thaw    Thaw
	damaged []ledger.Slice
}

// Outlined gives cutoffs whose plan reads no archived row, and so cannot tell how many are held.
func (c Cutoffs) Outlined() Cutoffs {
	c.isOutlined = true
	return c
}

// planHeldExpiry also gives the due slices that have no held row. It reads only those that have no mark.
func (a Archive) planHeldExpiry(ctx context.Context, due []ledger.Slice, files Inventory, c Cutoffs) (e HeldExpiry, free []ledger.Slice, err error) {
	e = HeldExpiry{table: a.Table, holds: a.RowHolds}
	covered := lists.Filter(due, a.RowHolds.Cover)
	e.unread = lists.Filter(covered, isForecast)
	stored := lists.Filter(covered, func(s ledger.Slice) bool { return a.mayHaveRows(s, files) })
	free = ledger.Without(due, slices.Concat(e.unread, stored))
	if len(stored) == 0 {
		return e, free, nil
	}
	e.marked, err = a.findMarked(ctx, stored)
	if err != nil {
		return e, nil, err
	}
	unmarked := ledger.Without(stored, e.marked)
	e.damaged = lists.Reject(unmarked, files.IsIntact)
	intact := lists.Filter(unmarked, files.IsIntact)
	if c.isOutlined {
		e.unread = append(e.unread, intact...)
		return e, free, nil
	}
	// A slice that the same apply adopts is not in the catalog yet.
	counts, err := a.Sieve.Search(ctx, lists.Filter(intact, a.isInLedger), files)
	if err != nil {
		return e, nil, err
	}
	var unread []ledger.Slice
	for _, slice := range intact {
		switch rows, wasRead := counts[slice.SliceID]; {
		case !wasRead:
			unread = append(unread, slice)
		case rows == slice.Fingerprint.Rows:
			free = append(free, slice)
		case rows == 0:
			e.allHeld = append(e.allHeld, slice)
		default:
			e.mixed = append(e.mixed, slice)
			e.freeRows += rows
		}
	}
	e.thaw, err = a.SurveyThaw(ctx, unread, files)
	e.unread = append(e.unread, e.thaw.Ready...)
	return e, free, err
}

// mayHaveRows is true of a slice whose files are missing, until that is accepted: an expiry would delete the versions that could bring them back.
func (a Archive) mayHaveRows(slice ledger.Slice, files Inventory) bool {
	return len(files.BySlice[slice.SliceID]) > 0 || a.isInLedger(slice) && !slices.Contains(a.AcceptDamage, slice.String())
}

func isForecast(slice ledger.Slice) bool { return slice.Run == "" }

func (a Archive) isInLedger(slice ledger.Slice) bool {
	_, found := a.Ledger.Current().Slice(slice.SliceID)
	return found
}

func (a Archive) findMarked(ctx context.Context, among []ledger.Slice) ([]ledger.Slice, error) {
	holds, err := a.Sieve.Holds(ctx)
	if err != nil {
		return nil, err
	}
	marks, err := a.Sieve.Marks(ctx)
	if err != nil {
		return nil, err
	}
	isMark := map[Mark]bool{}
	for _, mark := range marks {
		isMark[mark] = true
	}
	return lists.Filter(among, func(s ledger.Slice) bool { return isMark[a.markOf(s, holds)] }), nil
}

// markOf names a slice by its rows, so that the mark outlives a conversion.
func (a Archive) markOf(slice ledger.Slice, holds CheckedHolds) Mark {
	rows := fmt.Sprintf("%s %d %s", slice.Period, slice.Fingerprint.Rows, slice.Fingerprint.Sum)
	return NewMark(append(holds.Meaning(slice.Period), a.Sieve.Renames(), rows)...)
}

// losing lists the slices from which rows may go.
func (e HeldExpiry) losing() []ledger.Slice { return slices.Concat(e.mixed, e.unread, e.thaw.Awaited) }

// expireFreeRows leaves each slice with its held rows alone, and marks it. The caller deletes the old files.
func (a Archive) expireFreeRows(ctx context.Context, e HeldExpiry) error {
	if err := a.requestFrozen(ctx, e); err != nil {
		return err
	}
	held := slices.Clone(e.allHeld)
	for _, slice := range slices.Concat(e.mixed, e.unread) {
		rest, err := a.expireFreeRowsOf(ctx, slice)
		if err != nil {
			return err
		}
		if !rest.State.IsTerminal() {
			held = append(held, rest)
		}
	}
	if len(held) == 0 {
		return nil
	}
	if err := a.CheckSameRowsHeld(ctx); err != nil {
		return err
	}
	holds, err := a.Sieve.Holds(ctx)
	if err != nil {
		return err
	}
	return a.Sieve.SetMarks(ctx, lists.Map(slices.Concat(e.marked, held), func(s ledger.Slice) Mark { return a.markOf(s, holds) }))
}

// expireFreeRowsOf gives the slice that then has the held rows, or the expired one if there are none.
func (a Archive) expireFreeRowsOf(ctx context.Context, slice ledger.Slice) (ledger.Slice, error) {
	free, err := a.Sieve.Count(ctx, slice)
	if err != nil || free == 0 {
		return slice, err
	}
	if free < slice.Fingerprint.Rows {
		return a.Sieve.Expire(ctx, slice, free)
	}
	expired := slice.In(ledger.Expired)
	return expired, a.Ledger.Commit(ctx, []ledger.Slice{expired})
}

// requestFrozen does not make the apply incomplete, since the policies and tiers that come after it have nothing to wait for.
func (a Archive) requestFrozen(ctx context.Context, e HeldExpiry) error {
	err := e.thaw.Request(ctx, a.Bucket, heldRetrieval)
	awaited, isWaiting := errors.AsType[report.Incomplete](err)
	if !isWaiting {
		return err
	}
	report.Notify(ctx, report.Notice{Summary: "the expiry of " + a.spanOf(e.thaw.Awaited) + " waits for Glacier", Detail: string(awaited)})
	return nil
}

func (e HeldExpiry) describe(f *report.Report, expiry period.Period) {
	if ready := slices.Concat(e.mixed, e.unread); len(ready) > 0 {
		f.AddPending("expire any rows of %s of %s that no legal hold keeps", ledger.SpanOf(ready), e.table)
	}
	if len(e.allHeld) > 0 {
		f.AddPending("record that every row of %s of %s is held, so that it is not read again", ledger.SpanOf(e.allHeld), e.table)
	}
	e.thaw.Describe(f, heldRetrieval)
	if len(e.losing()) > 0 {
		f.Preview = append(f.Preview, e.preview(expiry))
	}
	if held := slices.Concat(e.marked, e.allHeld); len(held) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("a legal hold keeps %s of %s past expire_after", report.Count(ledger.RowsOf(held), "archived row"), e.table),
			Detail:  fmt.Sprintf("They are of %s, and the hold is on %s. The first apply or run after it ends expires them.", ledger.SpanOf(held), report.Brief(e.holds)),
		})
	}
	if len(e.damaged) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: "damage blocks the expiry of " + ledger.SpanOf(e.damaged) + " of " + e.table,
			Detail: fmt.Sprintf("Files of %s are missing or changed, so it is not known which rows a legal hold keeps. Put the files back as they were. "+
				"A slice that has no file left expires once it is in accept_damage.", report.Brief(e.damaged)),
		})
	}
}

func (e HeldExpiry) preview(expiry period.Period) report.Notice {
	var lines []string
	rows := report.Count(e.freeRows, "archived row")
	if len(e.mixed) > 0 {
		lines = append(lines, fmt.Sprintf("A legal hold keeps %s of %s.", report.Count(ledger.RowsOf(e.mixed)-e.freeRows, "row"), ledger.SpanOf(e.mixed)))
	}
	unread := slices.Concat(e.unread, e.thaw.Awaited)
	if len(unread) > 0 {
		rows = "up to " + report.Count(e.freeRows+ledger.RowsOf(unread), "archived row")
		lines = append(lines, fmt.Sprintf("A plan cannot read %s, so it counts the held rows there too.", ledger.SpanOf(unread)))
	}
	if len(e.thaw.Awaited) > 0 {
		lines = append(lines, fmt.Sprintf("The files of %s are kept until they are back from Glacier, and S3 charges for that retrieval.", ledger.SpanOf(e.thaw.Awaited)))
	}
	lines = append(lines, "Files are rewritten with their held rows alone, and the old ones are deleted with all their versions.")
	return report.Notice{
		Summary: fmt.Sprintf("will permanently DELETE %s of %s before %s, and keep those under a legal hold", rows, e.table, report.Day(expiry)),
		Detail:  strings.Join(lines, " "),
		Impact:  report.Loss,
		Amount:  report.Amount{Effect: report.Destroy, Rows: e.freeRows + ledger.RowsOf(unread), IsUpperBound: len(unread) > 0},
	}
}
