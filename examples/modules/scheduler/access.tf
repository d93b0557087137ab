# What each job's tasks may reach. None may change a bucket's lifecycle rules, or drop a Glue table.

locals {
  # IAM compares letter case, so a login is spelt as the binary sends it: with A to Z in lower case, unless it is in quotes or has a colon.
  logins = { for name, w in var.warehouses : name => {
    for kind, text in { dbuser = w.db_user, dbname = w.database } : kind => try(
      regex("^\"(.+)\"$", trimspace(text))[0],
      regex("^.*:.*$", trimspace(text)),
      join("", [for letter in regexall(".", trimspace(text)) : can(regex("[A-Z]", letter)) ? lower(letter) : letter]),
    ) if w.db_user != null
  } }
  clusters = { for name, w in var.warehouses : name => lower(trim(w.cluster_identifier, "\"' \t\r\n")) if w.cluster_identifier != null }
  catalogs = { for name, job in local.jobs : name => "arn:${local.partition}:glue:${local.region}:${replace(coalesce(job.catalog, local.account), "/[- ]/", "")}" }

  # A folder is "bucket/prefix/".
  reach = merge(
    { for name, w in var.warehouses : "warehouse-${name}" => {
      folders        = [for location in w.locations : "${trim(substr(trimspace(location), 5, -1), "/")}/"]
      glue_databases = w.glue_databases
      keys           = w.kms_key_arns
      secrets        = compact([w.secret_arn])
      rds_users      = []
      warehouses     = [w.workgroup_arn != null ? w.workgroup_arn : "arn:${local.partition}:redshift:${local.here}:cluster:${local.clusters[name]}"]
      redshift_logins = [
        for kind, login in local.logins[name] : "arn:${local.partition}:redshift:${local.here}:${kind}:${local.clusters[name]}/${login}"
      ]
    } },
    { for name, c in var.clients : "client-${name}" => {
      folders = concat(
        ["${trim(substr(trimspace(c.location), 5, -1), "/")}/${name}/"],
        [for location in c.iceberg_locations : "${trim(substr(trimspace(location), 5, -1), "/")}/"],
      )
      glue_databases  = c.glue_databases
      keys            = c.kms_key_arns
      secrets         = compact([c.secret_arn])
      rds_users       = compact([c.db_user_arn])
      warehouses      = []
      redshift_logins = []
    } },
  )

  access = { for name, reach in local.reach : name => {
    RunStatements = {
      actions   = ["redshift-data:ExecuteStatement", "redshift-data:BatchExecuteStatement"]
      resources = reach.warehouses
    }
    FollowStatements = {
      actions   = ["redshift-data:DescribeStatement", "redshift-data:GetStatementResult", "redshift-data:CancelStatement", "redshift-data:ListStatements"]
      resources = [for warehouse in reach.warehouses : "*"]
    }
    LogInToRedshift = { actions = ["redshift:GetClusterCredentials"], resources = reach.redshift_logins }
    LogInToRDS      = { actions = ["rds-db:connect"], resources = reach.rds_users }
    Secrets         = { actions = ["secretsmanager:GetSecretValue"], resources = reach.secrets }
    Keys            = { actions = ["kms:Decrypt", "kms:GenerateDataKey"], resources = reach.keys }
    Catalog = {
      actions = [
        "glue:GetDatabase", "glue:GetTable", "glue:CreateTable", "glue:UpdateTable", "glue:GetPartition", "glue:GetPartitions",
        "glue:BatchGetPartition", "glue:CreatePartition", "glue:BatchCreatePartition", "glue:UpdatePartition", "glue:BatchUpdatePartition",
        "glue:DeletePartition", "glue:BatchDeletePartition",
      ]
      resources = distinct(flatten([for database in reach.glue_databases : formatlist(
        "${local.catalogs[name]}:%s", ["catalog", "database/${lower(database)}", "table/${lower(database)}/*"]
      )]))
    }
    DropStagingTables = {
      actions = ["glue:DeleteTable"]
      resources = distinct(flatten([for database in reach.glue_databases : formatlist(
        "${local.catalogs[name]}:%s", ["catalog", "database/${lower(database)}", "table/${lower(database)}/retention_staging_*"]
      ) if length(reach.warehouses) > 0]))
    }
    # Without ListBucket, S3 calls a missing file denied.
    Buckets = {
      actions = [
        "s3:ListBucket", "s3:ListBucketVersions", "s3:ListBucketMultipartUploads",
        "s3:GetBucketObjectLockConfiguration", "s3:GetEncryptionConfiguration", "s3:GetLifecycleConfiguration", "s3:GetIntelligentTieringConfiguration",
      ]
      resources = distinct([for folder in reach.folders : "arn:${local.partition}:s3:::${split("/", folder)[0]}"])
    }
    Files = {
      actions = [
        "s3:GetObject", "s3:PutObject", "s3:AbortMultipartUpload", "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:GetObjectTagging",
        "s3:PutObjectTagging", "s3:RestoreObject", "s3:GetObjectRetention", "s3:PutObjectRetention", "s3:GetObjectLegalHold", "s3:PutObjectLegalHold",
      ]
      resources = [for folder in reach.folders : "arn:${local.partition}:s3:::${folder}*"]
    }
    ShareWithBucketOwner = {
      actions   = ["s3:PutObjectAcl"]
      resources = [for folder in reach.folders : "arn:${local.partition}:s3:::${folder}*"]
      condition = { StringEquals = { "s3:x-amz-acl" = "bucket-owner-full-control" } }
    }
    # A client's declaration names the host that is given the password, so only an apply may write it.
    KeepDeclaration = {
      effect    = "Deny"
      actions   = ["s3:PutObject", "s3:PutObjectAcl", "s3:PutObjectTagging", "s3:DeleteObject", "s3:DeleteObjectVersion"]
      resources = [for folder in reach.folders : "arn:${local.partition}:s3:::${folder}_declaration.json" if length(reach.warehouses) == 0]
    }
  } }
}

resource "aws_iam_role" "task" {
  for_each = local.jobs

  name               = "${var.name}-${each.key}-task"
  assume_role_policy = local.trust.ecs-tasks
}

resource "aws_iam_role_policy" "task" {
  for_each = local.jobs

  name = "task"
  role = aws_iam_role.task[each.key].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      for sid, rule in local.access[each.key] : merge(
        { Sid = sid, Effect = try(rule.effect, "Allow"), Action = rule.actions, Resource = rule.resources },
        try({ Condition = rule.condition }, {}),
      ) if length(rule.resources) > 0
    ]
  })
}
