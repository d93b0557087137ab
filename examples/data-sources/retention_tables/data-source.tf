data "retention_tables" "segment" {
  pattern        = "segment.*"
  exclude_tables = ["segment.tmp_*"]
  time_columns   = ["received_at", "sent_at"]
}

check "every_table_has_a_policy" {
  assert {
    condition     = length(data.retention_tables.segment.without_policy) == 0
    error_message = "These tables keep their rows for ever: ${join(", ", data.retention_tables.segment.without_policy)}."
  }
}
