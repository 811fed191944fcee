//! A bad spec names its field, and the running version stays.

use serde_json::{Value, json};

use super::{NO_JOBS, claim, config_map, deployed, deployment, hook, image, with};

fn second(resource: &Value) -> Value {
    json!({"resources": [deployment("web"), resource]})
}

fn metadata(patch: &Value) -> Value {
    second(&with(config_map("settings", ""), &json!({"metadata": patch})))
}

fn of_kind(api_version: &str, kind: &str) -> Value {
    second(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}))
}

/// Text that does not compress to less than three quarters.
fn noise(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

#[test]
fn a_bad_spec_names_its_field_and_changes_nothing() {
    let large = json!([deployment("web"), config_map("a", &noise(1, 120_000)), config_map("b", &noise(2, 120_000))]);
    for (patch, words) in [
        (json!({"image": "example.com/other:2"}), "spec.image: no container"),
        (json!({"image": "Example/Shop:2"}), "spec.image: "),
        (json!({"extraImages": ["ui:1"]}), "spec.extraImages[0]: no container"),
        (json!({"extraImages": [image("3")]}), "spec.extraImages[0]: example.com/shop already has a version"),
        (of_kind("v1", "Secret"), "spec.resources[1].kind: the controller does not declare Secret in v1"),
        (of_kind("rbac.authorization.k8s.io/v1", "Role"), "spec.resources[1].kind: the controller does not declare"),
        (of_kind("v1", "Configmap"), "spec.resources[1].kind: the controller does not declare"),
        (of_kind("autoscaling/v1", "HorizontalPodAutoscaler"), "spec.resources[1].kind: the controller does not"),
        (of_kind("batch/v1", "Job"), "spec.resources[1].kind: a Job here would run again"),
        (of_kind("apps/v1", "ControllerRevision"), "spec.resources[1].kind: a Release keeps its journal"),
        (second(&json!("text")), "spec.resources[1]: expected a manifest"),
        (second(&deployment("web")), "spec.resources[1].metadata.name: Deployment web is already in the list"),
        (metadata(&json!("text")), "spec.resources[1].metadata.name: missing"),
        (metadata(&json!({"namespace": "kube-system"})), "spec.resources[1].metadata.namespace: must be prod"),
        (metadata(&json!({"labels": {"version": 2}})), "spec.resources[1].metadata.labels[version]: expected a string"),
        (metadata(&json!({"labels": ["a"]})), "spec.resources[1].metadata.labels: expected a map"),
        (metadata(&json!({"labels": {"controller-uid": "a"}})), "metadata.labels[controller-uid]: not allowed"),
        (metadata(&json!({"annotations": {"a": true}})), "metadata.annotations[a]: expected a string"),
        (metadata(&json!({"annotations": {"terrace.dev/phase": "Early"}})), "expected BeforeHooks"),
        (metadata(&json!({"ownerReferences": []})), "spec.resources[1].metadata.ownerReferences: not allowed"),
        (metadata(&json!({"generateName": "a-"})), "spec.resources[1].metadata.generateName: not allowed"),
        (metadata(&json!({"resourceVersion": "1"})), "spec.resources[1].metadata.resourceVersion: not allowed"),
        (second(&config_map("a", &"a".repeat(256_000))), "spec.resources[1]: 251 KiB is too large"),
        (second(&config_map("a", &"<".repeat(50_000))), "spec.resources[1]: 294 KiB is too large"),
        (json!({"resources": large}), "spec.resources: too large"),
        (
            second(&with(deployment("b"), &json!({"spec": {"replicas": "3"}}))),
            "spec.resources[1].spec.replicas: expected",
        ),
        (json!({"needs": [{"stack": "a", "secret": "b"}]}), "spec.needs[0]: expected exactly one"),
        (json!({"waitFor": [{"apiVersion": "a/v1", "kind": "B", "name": "c"}]}), "spec.waitFor[0].kind"),
        (json!({"adopt": {"image": image("1"), "install": true}}), "spec.adopt: expected either"),
        (json!({"hooks": {"preUpgrade": [hook("a"), hook("a")]}}), "spec.hooks.preUpgrade[1].name"),
        (
            json!({"hooks": {"postUpgrade": [with(hook("a"), &json!({"job": {"ttlSecondsAfterFinished": 9}}))]}}),
            "spec.hooks.postUpgrade[0].job.ttlSecondsAfterFinished",
        ),
    ] {
        let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
        let before = world.objects.clone();
        world.version("2").edit(&patch).golden("invalid-spec").is("InvalidSpec", words);
        assert_eq!(world.objects, before, "{words}");
        assert_eq!(world.status()["current"]["image"], image("1"));
    }
}

#[test]
fn a_bad_spec_keeps_the_running_job_and_remembers_its_success() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    world.version("2").settle().edit(&json!({"resources": "text"})).is("InvalidSpec", "spec.resources");
    assert_eq!((world.run().len(), world.web_image()), (1, &*image("1")));
    assert_eq!(world.edit(&json!({"resources": [deployment("web")]})).run(), NO_JOBS);
    world.is("Deployed", &image("2"));
}

