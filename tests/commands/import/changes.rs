//! Whatever `import` changes keeps its meaning, or is said.

use serde_json::{Value, json};

use super::{argo, helm, import, job, object, running, workload};
use crate::Desk;

/// The one line that has `words`.
#[track_caller]
fn line<'a>(said: &'a str, words: &str) -> &'a str {
    let lines: Vec<&str> = said.lines().filter(|line| line.contains(words)).collect();
    assert_eq!(lines.len(), 1, "{words} in {said}");
    lines[0].trim_start_matches("Warning: ")
}

#[test]
fn an_entry_without_a_value_is_kept_as_the_api_server_stores_it() {
    let mut map = object("v1", "ConfigMap", "blank", &json!({"note": null}));
    map["data"] = json!({"MODE": "fast", "PROXY": null});
    let mut service = object("v1", "Service", "web", &Value::Null);
    service["spec"] = json!({"selector": {"tier": null}, "clusterIP": null});
    let [web, migrate] = [workload("web", "shop:1", &Value::Null), job("migrate", &Value::Null)].map(|mut it| {
        it["spec"]["template"]["spec"]["nodeSelector"] = json!({"worker": null});
        it["spec"]["template"]["spec"]["containers"][0]["resources"] =
            json!({"requests": {"cpu": null}, "limits": null});
        it
    });
    let mut queue = object("example.com/v1", "Queue", "q", &Value::Null);
    queue["spec"] = json!({"data": {"a": null}});

    let (spec, _) = import(&Desk::new(), &[map, service, web, queue.clone(), migrate], "--kind example.com/v1/Queue");
    let resources = &spec["resources"];
    assert_eq!(resources[0]["data"], json!({"MODE": "fast", "PROXY": ""}));
    assert_eq!(resources[0]["metadata"]["annotations"], json!({"note": ""}));
    assert_eq!((&resources[1]["spec"], &resources[3]["spec"]), (&json!({"selector": {"tier": ""}}), &queue["spec"]));
    for pod in [&resources[2]["spec"], &spec["hooks"]["postInstall"][0]["job"]].map(|it| &it["template"]["spec"]) {
        assert_eq!(pod["nodeSelector"], json!({"worker": ""}));
        assert_eq!(pod["containers"][0]["resources"], json!({"requests": {"cpu": "0"}}));
    }
}

#[test]
fn a_helm_hook_that_runs_at_another_moment_or_with_another_image_is_named() {
    let objects = [
        workload("web", "shop:1", &Value::Null),
        job("migrate", &helm("post-install,post-upgrade", "0")),
        job("seed", &helm("post-install", "1st")),
        job("revert", &helm("pre-rollback", "0")),
        job("back-up", &helm("pre-upgrade", "0")),
        job("smoke", &argo(Some("PostSync"), "0")),
        workload("worker", "shop:1", &helm("post-install", "0")),
        object("v1", "ServiceAccount", "early", &helm("pre-install", "0")),
    ];
    let (_, said) = import(&Desk::new(), &objects, "");
    for (words, subjects) in [
        ("until the workloads are healthy", "Each of Job migrate and Job seed will"),
        ("with that one's image", "Job revert will"),
        ("not at every upgrade", "Each of Job back-up, Job migrate and Job smoke will"),
        ("in helm.sh/hook-weight", "Job seed has"),
        ("before any post Job runs", "Deployment worker is"),
        ("becomes a prerequisite", "ServiceAccount early is"),
    ] {
        assert!(line(&said, words).starts_with(subjects), "{said}");
    }
}

