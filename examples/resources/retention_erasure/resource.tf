# Deletes these rows for good, wherever they are.
resource "retention_erasure" "request_412" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  match          = { account_id = ["7781"] }
}

# The same for a table of a database, which need not be archived.
resource "retention_erasure" "request_413" {
  database_archive = "s3://acme-rds-archive/acme/" # retention_database_archive.acme.id
  table            = "public.users"
  match            = { email = ["ann@example.com"] }
}
