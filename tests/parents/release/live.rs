//! What is live is the revision: after a change, an object is what a new one would be.

use serde_json::{Value, json};

use super::{NO_JOBS, claim, config_map, deployment, hook, image, release, with};
use crate::world::{World, text};

/// The API server's defaults and checks, as far as these stories meet them.
fn admit(object: &mut Value) -> bool {
    let fill = |field: &mut Value, default: Value| *field = if field.is_null() { default } else { field.take() };
    let kind = text(&object["kind"]).to_string();
    let Some(spec) = object.get_mut("spec") else { return true };
    if kind == "NetworkPolicy" {
        let types = if spec["egress"].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) };
        fill(&mut spec["policyTypes"], types);
    }
    if kind != "Deployment" {
        return true;
    }
    fill(&mut spec["strategy"]["type"], json!("RollingUpdate"));
    if spec["strategy"]["type"] == "RollingUpdate" {
        fill(&mut spec["strategy"]["rollingUpdate"], json!({"maxSurge": "25%"}));
    } else if !spec["strategy"]["rollingUpdate"].is_null() {
        return false;
    }
    let pod = &mut spec["template"]["spec"];
    if let Some(account) = pod.get("serviceAccountName").or(pod.get("serviceAccount")).cloned() {
        (pod["serviceAccountName"], pod["serviceAccount"]) = (account.clone(), account);
    }
    pod["containers"].as_array_mut().unwrap().iter_mut().all(|container| {
        let policy = if text(&container["image"]).ends_with(":latest") { "Always" } else { "IfNotPresent" };
        fill(&mut container["imagePullPolicy"], json!(policy));
        container["env"].as_array().into_iter().flatten().all(|it| it["value"].is_null() || it["valueFrom"].is_null())
    })
}

fn installed(resources: &[Value]) -> World {
    let mut world = release(&json!({"resources": resources, "onFailure": "Rollback"}));
    world.admit = admit;
    world.run();
    world.is("Deployed", "");
    world
}

fn web(spec: &Value) -> Value {
    with(deployment("web"), &json!({"spec": spec}))
}

fn pod(spec: &Value) -> Value {
    web(&json!({"template": {"spec": spec}}))
}

fn container(fields: &Value) -> Value {
    pod(&json!({"containers": [with(json!({"name": "app", "image": "example.com/shop"}), fields)]}))
}

fn steps(names: &str) -> Value {
    pod(
        &json!({"initContainers": names.chars().map(|name| json!({"name": name, "image": "step:1"})).collect::<Value>()}),
    )
}

fn live(world: &World) -> Value {
    world.get("Deployment", "web")["spec"].clone()
}

/// Pairs of manifests between which one update by Metacontroller does not get, in one direction or the other.
fn awkward_pairs() -> Vec<(&'static str, Value, Value)> {
    let helper = |tag: &str| {
        let app = json!({"name": "app", "image": "example.com/shop"});
        pod(&json!({"containers": [app, {"name": "helper", "image": format!("helper:{tag}")}]}))
    };
    let url = json!({"name": "URL", "value": "$(HOST)"});
    let proxy_first = json!([{"name": "proxy", "image": "proxy:1"}, {"name": "app", "image": "example.com/shop"}]);
    vec![
        ("account-removed", pod(&json!({"serviceAccountName": "own"})), deployment("web")),
        ("account-alias", pod(&json!({"serviceAccount": "a"})), pod(&json!({"serviceAccount": "b"}))),
        ("strategy-recreate", deployment("web"), web(&json!({"strategy": {"type": "Recreate"}}))),
        ("pull-policy", helper("latest"), helper("1")),
        ("init-container-first", steps("b"), steps("ab")),
        ("init-containers-swapped", steps("abc"), steps("acb")),
        ("container-first", deployment("web"), pod(&json!({"containers": proxy_first}))),
        ("variable-first", container(&json!({"env": [url]})), container(&json!({"env": [{"name": "HOST"}, url]}))),
    ]
}

#[test]
fn a_change_and_its_rollback_leave_what_a_new_object_would_have() {
    for (case, one, other) in awkward_pairs() {
        for (old, new) in [(&one, &other), (&other, &one)] {
            let (mut world, fresh) = (installed(std::slice::from_ref(old)), installed(std::slice::from_ref(new)));
            let before = live(&world);
            world.edit(&json!({"resources": [new]})).sync();
            match case {
                "account-removed" => world.golden("account-removed"),
                "strategy-recreate" => world.golden("strategy-recreate"),
                "init-container-first" => world.golden("init-container-first"),
                _ => &mut world,
            };
            assert_eq!(live(world.is("RollingOut", "")), live(&fresh), "{case}");
            world.exceed_deadline().run();
            assert_eq!(live(world.is("RolledBack", "")), before, "{case}");
        }
    }
}

