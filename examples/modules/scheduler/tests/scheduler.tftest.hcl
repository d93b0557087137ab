# Applies the module to a mock of the AWS provider, which has the real one's schema and validation.

mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111111111111" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_region" {
    defaults = { region = "us-east-1" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111111111111:role/mock" }
  }
  mock_resource "aws_sfn_state_machine" {
    defaults = { arn = "arn:aws:states:us-east-1:111111111111:stateMachine:mock" }
  }
  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:us-east-1:111111111111:mock" }
  }
}

variables {
  image              = "111111111111.dkr.ecr.us-east-1.amazonaws.com/tools/retention:1.0.0"
  subnet_ids         = ["subnet-1"]
  security_group_ids = ["sg-1"]
  alert_emails       = ["data@example.com"]

  warehouses = {
    core = { cluster_identifier = "Core", database = "Dev", db_user = "Archiver", locations = ["s3://archive"], glue_databases = ["archive"] }
    the-longest-name-allowed = {
      workgroup_arn = "arn:aws:redshift-serverless:us-east-1:111111111111:workgroup/1"
      database      = "dev"
      secret_arn    = "arn:aws:secretsmanager:us-east-1:111111111111:secret:serverless"
    }
  }
  clients = {
    acme   = { location = "s3://rds-archive/", secret_arn = "arn:aws:secretsmanager:us-east-1:111111111111:secret:acme" }
    globex = { location = " S3://rds-archive/eu", db_user_arn = "arn:aws:rds-db:us-east-1:111111111111:dbuser:db-1/archiver" }
  }
}

run "warehouses_and_clients" {
  variables {
    name = "twenty-letters-long-"
  }

  assert {
    condition = alltrue(flatten([for job, commands in output.commands : [for command in commands :
      jsondecode(aws_sfn_state_machine.job[job].definition).States[command.state].Parameters.Overrides.ContainerOverrides[0].Command == command.arguments
    ]]))
    error_message = "The state machines must run the command lines of the commands output, which the sandbox tests run."
  }
  assert {
    condition = {
      for name, state in jsondecode(aws_sfn_state_machine.job["warehouse-core"].definition).States :
      name => "${state.Next}, else ${state.Catch[0].Next}" if can(state.Retry)
      } == {
      History     = "Copy, else HistoryAlert", HistoryAlert = "Copy, else Copy"
      Copy        = "Purge, else CopyAlert", CopyAlert = "Purge, else Purge"
      Purge       = "Maintenance, else PurgeAlert", PurgeAlert = "Maintenance, else Maintenance"
      Maintenance = "Outcome, else MaintenanceAlert", MaintenanceAlert = "Outcome, else Outcome"
    }
    error_message = "Each state must raise its own alert, and let the next one run."
  }
  assert {
    condition     = alltrue([for client in ["client-acme", "client-globex"] : aws_scheduler_schedule.job[client].schedule_expression == "rate(1 day)"])
    error_message = "Each client must run several times within the 7 days for which a retrieval from Glacier lasts."
  }
  assert {
    condition = alltrue(flatten([for job, commands in output.commands : [for command in commands : [
      for retry in jsondecode(aws_sfn_state_machine.job[job].definition).States[command.state].Retry :
      !anytrue([for name in retry.ErrorEquals : startswith(name, "States.")])
    ]]]))
    error_message = "A task that has run must not be started again, since it would take its time and its rows anew."
  }
  assert {
    condition = alltrue([for job in keys(output.commands) : alltrue([
      contains(jsondecode(aws_ecs_task_definition.job[job].container_definitions)[0].environment, { name = "RETENTION_JOB", value = job }),
      aws_cloudwatch_log_metric_filter.stopped[job].pattern == "{ $.job = \"${job}\" && $.msg = \"stopped\" }",
      aws_cloudwatch_metric_alarm.out_of_time[job].metric_name == aws_cloudwatch_log_metric_filter.stopped[job].metric_transformation[0].name,
      aws_cloudwatch_metric_alarm.out_of_time[job].namespace == aws_cloudwatch_log_metric_filter.stopped[job].metric_transformation[0].namespace,
    ])])
    error_message = "Each job must have an alarm on the line that the binary logs when its time runs out."
  }
  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.task["client-globex"].policy).Statement : "${statement.Effect}${statement.Sid}" => statement.Resource } == {
      AllowBuckets              = ["arn:aws:s3:::rds-archive"]
      AllowFiles                = ["arn:aws:s3:::rds-archive/eu/globex/*"]
      AllowShareWithBucketOwner = ["arn:aws:s3:::rds-archive/eu/globex/*"]
      DenyKeepDeclaration       = ["arn:aws:s3:::rds-archive/eu/globex/_declaration.json"]
      AllowLogInToRDS           = ["arn:aws:rds-db:us-east-1:111111111111:dbuser:db-1/archiver"]
    }
    error_message = "A client's task must reach only its own folder and database, and leave its declaration alone."
  }
  assert {
    condition = { for statement in jsondecode(aws_iam_role_policy.task["warehouse-core"].policy).Statement : statement.Sid => statement.Resource } == {
      Buckets              = ["arn:aws:s3:::archive"]
      Files                = ["arn:aws:s3:::archive/*"]
      ShareWithBucketOwner = ["arn:aws:s3:::archive/*"]
      Catalog              = [for name in ["catalog", "database/archive", "table/archive/*"] : "arn:aws:glue:us-east-1:111111111111:${name}"]
      DropStagingTables    = [for name in ["catalog", "database/archive", "table/archive/retention_staging_*"] : "arn:aws:glue:us-east-1:111111111111:${name}"]
      RunStatements        = ["arn:aws:redshift:us-east-1:111111111111:cluster:core"]
      FollowStatements     = ["*"]
      LogInToRedshift      = [for name in ["dbname:core/dev", "dbuser:core/archiver"] : "arn:aws:redshift:us-east-1:111111111111:${name}"]
    }
    error_message = "A warehouse's task must reach only its own cluster, Glue databases and folders."
  }
  assert {
    condition = [
      for statement in jsondecode(aws_iam_role_policy.task["warehouse-core"].policy).Statement :
      statement.Condition.StringEquals["s3:x-amz-acl"] if contains(statement.Action, "s3:PutObjectAcl")
    ] == ["bucket-owner-full-control"]
    error_message = "A task must be able to share a file with the bucket's account, and with no one else."
  }
}

