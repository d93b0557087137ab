variable "region" {
  description = "The region of the warehouses and the bucket."
  type        = string
}

variable "warehouses" {
  description = "The warehouses, by your name for each."
  type = map(object({
    cluster_identifier = optional(string)
    workgroup_name     = optional(string)
    database           = optional(string, "dev")
    db_user            = optional(string)
  }))
  default = {
    core      = { cluster_identifier = "core", db_user = "admin" }
    finance   = { cluster_identifier = "finance", db_user = "admin" }
    marketing = { workgroup_name = "marketing" }
  }
}

variable "bucket" {
  description = "An existing bucket for the archives."
  type        = string
}

variable "glue_prefix" {
  description = "The start of each warehouse's Glue database name."
  type        = string
  default     = "archive"
}

variable "iam_role" {
  description = "The ARN of a role, attached to every warehouse, that may read and write the bucket and Glue."
  type        = string
}
