//! An apply that fails stays visible, and so does what it may have left behind.

use std::time::Duration;

use crate::support::{aws::Aws, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn an_apply_that_failed_half_way_stays_visible_until_one_succeeds() {
    let space = Space::with_world("half-way");
    let second = r#"
      resource "terraform_data" "second" {
        count = var.value == "two" ? 1 : 0
        input = terraform_data.main.output
        provisioner "local-exec" { command = "[ -e /world/go ] || { echo 'LimitExceeded' >&2; exit 1; }" }
      }
    "#;
    let stack = space.stack("app", inline(&format!("{VALUE}{second}")));
    stack.is("Applied");
    stack.edit(json!({"vars": {"value": "two"}})).is("AwaitingApproval");
    let held = stack.run_again("AwaitingApproval").saying("failed half way").saying("LimitExceeded");
    assert_eq!(held["failedApply"]["partial"], true);
    assert!(space.names("jobs").contains(&held["failedApply"]["job"].as_str().unwrap().into()));
    space.touch("go");
    assert_eq!(stack.approve(&held).is("Applied")["failedApply"], Value::Null);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_create_that_was_refused_is_tried_again_with_a_warning() {
    let space = Space::with_world("refused-create");
    space.touch("folder");
    let module = r#"
      resource "local_file" "a" {
        filename = "/world/folder/a"
        content  = "made"
      }
    "#;
    let stack = space.stack("app", with(inline(module), json!({"retry": {"maxAttempts": 2}})));
    stack.is("Failed").saying("The state does not have local_file.a");
    space.remove("folder");
    stack.run_again("Applied").saying("an earlier try to create local_file.a failed");
}

/// moto gives every database of a region the same id, so a second one is made and then cannot be read back.
#[test]
#[ignore = "needs the test cluster"]
fn a_database_that_was_made_but_not_noted_is_not_made_again() {
    set_patience(Duration::from_mins(10));
    let space = Space::with_world("leaked-create");
    let aws = Aws::start(&space);
    aws.cli("rds create-db-instance --db-instance-identifier other --engine postgres --db-instance-class db.t4g.micro");
    let database = r#"
      resource "aws_db_instance" "this" {
        engine              = "postgres"
        instance_class      = "db.t4g.micro"
        allocated_storage   = 20
        username            = "shop"
        password            = "only-an-example"
        skip_final_snapshot = true
      }
    "#;
    let stack = space.stack("app", with(inline(&format!("{AWS_PROVIDER}{database}")), Aws::runner(&space)));
    let held =
        stack.says("Interrupted", "spec.approvedPlan").saying("A create failed after the service may have accepted it");
    assert_eq!(held["untracked"], json!(["aws_db_instance.this"]));
    assert_eq!(aws.cli("rds describe-db-instances --query length(DBInstances)"), 2);
}