#[test]
fn a_change_that_kubernetes_would_refuse_is_found_before_any_job() {
    let set =
        with(deployment("db"), &json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [claim("data")]}}));
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"clusterIP": "None"}});
    let fixed = with(config_map("a", "one"), &json!({"immutable": true}));
    let size = |size: &str| json!({"spec": {"resources": {"requests": {"storage": size}}}});
    let templates = |patch: &Value| json!({"spec": {"volumeClaimTemplates": [with(claim("data"), patch)]}});
    for (old, patch, field) in [
        (deployment("b"), json!({"spec": {"selector": {"matchLabels": {"more": "b"}}}}), "spec.selector"),
        (deployment("b"), json!({"spec": {"selector": {"matchExpressions": []}}}), ""),
        (set.clone(), templates(&size("2Gi")), "spec.volumeClaimTemplates"),
        (set.clone(), templates(&size("1024Mi")), ""),
        (set.clone(), templates(&json!({"spec": {"volumeMode": "Filesystem"}})), ""),
        (set.clone(), json!({"spec": {"serviceName": "b"}}), "spec.serviceName"),
        (set.clone(), json!({"spec": {"podManagementPolicy": "Parallel"}}), "spec.podManagementPolicy"),
        (set, json!({"spec": {"podManagementPolicy": "OrderedReady"}}), ""),
        (service, json!({"spec": {"clusterIP": null}}), "spec.clusterIP"),
        (claim("a"), size("1G"), "spec.resources.requests.storage"),
        (claim("a"), size("2G"), ""),
        (claim("a"), json!({"spec": {"accessModes": ["ReadWriteMany"]}}), "spec.accessModes"),
        (fixed, json!({"data": {"key": "two"}}), "data"),
    ] {
        let mut world = super::release(&with(second(&old), &json!({"hooks": {"preUpgrade": [hook("migrate")]}})));
        world.run();
        world.version("2").edit(&second(&with(old, &patch)));
        if field.is_empty() {
            world.is("RunningHook", "migrate");
        } else {
            assert_eq!(
                world.is("InvalidSpec", &format!("spec.resources[1].{field}: Kubernetes cannot")).run(),
                NO_JOBS
            );
        }
    }
}

#[test]
fn an_object_that_is_deleted_to_make_way_comes_back_new() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let new = with(deployment("web"), &json!({"spec": {"selector": {"matchLabels": {"more": "b"}}}}));
    world.version("2").edit(&json!({"resources": [new]})).golden("immutable-field").is("InvalidSpec", "spec.selector");
    assert!(!world.remove("Deployment", "web").is("RunningHook", "").has("Deployment", "web"));
    world.run();
    assert_eq!(world.is("Deployed", "").get("Deployment", "web")["spec"]["selector"], new["spec"]["selector"]);
}

#[test]
fn a_claim_that_is_deleted_to_make_way_is_back_for_the_jobs() {
    let mut world = deployed(&with(second(&claim("data")), &json!({"hooks": {"preUpgrade": [hook("migrate")]}})));
    let new = with(claim("data"), &json!({"spec": {"accessModes": ["ReadWriteMany"]}}));
    world.version("2").edit(&second(&new)).is("InvalidSpec", "").remove("PersistentVolumeClaim", "data");
    assert_eq!(world.is("RunningHook", "").get("PersistentVolumeClaim", "data")["spec"], new["spec"]);
}
