output "views" {
  description = "The view that has each table's whole history."
  value       = { for name, view in retention_union_view.this : name => view.name }
}

output "archived_before" {
  description = "Each table's cutoff at the last apply."
  value       = { for name, policy in retention_policy.this : name => policy.archived_before }
}

output "uncovered" {
  description = "The tables that fit a pattern and are not archived, since they have none of its time_columns or a column of a refused type."
  value       = local.uncovered
}
