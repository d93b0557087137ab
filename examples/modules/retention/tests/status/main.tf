data "retention_status" "events" {
  external_table = "main/archive.analytics_fact_events"
}
