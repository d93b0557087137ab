package provider_test

import (
	"testing"

	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func statusAfter(resources string) string {
	return `
data "retention_status" "events" {
  external_table = retention_external_table.events.id
  depends_on     = [` + resources + `]
}

output "status" { value = data.retention_status.events }
`
}

type tableStatus struct {
	HotRows       int    `json:"hot_rows"`
	ArchivedRows  int    `json:"archived_rows"`
	ArchivedBytes int    `json:"archived_bytes"`
	QueryableFrom string `json:"queryable_from"`
	Problems      []string
	Periods       []periodStatus
}

type periodStatus struct {
	Period, State string
	Rows          int
	Class         string `json:"storage_class"`
}

func TestStatusSaysWhereEachPeriodIs(t *testing.T) {
	w := newWorld(t)
	w.insert([]string{"6", sandboxtest.Null, "6.00", "no time"})
	w.configure(job{}.String(), statusAfter("retention_policy.events"))
	w.apply(exitOK)

	bytes := 0
	for _, file := range w.files("") {
		bytes += len(w.ReadObject(file))
	}
	wantSame(t, "the status", tableStatus{HotRows: 3, ArchivedRows: 3, ArchivedBytes: bytes, Periods: []periodStatus{
		{"2024-01", "purged", 2, "STANDARD"}, {"2024-03", "purged", 1, "STANDARD"}, {"2024-05", "hot", 1, ""}, {"2025-06", "hot", 1, ""},
	}}, outputOf[tableStatus](w.cli, "status"))

	// With a reference for the id, Terraform would put the check off until the table had no change pending.
	w.configure(job{}.String(), `
check "archive" {
  data "retention_status" "checked" {
    external_table = "core/archive.events"
  }

  assert {
    condition     = length(data.retention_status.checked.problems) == 0
    error_message = "The check saw damage."
  }
}`)
	w.apply(exitOK).omits("The check saw damage", "Cannot Read")
	w.DeleteObject(w.files("event_month=3/")[0])
	w.plan(exitChanges).says("The check saw damage")
}