#[test]
fn no_pod_is_made_from_a_template_that_is_half_reordered() {
    for (kind, hold, held) in [
        ("Deployment", "/paused", json!(true)),
        ("StatefulSet", "/updateStrategy/rollingUpdate/partition", json!(i32::MAX)),
        ("DaemonSet", "/template/spec/schedulingGates/0/name", json!("terrace.dev/reordering")),
    ] {
        let of_kind = |names| json!({"resources": [with(steps(names), &json!({"kind": kind}))]});
        let mut world = release(&of_kind("b"));
        world.settle().edit(&of_kind("ab"));
        let mut seen = Vec::new();
        for _ in 0..6 {
            let spec = &world.sync().get(kind, "web")["spec"];
            let names =
                spec["template"]["spec"]["initContainers"].as_array().unwrap().iter().map(|it| text(&it["name"]));
            seen.push((names.collect::<String>(), spec.pointer(hold) == Some(&held)));
        }
        seen.dedup();
        assert_eq!(seen, [("b".into(), false), ("a".into(), true), ("ab".into(), false)], "{kind}");
    }
}

#[test]
fn an_order_that_admission_undoes_is_tried_once() {
    let mut world = installed(&[steps("ab")]);
    world.admit = |object| {
        let steps = object.pointer_mut("/spec/template/spec/initContainers").and_then(Value::as_array_mut);
        steps.unwrap_or(&mut Vec::new()).sort_by_key(|step| step["name"].to_string());
        true
    };
    world.edit(&json!({"resources": [steps("cba")]})).run();
    assert!(live(world.is("Deployed", "revision 2"))["paused"].is_null());
}

#[test]
fn an_order_that_cannot_be_changed_safely_is_refused() {
    let patch = json!({"kind": "DaemonSet", "spec": {"updateStrategy": {"type": "OnDelete"}}});
    let mut world = release(&json!({"resources": [with(steps("b"), &patch)]}));
    world.settle().edit(&json!({"resources": [with(steps("ab"), &patch)]}));
    world.is("InvalidSpec", "spec.resources[0].spec.template.spec.initContainers: Metacontroller would keep the order");
}

#[test]
fn egress_rules_take_effect_when_they_are_added_and_deny_nothing_once_they_are_removed() {
    let policy = |spec: Value| {
        let policy = json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "a"}});
        [deployment("web"), with(policy, &json!({"spec": spec}))]
    };
    let mut world = installed(&policy(json!({})));
    for (spec, types) in [(json!({"egress": [{}]}), json!(["Ingress", "Egress"])), (json!({}), json!(["Ingress"]))] {
        world.edit(&json!({"resources": policy(spec)})).run();
        assert_eq!(world.is("Deployed", "").get("NetworkPolicy", "a")["spec"]["policyTypes"], types);
    }
}

#[test]
fn a_service_is_told_the_families_that_the_api_server_would_not_work_out_in_an_update() {
    let service = |spec: Value| {
        [deployment("web"), json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec})]
    };
    let mut world = installed(&service(json!({"ipFamilyPolicy": "PreferDualStack", "ipFamilies": ["IPv4"]})));
    let both = json!(["IPv4", "IPv6"]);
    world.patch("Service", "a", &json!({"spec": {"ipFamilies": both}})).version("2").run();
    assert_eq!(world.get("Service", "a")["spec"]["ipFamilies"], both);

    world.edit(&json!({"resources": service(json!({}))}));
    let mut sent: Vec<_> = (0..5).map(|_| world.sync().get("Service", "a")["spec"]["ipFamilyPolicy"].clone()).collect();
    sent.dedup();
    assert_eq!(sent, [json!("PreferDualStack"), json!("SingleStack"), Value::Null]);
}

#[test]
fn an_account_that_an_earlier_terrace_left_behind_goes_with_the_next_revision() {
    let mut world = installed(&[deployment("web")]);
    let left = json!({"spec": {"template": {"spec": {"serviceAccountName": "own", "serviceAccount": "own"}}}});
    let settled = world.patch("Deployment", "web", &left).objects.clone();
    assert_eq!(world.settle().objects, settled);
    world.version("2").run();
    assert_eq!(live(world.is("Deployed", ""))["template"]["spec"].get("serviceAccountName"), None);
}

