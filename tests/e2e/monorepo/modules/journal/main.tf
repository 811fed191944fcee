# Writes to /world/log what a Stack applies and when it is destroyed, so that a test can read the order.

variable "stack" { type = string }
variable "changes" { type = set(string) }

resource "terraform_data" "change" {
  for_each = var.changes

  provisioner "local-exec" {
    command = "echo ${each.key} ${var.stack} >> /world/log"
  }
}

resource "terraform_data" "life" {
  input = var.stack

  provisioner "local-exec" {
    when    = destroy
    command = "echo destroy ${self.input} >> /world/log"
  }
}
