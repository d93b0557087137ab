import {
  to = retention_policy.events
  id = "core/archive.fact_events"
}
