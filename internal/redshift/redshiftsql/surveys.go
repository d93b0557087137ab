package redshiftsql

import "terraform-provider-retention/internal/period"

// groupsPerRow keeps a row of PackSurvey, with numbers of 38 digits, under the 64 KB of LISTAGG and of the Data API.
const groupsPerRow = 400

// PackSurvey puts many of a survey's groups in each result row: they are joined by semicolons, and their four values by commas.
// The Data API is slow to page, and lets an account fetch only 20 pages a second.
func PackSurvey(survey Statement) Statement {
	const group = "NVL(first_time, '') || ',' || NVL(last_time, '') || ',' || CAST(row_count AS VARCHAR) || ',' || placement"
	packed := statementf("SELECT LISTAGG(group_text, ';') FROM (SELECT %s AS group_text, ROW_NUMBER() OVER (ORDER BY first_time) / %d AS page_number "+
		"FROM (%s) AS surveyed (first_time, last_time, row_count, placement)) AS paged GROUP BY page_number", group, groupsPerRow, survey)
	if survey.IsPrivate() {
		return packed.Private()
	}
	return packed
}

// DueCount is a packed Survey. No other statement can be made into one, so it is known only to read.
type DueCount struct{ statement Statement }

// DueCount gives Survey in its packed form.
func (s Source) DueCount(before period.Period) DueCount {
	return DueCount{PackSurvey(s.Survey(before))}
}

// Statement gives the SQL.
func (c DueCount) Statement() Statement { return c.statement }
