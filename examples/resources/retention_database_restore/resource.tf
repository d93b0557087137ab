resource "retention_database_restore" "dispute" {
  database_archive = "s3://acme-rds-archive/acme/" # retention_database_archive.acme.id
  table            = "public.issuance"
  from             = "2024-03-01"
  through          = "2024-03-07"
  into             = "audit.issuance_march" # omitted: back into public.issuance
}
