package provider_test

import (
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

func TestAViewSpansExtraTables(t *testing.T) {
	w := newWorld(t)
	w.unloadByHand()
	w.Exec("CREATE TABLE public.imported (note VARCHAR(8), event_ts TIMESTAMP, id INT)", "INSERT INTO public.imported VALUES ('imported', '2020-01-01', 0)")
	w.rows = append([][]string{
		{"-1", "2019-07-01 00:00:00", "19.00", sandboxtest.Null},
		{"0", "2020-01-01 00:00:00", sandboxtest.Null, "imported"},
	}, w.rows...)
	w.steps(resource.TestStep{
		Config: w.config(legacyTable, legacyYear(2019), job{view: `extra_tables = [retention_external_table.legacy.id, "public.imported"]`}.String()),
		Check:  then(func() { w.wantHot(4, 5) }),
	})
}

func TestAViewShowsPartitionColumnsAndLimitsItsReach(t *testing.T) {
	w := newWorld(t)
	// Reach counts from the moment of the query, so the rows do too.
	w.asOf = "null"
	monthsAgo := func(n int) string { return time.Now().AddDate(0, -n, 0).Format(time.DateOnly) }
	w.Exec("DELETE FROM public.events WHERE id > 3")
	w.rows = w.rows[:3]
	w.insert(event(4, monthsAgo(5)), event(5, monthsAgo(0)))
	const policy = "hot_for = \"2 months\"\npurge = \"delete\""

	w.steps(resource.TestStep{
		Config: w.config(job{view: "partition_columns = true", policy: policy}.String()),
		Check: then(func() {
			w.wantHot(5)
			w.wantIDs("public.events_all WHERE event_year = 2024 AND event_month = 1", 1, 2)
			w.wantIDs("public.events_all WHERE event_year = EXTRACT(year FROM event_ts) AND event_month = EXTRACT(month FROM event_ts)", 1, 2, 3, 4, 5)
		}),
	}, resource.TestStep{
		Config: w.config(job{view: `reach = "9 months"`, policy: policy}.String()),
		Check:  then(func() { w.wantIDs("public.events_all", 4, 5) }),
	})
}
