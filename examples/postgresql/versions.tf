terraform {
  required_providers {
    retention = {
      source = "terraform.local/retention/retention"
    }
  }
}
