resource "retention_system_history" "this" {
  schema = "systable" # systable.dba_stl_query, systable.dba_svv_table_info and so on
  every  = "1 day"

  # Deletes copied rows once they are this old.
  keep_for = "2 years"
}
