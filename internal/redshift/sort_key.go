package redshift

import (
	"fmt"

	"terraform-provider-retention/internal/report"
)

// previewFullScans warns of work on a table whose blocks cannot be skipped by time. A period table is read whole anyway.
func (a *tableArchive) previewFullScans(plan policyPlan) []report.Notice {
	timeColumn := a.source.Time.Name
	if len(plan.toCopy)+len(plan.toPurge()) == 0 || len(a.periodTables) > 0 || a.source.TimeFrom != nil || a.sortedBy == timeColumn {
		return nil
	}
	sorting := "has no sort key"
	if a.sortedBy != "" {
		sorting = "is sorted by " + a.sortedBy.String()
	}
	return []report.Notice{{
		Summary: fmt.Sprintf("%s is not its leading sort key", timeColumn),
		Detail:  fmt.Sprintf("The table %s, so Redshift may scan all of it. If that suits its queries, run ALTER TABLE %s ALTER SORTKEY (%s).", sorting, a.source.Table.SQL(), timeColumn.SQL()),
		Impact:  report.Advice,
	}}
}
