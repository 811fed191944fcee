# Starting the AWS provider takes most of a run's time. This has the same output without it.

resource "terraform_data" "main" {
  input = local.retention
}

output "retention" { value = terraform_data.main.output }
