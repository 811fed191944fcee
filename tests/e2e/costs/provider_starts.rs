//! Which commands of a run start the providers.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use super::last_log;
use crate::support::{aws::Aws, modules::*, *};

const PROVIDER: &str = "terraform {\n required_providers {\n random = { source = \"example.com/acme/random\" }\n}\n}\n";
/// It notes the command that has started it, and then is the image's own `random`.
const NOTING: &str = r"#!/bin/sh
tr '\0' '\n' </proc/$PPID/cmdline | sed -n 2p >>/world/log
exec /usr/share/terraform/plugins/registry.*/hashicorp/random/*/*/terraform-provider-random*
";

fn write_script(space: &Space, path: &str, script: &str) {
    git::write_files(&space.world(""), &[(path, script)]);
    fs::set_permissions(space.world(path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes `script` the provider `example.com/acme/NAME`, and returns the mount that a Pod needs for it.
fn provide(space: &Space, name: &str, script: &str) -> Value {
    let platform = format!("linux_{}", run("dpkg", &["--print-architecture"]).trim());
    write_script(space, &format!("plugins/acme/{name}/1.0.0/{platform}/terraform-provider-{name}"), script);
    json!({"name": "world", "subPath": "plugins", "mountPath": "/usr/share/terraform/plugins/example.com"})
}

#[test]
#[ignore = "needs the test cluster"]
fn showing_a_plan_starts_no_provider_and_still_follows_its_schema() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("starts-{engine}"));
        let mounts = json!([{"name": "world", "mountPath": "/world"}, provide(&space, "random", NOTING)]);
        let spec = json!({"engine": {"name": engine}, "runner": {"volumeMounts": mounts}});
        let module = format!("{PROVIDER}resource \"random_password\" \"main\" {{ length = 20 }}");
        let stack = space.stack("app", with(inline(&module), spec));
        stack.is("Applied");

        // Only the state still names the password's type.
        stack.edit(inline(&format!("{PROVIDER}resource \"random_pet\" \"main\" {{}}"))).is("AwaitingApproval");
        let text = space.secret_values("app-terrace-plan")["plan.txt"].as_str().unwrap().replace(' ', "");
        assert!(text.contains("-result=(sensitivevalue)") && text.contains("+separator=\"-\""), "{text}");
        let mut starters = space.log();
        starters.dedup();
        assert_eq!(starters, ["run", "plan", "apply", "plan", "run", "plan"], "{}", last_log(&space, &stack));
    }
}

const LOADED_AGAIN: &str = "The engine now loads the providers itself";
/// The two log groups differ only in their provider and their retention.
const TWO_REGIONS: &str = r#"
terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}
provider "aws" {
  alias                   = "far"
  region                  = "us-east-2"
  skip_metadata_api_check = true
}
resource "aws_cloudwatch_log_group" "near" {
  name              = "main"
  retention_in_days = 7
}
resource "aws_cloudwatch_log_group" "far" {
  provider          = aws.far
  name              = "main"
  retention_in_days = 30
}
data "aws_region" "near" {}
data "aws_region" "far" { provider = aws.far }
output "regions" { value = "${data.aws_region.near.region} ${data.aws_region.far.region}" }
output "parsed" { value = provider::aws::arn_parse(aws_cloudwatch_log_group.far.arn).region }
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_with_kept_schemas_keeps_each_configuration_apart_and_its_errors_are_the_engines() {
    set_patience(Duration::from_mins(10));
    for engine in ENGINES {
        let space = Space::with_world(&format!("relay-{engine}"));
        let aws = Aws::start(&space);
        let module = |more: &str| inline(&format!("{AWS_PROVIDER}{TWO_REGIONS}{more}"));
        // Only a wrapper around the engine knows the region.
        let wrapper = "#!/bin/sh\nAWS_REGION=eu-central-1 exec /usr/local/bin/${0##*/} \"$@\"\n";
        write_script(&space, "bin/tofu", wrapper);
        write_script(&space, "bin/terraform", wrapper);
        let runner = json!({"env": [{"name": "PATH", "value": "/world/bin:/usr/bin:/bin"}]});
        let spec = json!({"engine": {"name": engine}, "retry": {"maxAttempts": 1}, "runner": runner});
        let spec = with(Aws::runner(&space), spec);
        let stack = space.stack("app", with(module(r#"resource "aws_sns_topic" "old" {}"#), spec));
        assert_eq!(stack.is("Applied").drift(), "NoDrift");
        assert_eq!(stack.outputs(), json!({"regions": "eu-central-1 us-east-2", "parsed": "us-east-2"}));
        assert!(!last_log(&space, &stack).contains(LOADED_AGAIN), "{}", last_log(&space, &stack));

        // Only the state still names the topic's type.
        aws.cli("logs put-retention-policy --region us-east-2 --log-group-name main --retention-in-days 90");
        stack.edit(module("")).is("AwaitingApproval");
        let text = space.secret_values("app-terrace-plan")["plan.txt"].as_str().unwrap().replace(' ', "");
        assert!(text.contains("retention_in_days=90->30") && text.contains("0toadd,1tochange,1todestroy"), "{text}");
        assert!(!last_log(&space, &stack).contains(LOADED_AGAIN), "{}", last_log(&space, &stack));

        // The engine can suggest a type only if it has all the schemas.
        stack.edit(module(r#"resource "aws_sqs_queu" "new" {}"#)).is("Failed").saying("\"aws_sqs_queue\"?");
        assert!(last_log(&space, &stack).contains(LOADED_AGAIN));
    }
}

/// The runner can start it once, for its schemas, and the engine at any time.
const UNRELIABLE: &str = r#"#!/bin/sh
[ "$(cat /proc/$PPID/comm)" != terrace ] || mkdir /tmp/started || exit 1
exec /aws-provider/*/hashicorp/aws/*/*/terraform-provider-aws*
"#;
const FORGIVING: &str = r#"
terraform {
  required_providers {
    aws = { source = "example.com/acme/aws" }
  }
}
provider "aws" { skip_metadata_api_check = true }
output "region" { value = try(provider::aws::arn_parse("arn:aws:sns:us-east-2:123456789012:a").region, "unanswered") }
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_call_that_the_relay_has_lost_changes_no_plan() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("relay-fault-{engine}"));
        Aws::start(&space);
        let mut spec = with(Aws::runner(&space), json!({"engine": {"name": engine}}));
        spec["runner"]["volumeMounts"].as_array_mut().unwrap().push(provide(&space, "aws", UNRELIABLE));
        let stack = space.stack("app", with(inline(FORGIVING), spec));
        stack.is("Applied");
        assert_eq!(stack.outputs(), json!({"region": "us-east-2"}));
        assert!(last_log(&space, &stack).contains("A call could not be passed on to example.com/acme/aws"));

        let lock = r#"provider "example.com/acme/aws" { version = "1.0.0" }"#;
        let sources = json!([{"files": {"main.tf": FORGIVING, ".terraform.lock.hcl": lock}}]);
        for (name, value) in [("PLAN_WITHOUT_RELAY", "true"), ("TF_CLI_ARGS_init", "-lockfile readonly")] {
            let direct = json!({"sources": sources, "runner": {"env": [{"name": name, "value": value}]}});
            stack.after(|| _ = stack.edit(direct), "Applied");
            assert!(!last_log(&space, &stack).contains(LOADED_AGAIN), "{name}");
        }
    }
}
