//! Approvals and switches, beside others who write the same object.

use super::{Terminal, save, terrace};
use crate::support::{manifests::*, modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn only_the_plan_that_was_shown_is_approved_and_another_manager_leaves_the_edits() {
    let space = &Space::new("cli-review");
    let declare = |more: Value| {
        let spec = with(inline(VALUE), more);
        let stack =
            json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "metadata": {"name": "app"}, "spec": spec});
        let arguments = ["apply", "--server-side", "--force-conflicts", "--field-manager=gitops", "-f", "-"];
        space.try_kubectl(&arguments, &stack.to_string()).unwrap();
        Stack::existing(space, "app")
    };
    let named = |name: &str| json!({"vars": {"name": name}});
    let stack = declare(named("a"));
    stack.is("Applied");
    terrace(space, "approve app").ends(1, "nothing to approve");
    terrace(space, "plan release/app").ends(2, "for Stacks");

    let first = declare(named("b\u{1b}[2J")).is("AwaitingApproval").saying("`terrace approve app -n cli-review`");
    let shown = terrace(space, "plan stack/app").ends(0, "must be replaced").stdout;
    assert!(shown.starts_with("Destructive changes:\n  replace terraform_data.main\n"), "{shown}");
    let plan = terrace(space, "plan app -o json").json();
    assert_eq!(
        [&plan["id"], &plan["cutShort"], &plan["outdated"]],
        [&json!(first.plan_id()), &json!(false), &json!(false)]
    );
    terrace(space, "plan app -o yaml").ends(0, "verdict: Ask");
    terrace(space, "approve app").ends(1, "no terminal");
    terrace(space, "approve app --yes").ends(2, "--plan");
    terrace(space, "approve app --yes --plan plan-0").ends(1, "nothing was approved");
    Terminal::open(space, "approve app").asks(first.plan_id()).types("\u{4}").ends(1, "This plan was not approved");
    let object = || stack.object().unwrap();
    assert_eq!(object()["spec"].get("approvedPlan"), None);

    let reading = Terminal::open(space, "approve app").asks(first.plan_id());
    let second = declare(named("c")).is("AwaitingApproval");
    reading.types("y\n").ends(3, "does not cover the new one");
    assert_eq!(object()["spec"]["approvedPlan"], first.plan_id());
    assert_eq!(stack.is("AwaitingApproval").plan_id(), second.plan_id());

    terrace(space, "suspend app").ends(0, "is suspended");
    terrace(space, "retry app").ends(0, "nothing starts");
    terrace(space, &format!("approve app --yes --plan {}", second.plan_id())).ends(0, "is suspended");
    declare(named("c"));
    let kept = object();
    assert_eq!([&kept["spec"]["approvedPlan"], &kept["spec"]["suspend"]], [&json!(second.plan_id()), &json!(true)]);
    assert!(kept["metadata"]["annotations"]["terrace.dev/run"].is_string());
    assert!(
        space.kubectl(&["get", "stack/app", "--show-managed-fields", "-o", "yaml"]).contains("manager: terrace-cli")
    );
    assert_eq!(terrace(space, "resume app").ends(0, "is resumed").stderr, "");
    stack.is("Applied");
    terrace(space, "approve app").ends(1, "already used");

    let denied = declare(with(named("d"), json!({"policy": {"rules": [{"then": "Deny"}]}}))).is("Denied");
    terrace(space, &format!("approve app --yes --plan {}", denied.plan_id())).ends(1, "cannot be approved");
    declare(json!({"suspend": true}));
    save(space, "module/main.tf", "");
    terrace(space, "apply app module").ends(1, "did not write");
    terrace(space, "apply app module --force").ends(1, "field manager gitops").saying("is suspended");
    assert_eq!(object()["spec"]["sources"], json!([{"files": {"main.tf": ""}}]));
    terrace(space, "resume app").ends(0, "spec.suspend is also set by the field manager gitops");
}

#[test]
#[ignore = "needs the test cluster"]
fn an_environments_stack_is_not_taken_over_and_a_failed_job_can_be_counted_as_done() {
    let space = &Space::with_world("cli-owned");
    space.kubectl(&["label", "namespace", "cli-owned", "terrace.dev/environment=cli-owned"]);
    let spec = with(inline(VALUE), json!({"suspend": true}));
    let stack =
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "metadata": {"name": "db"}, "spec": spec});
    let (metadata, spec) = (json!({"name": "cli-owned"}), json!({"resources": [stack]}));
    space.apply(
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Environment", "metadata": metadata, "spec": spec}),
    );
    let stack = Stack::existing(space, "db");
    stack.is("Suspended");
    save(space, "module/main.tf", "");
    for line in ["apply db module", "destroy db --yes"] {
        terrace(space, line).ends(1, "comes from Environment cli-owned");
    }
    terrace(space, "resume db").ends(0, "also set by Environment cli-owned");
    until_true("the Environment to suspend it again", || stack.object().unwrap()["spec"]["suspend"] == true);

    let hooks = json!({"preInstall": [hook_that(space, "migrate", "exit 3")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    release.is("Failed");
    terrace(space, "retry db --succeeded").ends(1, "release/NAME");
    terrace(space, "retry release/app --succeeded=another").ends(1, "not another");
    terrace(space, "retry release/app --succeeded").ends(0, "counts as done");
    release.runs(V1);
    assert_eq!(space.log().len(), 1);
    terrace(space, "retry release/app --succeeded").ends(1, "no failed Job");
}
