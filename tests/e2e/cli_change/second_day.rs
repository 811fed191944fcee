//! A team's work on a Stack that exists: trying a change, replacing a resource, mending the state, and looking back.

use std::time::Duration;

use super::{piped, save, terrace};
use crate::support::{aws::Aws, modules::*, *};

fn logs(days: u32) -> String {
    format!(
        r#"{AWS_PROVIDER}
resource "aws_cloudwatch_log_group" "main" {{
  name              = "main"
  retention_in_days = {days}
}}"#
    )
}

#[test]
#[ignore = "needs the test cluster"]
fn a_proposal_has_the_id_that_the_stack_then_has() {
    set_patience(Duration::from_mins(5));
    let space = Space::with_world("second-proposal");
    let aws = Aws::start(&space);
    let stack = space.stack("app", with(inline(&logs(7)), Aws::runner(&space)));
    stack.is("Applied");
    let state = space.state(&stack.state_secret());

    save(&space, "next/main.tf", &logs(30));
    let proposed = terrace(&space, "plan app --from next -o json").saying("retention_in_days").json();
    assert_eq!((aws.retention("main"), space.state(&stack.state_secret())), (json!(7), state));

    let asking = json!({"policy": {"rules": [{"actions": ["update"], "then": "Ask"}]}});
    let held = stack.edit(with(inline(&logs(30)), asking)).is("AwaitingApproval");
    assert_eq!(proposed["id"], held["plan"]["id"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_in_s3_is_read_and_mended_through_runs() {
    set_patience(Duration::from_mins(5));
    let space = Space::with_world("second-exec");
    let aws = Aws::start(&space);
    let stack = space.stack("app", with(with(inline(&logs(7)), Aws::runner(&space)), Aws::backend("app")));
    stack.is("Applied");

    let state = terrace(&space, "state pull app").json();
    assert_eq!(state["resources"][0]["type"], "aws_cloudwatch_log_group");
    piped(&space, "exec app -- state rm aws_cloudwatch_log_group.main", "").ends(3, "--yes --plan");
    terrace(&space, "exec app -- state list").ends(0, "aws_cloudwatch_log_group.main");
    assert_eq!(aws.retention("main"), json!(7));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_replacement_waits_for_an_approver_whom_the_history_names() {
    let space = Space::new("second-replan");
    let module = r#"resource "terraform_data" "one" {}
    output "id" { value = terraform_data.one.id }"#;
    let stack = space.stack("app", inline(module));
    let first = stack.is("Applied")["outputs"]["id"]["value"].clone();

    terrace(&space, "replan app --replace terraform_data.one").ends(3, "terraform_data.one");
    let held = stack.is("AwaitingApproval");
    let forged = format!("terrace.dev/approved-by={} {} someone-else", space.uid("stacks", "app"), held.plan_id());
    let refusal = space.try_kubectl(&["annotate", "stack", "app", &forged], "").unwrap_err();
    assert!(refusal.contains("must end with your own name"), "{refusal}");

    terrace(&space, &format!("approve app --yes --plan {}", held.plan_id())).ends(0, "");
    let second = stack.is("Applied")["outputs"]["id"]["value"].clone();
    assert_ne!(first, second);
    assert_eq!(stack.run_again("Applied")["outputs"]["id"]["value"], second);

    let me = space.kubectl(&["auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"]);
    terrace(&space, "history app").ends(0, me.trim());
}
