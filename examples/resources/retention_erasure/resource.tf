# Deletes these rows for good, wherever they are.
resource "retention_erasure" "request_412" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  match          = { account_id = ["7781"] }
}
