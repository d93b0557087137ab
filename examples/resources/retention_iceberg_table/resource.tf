resource "retention_iceberg_table" "events" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  glue_database  = "lake"
  name           = "events"
  location       = "s3://acme-lake/events/"
}
