import {
  to = retention_snapshot_load.accounts
  id = "core/analytics.accounts"
}
