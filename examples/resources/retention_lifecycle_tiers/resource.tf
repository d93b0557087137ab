resource "retention_lifecycle_tiers" "events" {
  external_table = "core/archive.fact_events" # retention_external_table.events.id
  expire_after   = "7 years"                  # deletes the files for good

  tier {
    after         = "2 years"
    storage_class = "GLACIER_IR"
  }

  tier {
    after         = "3 years"
    storage_class = "DEEP_ARCHIVE"
  }
}

resource "retention_lifecycle_tiers" "exports" {
  location     = "s3://acme-warehouse-archive/exports/"
  age_from     = "upload"
  expire_after = "90 days"
}
