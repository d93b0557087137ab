import {
  to = retention_partition.january
  id = "core/archive.fact_events/2024-01"
}

# Several values are joined by commas, and each is URL-escaped.
import {
  to = retention_partition.existing_files
  id = "core/archive.fact_events_legacy/values=2019"
}
