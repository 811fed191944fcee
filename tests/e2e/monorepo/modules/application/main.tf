provider "aws" {
  skip_metadata_api_check = true
}

resource "aws_cloudwatch_log_group" "main" {
  name              = "/shop/application"
  retention_in_days = local.retention
}

output "retention" { value = aws_cloudwatch_log_group.main.retention_in_days }
