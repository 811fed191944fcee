//! The Helm chart, against manifests/.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::programs::{Program, Scratch, documented_yaml, documents, read, text};

const CHART: &str = "charts/terrace";
const KEEP: &str = "helm.sh/resource-policy";
const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// By `Kind/name`, or `Kind/namespace/name`.
pub type Objects = BTreeMap<String, Value>;

pub fn index(objects: Vec<Value>) -> Objects {
    let mut indexed = Objects::new();
    for object in objects {
        let parts = [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]];
        let key = parts.into_iter().filter(|part| !part.is_null()).map(text).collect::<Vec<_>>().join("/");
        assert!(indexed.insert(key.clone(), object).is_none(), "{key} is there twice");
    }
    indexed
}

pub fn try_render(helm: &Program, values: &Value, flags: &[&str]) -> Result<Objects, String> {
    let scratch = Scratch::new();
    let values = scratch.write("values.json", &values.to_string());
    // Without a namespace, Helm would take the one of the user's kubeconfig.
    let arguments = ["template", "terrace", CHART, "--namespace", "default", "--values", &values];
    Ok(index(documents(&helm.try_run(&[&arguments, flags].concat())?)))
}

pub fn render(helm: &Program, values: &Value) -> Objects {
    try_render(helm, values, &[]).unwrap()
}

/// Apart from the two annotations that keep an object.
pub fn assert_same(mut rendered: Objects, built: &Objects) {
    assert_eq!(rendered.keys().collect::<Vec<_>>(), built.keys().collect::<Vec<_>>());
    for (key, object) in &mut rendered {
        let metadata = object["metadata"].as_object_mut().unwrap();
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.retain(|name, _| name != KEEP && name != SYNC_OPTIONS);
        }
        metadata.retain(|_, value| *value != json!({}));
        assert_eq!(*object, built[key], "{key}");
    }
}

fn assert_renders_as(values: &Value, kustomization: &str) {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    assert_same(render(&helm, values), &index(Scratch::new().build(&kustomize, kustomization)));
}

#[test]
fn by_default_it_renders_the_manifests() {
    assert_renders_as(&json!({}), "resources: [terrace/manifests]");
}

#[test]
fn with_tls_and_an_image_it_renders_the_secured_overlay() {
    let values = json!({"tls": {"enabled": true}, "images": {"terrace": "registry.example.com/terrace:0.1.0"}});
    assert_renders_as(&values, &documented_yaml("docs/hook.md", "overlays/secured"));
}

/// Metacontroller would put a finalizer on each parent, and call a hook that has no path.
#[test]
fn the_secured_overlay_adds_no_finalize_hook() {
    let Some(kustomize) = Program::kustomize() else { return };
    let finalizing = |kustomization: &str| -> Vec<String> {
        let built = index(Scratch::new().build(&kustomize, kustomization));
        built.into_iter().filter(|(_, it)| it["spec"]["hooks"]["finalize"].is_object()).map(|(key, _)| key).collect()
    };
    let plain = finalizing("resources: [terrace/manifests]");
    assert_eq!(plain.len(), 3);
    assert_eq!(finalizing(&documented_yaml("docs/hook.md", "overlays/secured")), plain);
}

#[test]
fn a_child_kind_renders_as_the_documented_patch() {
    let values =
        json!({"childKinds": {"releases": [{"apiVersion": "cert-manager.io/v1", "resource": "certificates"}]}});
    let patch = documented_yaml("docs/release.md", "/spec/childResources/-");
    assert_renders_as(&values, &format!("resources: [terrace/manifests]\n{patch}"));
}

#[test]
fn each_listed_namespace_gets_the_shipped_identity() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let namespaces = ["shop", "123"];
    for identity in ["runner", "deployer"] {
        let mut expected = documents(&kustomize.run(&["build", "manifests"]));
        for namespace in namespaces {
            for mut object in documents(&kustomize.run(&["build", &format!("manifests/{identity}")])) {
                object["metadata"]["namespace"] = json!(namespace);
                expected.push(object);
            }
        }
        assert_same(render(&helm, &json!({identity: {"namespaces": namespaces}})), &index(expected));
    }
}

