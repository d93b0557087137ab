# Keep it outside the check block. Terraform reads a data source in one again at apply, so every plan would exit with 2.
data "retention_status" "events" {
  external_table = "core/archive.fact_events" # a reference would put the check off while the table has a change pending
}

check "events_archive" {
  assert {
    condition     = length(data.retention_status.events.problems) == 0
    error_message = join("\n", data.retention_status.events.problems)
  }
}
