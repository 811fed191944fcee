//! A person sees that a plan waits, understands it, approves it, and watches it apply.

use std::time::Duration;

use super::{
    browser::{ENTER, ESCAPE},
    open,
};
use crate::{
    repositories::{Repository, in_envs, team},
    support::{aws::Aws, modules::*, *},
};

const MARKUP: &str = "<img src=x onerror=alert(1)>";

fn audit(name: &str) -> String {
    format!(
        r#"{AWS_PROVIDER}
variable "password" {{}}
resource "aws_ssm_parameter" "added" {{
  count       = "{name}" == "audit" ? 0 : 1
  name        = "/login"
  type        = "SecureString"
  value       = "made-up-value"
  description = "{MARKUP} ${{var.password}}"
}}
resource "aws_cloudwatch_log_group" "main" {{
  name              = "{name}"
  retention_in_days = 7
}}
output "group" {{ value = aws_cloudwatch_log_group.main.name }}
output "password" {{ value = var.password }}
"#
    )
}

#[test]
#[ignore = "needs the test cluster"]
fn a_merged_replacement_on_aws_is_approved_by_keyboard_and_watched_to_its_end() {
    set_patience(Duration::from_mins(6));
    let (space, project, spec) = team(Space::with_world("console-aws"));
    let aws = Aws::start(&space);
    space.secret("db", json!({"password": "made-up-passphrase"}));
    let settings = "spec: {varsFrom: [{secret: {name: db}}]}\n";
    project.push("main", &[("envs/audit/main.tf", &audit("audit")), ("envs/audit/terrace.yaml", settings)]);
    Repository::create(&space, with(spec, in_envs(Aws::runner(&space))));
    let stack = Stack::existing(&space, "envs-audit");
    stack.is("Applied");
    let (ui, page) = open(&["-n", &space.name]);
    page.shows(&["Nothing needs you", "Live"]).judge("calm");

    let pull = project.open("rename", &[("envs/audit/main.tf", &audit("audit-eu"))]);
    page.visit("/stack/console-aws/envs-audit").shows(&["2 to add, 1 to destroy"]).press("Pull request 1");
    page.shows(&["Proposed", "It would need approval", "because of name", "#1 (open)"]).judge("proposal");
    assert!(!page.text().contains("Approve…"));
    page.visit("/repository/console-aws/infra").shows(&["#1 Open", "envs-audit Asks"]).judge("repository");

    // Nobody reviews it, so after the merge its plan asks.
    page.visit("/").shows(&["Nothing needs you"]);
    pull.merge("squash");
    let held = stack.is("AwaitingApproval");
    let (id, commit) = (held.plan_id(), held["plan"]["commit"].as_str().unwrap());
    let reader = space.stack("reader", with(inline(VALUE), json!({"needs": [{"stack": "envs-audit"}]})));
    page.shows(&["Plans to approve", "held by the default policy", "HOLDS UP Stack reader"]).judge("needs-me");
    assert!(page.evaluate("document.title").as_str().unwrap().starts_with("(1) "));
    page.press("See the graph").shows_in(".node[data-held]", &["held up", "reader", "Waiting"]).judge("graph");
    assert_eq!(
        (page.texts(".node").len(), page.evaluate("document.querySelectorAll('path[data-held]').length")),
        (3, json!(1))
    );

    page.visit("/").shows(&["Plans to approve"]).keys("j").keys(ENTER);
    page.shows(&[
        "Needs approval",
        "because of the default policy",
        id,
        commit,
        "#1 (merged) No writer other than the author has approved. HOLDS UP",
        "Approve…",
    ]);
    assert_eq!(page.place(), format!("/stack/console-aws/envs-audit/plan?id={id}"));
    let resources = page.texts(".resources summary");
    assert!(
        resources[0].contains("replace aws_cloudwatch_log_group.main must be replaced because of name"),
        "{resources:?}"
    );
    assert!(resources[1].contains("create aws_ssm_parameter.added[0]"), "{resources:?}");
    page.shows_in("tr[data-forces]", &[r#""audit" "audit-eu""#])
        .shows(&[&format!("{MARKUP} ***"), "(sensitive value)"])
        .judge("plan");
    let link = page.evaluate("[...document.querySelectorAll('a.outside')].map(it => it.href)");
    let home = project.url().replace(".git", "");
    assert_eq!(link, json!([format!("{home}/commit/{commit}"), format!("{home}/pulls/1")]));

    // Escape leaves the question, and so does a second press of Enter.
    page.tab_to("Approve…").keys(ENTER).shows(&["It has 1 destructive change"]).judge("question").keys(ESCAPE);
    page.until("the button to have the focus again", || {
        page.focused() == "Approve…" && page.texts("dialog").is_empty()
    });
    page.keys(ENTER).shows(&["Cancel"]).keys(ENTER).until("the question to go", || page.texts("dialog").is_empty());
    assert!(stack.object().unwrap()["spec"]["approvedPlan"].is_null());
    page.keys(ENTER)
        .shows(&["Cancel"])
        .tab_to(&format!("Approve {id}"))
        .keys(ENTER)
        .shows(&[&format!("Approved {id}.")]);

    page.shows_in(".log", &["aws_cloudwatch_log_group.main: create complete"]).shows_in(".headline", &["Applied"]);
    page.shows(&[r#"group "audit-eu""#, "password (hidden)"]).judge("stack");
    assert_eq!([aws.retention("audit"), aws.retention("audit-eu")], [json!(null), json!(7)]);
    reader.is("Applied");

    let applied = stack.is("Applied")["history"][0].clone();
    let approver = format!("Approved by {}", applied["approvedBy"].as_str().unwrap());
    page.press("History").shows_in("tbody tr", &["Applied", &approver, &commit[..10]]).judge("history");
    page.press("2 to add, 1 to destroy").shows(&["This is the plan of run", &approver, "because of name"]);
    let run = &applied["run"];
    for part in ["plan", "outputs", "description", "history", &format!("plan&run={run}")] {
        let (code, said) = ui.call(&format!("/api/part?key=stack/console-aws/envs-audit&part={part}"), None);
        assert!(code == 200 && !said.contains("made-up-"), "{part}: {said}");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_that_changes_while_it_is_read_is_not_approved() {
    let space = Space::new("console-changed");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    let first = stack.edit(json!({"vars": {"name": "first"}})).is("AwaitingApproval");
    let (ui, page) = open(&["-n", &space.name]);
    page.press("Review the plan").press("Approve…").shows(&[&format!("Approve {}", first.plan_id())]);
    let link = page.place();

    let second = stack.after(|| _ = stack.edit(json!({"vars": {"name": "second"}})), "AwaitingApproval");
    page.shows_in("dialog", &["The plan has changed"]);
    assert_eq!(page.texts("dialog button"), ["Close"]);
    page.press("Close").shows(&["The plan has changed.", second.plan_id(), r#""a" "first""#]).judge("changed");
    assert!(!page.text().contains("Approve…") && !page.text().contains(r#""second""#));
    page.new_tab().visit(&link).shows(&["The plan has changed."]);
    assert!(!page.text().contains("Approve…"));

    // A page that has not heard of the change yet sends the old id.
    let offers: Value =
        serde_json::from_str(&ui.call("/api/part?key=stack/console-changed/app&part=offers", None).1).unwrap();
    let late = json!({"id": "1", "key": "stack/console-changed/app", "action": "approve", "plan": first.plan_id(), "basis": offers["basis"]});
    let (code, said) = ui.call("/api/act", Some(&late));
    assert!(code == 409 && said.contains("the plan has changed") && said.contains("nothing was approved"), "{said}");
    assert!(stack.object().unwrap()["spec"]["approvedPlan"].is_null());

    page.press("Show the latest plan")
        .shows(&[r#""a" "second""#])
        .press("Approve…")
        .press(&format!("Approve {}", second.plan_id()));
    assert_eq!(stack.is("Applied")["history"][0]["plan"], second.plan_id());
}

#[test]
#[ignore = "needs the test cluster"]
fn the_plan_says_why_an_approval_did_not_count_and_why_the_next_would_wait() {
    let space = Space::new("console-missed");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    let first = stack.edit(json!({"vars": {"name": "first"}})).is("AwaitingApproval");
    let edit = json!({"vars": {"name": "second"}, "approvedPlan": first.plan_id()});
    stack.after(|| _ = stack.edit(edit), "AwaitingApproval");
    stack.edit(json!({"suspend": true})).is("Suspended");

    let (_ui, page) = open(&["-n", &space.name]);
    page.visit(&format!("/stack/console-missed/app/plan?id={}", first.plan_id())).shows(&["It was the plan of run 2."]);
    page.press("Show the latest plan").shows(&[&format!("The approved plan {} was not applied", first.plan_id())]);
    page.press("Approve…").shows_in("dialog", &["nothing is applied until it is resumed"]).press("Cancel");
    page.press("Needs me").shows(&["Nothing needs you"]).keys("/").keys("app").shows(&["1 object"]);
    assert_eq!(page.place(), "/all?q=app");
}
