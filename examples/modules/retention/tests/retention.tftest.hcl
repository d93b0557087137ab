provider "retention" {
  as_of = "2025-06-15"

  warehouse {
    name               = "main"
    cluster_identifier = "core"
    database           = "dev"
    db_user            = "admin"
  }
}

variables {
  warehouse     = "main"
  glue_database = "warehouse_archive"
  iam_role      = "arn:aws:iam::111111111111:role/RedshiftArchive"
  location      = "s3://acme-warehouse-archive/"
  tables = {
    "analytics.fact_events" = { time_column = "event_ts", hot_for = "13 months", purge = "delete" }
  }
}

run "archives_what_is_due" {
  assert {
    condition     = output.archived_before["analytics.fact_events"] == "2024-05-01"
    error_message = "13 months must keep May 2024 hot."
  }
}

run "moves_the_old_rows" {
  module {
    source = "./tests/status"
  }

  assert {
    condition     = data.retention_status.events.hot_rows == 1 && data.retention_status.events.archived_rows == 2
    error_message = "Two rows must be in S3, and one in Redshift."
  }
}
