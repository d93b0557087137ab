import {
  to = retention_erasure_queue.gdpr
  id = "core/privacy.requests/queue/user_id"
}
