//! The optional notifier, from the chart and from its kustomization.

use serde_json::{Value, json};
use terrace_notifier::decide::ledger::{PAGES, config_map_name};

use crate::{
    chart::{Objects, index, render, try_render},
    programs::{Program, Scratch, documented_yaml, documents, items, read, text},
};

const DEPLOYMENT: &str = "Deployment/terrace-system/terrace-notifier";

/// The name of the ConfigMap that the notifier mounts, and the configuration in it.
fn configuration(objects: &Objects) -> (&str, Value) {
    let name = text(&objects[DEPLOYMENT]["spec"]["template"]["spec"]["volumes"][0]["configMap"]["name"]);
    let file = text(&objects[&format!("ConfigMap/terrace-system/{name}")]["data"]["config.yaml"]);
    (name, documents(file).remove(0))
}

#[test]
fn the_chart_renders_the_kustomization_apart_from_the_hash() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let rendered = render(&helm, &json!({"notifier": {"enabled": true}}));
    let built = index(Scratch::new().build(&kustomize, "resources: [terrace/manifests, terrace/manifests/notifier]"));
    let [rendered, built] = [rendered, built].map(|mut objects| {
        objects.retain(|key, _| key.contains("terrace-notifier"));
        serde_json::from_str::<Objects>(&json!(objects).to_string().replace(configuration(&objects).0, "hashed"))
            .unwrap()
    });
    assert_eq!(rendered.keys().collect::<Vec<_>>(), built.keys().collect::<Vec<_>>());
    for (key, object) in rendered {
        assert_eq!(object, built[&key], "{key}");
    }
}

#[test]
fn the_documented_overlay_and_values_give_it_the_configuration() {
    let (Some(helm), Some(kustomize)) = (Program::helm(), Program::kustomize()) else { return };
    let file = documented_yaml("docs/notifications.md", "matchLabels");
    let config = documents(&file).remove(0);
    let scratch = Scratch::new();
    scratch.write("config.yaml", &file);
    let built = index(scratch.build(&kustomize, &documented_yaml("docs/notifications.md", "configMapGenerator")));
    assert_eq!(configuration(&built).1, config);

    let bare = render(&helm, &json!({"notifier": {"enabled": true}}));
    let configured = render(&helm, &json!({"notifier": {"enabled": true, "config": config}}));
    assert_eq!(configuration(&configured).1, config);
    assert_ne!(configuration(&configured).0, configuration(&bare).0, "a change must restart it");
}

#[test]
fn each_value_reaches_its_pod() {
    let Some(helm) = Program::helm() else { return };
    let (env, resources) = (json!([{"name": "HTTPS_PROXY", "value": "http://proxy"}]), json!({"limits": {"cpu": "1"}}));
    let values = json!({
        "images": {"terrace": "example.com/terrace:1"},
        "namespace": {"name": "123"},
        "hook": {"imagePullSecrets": ["pull"], "nodeSelector": {"pool": "system"}, "tolerations": [{"key": "a"}]},
        "notifier": {"enabled": true, "secretName": "urls", "env": env, "resources": resources},
    });
    let objects = render(&helm, &values);
    assert!(!json!(objects).to_string().contains("terrace-system"));
    let pod = &objects["Deployment/123/terrace-notifier"]["spec"]["template"]["spec"];
    for (pointer, expected) in [
        ("/containers/0/image", json!("example.com/terrace:1")),
        ("/containers/0/env", env),
        ("/containers/0/resources", resources),
        ("/volumes/1/secret/secretName", json!("urls")),
        ("/imagePullSecrets", json!([{"name": "pull"}])),
        ("/nodeSelector", json!({"pool": "system"})),
        ("/tolerations", json!([{"key": "a"}])),
    ] {
        assert_eq!(pod.pointer(pointer), Some(&expected), "{pointer}");
    }
}

#[test]
fn a_url_is_refused_before_it_gets_into_a_config_map() {
    let Some(helm) = Program::helm() else { return };
    let config = json!({"receivers": [{"name": "ops", "format": "Slack", "url": "https://example.com"}]});
    let said = try_render(&helm, &json!({"notifier": {"enabled": true, "config": config}}), &[]).unwrap_err();
    assert!(said.contains("url"), "{said}");
}

#[test]
fn its_role_names_every_page_of_the_ledger() {
    let objects = index(documents(&read("manifests/notifier/identity.yaml")));
    let rule = items(&objects["Role/terrace-system/terrace-notifier"]["rules"]).last().unwrap();
    assert_eq!(rule["resourceNames"], (0..PAGES).map(config_map_name).collect::<Value>());
}
