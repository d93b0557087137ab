# What is run. A job is one warehouse or one client, and each of its states is one Fargate task.

locals {
  # History is first, because Redshift forgets it. A purge proves each copy again, so it is safe after a failed copy.
  # An erasure queue goes before the copy too, so that the rows of its subjects are not archived.
  warehouse_states = [
    { name = "History", steps = ["history"] },
    { name = "Copy", steps = ["erase", "copy"] },
    { name = "Purge", steps = ["purge"] },
    { name = "Maintenance", steps = ["tier", "restore", "erase", "ttl", "compact"] },
  ]

  warehouse_jobs = { for name, w in var.warehouses : "warehouse-${name}" => {
    schedule = w.schedule
    catalog  = w.catalog_id
    minutes  = w.stop_after_minutes
    states   = local.warehouse_states
    flags = flatten([
      w.cluster_identifier != null ? ["--cluster-identifier", w.cluster_identifier] : ["--workgroup-name", w.workgroup_arn],
      ["--database", w.database],
      w.db_user != null ? ["--db-user", w.db_user] : ["--secret-arn", w.secret_arn],
    ])
  } }

  client_jobs = { for name, c in var.clients : "client-${name}" => {
    schedule = c.schedule
    catalog  = c.catalog_id
    minutes  = c.stop_after_minutes
    states   = [{ name = "Archive", steps = [] }]
    flags    = ["--location", c.location, "--client", name]
  } }

  jobs = merge(local.warehouse_jobs, local.client_jobs)

  commands = { for name, job in local.jobs : name => [for state in job.states : {
    state = state.name
    arguments = flatten([
      "run", job.flags,
      job.catalog == null ? [] : ["--catalog-id", job.catalog],
      [for step in state.steps : ["--step", step]],
      ["--stop-after", "${job.minutes}m"],
      var.dry_run ? ["--dry-run"] : [],
    ])
  }] }
}

output "commands" {
  description = "Each job's states, in order, with the arguments that they give the binary."
  value       = local.commands
}
