//! Modules for the tests. A "thing" is a file `/world/NAME.thing`.

use super::{Value, json};

pub fn inline(module: &str) -> Value {
    json!({"sources": [{"files": {"main.tf": module}}]})
}

/// Updates in place when `value` changes, and is replaced when `name` does.
pub const VALUE: &str = r#"
variable "value" { default = "one" }
variable "name" { default = "a" }
resource "terraform_data" "main" {
  input            = var.value
  triggers_replace = var.name
}
output "value" { value = terraform_data.main.output }
"#;

/// About 1.2 MiB of state that does not compress. That is more than one Secret holds, so it is rescued in two parts.
pub const NOISE: &str = r#"
resource "terraform_data" "noise" {
  count = 9
  input = join("", [for step in range(1000) : base64sha512("${count.index}/${step}")])
}
"#;

/// One thing for each of `names`.
pub const THINGS: &str = r#"
variable "names" { default = ["a"] }
resource "local_file" "thing" {
  for_each = toset(var.names)
  filename = "/world/${each.key}.thing"
  content  = "made"
}
output "count" { value = length(local_file.thing) }
"#;

/// Makes the thing `first`, logs `paused` and waits for `/world/go`, then makes the thing `second`.
pub const PAUSING: &str = r#"
resource "local_file" "first" {
  filename = "/world/first.thing"
  content  = "made"
}
resource "terraform_data" "pause" {
  depends_on = [local_file.first]
  provisioner "local-exec" {
    command = "echo paused >> /world/log; touch /world/paused; until [ -e /world/go ]; do sleep 0.2; done"
  }
}
resource "local_file" "second" {
  depends_on = [terraform_data.pause]
  filename   = "/world/second.thing"
  content    = "made"
}
"#;

/// Logs `create NAME` and `destroy NAME`.
pub const LOGGING: &str = r#"
variable "name" { default = "a" }
resource "terraform_data" "logged" {
  triggers_replace = var.name
  provisioner "local-exec" {
    command = "echo create ${var.name} >> /world/log; [ ! -e /world/fail ]"
  }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroy ${self.triggers_replace} >> /world/log"
  }
}
"#;

/// Holds a run before its plan until `/world/plan` exists.
pub fn pause_before_plan() -> Value {
    json!({"runner": {"prepare": ["sh", "-c", "touch /world/preparing; until [ -e /world/plan ]; do sleep 0.2; done"]}})
}

/// What every module for [`super::aws::Aws`] begins with.
pub const AWS_PROVIDER: &str = r#"
provider "aws" {
  skip_metadata_api_check = true
}
"#;
