package provider_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"testing"

	"terraform-provider-retention/internal/sandbox/check"
	"terraform-provider-retention/internal/sandbox/sandboxtest"
)

const compaction = `
resource "retention_compaction" "events" {
  table             = " Public.EVENTS"
  max_ghost_percent = 12.5
}
`

func TestGhostRowsAreDriftThatApplyAndRunRepair(t *testing.T) {
	w := newWorld(t)
	w.configure(compaction)
	w.apply(exitOK)

	w.Exec("DELETE FROM public.events WHERE id < 3")
	w.plan(exitChanges).says("public.events: will remove 2 ghost rows by deep_copy", "the limit is 12.5%", "auto chose deep_copy")
	w.apply(exitOK).says("was compacted by deep_copy", "3 live rows and 2 ghost rows (40%)", "3 live rows and 0 ghost rows")

	w.Exec("DELETE FROM public.events WHERE id = 3")
	check.Equal(t, []string{"public.events compact done"}, w.outcomes(exitOK), "the run")

	w.loseState()
	w.configure(compaction, "import {\n to = retention_compaction.events\n id = \"core/public.events\"\n}")
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")
	w.destroy()
	w.wantIDs("public.events", 4, 5)
}

const snapshotLoad = `
resource "retention_snapshot_load" "events" {
  table        = "public.events"
  manifest     = "${local.root}manifest"
  iam_role     = local.role
  format       = "CSV"
  columns      = ["ID", "note", "amount", "event_ts"]
  copy_options = ["ignoreheader 1", "DELIMITER ';'", "gzip", "NULL AS '-'", "TIMEFORMAT 'DD.MM.YYYY HH:MI'"]
}
`

func (w *world) publish(file string, content []byte) {
	w.WriteObject(file, content)
	w.WriteObject("manifest", fmt.Appendf(nil, `{"entries": [{"url": %q, "mandatory": true}]}`, w.Location(file)))
}

func TestSnapshotLoadFromCSVThenJSON(t *testing.T) {
	w := newWorld(t)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte("id;note;amount;at\r\n7;\"a;\"\"b\"\"\nc\";1.259;31.01.2025 23:59\r\n8;-;;\r\n"))
	check.NoError(t, err)
	check.NoError(t, packer.Close())
	w.publish("one.csv.gz", packed.Bytes())
	w.Exec("CREATE VIEW public.notes AS SELECT id, note FROM public.events")

	w.configure(snapshotLoad)
	w.plan(exitError).says("view public.notes is bound to it", "Set allow_truncate = true")
	load := replace(t, snapshotLoad, "  format ", "  allow_truncate = true\n  format ")
	w.configure(load)
	w.apply(exitOK).says("will REPLACE all its rows with those of 1 file, by truncate_append", "After: 7 MB, 2 live rows and 0 ghost rows")
	null := sandboxtest.Null
	check.Equal(t, [][]string{{"7", "2025-01-31 23:59:00", "1.25", "a;\"b\"\nc"}, {"8", null, null, null}}, w.Query("SELECT * FROM public.events ORDER BY id"), "the rows")

	w.loseState()
	w.configure(load, "import {\n to = retention_snapshot_load.events\n id = \"core/public.events\"\n}")
	w.apply(exitOK).says("1 imported, 0 added, 0 changed")

	w.publish("two.json", []byte(`{"ID": 9, "Note": "café"} {"id": 10, "other": 1}`))
	w.configure(replace(t, load, `"CSV"`, `"json"`, "copy_options = ", "json_paths = \"Auto IgnoreCase\"\n  # "))
	w.apply(exitOK)
	w.destroy()
	check.Equal(t, [][]string{{"9", "café"}, {"10", null}}, w.Query("SELECT * FROM public.notes ORDER BY id"), "the view's rows")
}

func TestRewriteMistakesNameTheirArgument(t *testing.T) {
	w := newWorld(t)
	w.configure(replace(t, compaction, "12.5", "100\n  method = \"swap\""),
		replace(t, snapshotLoad, `"CSV"`, `"parquet"`+"\n  json_paths = \"auto\"", `"amount"`, `"id"`))
	w.run(exitError, "validate").says("Invalid max_ghost_percent", `write "auto", "vacuum", "deep_copy" or "truncate_append"`,
		"COPY does not take GZIP with parquet files", "Invalid json_paths", "id is listed twice")

	w.configure(replace(t, compaction, "EVENTS", "evnts"), replace(t, snapshotLoad, `"amount"`, `"amnt"`))
	w.plan(exitError).says("no local table public.evnts", "has no column amnt")
}

func TestNoLoadHappensThatAPlanDidNotShow(t *testing.T) {
	w := newWorld(t)
	load := replace(t, snapshotLoad, `, "note", "amount", "event_ts"`, "", "copy_options", "# copy_options")
	w.publish("one.csv", []byte("1\n"))
	w.configure(load)
	w.apply(exitOK)
	w.Exec("INSERT INTO public.events (id) VALUES (2)")
	w.apply(exitOK, "-replace=retention_snapshot_load.events")
	w.loseState()
	w.apply(exitOK).omits("REPLACE")
	w.wantIDs("public.events", 1, 2)

	w.configure(replace(t, load, "  format ", "  allow_truncate = true\n  format "))
	w.plan(exitChanges, "-out=saved").omits("REPLACE")
	w.publish("three.csv", []byte("3\n"))
	w.apply(exitOK, "saved").says("has changed since the plan")
	w.wantIDs("public.events", 1, 2)

	w.converge().says("will REPLACE")
	w.wantIDs("public.events", 3)
}

func TestALoadReplacesNoHeldRow(t *testing.T) {
	w := newWorld(t)
	w.publish("one.csv", []byte("1\n"))
	load := replace(t, snapshotLoad, `, "note", "amount", "event_ts"`, "", "copy_options", "# copy_options")
	held := job{table: holdWhere("id = 5")}.String()
	w.configure(held)
	w.apply(exitOK)
	w.configure(held, load)
	w.apply(exitError).says("a legal hold of archive.events keeps 1 hot row")
	w.wantIDs("public.events", 4, 5)

	w.Exec("DELETE FROM public.events WHERE id = 5")
	w.apply(exitOK)
	w.wantIDs("public.events", 1)
}

func TestAFirstLoadTakesOnlyWhatItsPlanSaw(t *testing.T) {
	w := newWorld(t)
	w.configure(replace(t, snapshotLoad, `"CSV"`, `"text"`, `, "note", "amount", "event_ts"`, "", "copy_options", "# copy_options"))
	w.publish("one", []byte("7\n"))
	for _, file := range []string{"one", "two"} { // The file changes, and then the manifest.
		w.plan(exitChanges, "-out=saved").says("will REPLACE")
		w.publish(file, []byte("8\n"))
		w.apply(exitError, "saved").says("_sha256")
		w.wantIDs("public.events", 1, 2, 3, 4, 5)
	}

	w.DeleteObject("manifest")
	w.plan(exitChanges, "-out=saved").says("will REPLACE", "its manifest does not exist")
	w.publish("two", []byte("8\n"))
	w.apply(exitOK, "saved")
	w.wantIDs("public.events", 8)

	w.publish("two", []byte("9\n"))
	w.plan(exitChanges, "-out=saved").says("its files have been overwritten")
	w.publish("two", []byte("6\n"))
	w.apply(exitOK, "saved").says("has changed since the plan")
	w.wantIDs("public.events", 8)
}
