resource "retention_archive_schema" "archive" {
  warehouse     = "core"
  name          = "archive"
  glue_database = "warehouse_archive"
  iam_role      = "arn:aws:iam::111111111111:role/RedshiftArchive"

  grant {
    roles = ["analyst"]
  }
}
