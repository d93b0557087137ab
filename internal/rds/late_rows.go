package rds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/strictjson"
)

// LateRows is what happens to rows that arrive in a day after its purge.
type LateRows string

// The ways to treat late rows.
const (
	// ArchiveLateRows archives them, unless they may be versions of archived rows and there is no key.
	ArchiveLateRows LateRows = ""
	HoldLateRows    LateRows = "hold"
	// KeepBoth takes rows that may be versions of archived rows for new ones.
	KeepBoth LateRows = "keep_both"
)

// UnmarshalText refuses a value from a newer release.
func (l *LateRows) UnmarshalText(text []byte) error {
	return strictjson.Enum(l, text, HoldLateRows, KeepBoth)
}

// standing is whether a due day may be archived, or why not.
type standing int

const (
	archivable standing = iota
	// reloaded days are archivable, once their files are called copies again.
	reloaded
	held
	ambiguous
	frozen
	badKey
	// heldVersion days have rows that would replace archived rows under a hold.
	heldVersion
)

func (s standing) staysHot() bool { return s != archivable && s != reloaded }

func (a *tableArchive) standingOf(ctx context.Context, hot hotDay) (standing, error) {
	archived := a.ledger.slicesOf(hot.day, ledger.Purged, ledger.Cold)
	if len(archived) == 0 || hot.rows == 0 && !a.mayHaveArchivedRows(hot) {
		return archivable, nil
	}
	copies := a.ledger.slicesOf(hot.day, ledger.Verified, ledger.Restored)
	if a.table.LateRows == HoldLateRows && hot.rows > ledger.RowsOf(copies) {
		return held, nil
	}
	verdict, err := a.verdictOn(ctx, hot, archived)
	keepsBoth := a.table.LateRows == KeepBoth
	switch {
	case errors.Is(err, bucket.ErrFrozen) && (keepsBoth || a.needsNoComparison(hot)):
		return archivable, nil
	case errors.Is(err, bucket.ErrFrozen):
		return frozen, nil
	case err != nil:
		return ambiguous, err
	case verdict == archive.Reloaded:
		return reloaded, nil
	case verdict == archive.Ambiguous && !keepsBoth:
		return ambiguous, nil
	}
	return archivable, nil
}

// verdictOn calls any rows new if the day's files have the key, since each then replaces its own version.
func (a *tableArchive) verdictOn(ctx context.Context, hot hotDay, archived []ledger.Slice) (archive.Verdict, error) {
	if len(a.ledger.Key) == 0 || !a.haveKeys(ctx, archived) {
		return a.judge(ctx, hot)
	}
	return archive.NewRows, nil
}

// haveKeys is false if a file has no row with a key, or cannot be read.
func (a *tableArchive) haveKeys(ctx context.Context, archived []ledger.Slice) bool {
	return !slices.ContainsFunc(archived, func(s ledger.Slice) bool {
		hashes, err := a.keysOf(ctx, s)
		return err != nil || len(hashes) == 0
	})
}

// triage sorts the due days by their standing.
type triage struct {
	toArchive []hotDay
	days      map[standing][]hotDay
	keyFaults []KeyFault
	// surveyed has every due day, whatever its standing.
	surveyed []hotDay
	// referred counts the rows that stay only because they are referred to. Only a plan fills it in.
	referred int64
}

func (a *tableArchive) triageDue(ctx context.Context, before period.Period, do steps) (triage, error) {
	due, faults, err := a.surveyDue(ctx, before, do)
	if err != nil {
		return triage{}, err
	}
	t := triage{days: map[standing][]hotDay{}, keyFaults: faults, surveyed: due}
	for _, hot := range due {
		s, err := a.standingWith(ctx, hot, faults)
		if err != nil {
			return t, err
		}
		if s == archivable {
			s, err = a.standingUnderHolds(ctx, hot)
			if err != nil {
				return t, err
			}
		}
		hot.changed = hot.changed || hot.unmatched > 0 && (s == reloaded || len(a.ledger.unsettledCopies(hot.day)) > 0)
		t.add(hot, s, a.isIdle(hot))
	}
	return t, nil
}

