//! What providers and modules do by themselves is neither a hand edit nor a reason to hold up a change.

use std::time::Duration;

use crate::support::{aws::Aws, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_checks_read_a_lost_file_and_a_timestamp_are_each_called_what_they_are() {
    let check = r#"check "reachable" {
      data "local_file" "probe" { filename = "main.tf" }
      assert {
        condition     = data.local_file.probe.content != ""
        error_message = "No answer."
      }
    }"#;
    let file = r#"resource "local_file" "settings" {
      filename = "settings.ini"
      content  = "x"
    }
    resource "terraform_data" "follower" { input = local_file.settings.id }"#;
    let (late, early) = (
        r#"resource "terraform_data" "stamp" { input = timestamp() }"#,
        r#"resource "terraform_data" "stamp" { input = plantimestamp() }"#,
    );
    for engine in ENGINES {
        let space = Space::new(&format!("habits-{engine}"));
        let cases = [
            ("check", check, "NoDrift"),
            ("file", file, "LocalFiles"),
            ("late", late, "PerpetualDiff"),
            ("early", early, "PerpetualDiff"),
        ];
        for (name, habit, reason) in cases {
            let stack =
                space.stack(name, with(inline(&format!("{VALUE}{habit}")), json!({"engine": {"name": engine}})));
            stack.is("Applied");
            let checked = stack.run_again("Applied");
            assert_eq!(
                (checked["lastRun"]["result"].as_str(), checked.drift()),
                (Some("Unchanged"), reason),
                "{}",
                *checked
            );
            let edited = stack.edit(json!({"vars": {"value": "two"}})).is("Applied");
            assert_eq!(edited["outputs"]["value"]["value"], "two", "{name}");
        }
    }
}

/// The second resource sets a tag that the first would remove, so no apply can satisfy both.
const QUARRELLING: &str = r#"
variable "cidr" { default = "10.8.0.0/16" }
variable "days" { default = 7 }
resource "aws_vpc" "main" {
  cidr_block = var.cidr
  tags       = { Name = "main" }
}
resource "aws_ec2_tag" "extra" {
  resource_id = aws_vpc.main.id
  key         = "Extra"
  value       = "yes"
}
resource "aws_cloudwatch_log_group" "main" {
  name              = "main"
  retention_in_days = var.days
}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn with_aws_only_a_hand_edit_holds_up_a_change_and_a_denied_one_stays_denied() {
    set_patience(Duration::from_mins(10));
    let space = Space::with_world("habits-aws");
    let aws = Aws::start(&space);
    let policy = json!({"policy": {"rules": [{"actions": ["delete", "replace"], "then": "Deny"}]}});
    let stack =
        space.stack("app", with(with(inline(&format!("{AWS_PROVIDER}{QUARRELLING}")), Aws::runner(&space)), policy));
    assert_eq!(stack.is("Applied").drift(), "PerpetualDiff");
    let checked = stack.run_again("Applied");
    assert_eq!((checked["lastRun"]["result"].as_str(), checked.drift()), (Some("Unchanged"), "PerpetualDiff"));

    // No run has seen this edit before the change arrives.
    aws.set_retention("main", 90);
    let held = stack
        .edit(json!({"vars": {"days": 30}}))
        .is("AwaitingApproval")
        .saying("Edited by hand: retention_in_days. To keep");
    assert_eq!((aws.retention("main"), held.drift()), (json!(90), "DriftFound"));

    // The module adopts the edit, and then wants what the state still has.
    assert_eq!(stack.edit(json!({"vars": {"days": 90}})).is("Applied")["lastRun"]["result"], "Unchanged");
    let reverted = stack.edit(json!({"vars": {"days": 7}})).is("Applied");
    // That apply has also removed the extra tag, so the diff is now in the other resource.
    assert_eq!((aws.retention("main"), reverted.drift()), (json!(7), "PerpetualDiff"));

    let denied = stack.edit(json!({"vars": {"cidr": "10.7.0.0/16"}, "interval": "10s"})).is("Denied");
    let checked = stack.until("a check", |status| status["lastRun"]["job"] != denied["lastRun"]["job"]);
    assert_eq!((checked.reason(), checked.plan_id()), ("Denied", denied.plan_id()));
}
