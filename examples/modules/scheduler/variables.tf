variable "name" {
  description = "Begins the name of everything that the module makes."
  type        = string
  default     = "retention"

  validation {
    condition     = can(regex("^[A-Za-z0-9][A-Za-z0-9_-]{0,19}$", var.name))
    error_message = "The name becomes part of IAM role names: use at most 20 letters, digits, - and _."
  }
}

variable "image" {
  description = "The image built from the Containerfile, in a private ECR repository, by tag or digest."
  type        = string

  validation {
    condition     = can(regex("^\\d{12}\\.dkr\\.ecr\\.[a-z0-9-]+\\.[^/]+/[^:@]+[:@]", var.image))
    error_message = "The tasks may pull only from ECR: write the image as ACCOUNT.dkr.ecr.REGION.amazonaws.com/REPOSITORY:TAG."
  }
}

variable "cpu_architecture" {
  description = "The CPU_ARCHITECTURE that the image was built with: X86_64 or ARM64. Both have the same default."
  type        = string
  default     = "X86_64"

  validation {
    condition     = contains(["X86_64", "ARM64"], var.cpu_architecture)
    error_message = "Write X86_64 for an image of linux/amd64, or ARM64 for one of linux/arm64."
  }
}

variable "subnet_ids" {
  description = "Where the tasks run. They must reach AWS's APIs, through a NAT gateway or endpoints, and the clients' databases."
  type        = list(string)
}

variable "security_group_ids" {
  description = "The tasks' security groups."
  type        = list(string)
}

variable "warehouses" {
  description = <<-END
    The Redshift databases to look after, by a name of your choice. Log in as the user that Terraform does, who owns the ledgers.
    locations, glue_databases and kms_key_arns are all that the task may reach, so include those of each retention_iceberg_table.
  END
  type = map(object({
    cluster_identifier = optional(string)
    workgroup_arn      = optional(string)
    database           = string
    db_user            = optional(string)
    secret_arn         = optional(string)
    locations          = optional(list(string), [])
    glue_databases     = optional(list(string), [])
    catalog_id         = optional(string)
    kms_key_arns       = optional(list(string), [])
    schedule           = optional(string, "cron(0 3 * * ? *)")
    stop_after_minutes = optional(number, 240)
  }))
  default = {}

  validation {
    condition     = alltrue([for name in keys(var.warehouses) : can(regex("^[A-Za-z0-9_-]{1,24}$", name))])
    error_message = "A warehouse's name becomes part of IAM role names: use at most 24 letters, digits, - and _."
  }
  validation {
    condition     = alltrue([for w in var.warehouses : (w.cluster_identifier == null) != (w.workgroup_arn == null)])
    error_message = "A warehouse is one cluster or one workgroup: set either cluster_identifier or workgroup_arn."
  }
  validation {
    condition     = alltrue([for w in var.warehouses : (w.db_user == null) != (w.secret_arn == null) && (w.db_user == null || w.workgroup_arn == null)])
    error_message = "The task must log in as the user who owns the ledgers: set either secret_arn or, on a cluster, db_user."
  }
  validation {
    condition     = alltrue(flatten([for w in var.warehouses : [for location in w.locations : can(regex("^(?i:s3)://[^/]+", trimspace(location)))]]))
    error_message = "Each of a warehouse's locations is a folder: write it as s3://bucket/folder/."
  }
}

variable "clients" {
  description = <<-END
    The RDS clients to archive, by the client of their retention_database_archive, with its location.
    Give the secret_arn that it logs in with or, for iam_auth, the db_user_arn (arn:aws:rds-db:REGION:ACCOUNT:dbuser:RESOURCE_ID/USER).
    For each retention_iceberg_table, add its location to iceberg_locations and its glue_database to glue_databases.
  END
  type = map(object({
    location           = string
    secret_arn         = optional(string)
    db_user_arn        = optional(string)
    iceberg_locations  = optional(list(string), [])
    glue_databases     = optional(list(string), [])
    catalog_id         = optional(string)
    kms_key_arns       = optional(list(string), [])
    schedule           = optional(string, "rate(1 day)")
    stop_after_minutes = optional(number, 720)
  }))
  default = {}

  validation {
    condition     = alltrue(flatten([for c in var.clients : [for location in c.iceberg_locations : can(regex("^(?i:s3)://[^/]+/[^/]", trimspace(location)))]]))
    error_message = "Each of a client's iceberg_locations is a folder: write it as s3://bucket/folder/."
  }
  validation {
    condition     = alltrue([for name in keys(var.clients) : can(regex("^[a-z0-9_-]{1,27}$", name))])
    error_message = "A client's name becomes part of its folder and of IAM role names: use at most 27 lower-case letters, digits, - and _."
  }
  validation {
    condition     = alltrue([for c in var.clients : (c.secret_arn == null) != (c.db_user_arn == null)])
    error_message = "The task needs one way to log in to each client's database: set either secret_arn or db_user_arn."
  }
  validation {
    condition     = alltrue([for c in var.clients : can(regex("^(?i:s3)://[^/]+", trimspace(c.location)))])
    error_message = "A client's location is a folder: write it as s3://bucket/folder/."
  }
}

variable "out_of_time_days" {
  description = "A job raises an alarm once it has run out of time on this many of the last 7 days."
  type        = number
  default     = 3

  validation {
    condition     = contains(range(1, 8), var.out_of_time_days)
    error_message = "The alarm looks at one week: give a whole number from 1 to 7."
  }
}

variable "dry_run" {
  description = "Only log what is due. Use it to try the network and the logins."
  type        = bool
  default     = false
}

variable "alert_emails" {
  description = "Addresses to subscribe to the alerts. Each must confirm."
  type        = set(string)
  default     = []
}

variable "log_retention_days" {
  description = "How long the tasks' logs are kept."
  type        = number
  default     = 400
}
