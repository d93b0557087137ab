resource "retention_union_view" "events" {
  name           = "analytics.fact_events_all"
  external_table = "core/archive.fact_events" # retention_external_table.events.id

  grant {
    roles = ["analyst"]
  }
}
