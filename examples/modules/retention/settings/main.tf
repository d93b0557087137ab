# Gives one table's settings their types and defaults, and refuses a misspelt one.

variable "table" {
  description = "The table, for the error."
  type        = string
}

variable "names" {
  description = "The names that were given in settings, whose type drops those that it does not know."
  type        = set(string)
}

variable "settings" {
  description = "Each is the argument of the same name, unless a comment says otherwise."
  type = object({
    audience = optional(string) # A key of the module's audiences.

    # retention_external_table
    name             = optional(string)
    location         = optional(string)
    kms_key_id       = optional(string)
    max_file_size_mb = optional(number)
    adopt            = optional(string)
    accept_damage    = optional(set(string))
    object_lock      = optional(object({ mode = string, retain_for = string }))
    legal_holds      = optional(list(map(string)), []) # A legal_hold block each: from and through, where, or all three.

    # Its source block
    time_column      = string
    time_format      = optional(string)
    time_from        = optional(object({ table = string, on = map(string) }))
    grain            = optional(string)
    time_zone        = optional(string)
    partition_prefix = optional(string)
    key              = optional(list(string))
    exclude_columns  = optional(set(string))
    renamed_columns  = optional(map(string))
    dropped_columns  = optional(set(string))
    previous_table   = optional(string)

    # retention_union_view
    view              = optional(string) # The view's name.
    extra_tables      = optional(list(string))
    partition_columns = optional(bool)
    reach             = optional(string)
    accept_readers    = optional(set(string)) # For the schema too.

    # retention_policy. A table that leaves with its parent has none.
    hot_for               = optional(string)
    purge                 = optional(string)
    where                 = optional(string)
    suspended             = optional(bool)
    purge_after           = optional(string)
    max_purge_rows        = optional(number)
    max_periods_per_apply = optional(number)
    vacuum                = optional(bool)
    late_rows             = optional(string)
    vanished_rows         = optional(string)
    accept_risks          = optional(set(string))

    # retention_lifecycle_tiers
    tiers               = optional(map(string), {}) # The age of each storage class.
    expire_after        = optional(string)
    manage_bucket_rules = optional(bool)
  })
}

output "settings" {
  description = "The settings, with null for those that were left out."
  value       = var.settings

  precondition {
    condition     = length(setsubtract(var.names, keys(var.settings))) == 0
    error_message = "${var.table} has no setting named ${join(", ", setsubtract(var.names, keys(var.settings)))}. Choose among ${join(", ", keys(var.settings))}."
  }
}
