# Ends any query that reads too much of the archive, such as one on the union view with no filter on a partition column.
# It is for provisioned clusters: Serverless has no Spectrum metric in its query limits.

variable "max_scan_gb" {
  description = "The most that one query may read from S3."
  type        = number
  default     = 500
}

variable "archiver_group" {
  description = "A database group that holds the provider's user."
  type        = string
  default     = "archivers"
}

# Set this as the cluster's cluster_parameter_group_name. If the cluster has its own queues, add the rule to those instead.
resource "aws_redshift_parameter_group" "spectrum_cap" {
  name   = "spectrum-cap"
  family = "redshift-2.0"

  parameter {
    name = "wlm_json_configuration"
    value = jsonencode([
      # The provider reads each copy back before it deletes a row. Under the cap, a large run could never be proved.
      {
        name       = "Archiving"
        user_group = [var.archiver_group]
        auto_wlm   = true
        queue_type = "auto"
      },
      # The last queue takes everyone else.
      {
        name       = "Default queue"
        auto_wlm   = true
        queue_type = "auto"
        rules = [{
          rule_name = "cap_spectrum_scans"
          predicate = [{ metric_name = "spectrum_scan_size_mb", operator = ">", value = ceil(var.max_scan_gb * 1024) }]
          action    = "abort" # or "log", to see first whom it would stop
        }]
      },
    ])
  }
}
