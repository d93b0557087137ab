variable "region" {
  description = "The region of the warehouse and the bucket."
  type        = string
}

variable "cluster_identifier" {
  description = "A provisioned cluster. Set this or workgroup_name."
  type        = string
  default     = null
}

variable "workgroup_name" {
  description = "A Serverless workgroup. Set this or cluster_identifier."
  type        = string
  default     = null
}

variable "database" {
  description = "The database that holds analytics.fact_events."
  type        = string
  default     = "dev"
}

variable "db_user" {
  description = "The database user, on a provisioned cluster. Without it, your IAM identity logs in."
  type        = string
  default     = null
}

variable "bucket" {
  description = "An existing bucket for the archive."
  type        = string
}

variable "glue_database" {
  description = "The Glue database to create for the archive's tables."
  type        = string
  default     = "warehouse_archive"
}

variable "iam_role" {
  description = "The ARN of a role, attached to the warehouse, that may read and write the bucket and Glue."
  type        = string
}
