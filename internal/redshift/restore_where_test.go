package redshift_test

import (
	"testing"

	"terraform-provider-retention/internal/condition"
	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sqlname"
)

func TestARestoresConditionFollowsRenamesAndRetypes(t *testing.T) {
	t.Parallel()
	w := archivedAmount(t, "INTEGER", "10")
	w.Exec("DROP VIEW events_all")
	w.Exec("DROP TABLE events")
	w.Exec("CREATE TABLE events (id INTEGER, event_ts TIMESTAMP, total VARCHAR(9))")
	w.Exec("INSERT INTO events VALUES (2, '2024-02-15', '10'), (3, '2024-02-15', 'ten')")
	w.table.Source.Renamed = renames{"amount": "total", "total_2": "total"}
	w.table.Source.Dropped = []sqlname.Identifier{"amount"}
	check.NoError(t, w.apply())

	r := w.restoring(sqlname.Relation{Schema: "public", Name: "found"})
	r.Where = check.Must(condition.Parse("total = 10"))
	check.Error(t, w.restore(r), "in the files of 2024-02", "write a text in single quotes")
	r.Where = check.Must(condition.Parse("total = '10'"))
	check.NoError(t, w.restore(r))
	w.wantValues("id", "found", "1", "2")
}
