//! The overlays, in any order, and the chart's values that stand for them.

use serde_json::{Value, json};

use crate::{
    chart::{Objects, assert_same, index, render},
    programs::{Program, Scratch, documented_yaml, documents, read, text},
};

const HOOK: &str = "Deployment/terrace-system/terrace";

fn overlays() -> Vec<(&'static str, Value)> {
    vec![
        ("autopilot", json!({"runner": {"storage": "4Gi"}})),
        ("flux", json!({"flux": {"enabled": true}})),
        ("large", json!({"large": {"enabled": true}})),
        ("openshift", json!({"runner": {"user": "assigned"}})),
        ("secured", json!({"tls": {"enabled": true}})),
        ("shards", json!({"shards": [{"name": "b"}]})),
    ]
}

/// The order of the hook's variables depends on that of the patches, and means nothing.
fn in_order(mut objects: Objects) -> Objects {
    let variables = &mut objects.get_mut(HOOK).unwrap()["spec"]["template"]["spec"]["containers"][0]["env"];
    variables.as_array_mut().unwrap().sort_by_key(|variable| text(&variable["name"]).to_string());
    objects
}

fn build(kustomize: &Program, names: &[&str]) -> Objects {
    let (scratch, mut resources) = (Scratch::new(), vec!["terrace/manifests"]);
    if names.contains(&"shards") {
        std::fs::create_dir(format!("{}/shard-b", scratch.path())).unwrap();
        scratch.write("shard-b/kustomization.yaml", &documented_yaml("docs/shards.md", "nameSuffix"));
        resources.extend(["terrace/manifests/shards/assigner", "shard-b"]);
    }
    let components: Vec<String> = names.iter().map(|name| format!("terrace/manifests/overlays/{name}")).collect();
    in_order(index(scratch.build(kustomize, &json!({"resources": resources, "components": components}).to_string())))
}

#[test]
fn all_overlays_in_either_order_and_all_but_any_one_give_what_the_chart_does() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let shipped = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/overlays")).unwrap().count();
    assert_eq!(overlays().len(), shipped);
    for left_out in 0..=shipped {
        let (mut names, mut values) = (Vec::new(), json!({}));
        for (_, (name, own)) in overlays().into_iter().enumerate().filter(|(at, _)| *at != left_out) {
            json_patch::merge(&mut values, &own);
            names.push(name);
        }
        let built = build(&kustomize, &names);
        assert_same(in_order(render(&helm, &values)), &built);
        if left_out == shipped {
            names.reverse();
            assert_eq!(build(&kustomize, &names), built);
        }
    }
}

#[test]
fn a_shard_has_three_controllers_that_select_it_and_differ_in_nothing_else() {
    let Some(kustomize) = Program::kustomize() else { return };
    let built = build(&kustomize, &["shards", "secured", "large"]);
    let binding = &built["ClusterRoleBinding/terrace-shard-b"];
    let pod = &built["StatefulSet/metacontroller/metacontroller-shard-b"]["spec"]["template"]["spec"];
    let account = &built["ServiceAccount/metacontroller/metacontroller-shard-b"]["metadata"]["name"];
    assert_eq!([&binding["subjects"][0]["name"], &pod["serviceAccountName"]], [account; 2]);
    assert_eq!(binding["roleRef"]["name"], "terrace-metacontroller");
    let own = built.keys().filter(|key| key.ends_with("-b") && key.starts_with("CompositeController"));
    let controllers = ["environment", "release", "stack"].map(|kind| format!("CompositeController/terrace-{kind}"));
    let expected = controllers.iter().map(|key| format!("{key}-b"));
    assert_eq!(own.cloned().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    for key in controllers {
        let [mut first, mut other] = [key.clone(), format!("{key}-b")].map(|key| built[&key]["spec"].clone());
        let shard = |spec: &mut Value| {
            spec["parentResource"]["labelSelector"].take()["matchLabels"]["terrace.dev/shard"].take()
        };
        assert_eq!([shard(&mut first), shard(&mut other)], ["main", "b"]);
        assert_eq!(first, other);
    }
    assert_eq!(
        built["DecoratorController/terrace-shards"]["spec"]["hooks"]["sync"]["webhook"]["service"]["protocol"],
        "https"
    );
}

/// Metacontroller goes through all Secrets at each sync of a controller that has them as a child kind.
#[test]
fn each_metacontroller_loads_secrets_early_and_no_stack_or_release_pays_for_that() {
    let Some(kustomize) = Program::kustomize() else { return };
    let built = build(&kustomize, &["shards", "secured", "large"]);
    let declares_secrets = |spec: &Value| {
        let mut kinds = ["childResources", "attachments"].iter().filter_map(|list| spec[list].as_array()).flatten();
        kinds.any(|kind| kind["resource"] == "secrets")
    };
    let loaders = built.iter().filter(|(_, object)| declares_secrets(&object["spec"])).map(|(key, _)| key.as_str());
    let of_shard = "DecoratorController/terrace-secret-cache-b";
    assert_eq!(loaders.collect::<Vec<_>>(), ["CompositeController/terrace-proposal", of_shard]);
    assert_eq!(built[of_shard]["metadata"]["labels"]["terrace.dev/shard"], "b");
    assert_eq!([&built[of_shard]["spec"]["resources"], &built[of_shard]["spec"]["hooks"]], [&json!([]), &json!({})]);
}

#[test]
fn a_shard_is_never_root_and_on_openshift_names_no_user() {
    let Some(kustomize) = Program::kustomize() else { return };
    for (overlays, user) in [(&["shards"][..], json!(65532)), (&["shards", "openshift"], Value::Null)] {
        let built = build(&kustomize, overlays);
        let pod = &built["StatefulSet/metacontroller/metacontroller-shard-b"]["spec"]["template"]["spec"];
        let context = &pod["securityContext"];
        assert_eq!([&context["runAsNonRoot"], &context["runAsUser"]], [&json!(true), &user]);
    }
}

#[test]
fn a_shards_metacontroller_has_the_settings_for_a_large_cluster() {
    let [mut large, mut shard] = ["overlays/large", "shards/shard"]
        .map(|folder| documents(&read(&format!("manifests/{folder}/metacontroller.yaml")))[0]["spec"]["template"]["spec"]["containers"][0].take());
    let selector = |container: &mut Value| container["args"].as_array_mut().unwrap().pop().unwrap();
    let selectors =
        ["!terrace.dev/shard", "terrace.dev/shard=$(SHARD)"].map(|it| json!(format!("--target-label-selector={it}")));
    assert_eq!([selector(&mut large), selector(&mut shard)], selectors);
    assert_eq!(
        [&shard["args"], &shard["env"][0], &shard["resources"]],
        [&large["args"], &large["env"][0], &large["resources"]]
    );
}
