import {
  to = retention_system_history.this
  id = "core/systable"
}
