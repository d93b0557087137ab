# The whole job for one warehouse: a schema, and for each table an archive, a view, a policy and its tiers.

resource "retention_archive_schema" "this" {
  warehouse     = var.warehouse
  name          = var.schema
  glue_database = var.glue_database
  iam_role      = var.iam_role

  grant {
    roles = var.reader_roles
  }
}

resource "retention_external_table" "this" {
  for_each = var.tables

  archive_schema = retention_archive_schema.this.id
  name           = replace(each.key, ".", "_")
  location       = "${trimsuffix(var.location, "/")}/${replace(each.key, ".", "/")}/"
  kms_key_id     = var.kms_key_id

  source {
    table       = each.key
    time_column = each.value.time_column
    time_format = each.value.time_format
    grain       = each.value.grain
    time_zone   = each.value.time_zone
  }
}

resource "retention_union_view" "this" {
  for_each = var.tables

  name           = "${each.key}_all"
  external_table = retention_external_table.this[each.key].id

  grant {
    roles = var.reader_roles
  }
}

resource "retention_policy" "this" {
  for_each = var.tables

  external_table = retention_external_table.this[each.key].id
  hot_for        = each.value.hot_for
  purge          = each.value.purge
  suspended      = each.value.suspended

  # Readers get the view before any row leaves the table.
  depends_on = [retention_union_view.this]
}

resource "retention_lifecycle_tiers" "this" {
  for_each = { for name, table in var.tables : name => table if length(table.tiers) > 0 || table.expire_after != null }

  external_table = retention_external_table.this[each.key].id
  expire_after   = each.value.expire_after

  dynamic "tier" {
    for_each = each.value.tiers

    content {
      storage_class = tier.key
      after         = tier.value
    }
  }
}
