module "analytics" {
  source        = "../modules/retention"
  warehouse     = "core"
  schema        = "analytics_archive"
  glue_database = "acme_analytics"
  iam_role      = "default"
  location      = "s3://acme-archive/"

  tables = {
    "analytics.events" = {
      time_column = "event_ts", hot_for = "13 months", purge = "delete"
      tiers       = { DEEP_ARCHIVE = "3 years" }, expire_after = "7 years"
    }
  }
}
