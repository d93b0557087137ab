resource "retention_erasure_queue" "gdpr" {
  requests       = "privacy.requests"
  subject_column = "user_id"
  tables         = { "crm.contacts" = "user_id", "crm.emails" = "recipient_id" }
}
