# The roles that start a task. None of them can reach data.

locals {
  trust = { for service, condition in {
    ecs-tasks = {}
    states    = {}
    scheduler = { "aws:SourceArn" = aws_scheduler_schedule_group.this.arn }
    } : service => jsonencode({
      Version = "2012-10-17"
      Statement = [{
        Effect    = "Allow"
        Action    = "sts:AssumeRole"
        Principal = { Service = "${service}.amazonaws.com" }
        Condition = { StringEquals = merge(condition, { "aws:SourceAccount" = local.account }) }
      }]
  }) }

  image = regex("^(?P<account>\\d+)\\.dkr\\.ecr\\.(?P<region>[^.]+)\\.[^/]+/(?P<repository>[^:@]+)", var.image)
}

resource "aws_iam_role" "schedule" {
  name               = "${var.name}-schedule"
  assume_role_policy = local.trust.scheduler
}

resource "aws_iam_role_policy" "schedule" {
  count = min(length(local.jobs), 1)

  name = "schedule"
  role = aws_iam_role.schedule.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "states:StartExecution", Resource = values(aws_sfn_state_machine.job)[*].arn }]
  })
}

resource "aws_iam_role" "workflow" {
  for_each = local.jobs

  name               = "${var.name}-${each.key}-workflow"
  assume_role_policy = local.trust.states
}

resource "aws_iam_role_policy" "workflow" {
  for_each = local.jobs

  name = "workflow"
  role = aws_iam_role.workflow[each.key].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Effect    = "Allow"
        Action    = "ecs:RunTask"
        Resource  = "${aws_ecs_task_definition.job[each.key].arn_without_revision}:*"
        Condition = { ArnEquals = { "ecs:cluster" = aws_ecs_cluster.this.arn } }
      },
      {
        Effect   = "Allow"
        Action   = ["ecs:DescribeTasks", "ecs:StopTask"]
        Resource = "arn:${local.partition}:ecs:${local.here}:task/${aws_ecs_cluster.this.name}/*"
      },
      {
        Effect    = "Allow"
        Action    = "iam:PassRole"
        Resource  = [aws_iam_role.launch.arn, aws_iam_role.task[each.key].arn]
        Condition = { StringEquals = { "iam:PassedToService" = "ecs-tasks.amazonaws.com" } }
      },
      {
        Effect   = "Allow"
        Action   = ["events:DescribeRule", "events:PutRule", "events:PutTargets"]
        Resource = "arn:${local.partition}:events:${local.here}:rule/StepFunctionsGetEventsForECSTaskRule"
      },
      { Effect = "Allow", Action = "sns:Publish", Resource = aws_sns_topic.alerts.arn },
    ]
  })
}

resource "aws_iam_role" "launch" {
  name               = "${var.name}-launch"
  assume_role_policy = local.trust.ecs-tasks
}

resource "aws_iam_role_policy" "launch" {
  name = "launch"
  role = aws_iam_role.launch.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "ecr:GetAuthorizationToken", Resource = "*" },
      {
        Effect   = "Allow"
        Action   = ["ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"]
        Resource = "arn:${local.partition}:ecr:${local.image.region}:${local.image.account}:repository/${local.image.repository}"
      },
      { Effect = "Allow", Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = "${aws_cloudwatch_log_group.this.arn}:*" },
    ]
  })
}
