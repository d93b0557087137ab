resource "retention_restore" "orders" {
  external_table = "core/archive.orders"
  from           = "2021-01"
  through        = "2021-12"
  into           = "audit.orders_42"
  where          = "customer_id = 42"
}

resource "retention_restore" "lines" {
  external_table = "core/archive.order_lines"
  from           = "2021-01"
  through        = "2021-12"
  into           = "audit.order_lines_42"
  where          = "order_id IN (SELECT order_id FROM ${retention_restore.orders.into})"
}
