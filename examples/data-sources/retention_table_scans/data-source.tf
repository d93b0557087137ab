data "retention_table_scans" "analytics" {
  schemas   = ["analytics"]
  look_back = "90 days"
}

output "unread_tables" {
  value = {
    days_of_history = data.retention_table_scans.analytics.history_days
    tables          = [for t in data.retention_table_scans.analytics.tables : t.name if t.queries == 0]
  }
}
