variable "warehouse" {
  description = "The name of a warehouse block of the provider."
  type        = string
}

variable "schema" {
  description = "The external schema to create. An audience gets <schema>_<audience>."
  type        = string
  default     = "archive"
}

variable "glue_database" {
  description = "The Glue database to create. Give each warehouse its own. An audience gets <glue_database>_<audience>."
  type        = string
}

variable "iam_role" {
  description = "The ARN of the role with which the warehouse reaches S3 and Glue."
  type        = string
}

variable "location" {
  description = "The folder for this warehouse's archives. Each table gets <schema>/<name>/ under it."
  type        = string
}

variable "kms_key_id" {
  description = "The KMS key for the files."
  type        = string
  default     = null
}

variable "reader_roles" {
  description = "Database roles that may read the views and the archives of the tables that name no audience."
  type        = set(string)
  default     = []
}

variable "audiences" {
  description = "The database roles of each audience, which may read the views and the archives of the tables that name it."
  type        = map(set(string))
  default     = {}
}

# These two have no object type, which would drop a misspelt setting without a word. settings/main.tf lists the settings.
variable "tables" {
  description = "The settings of each table to archive, by schema.name or by a table_pattern. Each gets a view named <schema>.<name>_all."
  type        = any
  default     = {}
}

variable "patterns" {
  description = "The settings of all the tables that fit a pattern, such as segment.*, with time_columns in place of time_column, and perhaps exclude_tables. A table in tables is left out."
  type        = any
  default     = {}

  validation {
    condition     = alltrue([for settings in var.patterns : can(settings.time_columns[0])])
    error_message = "Each pattern needs time_columns, a list of the columns that may tell a row's time."
  }
}
