//! Runs that fail, and Pods that cannot start.

use jiff::Timestamp;

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_failing_plan_backs_off_gives_up_and_tries_again_each_interval() {
    let space = Space::with_world("backoff");
    let module = "\ndata \"local_file\" \"needed\" {\n filename = \"/world/needed\"\n}";
    let stack = space.stack(
        "app",
        with(
            inline(module),
            json!({"retry": {"maxAttempts": 3, "backoffScale": "8s", "maxDelay": "6s"}, "interval": "8s"}),
        ),
    );
    let delay = |status: &Status| {
        let [ended, next] = [&status["lastRun"]["finishedAt"], &status["retry"]["nextAt"]]
            .map(|time| time.as_str().unwrap().parse::<Timestamp>().unwrap());
        next.duration_since(ended).as_secs()
    };
    assert_eq!(
        delay(&stack.says("Retrying", "attempt 1 of 3").saying("main.tf:2: Read local file data source error")),
        4
    );
    assert_eq!(delay(&stack.says("Retrying", "attempt 2 of 3")), 6);
    let failed = stack.is("Failed");
    assert_eq!((delay(&failed), &failed.condition("Stalled")["status"]), (8, &json!("True")));
    space.touch("needed");
    assert_eq!(stack.is("Applied")["retry"], Value::Null);
}

#[test]
#[ignore = "needs the test cluster"]
fn invalid_configuration_stops_at_once_with_its_file_and_line() {
    for engine in ENGINES {
        let space = Space::new(&format!("invalid-{engine}"));
        let cases = [
            ("syntax", "\n\nresource \"terraform_data\" \"a\" {", "main.tf:3: Unclosed configuration block"),
            ("reference", "\noutput \"o\" { value = var.absent }", "main.tf:2: Reference to undeclared input variable"),
            ("variable", "variable \"needed\" {}", "main.tf:1: No value for required variable"),
        ];
        let stacks =
            cases.map(|(name, module, _)| space.stack(name, with(inline(module), json!({"engine": {"name": engine}}))));
        for (stack, (_, _, error)) in stacks.iter().zip(cases) {
            assert_eq!(stack.is("Failed").saying(error)["retry"]["count"], 1);
        }
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_path_without_a_module_is_refused_rather_than_taken_as_empty() {
    let space = Space::new("no-module");
    let stack = space.stack("app", json!({"sources": [{"files": {"main.tf": VALUE}, "into": "app"}]}));
    stack.is("Failed").saying("no configuration files");
    stack.edit(json!({"path": "absent"})).is("Failed").saying("no folder absent");
    stack
        .edit(json!({"path": "app", "engine": {"image": "localhost/busybox:1.0.0"}}))
        .is("Failed")
        .saying("no `tofu` on its PATH");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_pod_that_cannot_start_says_so_and_gives_way_to_a_mended_spec() {
    let space = Space::new("stuck");
    let stack = space.stack(
        "app",
        with(inline(VALUE), json!({"engine": {"image": "localhost/absent:1", "imagePullPolicy": "Never"}})),
    );
    if sees_pods() {
        stack.says("Waiting", "cannot pull the image localhost/absent:1");
        stack
            .edit(json!({"engine": null, "runner": {"scheduling": {"nodeSelector": {"no": "such"}}}}))
            .says("Waiting", "cannot be scheduled");
    } else {
        stack.says("Waiting", "its Pod has not started");
    }
    stack.edit(json!({"engine": null, "runner": null})).is("Applied");
    until_true("the stuck Jobs to go", || space.names("jobs").len() == 1);
}
