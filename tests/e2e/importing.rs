//! What `terrace import` writes, as kubectl and the API server read it.

use std::fs;

use crate::{
    awkward,
    cli_inspect::terrace,
    support::{manifests::*, *},
};

/// Imports the objects, and returns the path of the Release.
fn import(space: &Space, objects: &Value) -> String {
    let [stream, release] = ["stream", "release"].map(|name| space.world(name).display().to_string());
    fs::write(&stream, objects.to_string()).unwrap();
    fs::write(&release, space.terrace(&["import", &stream, "--name", "app"])).unwrap();
    release
}

#[test]
#[ignore = "needs the test cluster"]
fn a_release_stores_what_the_stream_itself_would() {
    let space = Space::with_world("importing");
    let texts = awkward::texts(7, 600);
    let mut data: Value = texts.iter().enumerate().map(|(key, text)| (key.to_string(), json!(text))).collect();
    for key in ["on", "y", "null", "0o17", "1e3", "0.10", "without-a-value"] {
        data[key] = if key.starts_with("without") { Value::Null } else { key.into() };
    }
    let mut web = deployment("web", pod(json!({"image": V1, "resources": {"requests": {"cpu": null}}})));
    web["spec"]["template"]["metadata"]["annotations"] = json!({"empty": null});
    let objects = json!([config_map("texts", data), web]);
    let direct = [0, 1].map(|index| {
        let stored =
            space.try_kubectl(&["create", "--dry-run=server", "-o", "json", "-f", "-"], &objects[index].to_string());
        serde_json::from_str::<Value>(&stored.unwrap()).unwrap()
    });

    space.kubectl(&["apply", "-f", &import(&space, &objects)]);
    Release::existing(&space, "app").is("Deployed");
    assert_eq!(direct[0]["data"]["without-a-value"], "");
    assert_eq!(space.get("configmaps", "texts").unwrap()["data"], direct[0]["data"]);
    let web = space.get("deployments", "web").unwrap();
    for part in ["/spec/template/spec", "/spec/template/metadata/annotations"] {
        assert_eq!(web.pointer(part), direct[1].pointer(part));
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn adopt_names_a_repeated_variable_as_the_cause_of_a_restart() {
    let space = Space::with_world("adopted-variable");
    let env = json!([{"name": "MODE", "value": "default"}, {"name": "MODE", "value": "fast"}]);
    let web = deployment("web", pod(json!({"image": V1, "env": env})));
    space.try_kubectl(&["create", "-f", "-"], &web.to_string()).unwrap();
    let release = import(&space, &web);

    let refusal = terrace(&space, &["adopt", &release, "--yes"], 1);
    refusal.with(&["Deployment web sets MODE more than once", "--allow-restart"]).without("helm get manifest");
    terrace(&space, &["adopt", &release, "--yes", "--allow-restart"], 0);
    let live = space.get("deployments", "web").unwrap();
    let env = live["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
    assert_eq!(env.last().unwrap()["value"], "fast");
}
