package provider_test

import (
	"testing"
	"time"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/redshift"
)

const systemHistory = `
resource "retention_system_history" "this" {
  schema   = "SysTable"
  every    = "24h"
  views    = ["STL_QUERY", "pg_catalog.stl_querytext"]
  keep_for = "30 days"
}
`

// onDay sets the provider's clock and the warehouse's to noon, an hour after a query whose text names the day.
func (w *world) onDay(date string) {
	w.t.Helper()
	noon, err := time.Parse(time.DateTime, date+" 12:00:00")
	check.NoError(w.t, err)
	w.asOf = `"` + noon.Format(time.RFC3339) + `"`
	w.SetClock(noon)
	w.LogQuery(redshift.Query{SQL: "probe " + date, Started: noon.Add(-time.Hour), Ended: noon.Add(-time.Hour)})
}

func (w *world) wantProbes(from, column string, dates ...string) {
	w.t.Helper()
	var got []string
	for _, row := range w.Query("SELECT SUBSTRING(" + column + ", 7) FROM " + from + " WHERE " + column + " LIKE 'probe %' ORDER BY 1") {
		got = append(got, row[0])
	}
	check.Equal(w.t, dates, got, "the probes in "+from)
}

func TestSystemHistoryIsCollectedArchivedAndImported(t *testing.T) {
	w := newWorld(t)
	archived := systemHistory + replace(t, job{}.String(),
		`"public.events"`, `retention_system_history.this.tables["stl_query"]`, `"event_ts"`, `"dba_time"`, `"13 months"`, `"1 month"`)
	w.onDay("2025-01-15")
	w.configure(archived)
	w.converge()

	w.onDay("2025-03-15")
	w.configure(archived)
	w.converge().says("has a gap from 2025-01-15", "systable: will DELETE", "before 2025-02-13",
		"does not trim systable.dba_stl_query", "will move")
	w.wantProbes("systable.dba_stl_querytext", "text", "2025-03-15")
	w.wantProbes("systable.dba_stl_query", "querytxt", "2025-03-15")
	w.wantProbes("public.events_all", "querytxt", "2025-01-15", "2025-03-15")

	w.loseState()
	w.configure(systemHistory, `
import {
  to = retention_system_history.this
  id = "core/systable"
}`)
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	w.destroy()
	w.wantProbes("systable.dba_stl_querytext", "text", "2025-03-15")
	check.Equal(t, "0", w.Value("SELECT COUNT(*) FROM retention.declarations WHERE kind = 'system_history'"), "the declared histories")
}
