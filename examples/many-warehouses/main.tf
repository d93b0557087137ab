# One set of rules for three warehouses, from one provider and one module.

locals {
  tables = {
    "analytics.fact_events" = {
      time_column  = "event_ts"
      hot_for      = "13 months"
      purge        = "delete"
      tiers        = { DEEP_ARCHIVE = "3 years" }
      expire_after = "7 years"
    }
  }
}

provider "retention" {
  region = var.region

  dynamic "warehouse" {
    for_each = var.warehouses

    content {
      name               = warehouse.key
      cluster_identifier = warehouse.value.cluster_identifier
      workgroup_name     = warehouse.value.workgroup_name
      database           = warehouse.value.database
      db_user            = warehouse.value.db_user
    }
  }
}

module "retention" {
  source   = "../modules/retention"
  for_each = var.warehouses

  warehouse     = each.key
  glue_database = "${var.glue_prefix}_${each.key}"
  iam_role      = var.iam_role
  location      = "s3://${var.bucket}/${each.key}/"
  tables        = local.tables
}

output "archived_before" {
  description = "Each table's cutoff at the last apply, by warehouse."
  value       = { for name, warehouse in module.retention : name => warehouse.archived_before }
}
