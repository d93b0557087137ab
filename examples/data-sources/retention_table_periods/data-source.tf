data "retention_table_periods" "events" {
  table       = "analytics.fact_events"
  time_column = "event_ts"
  grain       = "quarter"
}

output "rows_by_quarter" {
  value = data.retention_table_periods.events.rows_by_period
}
