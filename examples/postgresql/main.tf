variable "purge" {
  description = "none copies the old rows, and delete also removes them from the table."
  type        = string
  default     = "none"
}

resource "retention_database_archive" "acme" {
  client        = "acme"
  location      = "s3://acme-rds-archive/"
  glue_database = "rds_archive" # optional: for Athena and Spectrum

  database {
    host = "localhost"
    name = "app"
    user = "archiver" # The password comes from PGPASSWORD.
  }

  table {
    name        = "public.issuance"
    time_column = "created_at"
    key         = ["id"]
    hot_for     = "14 days"
    purge       = var.purge
  }
}
