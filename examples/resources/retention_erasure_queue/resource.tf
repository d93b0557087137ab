resource "retention_erasure_queue" "gdpr" {
  requests       = "privacy.requests"
  subject_column = "user_id"

  tables = {
    "public.events"  = "account_id"
    "shop.customers" = "customer_id"
  }
}
