data "retention_table_periods" "monthly" {
  table       = "analytics.fact_events"
  time_column = "event_ts"
}

data "retention_cost_estimate" "events" {
  for_each = toset(["6 months", "13 months", "2 years"])

  bytes_by_period = data.retention_table_periods.monthly.bytes_by_period
  hot_for         = each.key
  expire_after    = "7 years"
  storage_prices  = { REDSHIFT = 0.026 } # the others keep their defaults

  tier {
    after         = "2 years"
    storage_class = "GLACIER_IR"
  }

  tier {
    after         = "3 years"
    storage_class = "DEEP_ARCHIVE"
  }
}

output "monthly_saving" {
  value = { for hot_for, estimate in data.retention_cost_estimate.events : hot_for => estimate.monthly_saving }
}
