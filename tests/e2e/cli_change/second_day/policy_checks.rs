//! The real conftest judges a plan.

use super::{Backend, account, log_groups};
use crate::{
    cli_change::{save, terrace},
    support::*,
};

const POLICY: &str = r#"
package main

deny contains message if {
    some change in input.resource_changes
    change.change.after.retention_in_days > 90
    message := sprintf("%s keeps logs for over 90 days", [change.address])
}
"#;

fn conftest_judges(backend: Backend) {
    let (space, aws, spec) = account("conftest", backend);
    run("load-test-image", &["conftest"]);
    let files =
        |days| json!({"sources": [{"files": {"main.tf": log_groups(&[("main", days)]), "policy/logs.rego": POLICY}}]});
    let check =
        |then| json!({"policy": {"checks": [{"name": "opa", "command": ["conftest", "test", "-"], "then": then}]}});
    let image = json!({"engine": {"image": "localhost/conftest:test"}});
    let stack = space.stack("app", with(with(spec, image), with(files(7), check("Deny"))));
    stack.is("Applied");

    let objection = "aws_cloudwatch_log_group.main keeps logs for over 90 days";
    save(&space, "next/main.tf", &log_groups(&[("main", 365)]));
    save(&space, "next/policy/logs.rego", POLICY);
    terrace(&space, "plan app --from next --include next/policy").ends(1, objection);

    let denied = stack.edit(files(365)).says("Denied", objection);
    terrace(&space, &format!("approve app --yes --plan {}", denied.plan_id())).ends(1, "denied");
    let held = stack.edit(check("Ask")).says("AwaitingApproval", objection);
    assert_eq!(aws.retention("main"), json!(7));
    stack.approve(&held).is("Applied");
    assert_eq!(aws.retention("main"), json!(365));

    // A check that cannot run has allowed nothing.
    let missing =
        json!({"policy": {"checks": [{"name": "opa", "command": ["conftset"]}]}, "retry": {"maxAttempts": 1}});
    stack
        .edit(with(files(30), missing))
        .until("a failure", |it| it.message().contains("conftset") && it.reason() != "Running");
    assert_eq!(aws.retention("main"), json!(365));
}

#[test]
#[ignore = "needs the test cluster"]
fn conftest_denies_or_holds_a_plan_on_s3() {
    conftest_judges(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn conftest_denies_or_holds_a_plan_in_a_secret() {
    conftest_judges(Backend::Default);
}