#[test]
fn a_hand_edit_that_clashes_with_the_manifest_is_put_back_too() {
    let secret = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "a", "key": "a"}}});
    let manifest = with(container(&json!({"env": [secret]})), &json!({"spec": {"strategy": {"type": "Recreate"}}}));
    let mut world = installed(&[manifest]);
    let before = live(&world);
    let mut edited = with(before.clone(), &json!({"strategy": {"type": "RollingUpdate", "rollingUpdate": {}}}));
    edited["template"]["spec"]["containers"][0]["env"] = json!([{"name": "KEY", "value": "plain"}]);
    let edit = |fields: Value| {
        let writers = json!([{"manager": "metacontroller"}, {"manager": "kubectl-edit", "fieldsV1": fields}]);
        json!({"metadata": {"managedFields": writers}, "spec": edited})
    };
    // The same fields without a manager are admission's, which would set them again after each write.
    let settled = world.patch("Deployment", "web", &edit(json!({"f:status": {}}))).objects.clone();
    assert_eq!(world.settle().objects, settled);

    let containers = json!({r#"k:{"name":"app"}"#: {"f:env": {r#"k:{"name":"KEY"}"#: {"f:value": {}}}}});
    let fields = json!({"f:strategy": {"f:rollingUpdate": {}}, "f:template": {"f:spec": {"f:containers": containers}}});
    assert_eq!(live(world.patch("Deployment", "web", &edit(json!({"f:spec": fields}))).settle()), before);
}

#[test]
fn an_adopted_object_loses_what_its_deployer_set_and_keeps_hand_edits() {
    let variables = json!([{"name": "OLD", "value": "1"}, {"name": "BY_HAND", "value": "1"}, {"name": "KEPT"}]);
    let limits = json!({"limits": {"cpu": "1"}});
    let mut old = container(&json!({"image": image("1"), "env": variables, "args": ["old"], "resources": limits}));
    let owning = |manager: &str, fields: Value| {
        let pod = json!({"f:containers": {r#"k:{"name":"app"}"#: fields}});
        json!({"manager": manager, "fieldsV1": {"f:spec": {"f:template": {"f:spec": pod}}}})
    };
    let variable = |name: &str| json!({format!(r#"k:{{"name":"{name}"}}"#): {".": {}, "f:name": {}, "f:value": {}}});
    old["metadata"]["labels"] = json!({"controller-uid": "parent-uid"});
    old["metadata"]["managedFields"] = json!([
        owning("helm", json!({"f:env": variable("OLD"), "f:args": {}, "f:resources": {}})),
        owning("kubectl-set", json!({"f:env": variable("BY_HAND"), "f:resources": {"f:limits": {"f:cpu": {}}}})),
    ]);
    let new = container(&json!({"env": [{"name": "KEPT"}]}));
    let mut world = release(&json!({"image": image("2"), "adopt": {"image": image("1")}, "resources": [new]}));
    world.put(old).sync().golden("adopted-fields").run();
    let variables = json!([{"name": "BY_HAND", "value": "1"}, {"name": "KEPT"}]);
    assert_eq!(
        live(world.is("Deployed", ""))["template"]["spec"]["containers"],
        json!([{"name": "app", "image": image("2"), "env": variables, "resources": limits}])
    );
}

#[test]
fn an_adopted_object_loses_an_item_that_the_api_server_knows_by_another_key() {
    let devices = |name: &str| json!([{"name": name, "devicePath": "/dev/data"}]);
    let mut old = container(&json!({"image": image("1"), "volumeDevices": devices("old")}));
    let fields = json!({"f:volumeDevices": {r#"k:{"devicePath":"/dev/data"}"#: {".": {}, "f:name": {}}}});
    let pod = json!({"f:containers": {r#"k:{"name":"app"}"#: fields}});
    old["metadata"]["labels"] = json!({"controller-uid": "parent-uid"});
    old["metadata"]["managedFields"] =
        json!([{"manager": "helm", "fieldsV1": {"f:spec": {"f:template": {"f:spec": pod}}}}]);
    let mut new = container(&json!({"volumeDevices": devices("new")}));
    new["spec"]["template"]["spec"]["volumes"] = json!([{"name": "new", "emptyDir": {}}]);
    let mut world = release(&json!({"adopt": {"image": image("1")}, "resources": [new]}));
    world.put(old).run();
    assert_eq!(live(world.is("Deployed", ""))["template"]["spec"]["containers"][0]["volumeDevices"], devices("new"));
}

#[test]
fn a_rollback_that_no_update_can_make_names_the_field_and_goes_on_once_the_object_is_deleted() {
    let mut world = installed(&[deployment("web"), config_map("settings", "one")]);
    world.admit =
        |object| object["kind"] != "ConfigMap" || object["data"]["key"] == "two" || object["metadata"]["uid"].is_null();
    let fixed = with(config_map("settings", "two"), &json!({"immutable": true}));
    world.version("2").edit(&json!({"resources": [deployment("web"), fixed]})).exceed_deadline().roll_out();
    world.is("RollingOut", "ConfigMap settings: its data cannot be updated. Delete the object");
    world.remove("ConfigMap", "settings").run();
    assert_eq!(world.is("RolledBack", "").get("ConfigMap", "settings")["data"]["key"], "one");
}

#[test]
fn a_rollback_is_not_failed_by_the_condition_that_began_it() {
    let mut world = installed(&[web(&json!({"strategy": {"type": "Recreate"}}))]);
    // Under this strategy the controller keeps the condition until the failed Pods have gone.
    let generation = world.version("2").exceed_deadline().get("Deployment", "web")["metadata"]["generation"].clone();
    world.patch("Deployment", "web", &json!({"status": {"observedGeneration": generation}}));
    world.is("RollingOut", "Rolling back").run();
    world.is("RolledBack", "");
}

#[test]
fn a_claim_grows_before_the_jobs() {
    let mut world = installed(&[deployment("web"), claim("data")]);
    let larger = with(claim("data"), &json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}}));
    let spec = json!({"resources": [deployment("web"), larger], "hooks": {"preUpgrade": [hook("migrate")]}});
    let phase = |phase: &str| json!({"status": {"phase": phase}});
    world.patch("PersistentVolumeClaim", "data", &phase("Pending")).version("2").edit(&spec);
    world
        .is("InvalidSpec", "spec.resources[1].spec.resources.requests.storage: Kubernetes makes this change only once");
    world.patch("PersistentVolumeClaim", "data", &phase("Bound")).refused.push("PersistentVolumeClaim");
    assert_eq!(world.is("Waiting", "spec.resources.requests.storage has not grown").run(), NO_JOBS);
    world.refused.clear();
    assert_eq!(world.run().len(), 1);
}

#[test]
fn an_immutable_field_is_refused_when_it_is_removed_or_added_unless_someone_else_set_it() {
    let balancer =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "data"}, "spec": {"type": "LoadBalancer"}});
    let source = json!({"kind": "VolumeSnapshot", "name": "a"});
    for (plain, field, value, can_be_added) in [
        (claim("data"), "storageClassName", json!("fast"), true),
        (claim("data"), "volumeName", json!("a"), true),
        (claim("data"), "volumeMode", json!("Block"), false),
        (claim("data"), "dataSource", source, false),
        (balancer, "loadBalancerClass", json!("a"), false),
    ] {
        let patch = json!({"spec": {field: value}});
        let (set, refusal) =
            (with(plain.clone(), &patch), format!("spec.resources[1].spec.{field}: Kubernetes cannot"));
        let spec = |resource: &Value| json!({"resources": [deployment("web"), resource]});
        release(&spec(&set)).settle().edit(&spec(&plain)).is("InvalidSpec", &refusal);
        let (reason, words) = if can_be_added { ("RollingOut", "") } else { ("InvalidSpec", &*refusal) };
        release(&spec(&plain)).settle().edit(&spec(&set)).is(reason, words);
        release(&spec(&plain)).settle().patch(text(&plain["kind"]), "data", &patch).version("2").is("RollingOut", ":2");
    }
}

#[test]
fn an_edit_that_leaves_a_mount_or_the_selector_dangling_is_refused_before_the_jobs() {
    let mounting = |volume: &str| {
        let volumes = json!({"spec": {"template": {"spec": {"volumes": [{"name": volume, "emptyDir": {}}]}}}});
        with(container(&json!({"volumeMounts": [{"name": "data", "mountPath": "/data"}]})), &volumes)
    };
    let relabelled = with(mounting("data"), &json!({"spec": {"template": {"metadata": {"labels": {"app": "other"}}}}}));
    for (edited, cause) in [
        (
            mounting("files"),
            r#"spec.resources[0].spec.template.spec.volumes: none is named "data", which the container "app""#,
        ),
        (
            relabelled,
            r#"spec.resources[0].spec.template.metadata.labels: spec.selector needs the label app to be "web""#,
        ),
    ] {
        let mut world = installed(&[mounting("data")]);
        world.version("2").edit(&json!({"resources": [edited], "hooks": {"preUpgrade": [hook("migrate")]}}));
        assert_eq!(world.is("InvalidSpec", cause).run(), NO_JOBS);
    }
}

#[test]
fn a_volume_that_admission_adds_may_be_mounted() {
    let mut world =
        release(&json!({"resources": [container(&json!({"volumeMounts": [{"name": "ca", "mountPath": "/ca"}]}))]}));
    world.admit = |object| {
        if object["kind"] == "Deployment" {
            object["spec"]["template"]["spec"]["volumes"] = json!([{"name": "ca", "emptyDir": {}}]);
        }
        true
    };
    world.run();
    world.version("2").run();
    assert_eq!(world.is("Deployed", "").web_image(), image("2"));
}
