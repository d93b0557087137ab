# Files that were exported by hand stay where they are, and join the history.

resource "retention_external_table" "legacy" {
  archive_schema = "core/archive" # retention_archive_schema.archive.id
  name           = "fact_events_legacy"
  location       = "s3://acme-old-exports/events/"

  column {
    name = "event_id"
    type = "bigint"
  }

  column {
    name = "event_ts"
    type = "timestamp"
  }

  partition_key {
    name = "year"
    type = "int"
  }
}

resource "retention_partition" "legacy" {
  for_each = toset(["2018", "2019"])

  external_table = retention_external_table.legacy.id
  values         = [each.key]
  location       = "s3://acme-old-exports/events/year=${each.key}/"
}

resource "retention_union_view" "events" {
  name           = "analytics.fact_events_all"
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  extra_tables   = [retention_external_table.legacy.id]
}
