resource "retention_restore" "audit" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  from           = "2021-01"
  through        = "2021-03"
  into           = "audit.fact_events_2021q1" # omitted: back into the hot table
}