#[test]
fn with_flux_it_renders_the_flux_overlay() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let build = |base| {
        let kustomization = format!("resources: [terrace/{base}]\ncomponents: [terrace/manifests/overlays/flux]");
        Scratch::new().build(&kustomize, &kustomization)
    };
    let mut expected = build("manifests/runner");
    for object in &mut expected {
        object["metadata"]["namespace"] = json!("shop");
    }
    expected.extend(build("manifests"));
    let mut expected = index(expected);
    // Kustomize puts a patch's variables first.
    let hook = expected.get_mut("Deployment/terrace-system/terrace").unwrap();
    hook["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap().rotate_left(1);
    assert_same(render(&helm, &json!({"flux": {"enabled": true}, "runner": {"namespaces": ["shop"]}})), &expected);
}

#[test]
fn with_large_it_renders_the_large_overlay() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let mut expected = index(Scratch::new().build(&kustomize, &documented_yaml("docs/install.md", "overlays/large")));
    let hook = expected.get_mut("Deployment/terrace-system/terrace").unwrap();
    hook["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap().rotate_left(1);
    assert_same(render(&helm, &json!({"large": {"enabled": true}})), &expected);
}

#[test]
fn the_runners_user_and_storage_render_the_overlays_for_openshift_and_autopilot() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    for (overlay, runner) in [("openshift", json!({"user": "assigned"})), ("autopilot", json!({"storage": "4Gi"}))] {
        let kustomization = documented_yaml("docs/platforms.md", &format!("overlays/{overlay}"));
        let mut expected = index(Scratch::new().build(&kustomize, &kustomization));
        let hook = expected.get_mut("Deployment/terrace-system/terrace").unwrap();
        hook["spec"]["template"]["spec"]["containers"][0]["env"].as_array_mut().unwrap().rotate_left(1);
        assert_same(render(&helm, &json!({"runner": runner})), &expected);
    }
}

#[test]
fn the_large_overlay_gives_metacontroller_its_settings_and_leaves_the_rest() {
    let Some(kustomize) = Program::kustomize() else { return };
    let container = json!({"name": "metacontroller", "image": "theirs", "args": ["--zap-log-level=4"]});
    let theirs = json!({
        "apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "metacontroller", "namespace": "operators"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    });
    let scratch = Scratch::new();
    scratch.write("theirs.json", &theirs.to_string());
    let built = scratch.build(&kustomize, "resources: [theirs.json]\ncomponents: [terrace/manifests/overlays/large]");
    let mut expected = documents(&read("manifests/overlays/large/metacontroller.yaml"));
    expected[0]["metadata"] = theirs["metadata"].clone();
    expected[0]["spec"]["template"]["spec"]["containers"][0]["image"] = json!("theirs");
    assert_eq!(built, expected);
}

#[test]
fn an_uninstall_leaves_the_crds_the_guards_and_the_runners() {
    let Some(helm) = Program::helm() else { return };
    let objects = render(&helm, &json!({"runner": {"namespaces": ["shop"]}}));
    assert!(objects.contains_key("CustomResourceDefinition/stacks.terrace.dev"), "Helm upgrades only what it renders");
    for (key, object) in objects {
        let annotations = &object["metadata"]["annotations"];
        let stays = key.starts_with("CustomResourceDefinition/")
            || key.starts_with("ValidatingAdmissionPolicy")
            || key.starts_with("Namespace/")
            || key.ends_with("/terrace-runner");
        assert_eq!(annotations[KEEP] == "keep", stays, "{key}");
        assert_eq!(annotations[SYNC_OPTIONS] == "Prune=false,Delete=false", stays, "{key}");
    }
}

#[test]
fn it_passes_helm_lint() {
    let Some(helm) = Program::helm() else { return };
    for values in ["tls.enabled=false", "tls.enabled=true,runner.namespaces={shop}"] {
        helm.run(&["lint", "--strict", CHART, "--set", values]);
    }
}

#[test]
fn its_archive_stands_alone_and_has_the_crates_version() {
    let Some(helm) = Program::helm() else { return };
    let scratch = Scratch::new();
    helm.run(&["package", CHART, "--destination", scratch.path()]);
    let archive = format!("{}/terrace-{}.tgz", scratch.path(), env!("CARGO_PKG_VERSION"));
    assert_eq!(documents(&helm.run(&["show", "chart", &archive]))[0]["appVersion"], env!("CARGO_PKG_VERSION"));
    let rendered = helm.run(&["template", "terrace", &archive, "--namespace", "default", "--set", "tls.enabled=true"]);
    assert_eq!(index(documents(&rendered)), render(&helm, &json!({"tls": {"enabled": true}})));
}
