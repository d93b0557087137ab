output "alert_topic_arn" {
  description = "The SNS topic of every alert. A state's alert has the message attributes job and state, for filter policies."
  value       = aws_sns_topic.alerts.arn
}

output "log_group" {
  description = "The log group of every task."
  value       = aws_cloudwatch_log_group.this.name
}

output "state_machine_arns" {
  description = "Each job's state machine, to start it by hand."
  value       = { for name, machine in aws_sfn_state_machine.job : name => machine.arn }
}

output "task_role_arns" {
  description = "Each job's role, for key and bucket policies."
  value       = { for name, role in aws_iam_role.task : name => role.arn }
}
