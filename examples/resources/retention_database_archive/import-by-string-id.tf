import {
  to = retention_database_archive.acme
  id = "s3://acme-rds-archive/acme/"
}
