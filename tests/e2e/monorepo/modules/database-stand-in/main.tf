# The provider waits minutes for a database. This has the same variables and output, and is replaced at the same change.

variable "subnet_ids" { type = list(string) }

variable "encrypted" {
  type    = bool
  default = false
}

resource "terraform_data" "main" {
  input            = var.subnet_ids
  triggers_replace = var.encrypted
}

output "storage" { value = terraform_data.main.triggers_replace ? "encrypted" : "plain" }
