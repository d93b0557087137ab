data "retention_largest_tables" "top" {
  limit = 10
}

output "largest_tables" {
  value = [
    for t in data.retention_largest_tables.top.tables :
    "${t.name}: ${t.size_mb} MB, ${t.ghost_percent}% ghost rows"
  ]
}
