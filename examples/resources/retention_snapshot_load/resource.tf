resource "retention_snapshot_load" "accounts" {
  table    = "analytics.accounts"
  manifest = "s3://acme-loads/accounts/manifest"
  iam_role = "arn:aws:iam::111111111111:role/RedshiftLoad"
}

resource "retention_snapshot_load" "prices" {
  table    = "analytics.prices"
  manifest = "s3://acme-loads/prices/manifest"
  iam_role = "default"

  format       = "csv"
  copy_options = ["IGNOREHEADER 1", "GZIP", "TIMEFORMAT 'auto'"]

  allow_truncate = true # views are bound to this table, so it cannot be swapped
}
