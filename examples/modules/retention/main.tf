# The whole job for one warehouse: a schema for each audience, and for each table an archive, a view, a policy and its tiers.

data "retention_tables" "this" {
  for_each = var.patterns

  warehouse      = var.warehouse
  pattern        = each.key
  time_columns   = each.value.time_columns
  exclude_tables = concat(try(tolist(each.value.exclude_tables), []), [for name in keys(var.tables) : replace(name, "/{[a-z]+}/", "*")])
}

locals {
  # A new table that cannot be archived is left out, since its error would stop the plan of all the others.
  found = {
    for entry in flatten([
      for pattern, listing in data.retention_tables.this : [
        for name, table in listing.tables : merge(table, { name = name, pattern = pattern })
      ]
    ]) : entry.name => entry
  }
  refused = [
    for name, table in local.found : name
    if !table.has_archive && length(setsubtract(table.unsupported_columns, try(var.patterns[table.pattern].exclude_columns, []))) > 0
  ]
  uncovered = sort(concat(local.refused, flatten([for listing in data.retention_tables.this : listing.without_time_column])))

  given = merge(var.tables, {
    for name, table in local.found : name => merge(
      { for setting, value in var.patterns[table.pattern] : setting => value if !contains(["time_columns", "exclude_tables"], setting) },
      { time_column = table.time_column },
    ) if !contains(local.refused, name)
  })
}

module "settings" {
  source   = "./settings"
  for_each = local.given

  table    = each.key
  settings = each.value
  names    = keys(each.value)
}

locals {
  tables = { for name in keys(local.given) : name => module.settings[name].settings }

  # A table that a pattern found and that is now dropped keeps its archive and its tiers.
  existing = { for name, table in local.tables : name => table if try(local.found[name].exists, true) }

  # Each name without quotes, and without the placeholders of a table_pattern.
  stems = { for name in keys(local.given) : name => replace(replace(name, "\"", ""), "/_?{[a-z]+}/", "") }

  # Each schema's accept_readers, by audience.
  accepting = { for name, table in local.tables : table.audience == null ? "" : table.audience => name... if table.accept_readers != null }
  accepted  = { for audience, names in local.accepting : audience => { for name in names : name => local.tables[name].accept_readers } }
}

# For the tables that name no audience.
resource "retention_archive_schema" "this" {
  warehouse     = var.warehouse
  name          = var.schema
  glue_database = var.glue_database
  iam_role      = var.iam_role

  accept_readers = lookup(local.accepted, "", null)

  grant {
    roles = var.reader_roles
  }
}

# Whoever can use a schema reads every table of its Glue database, so audiences share neither.
resource "retention_archive_schema" "audience" {
  for_each = var.audiences

  warehouse     = var.warehouse
  name          = "${var.schema}_${each.key}"
  glue_database = "${var.glue_database}_${each.key}"
  iam_role      = var.iam_role

  accept_readers = lookup(local.accepted, each.key, null)

  grant {
    roles = each.value
  }
}

resource "retention_external_table" "this" {
  for_each = local.tables

  archive_schema   = each.value.audience == null ? retention_archive_schema.this.id : retention_archive_schema.audience[each.value.audience].id
  name             = coalesce(each.value.name, replace(local.stems[each.key], ".", "_"))
  location         = coalesce(each.value.location, "${trimsuffix(var.location, "/")}/${replace(local.stems[each.key], ".", "/")}/")
  kms_key_id       = each.value.kms_key_id == null ? var.kms_key_id : each.value.kms_key_id
  max_file_size_mb = each.value.max_file_size_mb
  adopt            = each.value.adopt
  accept_damage    = each.value.accept_damage

  # These are the risks of the table that a hold's subquery reads.
  accept_risks = (
    each.value.accept_risks != null && anytrue([for hold in each.value.legal_holds : contains(keys(hold), "where")])
    ? setintersection(each.value.accept_risks, ["masking", "row_level_security"])
    : null
  )

  # After an error in one instance, Terraform would apply no table's view, policy or tiers.
  isolate_problems = true

  source {
    table            = strcontains(each.key, "{yyyy}") ? null : each.key
    table_pattern    = strcontains(each.key, "{yyyy}") ? each.key : null
    time_column      = each.value.time_column
    time_format      = each.value.time_format
    grain            = each.value.grain
    time_zone        = each.value.time_zone
    partition_prefix = each.value.partition_prefix
    key              = each.value.key
    exclude_columns  = each.value.exclude_columns
    renamed_columns  = each.value.renamed_columns
    dropped_columns  = each.value.dropped_columns
    previous_table   = each.value.previous_table

    dynamic "time_from" {
      for_each = each.value.time_from[*]

      content {
        table = time_from.value.table
        on    = time_from.value.on
      }
    }
  }

  dynamic "object_lock" {
    for_each = each.value.object_lock[*]

    content {
      mode       = object_lock.value.mode
      retain_for = object_lock.value.retain_for
    }
  }

  dynamic "legal_hold" {
    for_each = each.value.legal_holds

    content {
      from    = lookup(legal_hold.value, "from", null)
      through = lookup(legal_hold.value, "through", null)
      where   = lookup(legal_hold.value, "where", null)
    }
  }
}

resource "retention_union_view" "this" {
  for_each = local.existing

  name              = coalesce(each.value.view, "${local.stems[each.key]}_all")
  external_table    = retention_external_table.this[each.key].id
  extra_tables      = each.value.extra_tables
  partition_columns = each.value.partition_columns
  reach             = each.value.reach
  accept_readers    = each.value.accept_readers == null ? null : { (each.key) = each.value.accept_readers }
  isolate_problems  = true

  grant {
    roles = each.value.audience == null ? var.reader_roles : var.audiences[each.value.audience]
  }
}

resource "retention_policy" "this" {
  for_each = { for name, table in local.existing : name => table if table.time_from == null || table.hot_for != null }

  external_table        = retention_external_table.this[each.key].id
  hot_for               = each.value.hot_for
  purge                 = each.value.purge
  where                 = each.value.where
  suspended             = each.value.suspended
  purge_after           = each.value.purge_after
  max_purge_rows        = each.value.max_purge_rows
  max_periods_per_apply = each.value.max_periods_per_apply
  vacuum                = each.value.vacuum
  late_rows             = each.value.late_rows
  vanished_rows         = each.value.vanished_rows
  accept_risks          = each.value.accept_risks

  # Readers get the view before any row leaves the table.
  depends_on = [retention_union_view.this]
}

resource "retention_lifecycle_tiers" "this" {
  for_each = { for name, table in local.tables : name => table if length(table.tiers) > 0 || table.expire_after != null }

  external_table      = retention_external_table.this[each.key].id
  expire_after        = each.value.expire_after
  manage_bucket_rules = each.value.manage_bucket_rules

  dynamic "tier" {
    for_each = each.value.tiers

    content {
      storage_class = tier.key
      after         = tier.value
    }
  }
}

check "coverage" {
  assert {
    condition     = length(local.uncovered) == 0
    error_message = "These tables have none of their pattern's time_columns, or a column of a refused type, and are not archived: ${join(", ", local.uncovered)}. Give each its settings in tables, or list it in the pattern's exclude_tables."
  }
}
