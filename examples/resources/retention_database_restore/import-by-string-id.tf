import {
  to = retention_database_restore.dispute
  id = "s3://acme-rds-archive/acme/public.issuance/2024-03-01..2024-03-07/audit.issuance_march"
}
