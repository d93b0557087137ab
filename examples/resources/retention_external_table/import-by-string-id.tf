import {
  to = retention_external_table.events
  id = "core/archive.fact_events"
}
