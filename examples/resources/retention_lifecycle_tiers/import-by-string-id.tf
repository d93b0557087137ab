import {
  to = retention_lifecycle_tiers.events
  id = "core/archive.fact_events"
}

import {
  to = retention_lifecycle_tiers.exports
  id = "core/s3://acme-warehouse-archive/exports/"
}
