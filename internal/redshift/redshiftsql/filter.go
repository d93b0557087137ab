package redshiftsql

import (
	"fmt"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Filter picks the rows of a run's files that meet a condition on the hot table's columns, that lie before a day, and that no hold keeps.
type Filter struct {
	// Written is the source as the run wrote it, with the holds on the periods that are read.
	Written Source
	Where   condition.Checked
	// Columns has the run's column for each that the condition names.
	Columns map[sqlname.Identifier]Column
	// Before is zero for every day.
	Before period.Period
}

// value gives a column as the hot table would have it.
func (f Filter) value(name sqlname.Identifier) string {
	column := f.Columns[name]
	return column.Type.decode(column.StoredAs.SQL())
}

func (f Filter) matching(value func(sqlname.Identifier) string) string {
	where := f.Where.SQL(condition.Dialect{Text: Literal, Column: value})
	if f.Before.IsZero() {
		return where
	}
	time := f.Written.Staged().Time
	return fmt.Sprintf("%s < %s AND %s", time.value(), time.start(f.Before), where)
}

// mayMatch is for Spectrum, which may not ignore trailing blanks as Redshift does. It picks every row that matches either way.
func (f Filter) mayMatch() string {
	exact := f.matching(f.value)
	trimmed := f.matching(func(name sqlname.Identifier) string {
		if f.Columns[name].Type.Base == Varchar {
			return "RTRIM(" + f.value(name) + ")"
		}
		return f.value(name)
	})
	if trimmed == exact {
		return exact
	}
	return "(" + exact + ") OR (" + trimmed + ")"
}

// CountArchived gives the partition values, the rows and the rows that may match of each period of a run, through Spectrum.
func (f Filter) CountArchived(run string, periods []period.Period) Statement {
	return f.Written.countArchived(f.Written.sparing(f.mayMatch(), f.Written.MayBeFree()), run, periods)
}

// countArchived gives the partition values, the rows and the picked rows of each period of a run.
func (s Source) countArchived(picked, run string, periods []period.Period) Statement {
	return statementf("SELECT %[1]s, SUM(all_rows), SUM(matches) FROM (SELECT %[1]s, COUNT(*) AS all_rows, 0 AS matches FROM %[2]s WHERE %[3]s GROUP BY %[1]s "+
		"UNION ALL SELECT %[1]s, 0, COUNT(*) FROM %[2]s WHERE %[3]s AND (%[4]s) GROUP BY %[1]s) AS counted GROUP BY %[1]s",
		s.keyList(), s.External.SQL(), s.inRun(run, periods), picked)
}

func (f Filter) staged() Rows {
	return Rows{table: stage, condition: f.Written.sparing(f.matching(f.value), f.Written.Free())}
}

// CountStaged counts the matches in the staging table.
func (f Filter) CountStaged() Statement { return statementf("SELECT COUNT(*) FROM %s", f.staged()) }

// DeleteStaged deletes the matches from the staging table, after a guard that there are so many.
func (f Filter) DeleteStaged(rows int64) []Statement {
	return []Statement{Guard(fmt.Sprintf("COUNT(*) = %d", rows), f.staged().String()), statementf("DELETE FROM %s", f.staged())}
}

// CountHot counts the rows that Delete would remove.
func (s Source) CountHot(periods []period.Period) Statement {
	return statementf("SELECT COUNT(*) FROM %s", s.selected(periods))
}

// GuardHotRows fails unless Delete would remove so many rows.
func (s Source) GuardHotRows(periods []period.Period, rows int64) Statement {
	return Guard(fmt.Sprintf("COUNT(*) = %d", rows), s.selected(periods).String())
}

// DigestSubquery gives the number of a subquery's different values, and the sum of their hashes.
func DigestSubquery(where condition.Checked) Statement {
	return statementf("SELECT COUNT(*), %s FROM %s", subqueryHash, differentValues(where))
}

// subqueryHash sums up differentValues. FNV_HASH takes every type that a condition can compare,
// and MD5 keeps the hashes of neighbouring numbers from adding up alike.
var subqueryHash = fmt.Sprintf("NVL(SUM(%s), 0)", hashOfDigest("MD5(CAST(FNV_HASH("+condition.ValueColumn.SQL()+") AS VARCHAR))"))

func differentValues(where condition.Checked) string {
	query, _ := where.Subquery(Dialect)
	return fmt.Sprintf("(SELECT DISTINCT %s FROM (%s) AS chosen) AS different", condition.ValueColumn.SQL(), query)
}