run "logins_and_catalogs" {
  variables {
    warehouses = {
      quoted   = { cluster_identifier = " Core ", database = "\"Sales\"", db_user = " \"Bo\" " }
      accented = { cluster_identifier = "core", database = "Été_DB", db_user = "AAD:Bo" }
    }
    clients = {
      acme = { location = "s3://rds-archive/", db_user_arn = "arn:aws:rds-db:us-east-1:111111111111:dbuser:db-1/archiver", glue_databases = ["lake"], iceberg_locations = ["s3://lake/acme"], catalog_id = "222222222222" }
    }
  }

  assert {
    condition = { for job in ["quoted", "accented"] : job => one([
      for statement in jsondecode(aws_iam_role_policy.task["warehouse-${job}"].policy).Statement :
      replace(join(" ", statement.Resource), "arn:aws:redshift:us-east-1:111111111111:", "") if statement.Sid == "LogInToRedshift"
      ]) } == {
      quoted   = "dbname:core/Sales dbuser:core/Bo"
      accented = "dbname:core/Été_db dbuser:core/AAD:Bo"
    }
    error_message = "A task's policy must name its login as the binary sends it."
  }
  assert {
    condition = alltrue([
      strcontains(join(" ", output.commands["client-acme"][0].arguments), "--catalog-id 222222222222"),
      strcontains(aws_iam_role_policy.task["client-acme"].policy, "arn:aws:glue:us-east-1:222222222222:database/lake"),
    ])
    error_message = "A job's catalog_id must reach its command and its policy."
  }
  assert {
    condition     = strcontains(aws_iam_role_policy.task["client-acme"].policy, "arn:aws:s3:::lake/acme/*")
    error_message = "A client's task must reach the metadata of its Iceberg tables."
  }
}

run "mistakes" {
  command = plan

  variables {
    cpu_architecture = "amd64"

    warehouses = { core = { cluster_identifier = "core", database = "dev" } }
    clients    = { acme = { location = "rds-archive", secret_arn = "arn:aws:secretsmanager:us-east-1:111111111111:secret:acme" } }
  }

  expect_failures = [var.cpu_architecture, var.warehouses, var.clients]
}