#[test]
fn each_field_that_is_dropped_is_named() {
    let mut web = workload("web", "shop:1", &json!({"deployment.kubernetes.io/revision": "3"}));
    (web["metadata"]["uid"], web["status"]) = ("1".into(), json!({"replicas": 1}));
    let mut read_back = job("migrate", &helm("pre-install", "0"));
    read_back["spec"]["selector"] = json!({"matchLabels": {"controller-uid": "1"}});
    read_back["spec"]["template"]["metadata"] = json!({"labels": {"controller-uid": "1", "app": "shop"}});
    read_back["spec"]["backoffLimit"] = 2.into();
    let objects = [
        web,
        read_back,
        job("migrate", &helm("pre-upgrade", "1")),
        running(object("v1", "Pod", "notify", &helm("pre-install", "0")), "shop:1"),
        object("v1", "ConfigMap", "waved", &argo(None, "-1")),
        object("v1", "ConfigMap", "kept", &json!({"argocd.argoproj.io/sync-options": "Validate=false, Prune=false"})),
        object("v1", "Secret", "keys", &Value::Null),
        job("wipe", &helm("post-delete", "0")),
    ];
    let (spec, said) = import(&Desk::new(), &objects, "");
    assert_eq!(spec["hooks"]["preInstall"][0]["job"]["template"]["metadata"], json!({"labels": {"app": "shop"}}));
    for words in [
        "Deployment web loses metadata.annotations.deployment.kubernetes.io/revision, metadata.uid, status:",
        "Job migrate loses spec.template.metadata.labels.controller-uid, spec.selector:",
        "loses its own labels and annotations",
        "Job migrate becomes the hook migrate-2",
        "Job migrate sets no backoffLimit",
        "Pod notify becomes a Job",
        "ConfigMap waved has a sync wave",
        "ConfigMap kept is one that Argo CD would keep",
        "The Release waits for it, in spec.needs",
        "it is written so that it cannot start",
    ] {
        line(&said, words);
    }
}

#[test]
fn a_guessed_version_names_the_images_that_it_leaves_behind() {
    let objects = [
        workload("server", "example.com/server:1.0.0", &Value::Null),
        workload("console", "example.com/tools:1.0.0", &Value::Null),
        running(object("batch/v1", "Job", "schema", &helm("pre-upgrade", "0")), "example.com/tools:1.0.0"),
        running(object("batch/v1", "Job", "notify", &helm("post-upgrade", "0")), "curl:8"),
    ];
    let (spec, said) = import(&Desk::new(), &objects, "");
    assert_eq!(spec["image"], "example.com/tools:1.0.0");
    assert!(line(&said, "example.com/server:1.0.0, in Deployment server.").ends_with("has to move too."));
    assert_eq!(line(&said, "curl"), "  curl:8, in hook notify.");
    assert!(!import(&Desk::new(), &objects, "--image example.com/server").1.contains("behind"));
}

#[test]
fn the_namespace_is_guessed_from_what_the_release_holds_and_a_move_is_said() {
    let placed = |mut object: Value, namespace: &str| {
        object["metadata"]["namespace"] = namespace.into();
        object
    };
    let binding = placed(object("rbac.authorization.k8s.io/v1", "RoleBinding", "b", &Value::Null), "kube-system");
    let (desk, mut objects) = (Desk::new(), vec![workload("web", "shop:1", &Value::Null), binding]);
    import(&desk, &objects, "");
    assert!(!desk.read("release").contains("namespace"));

    objects.push(placed(object("v1", "ConfigMap", "dashboard", &Value::Null), "monitoring"));
    line(&import(&desk, &objects, "").1, "Deployment web names no namespace, and goes to monitoring");
}

#[test]
fn a_secret_that_needs_has_no_room_for_is_named() {
    let names = || (0..101).map(|number| format!("key-{number}"));
    let mut web = workload("web", "shop:1", &Value::Null);
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] =
        names().map(|name| json!({"secretRef": {"name": name}})).collect();
    let objects: Vec<Value> = names().map(|name| object("v1", "Secret", &name, &Value::Null)).chain([web]).collect();
    let (spec, said) = import(&Desk::new(), &objects, "");
    assert_eq!(spec["needs"].as_array().unwrap().len(), 100);
    assert!(line(&said, "spec.needs is full").contains("Secret key-100:"));
}
