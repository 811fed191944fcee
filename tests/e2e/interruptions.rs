//! Applies that are stopped, killed or locked out. Each compares the state with what was really made.

use std::process::Command;

use crate::support::{modules::*, *};

fn paused<'a>(space: &'a Space, engine: &str, more: Value) -> Stack<'a> {
    let stack = space.stack("app", with(with(inline(PAUSING), more), json!({"engine": {"name": engine}})));
    space.await_file("paused");
    stack
}

fn stops_gracefully(engine: &str) {
    for how in ["eviction", "job-deletion", "timeout"] {
        let space = Space::with_world(&format!("{how}-{engine}"));
        // Long enough for a busy machine to reach the apply.
        let stack = paused(&space, engine, if how == "timeout" { json!({"timeout": "25s"}) } else { json!({}) });
        if how == "eviction" {
            let pod = stack.running_pod();
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
            let path = format!("/api/v1/namespaces/{}/pods/{pod}/eviction", space.name);
            space.try_kubectl(&["create", "--raw", &path, "-f", "-"], &eviction.to_string()).unwrap();
        } else if how == "job-deletion" {
            space.kubectl(&["delete", "jobs", "--all", "--wait=false"]);
        }
        let held = stack.is("AwaitingApproval");
        assert_eq!(held["plan"]["destructive"], json!([{"address": "terraform_data.pause", "action": "replace"}]));
        assert_eq!(
            (stack.things_in_state(), space.things(), stack.is_locked()),
            (vec!["first".into()], vec!["first".into()], false)
        );
        space.touch("go");
        stack.approve(&held).is("Applied");
        assert_eq!(stack.things_in_state(), ["first", "second"]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stopped_opentofu_saves_its_state_and_the_rest_is_planned() {
    stops_gracefully("OpenTofu");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stopped_terraform_saves_its_state_and_the_rest_is_planned() {
    stops_gracefully("Terraform");
}

/// Kills the runner from the node, which takes its whole container with it.
fn kill_runner(space: &Space, stack: &Stack) {
    let pod = space.get("pods", &stack.running_pod()).unwrap();
    let container =
        pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://");
    run("ctr", &["--namespace", "k8s.io", "tasks", "kill", "--signal", "KILL", container]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_killed_apply_waits_for_a_person_and_its_lock_is_released() {
    for (engine, victim) in
        [("OpenTofu", "runner"), ("Terraform", "runner"), ("OpenTofu", "tofu"), ("Terraform", "terraform")]
    {
        let space = Space::with_world(&format!("killed-{engine}-{victim}"));
        let stack = paused(&space, engine, json!({}));
        if victim == "runner" {
            kill_runner(&space, &stack);
        } else {
            let _ = space.try_kubectl(&["exec", &stack.running_pod(), "--", "killall", "-9", victim], "");
        }
        let held = stack.says("Interrupted", "spec.approvedPlan").saying("SIGKILL");
        assert_eq!((space.things(), space.log().len(), stack.is_locked()), (vec!["first".into()], 1, false));
        for thing in space.things().into_iter().filter(|thing| !stack.things_in_state().contains(thing)) {
            assert!(held["untracked"].as_array().unwrap().contains(&json!(format!("local_file.{thing}"))), "{held:?}");
        }
        space.touch("go");
        assert_eq!(stack.approve(&held).is("Applied")["untracked"], Value::Null);
        assert_eq!(stack.things_in_state(), space.things());
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_provider_that_dies_is_a_crash_that_a_revert_does_not_hide() {
    let space = Space::with_world("dead-provider");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    // Writing to a pipe that nobody reads holds the provider in mid-call.
    run("mkfifo", &["--mode=666", space.world("pipe").to_str().unwrap()]);
    stack.edit(inline(&format!(
        "{VALUE}resource \"local_file\" \"stuck\" {{\n filename = \"/world/pipe\"\n content = \"x\"\n}}"
    )));
    stack.says("Running", "is applying");
    let pod = stack.running_pod();
    until_true("the call to start", || space.kubectl(&["logs", &pod]).contains("create started"));
    let kill = "kill -9 $(ps | awk '/terraform-provider-loca[l]/ {print $1}')";
    let _ = space.try_kubectl(&["exec", &pod, "--", "sh", "-c", kill], "");
    stack.says("Interrupted", "a provider crashed or was killed");

    let held = stack.edit(inline(VALUE)).says("Interrupted", "no resource changes");
    assert_eq!(held["untracked"], json!(["local_file.stuck"]));
    assert_eq!(stack.approve(&held).is("Applied")["untracked"], Value::Null);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_lock_on_a_state_that_does_not_exist_yet_is_named_too() {
    for engine in ENGINES {
        let space = Space::new(&format!("locked-init-{engine}"));
        let info =
            json!({"ID": "1234", "Operation": "init", "Who": "someone@laptop", "Created": "2026-01-01T00:00:00Z"});
        let metadata = json!({"name": "lock-tfstate-default-app-terrace", "annotations": {"app.terraform.io/lock-info": info.to_string()}});
        space.apply(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": {"holderIdentity": "1234"}}));
        space
            .stack("app", with(inline(VALUE), json!({"engine": {"name": engine}})))
            .says("Waiting", "locked by someone@laptop");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_lock_that_names_no_host_is_said_to_be_perhaps_a_crashed_runs() {
    let space = Space::new("locked-by-account");
    let info = json!({"ID": "1234", "Who": "deploy-bot", "Created": "2026-01-01T00:00:00Z"});
    let metadata = json!({"name": "lock-tfstate-default-app-terrace", "annotations": {"app.terraform.io/lock-info": info.to_string()}});
    space.apply(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": {"holderIdentity": "1234"}}));
    let status = space.stack("app", inline(VALUE)).says("Waiting", "locked by deploy-bot");
    status.saying("it may be a run of this Stack that crashed").saying("terrace unlock app");
}

#[test]
#[ignore = "needs the test cluster"]
fn with_after_crash_a_killed_apply_goes_on_unasked() {
    let space = Space::with_world("after-crash");
    let hooks = json!({"afterApply": [space.hook("tell", "echo $TERRACE_RESULT >> /world/log; touch /world/go")]});
    let allow = json!({"rules": [{"then": "Allow"}]});
    let stack = paused(&space, "OpenTofu", json!({"retry": {"afterCrash": true}, "hooks": hooks, "policy": allow}));
    kill_runner(&space, &stack);
    stack.is("Applied");
    assert_eq!(space.log(), ["paused", "Interrupted", "paused", "Succeeded"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn someone_elses_lock_is_named_and_waited_for_at_no_cost() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("locked-{engine}"));
        let holder = paused(&space, engine, json!({}));
        let shared = json!({"engine": {"name": engine}, "retry": {"maxAttempts": 1}, "backend": {"config": {"secret_suffix": "app-terrace"}}});
        let pod = holder.running_pod();
        let waiter = space.stack("waiter", with(inline(PAUSING), shared));
        assert_eq!(waiter.says("Waiting", "The state is locked by").saying(&pod)["retry"], Value::Null);
        assert!(holder.is_locked());
        space.touch("go");
        assert_eq!(waiter.is("Applied")["lastRun"]["result"], "Unchanged");
        assert_eq!(space.log(), ["paused"]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_second_pod_or_a_recreated_job_applies_nothing() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("twice-{engine}"));
        // Any run of this module would apply again.
        let restless = "resource \"terraform_data\" \"always\" {\n triggers_replace = timestamp()\n provisioner \"local-exec\" { command = \"echo again >> /world/log\" }\n}";
        let more = with(
            inline(&format!("{PAUSING}{restless}")),
            json!({"drift": "Correct", "policy": {"rules": [{"then": "Allow"}]}}),
        );
        let stack = paused(&space, engine, more);
        let template = space.list("jobs")[0]["spec"]["template"]["spec"].clone();
        space.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "second"}, "spec": template}));
        space.kubectl(&["wait", "--for=condition=Ready", "pod/second", "--timeout=120s"]);
        space.touch("go");
        stack.is("Applied");
        space.apply(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "copy"}, "spec": {"template": {"spec": template}}}));
        space.kubectl(&["wait", "--for=condition=Complete", "job/copy", "--timeout=120s"]);
        assert!(space.kubectl(&["logs", "second"]).contains("Nothing is left"));
        let mut log = space.log();
        log.sort();
        assert_eq!(log, ["again", "paused"]);
    }
}

fn noisy(engine: &str, files: u32) -> Value {
    let module = r#"
        variable "files" {}
        resource "random_bytes" "noise" {
          count  = var.files
          length = 100000
        }
        resource "local_file" "last" {
          filename = "/world/last-${length(random_bytes.noise)}.thing"
          content  = "made"
        }"#;
    with(
        inline(module),
        json!({"engine": {"name": engine}, "vars": {"files": files}, "policy": {"rules": [{"then": "Allow"}]}}),
    )
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_outgrows_its_secret_is_warned_of_and_then_rescued() {
    let space = Space::with_world("rescue");
    let stack = space.stack("app", noisy("OpenTofu", 4));
    stack.is("Applied").saying("of the 1024 KiB");
    let stopped = stack.edit(noisy("OpenTofu", 7)).is("Failed");
    assert_eq!((space.things(), stack.is_locked()), (vec!["last-7".into()], false));

    let recovery = stopped.message().split('`').nth(1).unwrap().replace("kubectl", "kubectl --namespace rescue");
    try_run(Command::new("sh").args(["-c", &recovery]).current_dir(space.world("")), "").unwrap();
    let rescued = std::fs::read_to_string(space.world("rescued.tfstate")).unwrap();
    assert_eq!((rescued.matches("\"index_key\"").count(), rescued.contains("last-7.thing")), (7, true));
    stack.run_again("Failed").saying("nothing runs while they exist");

    // Deleting the copy without recovering it leaves an older state, which is not trusted.
    space.kubectl(&["delete", "secrets", "-l", "terrace.dev/role=rescue"]);
    stack.run_again("AwaitingApproval").saying("older than the last");
}

#[test]
#[ignore = "needs the test cluster"]
fn terraform_splits_a_large_state_and_needs_no_rescue() {
    let space = Space::with_world("chunked");
    let stack = space.stack("app", with(noisy("Terraform", 7), json!({"deletionPolicy": "Destroy"})));
    assert_eq!(stack.is("Applied")["resourceCount"], 8);
    stack.delete("background").is_gone();
    assert_eq!((space.things(), space.names("secrets")), (vec![], vec![]));
}
