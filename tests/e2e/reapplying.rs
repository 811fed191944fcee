//! A GitOps tool applies the same manifests over and over.

use std::collections::BTreeMap;

use crate::support::{manifests::*, modules::*, *};

/// What would show a new run, a new revision or a restart.
fn marks(namespace: &str) -> BTreeMap<String, Value> {
    let kinds = "stacks,releases,jobs,deployments,controllerrevisions,pods,secrets,configmaps";
    let listed: Value = serde_json::from_str(&kubectl(&["get", kinds, "-n", namespace, "-o", "json"])).unwrap();
    let mark = |object: &Value| {
        let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
        let mark = match kind {
            "Secret" => metadata["resourceVersion"].clone(),
            "ConfigMap" => match object["data"]["record.json"].as_str() {
                Some(record) => serde_json::from_str::<Value>(record).unwrap()["lastApply"].take(),
                None => object["data"].clone(),
            },
            "Pod" => object["status"]["containerStatuses"][0]["containerID"].clone(),
            _ => metadata["generation"].clone(),
        };
        (format!("{kind} {}", metadata["name"]), json!([metadata["uid"], mark]))
    };
    listed["items"].as_array().unwrap().iter().map(mark).collect()
}

fn without_plans(marks: &BTreeMap<String, Value>) -> Vec<(&String, &Value)> {
    marks.iter().filter(|(key, _)| !key.contains("stack-database-")).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_same_manifests_again_run_nothing_and_restart_nothing() {
    let (space, preview) = (Space::with_world("reapplying"), "reapplying-preview");
    let ours = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let job = json!({"template": {"spec": pod(json!({"command": ["true"]}))}});
    let hooks =
        json!({"preInstall": [{"name": "create", "job": job}], "preUpgrade": [{"name": "migrate", "job": job}]});
    let stack = json!({"varsFrom": [{"configMap": {"name": "settings"}}], "vars": {"name": "a"}, "interval": "0s"});
    let resources = json!([deployment("web", idle()), service("web")]);
    let members = [
        config_map("settings", json!({"value": "red"})),
        ours("Stack", "database", with(inline(VALUE), stack)),
        ours(
            "Release",
            "web",
            json!({"image": V1, "needs": [{"stack": "database"}], "hooks": hooks, "resources": resources}),
        ),
    ];
    let environment = ours("Environment", preview, json!({"ttl": "1h", "resources": members}));
    let manifests = json!({"apiVersion": "v1", "kind": "List", "items": ([&members[..], &[environment]].concat())});
    let apply =
        |flags: &[&str]| space.try_kubectl(&[&["apply", "-f", "-"], flags].concat(), &manifests.to_string()).unwrap();
    let snapshot = || {
        let environment = read(&format!("/apis/terrace.dev/v1alpha1/environments/{preview}")).unwrap();
        (
            marks(&space.name),
            marks(preview),
            environment["metadata"]["generation"].clone(),
            environment["status"].clone(),
        )
    };

    apply(&[]);
    Release::existing(&space, "web").runs(V1);
    kubectl(&["wait", "--for=condition=Ready", "environment", preview, "--timeout=180s"]);
    linger();
    let settled = snapshot();
    assert!(
        [&settled.0, &settled.1].iter().all(|marks| marks.keys().filter(|key| key.starts_with("Job")).count() >= 2)
    );

    let stack = Stack::existing(&space, "database");
    for flags in [&[][..], &["--server-side", "--force-conflicts", "--field-manager=gitops"], &["--server-side"], &[]] {
        // A new field manager rewrites the ConfigMap, so the Stack may plan.
        apply(flags);
        linger();
        stack.is("Applied");
        stack.jobs_have_ended();
        linger();
        let taken_over = snapshot();
        assert_eq!(without_plans(&taken_over.0), without_plans(&settled.0), "after apply {flags:?}");
        assert_eq!((&taken_over.1, &taken_over.2), (&settled.1, &settled.2), "after apply {flags:?}");

        apply(flags);
        linger();
        assert_eq!(snapshot(), taken_over, "after a second apply {flags:?}");
    }
    kubectl(&["delete", "environment", preview, "--wait=false"]);
}
