resource "retention_partition" "january" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  period         = "2024-01"
  purge          = "none"
}

resource "retention_partition" "existing_files" {
  external_table = "core/archive.fact_events_legacy"
  values         = ["2019"]
  location       = "s3://acme-old-exports/events/year=2019/"
}
