//! Jobs and Pods that admission has changed.

use serde_json::{Value, json};

use super::{deployed, hook};

#[test]
fn a_job_is_let_go_and_kept_with_the_template_that_admission_gave_it() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let name = world.version("2").sync().sync().names("Job").pop().unwrap();
    let mut template = world.get("Job", &name)["spec"]["template"].clone();
    template["spec"]["containers"][0]["image"] = "mirror.example.com/shop:2".into();
    world.patch("Job", &name, &json!({"spec": {"template": template}})).sync().golden("job-rewritten");

    assert_eq!(world.running_job(), Some(name.clone()));
    assert_eq!(world.get("Job", &name)["spec"]["template"], template);
    world.run();
    assert_eq!(world.is("Deployed", "").get("Job", &name)["spec"]["template"], template);
}

#[test]
fn a_job_that_admission_has_made_impossible_to_update_says_how_to_start_it() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let name = world.version("2").sync().sync().names("Job").pop().unwrap();
    let mut template = world.get("Job", &name)["spec"]["template"].clone();
    let variables = template["spec"]["containers"][0]["env"].as_array_mut().unwrap();
    variables.push(json!({"name": "TERRACE_RELEASE", "value": "other"}));
    world.patch("Job", &name, &json!({"spec": {"template": template}})).refused.push("Job");
    world.is("RunningHook", "two items of one name in its spec.template.spec.containers[0].env");
    world.is("RunningHook", &format!("kubectl patch job -n prod {name} "));
}

#[test]
fn a_sidecar_that_keeps_a_job_open_is_named() {
    let running = json!({"running": {}});
    let exited = |code: i32| json!({"terminated": {"exitCode": code}});
    let named = |code: i32| format!("container job of Pod p has exited with code {code}, and container proxy is still");
    for (own, sidecar_list, restart_policy, words) in [
        (exited(0), "containerStatuses", "Never", named(0)),
        (exited(0), "containerStatuses", "Never", "`terrace retry --succeeded` then goes on".into()),
        (exited(3), "containerStatuses", "Never", named(3)),
        (exited(3), "containerStatuses", "Never", "it then counts as failed".into()),
        (exited(3), "containerStatuses", "OnFailure", "keeps crashing".into()),
        (exited(0), "initContainerStatuses", "Never", ") is running.".into()),
        (running.clone(), "containerStatuses", "Never", ") is running.".into()),
    ] {
        let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
        let job = world.version("2").running_job().unwrap();
        let mut status: Value = json!({"phase": "Running", "containerStatuses": [], "initContainerStatuses": []});
        status[sidecar_list].as_array_mut().unwrap().push(json!({"name": "proxy", "state": running}));
        status["containerStatuses"].as_array_mut().unwrap().push(json!({"name": "job", "state": own}));
        let labels = json!({"batch.kubernetes.io/job-name": job, "terrace.dev/release": "shop"});
        world.patch("Job", &job, &json!({"status": {"active": 1}})).put(json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "labels": labels},
            "spec": {"restartPolicy": restart_policy}, "status": status,
        }));
        world.golden("job-kept-open").is("RunningHook", &words);
    }
}