// surveyDue gives the due days without their rows that have a bad key. It checks the key only if there is work.
func (a *tableArchive) surveyDue(ctx context.Context, before period.Period, do steps) ([]hotDay, []KeyFault, error) {
	a.selection.SkipsStamps = a.purgesAtOnce(do)
	survey := func() ([]hotDay, error) {
		due, err := a.dueDays(ctx, before)
		if err != nil {
			return nil, err
		}
		return due, a.findChanged(ctx, due, do)
	}
	due, err := survey()
	if err != nil || !slices.ContainsFunc(due, func(hot hotDay) bool { return !a.isIdle(hot) && (a.purgesAtOnce(do) || !a.matchesCopies(hot)) }) {
		return due, nil, err
	}
	faults, err := a.omitBadKeys(ctx, due)
	if err != nil || len(faults) == 0 {
		return due, nil, err
	}
	due, err = survey()
	return due, faults, err
}

func (a *tableArchive) standingWith(ctx context.Context, hot hotDay, faults []KeyFault) (standing, error) {
	if fault, isFaulty := lists.Find(faults, func(f KeyFault) bool { return f.Day == hot.day }); isFaulty {
		whole, err := a.staysWhole(ctx, hot, fault)
		if err != nil || whole {
			return badKey, err
		}
	}
	return a.standingOf(ctx, hot)
}

func (a *tableArchive) standingUnderHolds(ctx context.Context, hot hotDay) (standing, error) {
	isHeld, err := a.replacesHeld(ctx, hot)
	if isHeld {
		return heldVersion, err
	}
	return archivable, err
}

func (t *triage) add(hot hotDay, s standing, isIdle bool) {
	if isIdle && s == frozen { // No row of it waits for the comparison.
		return
	}
	t.days[s] = append(t.days[s], hot)
	if !s.staysHot() && !isIdle {
		t.toArchive = append(t.toArchive, hot)
	}
}

func (t triage) problems(table Table) []string {
	var problems []string
	if days := t.days[ambiguous]; len(days) > 0 {
		problems = append(problems, archive.AmbiguousRows(table.Name.String(), daysOf(days)).Error())
	}
	if days := t.days[frozen]; len(days) > 0 && !table.Where.IsZero() {
		problems = append(problems, archive.FrozenMatches(table.Name.String(), daysOf(days)).Error())
	} else if len(days) > 0 {
		problems = append(problems, fmt.Sprintf("The rows of %s in %s stay hot: they came after the purge, and cannot be compared with archived rows that are frozen in Glacier. "+
			`Restore those days, which retrieves the files, or set late_rows = "hold" to leave the rows where they are.`, report.Span(daysOf(days)), table.Name))
	}
	return append(problems, badKeyProblems(table, daysOf(t.days[badKey]), t.keyFaults)...)
}

func (t triage) describe(f *report.Report, table Table) {
	f.Problems = append(f.Problems, t.problems(table)...)
	if days := t.days[held]; len(days) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("holds %s in %s of %s", report.Count(rowsOf(days), "late row"), report.Span(daysOf(days)), table.Name),
			Detail:  `They arrived after their day was purged. They stay in the table while late_rows is "hold".`,
		})
	}
	if days := t.days[heldVersion]; len(days) > 0 {
		f.Warnings = append(f.Warnings, report.Notice{
			Summary: fmt.Sprintf("a hold keeps the rows of %s of %s hot", report.Span(daysOf(days)), table.Name),
			Detail:  "They would replace archived rows that are under a legal hold or Object Lock. The first apply after the hold ends archives them.",
		})
	}
	if days := t.days[reloaded]; len(days) > 0 {
		f.Preview = append(f.Preview, report.Notice{
			Summary: fmt.Sprintf("will archive %s of %s anew, as it was reloaded", report.Span(daysOf(days)), table.Name),
			Detail:  "The table has every archived row of those days again. New files take the place of the old, so that each row is archived once.",
		})
	}
}

// clearToCopy looks at a day once more just before its copy, since a loader may have been at work. It calls the files of a reloaded day copies.
func (a *tableArchive) clearToCopy(ctx context.Context, hot hotDay) (isClear bool, err error) {
	s, err := a.standingOf(ctx, hot)
	if err != nil {
		return false, err
	}
	if s != reloaded {
		return !s.staysHot(), nil
	}
	return true, a.callRestored(ctx, hot.day)
}

// callRestored records that the table has a day's archived rows again. A damaged file was not compared, and stays as it is.
func (a *tableArchive) callRestored(ctx context.Context, day period.Period) error {
	compared := lists.Filter(a.ledger.slicesOf(day, ledger.Purged, ledger.Cold), func(s ledger.Slice) bool {
		_, wasRead := a.readBack.Load(s.SliceID)
		return wasRead
	})
	return a.commit(ctx, ledger.AllIn(ledger.Restored, compared)...)
}
