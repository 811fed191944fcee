//! Three Stacks from one Git repository, network -> database -> application, with the real AWS provider against moto.

mod shop;

use std::time::Duration;

use self::shop::Shop;
use crate::support::*;

const APPLICATION_LOGS: &str = "/shop/application";

#[test]
#[ignore = "needs the test cluster"]
fn short_with_only_the_network_in_aws() {
    let space = Space::with_world("monorepo-short");
    let database = include_str!("modules/database-stand-in/main.tf");
    let application = include_str!("modules/application-stand-in/main.tf");
    let shop = Shop::create(&space, database, application, ["OpenTofu", "Terraform", "OpenTofu"]);
    a_commit_that_adds_a_tag_is_applied(&shop);
    a_commit_is_applied_upstream_first(&shop);
    a_hand_edit_is_reported_and_left_alone(&shop);
    a_replacement_waits_for_one_approval(&shop, "triggers_replace = false -> true");
    all_is_destroyed_in_order(&shop);
}

#[test]
#[ignore = "needs the test cluster"]
fn long_with_everything_in_aws() {
    // The provider takes minutes to replace a database, however soon moto answers.
    set_patience(Duration::from_mins(10));
    let space = Space::with_world("monorepo-long");
    let database = include_str!("modules/database/main.tf");
    let application = include_str!("modules/application/main.tf");
    let shop = Shop::create(&space, database, application, ["Terraform", "OpenTofu", "Terraform"]);
    a_commit_that_adds_a_tag_is_applied(&shop);
    a_commit_is_applied_upstream_first(&shop);
    a_hand_edit_is_reported_and_left_alone(&shop);
    a_replacement_waits_for_one_approval(&shop, "storage_encrypted = false -> true");
    assert_eq!(shop.aws.cli("rds describe-db-instances --query DBInstances[].StorageEncrypted"), json!([true]));
    hand_edits_are_undone_only_when_approved(&shop);
    all_is_destroyed_in_order(&shop);
}

#[track_caller]
fn assert_drifted(status: &Status, expected: bool) {
    assert_eq!(status.condition("Drifted")["status"] == "True", expected, "{}", **status);
}

/// A check finds the commit. A check also finds drift, and must tell the two apart.
fn a_commit_that_adds_a_tag_is_applied(shop: &Shop) {
    let commit = shop.commit(&[("network/tags.auto.tfvars", r#"tags = { Team = "payments" }"#)]);
    let status = shop.network.until("a check to find the commit", |status| {
        status.reason() == "Applied" && status["sources"][0]["commit"] == commit
    });
    assert_eq!(shop.aws.tags(&shop.vpc), json!({"Team": "payments"}));
    assert_drifted(&status, false);
    // From here on no Stack checks by itself, so every run has a known cause.
    shop.network.edit(json!({"interval": "0s"})).is("Applied");
}

/// No output changes, and only the last Stack is prompted, so nothing but the commit links the three runs.
fn a_commit_is_applied_upstream_first(shop: &Shop) {
    let changes = r#"changes = ["create", "update"]"#;
    let commit = shop.commit(&[
        ("network/changes.auto.tfvars", changes),
        ("database/changes.auto.tfvars", changes),
        ("application/changes.auto.tfvars", changes),
    ]);
    shop.retry(&shop.application, "Applied");
    assert_eq!(shop.order_of("update"), ["network", "database", "application"]);
    for stack in [&shop.network, &shop.database, &shop.application] {
        assert_eq!(stack.is("Applied")["sources"][0]["commit"], commit);
    }
}

/// The run that first meets the edit has a new commit and was asked for, and neither is a reason to undo it.
fn a_hand_edit_is_reported_and_left_alone(shop: &Shop) {
    shop.aws.set_tag(&shop.vpc, "Team", "on-call");
    let commit = shop.commit(&[("README.md", "The shop."), ("network/README.md", "Its network.")]);
    let reported = shop.retry(&shop.network, "Applied");
    assert_eq!(shop.aws.tags(&shop.vpc), json!({"Team": "on-call"}));
    assert_eq!(reported["sources"][0]["commit"], commit);
    assert_drifted(&reported, true);
    assert!(reported.condition("Drifted")["message"].as_str().unwrap().contains("aws_vpc.main"), "{}", *reported);
}

fn a_replacement_waits_for_one_approval(shop: &Shop, line_of_plan: &str) {
    let commit = shop.commit(&[("database/storage.auto.tfvars", "encrypted = true")]);
    let held = shop.retry(&shop.database, "AwaitingApproval");
    assert_eq!(held["plan"]["destructive"][0]["action"], "replace");
    assert_eq!(held["outputs"]["storage"]["value"], "plain");
    assert_eq!(held["plan"]["commit"], commit);

    // The engine pads its plan to align the values.
    let plan = shop.space.terrace(&["plan", "database"]);
    let words = plan.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.contains(line_of_plan) && words.contains(&commit[..7]), "{plan}");

    shop.space.terrace(&["approve", "database", "--yes", "--plan", held.plan_id()]);
    let approved = shop.database.until("the run after the approval", |status| {
        status["lastRun"]["job"] != held["lastRun"]["job"] && ["Applied", "AwaitingApproval"].contains(&status.reason())
    });
    assert_eq!(approved.reason(), "Applied", "{}", *approved);
    assert_eq!(approved["outputs"]["storage"]["value"], "encrypted");

    // Nothing prompts the application, which reads that output from the database's state.
    let followed = shop.application.until("the application to follow", |status| {
        status.reason() == "Applied" && status["sources"][0]["commit"] == commit
    });
    assert_eq!(followed["outputs"]["retention"]["value"], 30);
    assert_drifted(&followed, false);

    // The network ran this commit first, and met the hand edit again.
    assert_drifted(&shop.network.is("Applied"), true);
    assert_eq!(shop.aws.tags(&shop.vpc), json!({"Team": "on-call"}));
}

fn hand_edits_are_undone_only_when_approved(shop: &Shop) {
    assert_eq!(shop.aws.retention(APPLICATION_LOGS), 30);
    shop.aws.set_retention(APPLICATION_LOGS, 90);
    assert_drifted(&shop.retry(&shop.application, "Applied"), true);
    assert_eq!(shop.aws.retention(APPLICATION_LOGS), 90);

    shop.aws.delete_log_group(APPLICATION_LOGS);
    let reported = shop.retry(&shop.application, "Applied");
    assert_drifted(&reported, true);
    assert_eq!(shop.aws.retention(APPLICATION_LOGS), Value::Null);

    assert_drifted(&shop.application.after(|| _ = shop.application.approve(&reported), "Applied"), false);
    assert_eq!(shop.aws.retention(APPLICATION_LOGS), 30);
}

fn all_is_destroyed_in_order(shop: &Shop) {
    assert!(shop.aws.resources().contains(&shop.vpc));
    for stack in [&shop.network, &shop.database, &shop.application] {
        stack.delete("background");
    }
    for stack in [&shop.application, &shop.database, &shop.network] {
        stack.is_gone();
    }
    assert_eq!(shop.order_of("destroy"), ["application", "database", "network"]);
    assert_eq!(shop.aws.resources(), Vec::<String>::new());
}
