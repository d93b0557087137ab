import {
  to = retention_archive_schema.archive
  id = "core/archive"
}
