terraform {
  required_providers {
    retention = {
      source = "terraform.local/retention/retention"
    }
  }
}

provider "retention" {
  region = "us-east-1"

  warehouse {
    name               = "core"
    cluster_identifier = "core"
    database           = "dev"
    db_user            = "admin"
  }
}
