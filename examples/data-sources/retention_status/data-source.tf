check "events_archive" {
  data "retention_status" "events" {
    external_table = "core/archive.fact_events" # retention_external_table.events.id
  }

  assert {
    condition     = length(data.retention_status.events.problems) == 0
    error_message = join("\n", data.retention_status.events.problems)
  }
}
