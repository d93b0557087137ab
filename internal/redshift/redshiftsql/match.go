package redshiftsql

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// Match picks the rows in which every column has one of its values.
type Match []Condition

// Condition is a column and the values that it may have.
type Condition struct {
	column   Column
	literals []string
	// values counts the different ones. A text may have two literals.
	values int
}

// ErrUnmatchable means that no value of a type can be matched exactly.
var ErrUnmatchable = errors.New("it cannot be matched exactly: use a column of text, integers, decimals, booleans or dates")

// NewCondition reads values as the column's type. Text is taken as given.
// The condition has every value that could be read. The error says why the first could not, and never quotes it.
func NewCondition(column Column, values []string) (c Condition, unread error) {
	c.column = column
	for _, value := range values {
		literal, err := column.Type.literal(value)
		if err != nil {
			unread = cmp.Or(unread, fmt.Errorf("column %s has type %s: %w", column.Name, column.Type, err))
			continue
		}
		if slices.Contains(c.literals, literal) {
			continue
		}
		c.values++
		c.literals = append(c.literals, literal)
		// Terraform composes every accent with its letter, so a configuration cannot spell the other form.
		if decomposed := norm.NFD.String(literal); decomposed != literal {
			c.literals = append(c.literals, decomposed)
		}
	}
	return c, unread
}

// Column is the column that the condition tests.
func (c Condition) Column() Column { return c.column }

// Len counts the condition's different values.
func (c Condition) Len() int { return c.values }

// On gives the same condition for the column's counterpart in another table.
func (c Condition) On(column Column) Condition {
	c.column = column
	return c
}

// IsEmpty reports whether no value can meet the condition.
func (c Condition) IsEmpty() bool { return len(c.literals) == 0 }

var plainNumber = regexp.MustCompile(`^[+-]?(\d{1,38}(\.\d{0,38})?|\.\d{1,38})$`)

func (t Type) literal(value string) (string, error) {
	clean := strings.TrimSpace(value)
	switch t.Base {
	case Char, Varchar:
		if strings.ContainsRune(value, 0) {
			return "", errors.New("a value holds a NUL, which no text can: if it comes from a file, save that as UTF-8")
		}
		return Literal(strings.TrimRight(value, " ")), nil
	case SmallInt, Integer, BigInt, Decimal:
		if plainNumber.MatchString(clean) {
			number, _ := new(big.Rat).SetString(clean)
			if digits, _ := number.FloatPrec(); digits <= t.Scale {
				return number.FloatString(digits), nil
			}
		}
		return "", errors.New("a value is not such a number: write each in plain digits, and leave out any heading")
	case Boolean:
		truth, err := strconv.ParseBool(strings.ToLower(clean))
		if err != nil {
			return "", errors.New("a value is neither true nor false")
		}
		return strconv.FormatBool(truth), nil
	case Date:
		day, err := period.ParseAs(period.Day, clean)
		if err != nil {
			return "", errors.New("a value is not a date: write each as year-month-day, and leave out any heading")
		}
		return Literal(day.FirstDay().Format(time.DateOnly)), nil
	default:
		return "", ErrUnmatchable
	}
}

// operand is the column as it is compared. Redshift ignores trailing blanks, and Spectrum may not.
func (c Condition) operand() string {
	if c.column.Type.IsText() {
		return "RTRIM(" + c.column.Name.SQL() + ")"
	}
	return c.column.Name.SQL()
}

// sql is the one predicate that counts and deletes share. A statement that has it must be Private.
func (m Match) sql() string {
	return joinEach(m, " AND ", func(c Condition) string { return c.operand() + " IN (" + strings.Join(c.literals, ", ") + ")" })
}

// outside is true for the rows in none of the ranges, those with no time included.
// It is false for a row whose parent gives it none, since that parent may have been in a range until it was deleted or purged.
func (s Source) outside(ranges []period.Range) string {
	if len(ranges) == 0 {
		return "TRUE"
	}
	name := s.Time.value()
	inNone := joinEach(ranges, " AND ", func(r period.Range) string {
		return fmt.Sprintf("(%[1]s < %[2]s OR %[1]s >= %[3]s)", name, s.Time.start(r.From), s.Time.start(r.Through.Next()))
	})
	if s.isJoined() {
		return s.TimeFrom.hasTime(inNone)
	}
	return "(" + name + " IS NULL OR " + inNone + ")"
}

// CountMatches gives the table's matching rows: how many in all, and how many are free and lie outside the spared ranges.
func (s Source) CountMatches(m Match, spared []period.Range) Statement {
	return s.countFree(m.sql(), spared)
}

// CountFree is CountMatches for every row.
func (s Source) CountFree(spared []period.Range) Statement { return s.countFree("TRUE", spared) }

func (s Source) countFree(picked string, spared []period.Range) Statement {
	if s.isJoined() && len(spared) > 0 || len(s.Holds) > 0 { // Redshift takes no correlated subquery inside an aggregate.
		return statementf("SELECT SUM(matches), SUM(outside) FROM (SELECT COUNT(*) AS matches, 0 AS outside FROM %[1]s WHERE %[2]s "+
			"UNION ALL SELECT 0, COUNT(*) FROM %[1]s WHERE %[2]s AND %[3]s) AS counted", s.Table.SQL(), picked, s.sparing(s.outside(spared), s.Free())).Private()
	}
	return statementf("SELECT COUNT(*), COUNT(CASE WHEN %s THEN 1 END) FROM %s WHERE %s", s.outside(spared), s.Table.SQL(), picked).Private()
}

