//! A Proposal beside its Release.

use serde_json::{Value, json};

use crate::{
    release::runner::{installed, pushes::deployed},
    world::{World, text, with},
};

fn propose<'a>(world: &'a mut World, patch: &Value) -> &'a mut World {
    let merge = json!({"repository": "infra", "base": "main", "head": "a".repeat(40)});
    let spec = with(json!({"release": "shop", "merge": merge}), patch);
    world.put(
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Proposal", "metadata": {"name": "next"}, "spec": spec}),
    );
    world.proposal()
}

fn result() -> Value {
    json!({"plan": {"id": "plan-1", "change": 1, "verdict": "Allow"}, "jobs": ["pre-upgrade/migrate (shop:1.1.0)"]})
}

#[test]
fn it_is_planned_again_for_another_revision_or_spec() {
    let mut world = deployed(&json!({}));
    propose(&mut world, &json!({})).golden("of-release-new").is("Running", "is planning");
    world.finish_planner(&result()).golden("of-release-planned").is("Planned", "1 to change");
    assert_eq!(world.status()["jobs"], result()["jobs"]);

    world.switch_to("Release", "shop").pushed(&["docs"]).edit(&json!({"suspend": true}));
    world.proposal().is("Planned", "").is_at_job(1);

    world
        .switch_to("Release", "shop")
        .edit(&json!({"suspend": false}))
        .pushed(&["shop"])
        .take_in("1.1.0")
        .work_until("Apply");
    world.proposal().golden("of-release-rolling-out").is("Waiting", "Release shop is rolling out");
    assert_eq!(world.status()["jobs"], Value::Null);
    world.switch_to("Release", "shop").work();
    world.proposal().is("Running", "").is_at_job(2).finish_planner(&result());

    world.switch_to("Release", "shop").edit(&json!({"downgrade": "Deny"}));
    world.proposal().is("Running", "").is_at_job(3);
}

#[test]
fn the_chart_is_rendered_with_no_token_and_nothing_of_the_runners() {
    let runner = json!({
        "env": [{"name": "PROXY_PASSWORD", "value": "secret"}],
        "volumes": [{"name": "keys", "emptyDir": {}}],
        "volumeMounts": [{"name": "keys", "mountPath": "/keys"}],
    });
    let mut world = deployed(&json!({"runner": runner}));
    let pod = propose(&mut world, &json!({})).planner()["spec"]["template"]["spec"].take();
    assert_eq!(
        (&pod["automountServiceAccountToken"], &pod["serviceAccountName"]),
        (&json!(false), &json!("terrace-deployer"))
    );
    let container =
        |name: &str| pod["initContainers"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
    let mounts: Vec<&str> =
        container("plan")["volumeMounts"].as_array().unwrap().iter().map(|it| text(&it["name"])).collect();
    assert_eq!(mounts, ["terrace-sandbox", "terrace-sandbox-tmp"]);
    assert!(
        container("copy").to_string().contains("PROXY_PASSWORD") && !container("plan").to_string().contains("PROXY")
    );
}

#[test]
fn it_says_why_a_release_cannot_be_planned() {
    let mut world = installed(&json!({}));
    propose(&mut world, &json!({})).is("InvalidSpec", "spec.release: the Release has no chart from sources");
    world.edit(&json!({"sources": [{"module": {"address": "/charts"}}]})).is("InvalidSpec", "a module address cannot");
    world.edit(&json!({"sources": [{"files": {"Chart.yaml": ""}}]})).is("Running", "");
    world.edit(&json!({"release": "other"})).is("Waiting", "Release other does not exist");
    world.edit(&json!({"stackSpec": {"path": "a"}})).is("InvalidSpec", "spec.stackSpec: it needs stack");
    world.edit(&json!({"stack": "database"})).is("InvalidSpec", "exactly one of stack and release");
}
