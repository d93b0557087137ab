package redshiftsql

import (
	"fmt"
	"strings"

	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/sqlname"
)

// A queue's subjects are joined, and are in no statement's text. Both sides are compared as text, since a cast to text cannot fail or round.
// The statements are Private all the same, as an error may quote a value.

// Subjects is a query whose one column, subject, is never NULL.
type Subjects string

// NamesSubjects reports whether each value of the type has one spelling.
func (t Type) NamesSubjects() bool {
	return t.IsText() || integerDigits[t.Base] > 0 || t.Base == Decimal && t.Scale == 0
}

// asSubject spells a column's value. Redshift ignores trailing blanks, and Spectrum may not.
func asSubject(column sqlname.Identifier, isText bool) string {
	if isText {
		return fmt.Sprintf("RTRIM(CAST(%s AS VARCHAR(%d)))", column.SQL(), maxVarcharBytes)
	}
	return fmt.Sprintf("CAST(%s AS VARCHAR(%d))", column.SQL(), maxPrecision+1)
}

// spelling is a subject as a column would spell it. Blanks around a number mean nothing.
func spelling(subject string, isText bool) string {
	if isText {
		return subject
	}
	return "BTRIM(" + subject + ")"
}

// SubjectMatch picks the rows of a source whose column has one of some subjects.
type SubjectMatch struct {
	Source
	Column   sqlname.Identifier
	IsText   bool
	Subjects Subjects
	// Spared periods keep their rows, and so does a row that one of the Children takes its time from.
	Spared   []period.Range
	Children []Child
}

func (m SubjectMatch) matches() string {
	return fmt.Sprintf("%s IN (SELECT %s FROM (%s) AS retention_subjects)", asSubject(m.Column, m.IsText), spelling("retention_subjects.subject", m.IsText), m.Subjects)
}

func (m SubjectMatch) unspared() string {
	return m.matches() + " AND " + m.sparing(m.outside(m.Spared), m.Free())
}

func (m SubjectMatch) free() string {
	conditions := []string{m.unspared()}
	for _, child := range m.Children {
		conditions = append(conditions, "NOT "+isAmong(child.Parents, fmt.Sprintf("SELECT %s FROM %s", asLinks(child.Own), child.Table.SQL())))
	}
	return strings.Join(conditions, " AND ")
}

// counted gives a row of three numbers for each condition that differs from the one before, so that a plain table is scanned once.
func (m SubjectMatch) counted(position int) string {
	numbers := "COUNT(*) AS matches, COUNT(*) AS unspared, COUNT(*) AS free_rows"
	if len(m.Spared)+len(m.Holds)+len(m.Children) == 0 {
		return fmt.Sprintf("SELECT %d AS place, %s FROM %s WHERE %s", position, numbers, m.Table.SQL(), m.matches())
	}
	return fmt.Sprintf("SELECT %[1]d AS place, COUNT(*) AS matches, 0 AS unspared, 0 AS free_rows FROM %[2]s WHERE %[3]s "+
		"UNION ALL SELECT %[1]d, 0, COUNT(*), 0 FROM %[2]s WHERE %[4]s UNION ALL SELECT %[1]d, 0, 0, COUNT(*) FROM %[2]s WHERE %[5]s",
		position, m.Table.SQL(), m.matches(), m.unspared(), m.free())
}

// CountSubjectRows gives for each match, in order, its rows, those of them that are not spared, and those that Delete would take.
func CountSubjectRows(all []SubjectMatch) Statement {
	counts := make([]string, len(all))
	for i, m := range all {
		counts[i] = m.counted(i)
	}
	return statementf("SELECT SUM(matches), SUM(unspared), SUM(free_rows) FROM (%s) AS counted GROUP BY place ORDER BY place", strings.Join(counts, " UNION ALL ")).Private()
}

// Delete removes the free matches, after a guard that there are so many.
func (m SubjectMatch) Delete(rows int64) (guard, deletion Statement) {
	free := m.Table.SQL() + " WHERE " + m.free()
	return Guard(fmt.Sprintf("COUNT(*) = %d", rows), free).Private(), statementf("DELETE FROM %s", free).Private()
}

// SurveyUnspared is Survey for the matches that belong to a period and are not spared.
func (m SubjectMatch) SurveyUnspared() Statement {
	return m.survey(m.placedBefore(period.Horizon(m.Time.Calendar.Grain)) + " AND " + m.unspared()).Private()
}

// CountArchived gives the partition values, the rows and the matches of each period of a run, through Spectrum.
func (m SubjectMatch) CountArchived(run string, periods []period.Period) Statement {
	return m.countArchived(m.matches(), run, periods).Private()
}

// CountArchivedFree is CountArchived for the matches that may be free.
func (m SubjectMatch) CountArchivedFree(run string, periods []period.Period) Statement {
	return m.countArchived(m.sparing(m.matches(), m.MayBeFree()), run, periods).Private()
}

// OnStage gives a match in a run's files for those files in the staging table.
func (m SubjectMatch) OnStage() SubjectMatch {
	holds := m.Holds
	m.Source = m.Staged()
	m.Holds = holds
	return m
}
