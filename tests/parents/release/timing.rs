//! A hook's `when` and `after`.

use serde_json::{Value, json};

use super::{NO_JOBS, config_map, deployed, deployment, hook, with};

fn with_arguments(hook: &Value, argument: &str) -> Value {
    let mut changed = hook.clone();
    changed["job"]["template"]["spec"]["containers"][0]["args"] = json!([argument]);
    changed
}

#[test]
fn a_hook_that_follows_changes_runs_once_for_each_change_of_its_job() {
    let (follows, plain) = (with(hook("seed"), &json!({"when": "Changed"})), hook("migrate"));
    let hooks = |argument: &str| json!({"hooks": {"preUpgrade": [with_arguments(&plain, argument), with_arguments(&follows, argument)]}});
    let mut world = deployed(&hooks("a"));
    assert_eq!(world.edit(&json!({"resources": [deployment("web"), config_map("other", "")]})).run(), NO_JOBS);
    assert_eq!(world.edit(&hooks("b")).golden("hook-changed").run(), ["preUpgrade/seed 1>1 with 1"]);
    assert_eq!(world.annotate("terrace.dev/run", "again").run(), NO_JOBS);
    assert_eq!(world.version("2").run(), ["preUpgrade/migrate 1>2 with 2", "preUpgrade/seed 1>2 with 2"]);
}

#[test]
fn a_post_hook_that_the_workloads_need_does_not_wait_for_them() {
    let early = with(hook("schema"), &json!({"after": "Applied"}));
    let mut world = deployed(&json!({"hooks": {"postUpgrade": [hook("warm"), early]}}));
    assert_eq!(world.version("2").end_job("Complete"), "postUpgrade/schema 1>2 with 2");
    assert_eq!(world.golden("early-job-succeeded").is("RollingOut", "Deployment web").running_job(), None);
    assert_eq!(world.run(), ["postUpgrade/warm 1>2 with 2"]);
}
