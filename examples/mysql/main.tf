variable "rds_authorities" {
  description = "Download it first: https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem"
  type        = string
  default     = "global-bundle.pem"
}

resource "retention_database_archive" "acme" {
  client        = "acme"
  location      = "s3://acme-rds-archive/"
  glue_database = "rds_archive" # optional: for Athena and Spectrum

  database {
    engine        = "mysql" # also for MariaDB and Aurora MySQL
    host          = "shop.abc123.us-east-1.rds.amazonaws.com"
    name          = "shop"
    user          = "archiver"
    iam_auth      = true # The instance must have IAM authentication turned on. Or use secret_arn, or MYSQL_PWD.
    ssl_root_cert = file(var.rds_authorities)
  }

  table {
    name        = "shop.orders"
    time_column = "created_at"
    key         = ["id"]
    hot_for     = "90 days"
    purge       = "delete"
  }
}
