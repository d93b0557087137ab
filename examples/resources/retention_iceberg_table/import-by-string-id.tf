import {
  to = retention_iceberg_table.events
  id = "core/archive.fact_events/iceberg"
}
