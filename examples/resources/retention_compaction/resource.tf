resource "retention_compaction" "events" {
  table             = "analytics.fact_events"
  max_ghost_percent = 20
  method            = "auto" # or vacuum, deep_copy, truncate_append
}
