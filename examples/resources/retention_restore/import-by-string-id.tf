import {
  to = retention_restore.audit
  id = "core/archive.fact_events/2021-01..2021-03/audit.fact_events_2021q1"
}
