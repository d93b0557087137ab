import {
  to = retention_union_view.events
  id = "core/analytics.fact_events_all"
}
