import {
  to = retention_compaction.events
  id = "core/analytics.fact_events"
}
