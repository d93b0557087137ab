package redshiftsql

import (
	"fmt"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Hold is a legal hold by condition, in terms of one table or of the files of one run. The zero value holds every row.
type Hold struct {
	Where condition.Checked
	// Periods is zero for a hold on every row that is read.
	Periods period.Range
	// Columns has the table's or the run's column for each that the condition names.
	Columns map[sqlname.Identifier]Column
	// IsInFiles is set if they are the run's.
	IsInFiles bool
}

// notHeld can take the trailing blanks off a text, as Redshift does when it compares and Spectrum may not.
func (h Hold) notHeld(trims bool) string {
	return h.Where.NotHeld(condition.Dialect{Text: Literal, Column: func(name sqlname.Identifier) string {
		column := h.Columns[name]
		if !h.IsInFiles {
			return column.Name.SQL()
		}
		value := column.Type.decode(column.StoredAs.SQL())
		if trims && column.Type.Base == Varchar {
			return "RTRIM(" + value + ")"
		}
		return value
	}})
}

// Free is true of the rows that none of the source's holds keeps, in its own table or in the staging table. It is never NULL.
// It may have a subquery, so it belongs in a WHERE clause and not in an aggregate. Its values may be personal.
func (s Source) Free() Predicate {
	if len(s.Holds) == 0 {
		return "TRUE"
	}
	return Predicate(joinEach(s.Holds, " AND ", func(h Hold) string {
		if h.Periods == (period.Range{}) {
			return h.notHeld(false)
		}
		return "(" + h.notHeld(false) + " OR " + s.outside([]period.Range{h.Periods}) + ")"
	}))
}

// MayBeFree is Free for Spectrum. It is true of every row that is free, whether or not trailing blanks count.
func (s Source) MayBeFree() Predicate { return s.freeInSpectrum(" OR ") }

func (s Source) freeInSpectrum(join string) Predicate {
	if len(s.Holds) == 0 {
		return "TRUE"
	}
	return Predicate(joinEach(s.Holds, " AND ", func(h Hold) string {
		exact := h.notHeld(false)
		if trimmed := h.notHeld(true); trimmed != exact {
			return "(" + exact + join + trimmed + ")"
		}
		return exact
	}))
}

// mayBeHeld is true of every row that is held, whether or not trailing blanks count.
func (s Source) mayBeHeld() string { return fmt.Sprintf("NOT (%s)", s.freeInSpectrum(" AND ")) }

// MayMisjudgeHolds reports whether Spectrum could take a held row for a free one.
func (s Source) MayMisjudgeHolds() bool { return s.freeInSpectrum(" AND ") != s.MayBeFree() }

// CountArchivedHeld gives the partition values, the rows and the rows that may be held of each period of a run, through Spectrum.
func (s Source) CountArchivedHeld(run string, periods []period.Period) Statement {
	return s.countArchived(s.mayBeHeld(), run, periods)
}

// CountArchivedFreeMatches is CountArchivedMatches for the matches that may be free.
func (s Source) CountArchivedFreeMatches(m Match, run string, periods []period.Period) Statement {
	return s.countArchived(s.sparing(m.sql(), s.MayBeFree()), run, periods).Private()
}

// GuardSubquery fails unless DigestSubquery would give these two numbers.
func GuardSubquery(where condition.Checked, values, sum string) Statement {
	return Guard(fmt.Sprintf("COUNT(*) = %s AND %s = %s", values, subqueryHash, sum), differentValues(where))
}

// sparing adds Free or MayBeFree to a condition, if the source has holds.
func (s Source) sparing(picked string, free Predicate) string {
	if len(s.Holds) == 0 {
		return picked
	}
	return fmt.Sprintf("(%s) AND %s", picked, free)
}

// CountHeld counts the rows before a day that the source would select but for its holds.
func (s Source) CountHeld(before period.Period) Statement {
	isHeld := fmt.Sprintf("NOT (%s)", s.Free())
	s.Holds = nil
	return statementf("SELECT COUNT(*) FROM %s AND %s", s.selectedAmong(s.placedBefore(before)), isHeld)
}

// SelectReplacingHeld gives, once each, the labels of the successors of a slice's rows that may be held. The files have the columns and the holds of written.
func (v Versions) SelectReplacingHeld(written Source, slice ledger.SliceID, by Successors) Statement {
	k := v.Key
	return statementf("SELECT DISTINCT newer.label FROM (SELECT %s FROM %s a WHERE %s AND %s) AS older JOIN (%s) AS newer ON %s",
		k.selectList(inArchive), written.External.SQL(), written.inRun(string(slice.Run), []period.Period{slice.Period}), written.mayBeHeld(),
		by, allEqual(k.names("older."), k.names("newer.")))
}
