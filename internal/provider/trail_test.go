package provider_test

import "testing"

func TestTheTrailTellsWhoDidWhatAndWhy(t *testing.T) {
	w := newWorld(t)
	w.Sandbox()
	held := job{policy: deletePolicy + `reference = "POL-1"`, table: `
  legal_hold {
    where     = "note = 'zzsecret'"
    reference = "CASE-7"
  }`}
	erasure := `
resource "retention_erasure" "first" {
  external_table = retention_external_table.events.id
  match          = { id = ["1", "5"] }
  reference      = "<b>DSAR|1</b>"
  depends_on     = [retention_policy.events]
}`
	w.configure(held.String(), replace(t, erasure, "<b>", `two\nlines`))
	w.plan(exitError).says("Invalid reference", "write it on one line")
	w.configure(held.String(), erasure)
	w.apply(exitOK)

	w.configure(job{policy: deletePolicy + `reference = "POL-2"`}.String(), replace(t, erasure, "DSAR", "OTHER"))
	w.apply(exitOK).says("0 added, 3 changed, 0 destroyed")
	w.binary(exitOK, "run", "--as-of", "2025-07-15", "--json").says(`"reference": "POL-2"`, `"via": "run"`, `"rows": 1, "bytes":`)

	w.binary(exitOK, "status", "--since", "1 day").says(
		"hold placed on the rows that meet a condition on note apply by "+w.User+" CASE-7",
		"hold lifted on the rows that meet a condition on note apply by "+w.User+" CASE-7",
		"purged to S3 2024-01 and 2024-03 3", "POL-1", "erased from the table 1", "erased from the archive 2024-01 1",
		"erasure completed by id 2", "run by "+w.User+" POL-2", "public.events purged to S3 4",
	).omits("zzsecret", "OTHER")
	w.binary(exitOK, "status", "--since", "2020", "--format", "markdown").says(`\<b>DSAR\|1\</b>`)
	w.binary(exitOK, "status", "--format", "html").says("&lt;b&gt;DSAR|1&lt;/b&gt;").omits("<b>")

	w.configure()
	w.apply(exitOK)
	w.binary(exitOK, "status", "--since", "2020", "--table", "public.events", "--json").says(`"action": "erasure_completed"`)
	w.binary(exitOK, "status", "--since", "2020", "--as-of", today).says("Nothing is recorded")
}
