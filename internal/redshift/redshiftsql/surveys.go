package redshiftsql

import (
	"fmt"
	"slices"
	"strings"
)

// groupsPerRow keeps a row of PackSurveys, with numbers of 38 digits, under the 64 KB of LISTAGG and of the Data API.
const groupsPerRow = 400

// PackSurveys runs surveys as one statement. Each result row has a survey's position, and many of its groups: they are joined by
// semicolons, and their four values by commas. The Data API is slow to page, and lets an account fetch only 20 pages a second.
func PackSurveys(surveys []Statement) Statement {
	const group = "NVL(first_time, '') || ',' || NVL(last_time, '') || ',' || CAST(row_count AS VARCHAR) || ',' || placement"
	selects := make([]string, len(surveys))
	for i, survey := range surveys {
		selects[i] = fmt.Sprintf("SELECT %d, LISTAGG(group_text, ';') FROM (SELECT %s AS group_text, ROW_NUMBER() OVER (ORDER BY first_time) / %d AS page_number "+
			"FROM (%s) AS surveyed (first_time, last_time, row_count, placement)) AS paged GROUP BY page_number", i, group, groupsPerRow, survey)
	}
	packed := Statement(strings.Join(selects, " UNION ALL "))
	if slices.ContainsFunc(surveys, Statement.IsPrivate) {
		return packed.Private()
	}
	return packed
}
