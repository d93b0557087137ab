# Keeps 13 months of analytics.fact_events in Redshift and moves the rest to S3.
# analytics.fact_events_all goes on returning every row.

terraform {
  required_providers {
    retention = {
      source = "terraform.local/retention/retention"
    }
  }
}

provider "retention" {
  region = var.region

  warehouse {
    name               = "core"
    cluster_identifier = var.cluster_identifier
    workgroup_name     = var.workgroup_name
    database           = var.database
    db_user            = var.db_user
  }
}

resource "retention_archive_schema" "archive" {
  name          = "archive"
  glue_database = var.glue_database
  iam_role      = var.iam_role
}

resource "retention_external_table" "events" {
  archive_schema = retention_archive_schema.archive.id
  name           = "fact_events"
  location       = "s3://${var.bucket}/fact_events/"

  source {
    table       = "analytics.fact_events"
    time_column = "event_ts"
  }
}

resource "retention_union_view" "events" {
  name           = "analytics.fact_events_all"
  external_table = retention_external_table.events.id

  # Adds event_year and event_month. Only a filter on them keeps a query from reading every archived file.
  partition_columns = true
}

resource "retention_policy" "events" {
  external_table = retention_external_table.events.id
  hot_for        = "13 months"
  purge          = "delete" # "none" copies and verifies, and deletes nothing

  # Readers get the view before any row leaves the table.
  depends_on = [retention_union_view.events]
}

output "archived_before" {
  description = "The cutoff of the last apply. Rows older than this are in S3."
  value       = retention_policy.events.archived_before
}
