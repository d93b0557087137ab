package redshiftsql

import (
	"fmt"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/ledger"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Source is a hot table and the external table that holds its archive. Its methods take periods in order.
type Source struct {
	Table    sqlname.Relation
	External sqlname.Relation
	Columns  []Column
	Time     TimeColumn
	Keys     []PartitionKey
	// Excluded are the table's other columns, in order.
	Excluded []ExcludedColumn
	// Where narrows the rows that leave with a period.
	Where condition.Checked
	// Holds keep rows from a removal. A purge is none, so its source has no holds.
	Holds []Hold
	// TimeFrom is nil for a table with a time column of its own.
	TimeFrom *TimeFrom
	// isDetached is set by Detached, and spared by Sparing.
	isDetached bool
	spared     []Child
	// version is that of its fingerprints, if it is not the newest.
	version ledger.FingerprintVersion
}

// Stored finds the column that the archive knows by a name.
func (s Source) Stored(name sqlname.Identifier) (Column, bool) {
	return lists.Find(s.Columns, func(c Column) bool { return c.StoredAs == name })
}

// Placement says whether a survey's group of rows belongs to a period or, if not, why.
type Placement string

// The placements.
const (
	Placed   Placement = "placed"
	Undated  Placement = "undated"
	TooEarly Placement = "early"
	// TooLate also takes a text that does not parse.
	TooLate Placement = "late"
)

// Survey counts the rows before a cutoff, and those that belong to no period. Each result row has a group's least and greatest time,
// its size and its Placement. The times of a group that is not placed are NULL unless they are numbers.
func (s Source) Survey(before period.Period) Statement {
	return s.SurveySelected(before) + " UNION ALL " + s.SurveyUnplaced()
}

// SurveyUnplaced is Survey for only the rows that belong to no period.
func (s Source) SurveyUnplaced() Statement {
	name := s.Time.Name.SQL()
	number := name
	if !s.Time.Format.IsNumber() {
		number = "CAST(NULL AS BIGINT)"
	}
	first := s.Time.start(s.Time.Format.First(s.Time.Calendar.Grain))
	placement := fmt.Sprintf("CASE WHEN %s IS NULL THEN '%s' WHEN %s < %s THEN '%s' ELSE '%s' END", name, Undated, s.Time.value(), first, TooEarly, TooLate)
	return statementf("SELECT CAST(MIN(row_time) AS VARCHAR), CAST(MAX(row_time) AS VARCHAR), COUNT(*), placement "+
		"FROM (SELECT %s AS row_time, CAST(%s AS VARCHAR) AS placement FROM %s WHERE %s) AS unplaced GROUP BY placement", number, placement, s.from(), s.Time.unplaced())
}

// SurveyPeriod is Survey for one period.
func (s Source) SurveyPeriod(p period.Period) Statement {
	return s.survey(s.Time.within([]period.Period{p}))
}

func (s Source) survey(times string) Statement {
	groups := s.keyList()
	if s.Time.Format == period.YearMonthDay { // A number such as 20240100 lies in another period than its digits name.
		groups = "row_time"
	}
	return statementf("SELECT %s, %s, COUNT(*), CAST('%s' AS VARCHAR) "+
		"FROM (SELECT %s AS row_time, %s FROM %s) AS placed GROUP BY %s",
		s.Time.text("MIN(row_time)"), s.Time.text("MAX(row_time)"), Placed, s.Time.encoded(), s.keysByWallClock(), s.selectedAmong(times), groups)
}

func (s Source) keysByWallClock() string {
	return joinEach(s.Keys, ", ", func(k PartitionKey) string { return s.Time.part(k.Part) + " AS " + k.Name.SQL() })
}

// CountUnfit gives each period's partition values, then for each SizeLimited column how many values are unfit.
func (s Source) CountUnfit(periods []period.Period) Statement {
	limited := s.SizeLimited()
	return statementf("SELECT %[1]s, %[2]s FROM (SELECT %[3]s, %[4]s FROM %[5]s) AS measured GROUP BY %[1]s",
		s.keyList(),
		joinEach(limited, ", ", func(c Column) string { return "SUM(" + c.Name.SQL() + ")" }),
		s.keysOfRow(periods),
		joinEach(limited, ", ", func(c Column) string { return c.unfit() + " AS " + c.Name.SQL() }),
		s.selected(periods))
}

// Destination says where and how UNLOAD writes.
type Destination struct {
	URL           string
	Role          Role
	KMSKey        string
	MaxFileSizeMB int
	// IsDraft has timestamps written as BIGINT microseconds. Such files are read only once their footers say what those are.
	IsDraft bool
}

// Unload writes these periods as Parquet, a folder each. The destination must be fresh: nothing is overwritten.
func (s Source) Unload(periods []period.Period, to Destination) Statement {
	columns := joinEach(s.Columns, ", ", func(c Column) string { return c.unloaded(to) })
	query := fmt.Sprintf("SELECT %s, %s FROM %s", columns, s.keysOfRow(periods), s.selected(periods))
	unload := statementf("UNLOAD (%s) TO %s IAM_ROLE %s FORMAT AS PARQUET PARTITION BY (%s) MANIFEST VERBOSE MAXFILESIZE %d MB",
		Literal(query), Literal(to.URL), to.Role.sql(), s.keyList(), to.MaxFileSizeMB)
	if to.KMSKey != "" {
		unload += statementf(" KMS_KEY_ID %s ENCRYPTED", Literal(to.KMSKey))
	}
	return unload
}

// Delete removes the hot rows of these periods.
func (s Source) Delete(periods []period.Period) Statement {
	return statementf("DELETE FROM %s", s.deletable(periods))
}

// CountVanished counts the rows of an older copy of a period that have no counterpart in a newer one.
// Rows are paired by their time, so an update is no loss and a delete is. A date or a parent tells too few rows apart,
// so there they are paired by all the source's columns, which both copies must have.
func (s Source) CountVanished(p period.Period, olderRun, newerRun string) Statement {
	pairing := s.Time.StoredAs.SQL()
	inFiles := func(c Column) string { return c.StoredAs.SQL() }
	switch {
	case s.Time.Format == period.ISO8601 && s.TimeFrom == nil:
		pairing = fmt.Sprintf("CASE WHEN LEN(RTRIM(%[1]s)) = 10 THEN CAST(%s AS VARCHAR) ELSE %[1]s END", pairing, s.rowHash(s.Columns, inFiles))
	case s.TimeFrom != nil || s.Time.isDate() || s.Time.Format.IsDayNumber():
		return s.CountChanged(p, olderRun, newerRun)
	}
	return s.countUnpaired(p, olderRun, newerRun, pairing)
}

// CountChanged is CountVanished where only an equal row is a counterpart.
func (s Source) CountChanged(p period.Period, olderRun, newerRun string) Statement {
	return s.countUnpaired(p, olderRun, newerRun, s.rowHash(s.Columns, func(c Column) string { return c.StoredAs.SQL() }))
}

func (s Source) countUnpaired(p period.Period, olderRun, newerRun, pairing string) Statement {
	return statementf("SELECT NVL(SUM(surplus), 0) FROM (SELECT SUM(CASE WHEN %[1]s = %[2]s THEN 1 ELSE -1 END) AS surplus "+
		"FROM %[4]s WHERE %[1]s IN (%[2]s, %[3]s) AND %[5]s GROUP BY %[6]s) AS paired WHERE surplus > 0",
		RunColumn.SQL(), Literal(olderRun), Literal(newerRun), s.External.SQL(), s.inPartitions([]period.Period{p}), pairing)
}

func aliased(value string, name sqlname.Identifier) string {
	if value == name.SQL() {
		return value
	}
	return value + " AS " + name.SQL()
}
