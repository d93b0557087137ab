variable "location" {
  description = "The S3 folder that the clients share."
  type        = string
}

list "retention_database_archive" "database" {
  provider = retention
  config { location = var.location }
}

list "retention_database_restore" "database" {
  provider = retention
  config { location = var.location }
}

list "retention_lifecycle_tiers" "database" {
  provider = retention
  config { location = var.location }
}

list "retention_ttl" "database" {
  provider = retention
  config { location = var.location }
}

list "retention_erasure_queue" "database" {
  provider = retention
  config { location = var.location }
}

list "retention_iceberg_table" "database" {
  provider = retention
  config { location = var.location }
}
