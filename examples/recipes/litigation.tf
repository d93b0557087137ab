module "billing" {
  source        = "../modules/retention"
  warehouse     = "core"
  schema        = "billing_archive"
  glue_database = "acme_billing"
  iam_role      = "default"
  location      = "s3://acme-archive/"

  tables = {
    "billing.invoices" = {
      time_column = "issued_at", hot_for = "2 years", purge = "delete", expire_after = "7 years"
      legal_holds = [{ where = "customer_id = 42" }]
    }
  }
}