// DeleteMatches deletes the free matching rows outside the spared ranges, after a guard that there are so many.
func (s Source) DeleteMatches(m Match, spared []period.Range, rows int64) []Statement {
	matching := fmt.Sprintf("%s WHERE %s AND %s", s.Table.SQL(), m.sql(), s.sparing(s.outside(spared), s.Free()))
	statements := []Statement{Guard(fmt.Sprintf("COUNT(*) = %d", rows), matching).Private()}
	if rows > 0 {
		statements = append(statements, statementf("DELETE FROM %s", matching).Private())
	}
	return statements
}

// SurveyMatches is Survey for those of the rows that DeleteMatches takes which belong to a period.
func (s Source) SurveyMatches(m Match, spared []period.Range) Statement {
	return s.survey(s.placedBefore(period.Horizon(s.Time.Calendar.Grain)) + " AND " + m.sql() + " AND " + s.sparing(s.outside(spared), s.Free())).Private()
}

// CountArchivedMatches gives the partition values, rows and matching rows of each period of a run, through Spectrum.
// The match must name the columns as the files do.
func (s Source) CountArchivedMatches(m Match, run string, periods []period.Period) Statement {
	return statementf("SELECT %[1]s, COUNT(*), COUNT(CASE WHEN %[2]s THEN 1 END) FROM %[3]s WHERE %[4]s = %[5]s AND (%[6]s) GROUP BY %[1]s",
		s.keyList(), m.sql(), s.External.SQL(), RunColumn.SQL(), Literal(run), s.inPartitions(periods)).Private()
}

// SelectMatched gives the values that the table's matching rows have in some columns, each combination once, and none with a null.
func (s Source) SelectMatched(m Match, columns []Column) Statement {
	return m.selectMatched(columns, s.Table, "TRUE")
}

// SelectArchivedMatched gives the same for some periods of a run, through Spectrum.
func (s Source) SelectArchivedMatched(m Match, columns []Column, run string, periods []period.Period) Statement {
	return m.selectMatched(columns, s.External, s.inRun(run, periods))
}

func (m Match) selectMatched(columns []Column, table sqlname.Relation, condition string) Statement {
	values := joinEach(columns, ", ", func(c Column) string { return Condition{column: c}.operand() })
	notNull := joinEach(columns, " AND ", func(c Column) string { return c.Name.SQL() + " IS NOT NULL" })
	return statementf("SELECT DISTINCT %s FROM %s WHERE %s AND %s AND %s", values, table.SQL(), condition, notNull, m.sql()).Private()
}

func (s Source) inRun(run string, periods []period.Period) string {
	return fmt.Sprintf("%s = %s AND (%s)", RunColumn.SQL(), Literal(run), s.inPartitions(periods))
}

// MatchedRows is the rows of one period in one place, each with its time and whether it matches.
type MatchedRows string

// MatchedIn gives a period's rows in the source's own table. Of those that the source's condition leaves hot it gives only the matches:
// the others are in no copy, and would take the place of a copied row that has come to match.
func (s Source) MatchedIn(m Match, p period.Period) MatchedRows {
	rows := s.Unconditional().selected([]period.Period{p})
	if !s.Where.IsZero() {
		rows.condition = fmt.Sprintf("(%s) AND (%s OR %s)", rows.condition, s.Where.SQL(Dialect), m.sql())
	}
	return m.mark(s.hotTime(), rows)
}

// MatchedInRun gives a period's rows in the files of a run, through Spectrum.
func (s Source) MatchedInRun(m Match, run string, p period.Period) MatchedRows {
	return m.mark(s.storedTime(), Rows{table: s.External, condition: s.inRun(run, []period.Period{p})})
}

// mark takes a nil match for one that no row meets.
func (m Match) mark(rowTime string, rows Rows) MatchedRows {
	return MatchedRows(fmt.Sprintf("SELECT %s AS row_time, CASE WHEN %s THEN 1 ELSE 0 END AS is_match FROM %s", rowTime, cmp.Or(m.sql(), "FALSE"), rows))
}

// CountChangedMatches counts the matching hot rows whose copy does not match, as after an update. Rows are paired by their time:
// at such a time the table has more matches than the copy, and the copy more of the other rows. A late row gives only the first.
func CountChangedMatches(hot, copied MatchedRows) Statement {
	return statementf("SELECT NVL(SUM(gained), 0) FROM (SELECT SUM(side * is_match) AS gained, SUM(side * (is_match - 1)) AS lost FROM "+
		"(SELECT row_time, is_match, 1 AS side FROM (%s) AS hot UNION ALL SELECT row_time, is_match, -1 FROM (%s) AS copied) AS sides "+
		"GROUP BY row_time) AS paired WHERE gained > 0 AND lost > 0", hot, copied).Private()
}
