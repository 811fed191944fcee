//! The plain path, and the shapes that a Stack can take.

use crate::support::{modules::*, *};

fn versions(space: &Space) -> Vec<Value> {
    let objects =
        ["stacks", "jobs", "secrets", "configmaps", "leases"].into_iter().flat_map(|resource| space.list(resource));
    objects.map(|object| json!([object["metadata"]["name"], object["metadata"]["resourceVersion"]])).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_first_example_applies_follows_edits_and_then_writes_nothing() {
    let space = Space::new("hello");
    space.kubectl(&["apply", "-f", &format!("{PROJECT}/examples/hello.yaml")]);
    space.kubectl(&["wait", "--for", "condition=Ready", "stack/hello", "--timeout", "180s"]);
    let stack = Stack::existing(&space, "hello");
    assert_eq!(stack.outputs(), json!({"greeting": "Hello, world!"}));
    let status = stack.status();
    assert_eq!([&status["resourceCount"], &status["plan"]["add"]], [1, 1]);
    assert_eq!([&status["lastRun"]["result"], &status["sources"][0]["type"]], ["Applied", "files"]);

    for name in ["a", "b", "c"] {
        stack.edit(json!({"vars": {"name": name}})).is("Applied");
        assert_eq!(stack.outputs()["greeting"], format!("Hello, {name}!"));
    }
    stack.jobs_have_ended();
    until_true("old Jobs to be pruned", || space.names("jobs").len() == 2);

    let settled = versions(&space);
    // A sync that is forced on a settled Stack must find nothing to write either.
    space.kubectl(&["annotate", "serviceaccount", "terrace-runner", "example.com/touched=yes"]);
    linger();
    assert_eq!(versions(&space), settled);
    assert_eq!(updates_mentioning("stack-hello-"), [""; 0]);
}

#[test]
#[ignore = "needs the test cluster"]
fn awkward_names_work_with_both_engines() {
    let space = Space::new("names");
    let longest = format!("{}.{}-1", "a".repeat(200), "b".repeat(50));
    let names = [(longest.as_str(), "Terraform"), ("123", "Terraform"), ("app.v2-1", "OpenTofu")];
    let stacks = names.map(|(name, engine)| {
        space.stack(name, with(inline(VALUE), json!({"engine": {"name": engine}, "vars": {"value": name}})))
    });
    for stack in &stacks {
        let status = stack.is("Applied");
        assert_eq!(space.secret_values(status["outputsSecret"].as_str().unwrap())["value"], stack.name);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_modes_plan_apply_and_destroy_and_suspend_holds_them() {
    let space = Space::with_world("modes");
    let stack = space.stack("app", with(inline(THINGS), json!({"mode": "Plan"})));
    assert_eq!(stack.is("Planned").saying("1 to add").condition("Ready")["status"], "True");
    stack.edit(json!({"mode": "Apply", "suspend": true})).is("Suspended");
    linger();
    assert_eq!((space.things().len(), space.names("jobs").len()), (0, 1));

    stack.edit(json!({"suspend": false})).is("Applied");
    let held = stack.edit(json!({"mode": "Destroy"})).is("AwaitingApproval");
    assert_eq!(space.things(), ["a"]);
    assert_eq!(stack.approve(&held).is("Destroyed")["resourceCount"], 0);
    let mut secrets = space.names("secrets");
    secrets.retain(|name| !name.starts_with("app-terrace-run-"));
    assert_eq!((space.things(), secrets, space.names("leases")), (vec![], vec![], vec![]));

    stack.edit(json!({"mode": "Apply"})).is("Applied");
    assert_eq!(space.things(), ["a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn the_runner_gets_all_that_the_spec_gives_it() {
    let space = Space::new("runner");
    space.config_map("mounted", json!({"text": "from a volume"}));
    space.config_map("environment", json!({"TF_VAR_from": "from envFrom"}));
    let module = r#"
        variable "literal" {}
        variable "from" {}
        output "all" { value = [var.literal, var.from, file("/mounted/text"), file("prepared")] }"#;
    let runner = json!({
        "serviceAccountName": "own",
        "env": [{"name": "TF_VAR_literal", "value": "$(HOME) $$ ${x}"}, {"name": "EMPTY", "value": ""}],
        "envFrom": [{"configMapRef": {"name": "environment"}}, {"secretRef": {"name": "absent", "optional": true}}],
        "prepare": ["sh", "-c", "printf %s \"$1\" > prepared", "sh", "$(HOME); `x`"],
        "volumes": [{"name": "mounted", "configMap": {"name": "mounted"}}],
        "volumeMounts": [{"name": "mounted", "mountPath": "/mounted"}],
        "podMetadata": {"labels": {"team": "data"}, "annotations": {"example.com/note": "x"}},
        "resources": {"limits": {"memory": "1Gi", "cpu": 0.2}},
        "imagePullSecrets": [{"name": "registry"}],
        "scheduling": {"nodeSelector": {"kubernetes.io/os": "linux"}, "tolerations": [{"key": "spot", "operator": "Exists"}]},
    });
    let stack = space.stack("app", with(inline(module), json!({"runner": runner})));
    stack.is("Waiting").saying("ServiceAccount own does not exist");
    space.kubectl(&["create", "serviceaccount", "own"]);
    stack.says("Retrying", "needs the Role in manifests/runner");
    space.kubectl(&["create", "rolebinding", "own", "--role=terrace-runner", "--serviceaccount=runner:own"]);

    let status = stack.run_again("Applied");
    assert_eq!(
        status["outputs"]["all"]["value"],
        json!(["$(HOME) $$ ${x}", "from envFrom", "from a volume", "$(HOME); `x`"])
    );
    let pod = space.list("pods").remove(0);
    assert_eq!(
        [&pod["metadata"]["labels"]["team"], &pod["metadata"]["annotations"]["example.com/note"]],
        ["data", "x"]
    );
    assert_eq!(pod["metadata"]["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"], "false");
    let spec = &pod["spec"];
    assert_eq!(
        [&spec["containers"][0]["resources"]["limits"]["memory"], &spec["imagePullSecrets"][0]["name"]],
        ["1Gi", "registry"]
    );
    assert_eq!([&spec["nodeSelector"]["kubernetes.io/os"], &spec["tolerations"][0]["key"]], ["linux", "spot"]);
    assert_eq!(spec["terminationGracePeriodSeconds"], 900);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_bad_spec_is_named_and_leaves_the_running_apply_alone() {
    let space = Space::with_world("bad-spec");
    let stack = space.stack("app", inline(PAUSING));
    space.await_file("paused");
    stack.edit(json!({"path": "../outside"})).is("InvalidSpec").saying("spec.path");
    space.touch("go");
    space.await_file("second.thing");
    stack.edit(json!({"path": ""})).is("Applied");
    assert_eq!(space.log(), ["paused"]);

    for (spec, complaint) in [
        (json!({"sources": [{"files": {}, "configMap": {"name": "x"}}]}), "exactly one of"),
        (json!({"backend": {"type": "local"}}), "would die with the Pod"),
        (json!({"interval": "hourly"}), "spec.interval"),
    ] {
        let refused =
            space.try_kubectl(&["patch", "stack", "app", "--type=merge", "-p", &json!({"spec": spec}).to_string()], "");
        assert!(refused.as_ref().unwrap_err().contains(complaint), "{refused:?}");
    }
}
