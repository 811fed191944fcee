//! A `cloud` block and the `remote` backend.

mod server;

use crate::support::{modules::*, *};

fn states_are_kept_and_remote_execution_is_refused(engine: &str) {
    let (server, organization) = server::start();
    let space = Space::new(&format!("cloud-{engine}"));
    space.secret("cloud", json!({"token": server::TOKEN, "ca.crt": server.certificate}));
    let stack = |name: &str, block: &str, workspaces: &str, more: Value| {
        let host = &server.host;
        let module = format!(
            "{VALUE}\nterraform {{\n{block} {{\nhostname = \"{host}\"\norganization = \"acme\"\n{workspaces}\n}}\n}}\n"
        );
        let spec = json!({
            "engine": {"name": engine}, "credentials": [{"host": host, "secretName": "cloud"}], "retry": {"maxAttempts": 1},
        });
        space.stack(name, with(with(inline(&module), spec), more))
    };
    let applied = |stack: &Stack| {
        let status = stack.until("a result", |status| ["Applied", "Failed"].contains(&status.reason()));
        assert_eq!(status.reason(), "Applied", "{}: {}\n{:#?}", stack.name, status.message(), server.requests());
    };
    let (cloud, remote, tags) = ("cloud", "backend \"remote\"", r#"workspaces { tags = ["shop"] }"#);

    organization.lock().unwrap().locked.insert("prod".into());
    let named = stack("named", cloud, r#"workspaces { name = "prod" }"#, json!({"deletionPolicy": "Destroy"}));
    let tagged = stack("tagged", cloud, tags, json!({"workspace": "shop-tagged"}));
    let prefix = json!({"workspace": "prefixed", "backend": {"config": {"workspaces": {"prefix": "shop-"}}}});
    let prefixed = stack("prefixed", remote, "", prefix);
    let far = stack("far", cloud, r#"workspaces { name = "far" }"#, json!({}));
    let far_remote = stack("far-remote", remote, r#"workspaces { name = "far-remote" }"#, json!({}));
    stack("unnamed", cloud, tags, json!({})).is("Failed").saying("Choose one in spec.workspace");

    applied(&tagged);
    applied(&prefixed);
    named.says("Waiting", "The workspace is locked (lock acme/prod)");
    organization.lock().unwrap().locked.remove("prod");
    applied(&named);
    for refused in [&far, &far_remote] {
        refused.is("Failed").saying("Set the workspace's execution mode to Local");
    }
    let workspaces = || organization.lock().unwrap().states.keys().cloned().collect::<Vec<_>>();
    assert_eq!(workspaces(), ["prod", "shop-prefixed", "shop-tagged"]);

    for forced in [&far, &far_remote] {
        applied(forced.edit(json!({"runner": {"env": [{"name": "TF_FORCE_LOCAL_BACKEND", "value": "1"}]}})));
    }
    assert_eq!(workspaces(), ["far", "far-remote", "prod", "shop-prefixed", "shop-tagged"]);
    // To name the block's own workspace moves nothing, and so raises no doubt.
    applied(named.edit(json!({"workspace": "prod", "vars": {"value": "two"}})));
    assert_eq!(named.outputs()["value"], "two");
    named.delete("background").is_gone();
    assert!(!organization.lock().unwrap().states["prod"].contains("terraform_data"));

    let starts_a_run = |path: &str| path.contains("configuration-versions") || path.contains("/runs");
    assert!(!server.requests().iter().any(|request| starts_a_run(&request.path)));
}

#[test]
#[ignore = "needs the test cluster"]
fn opentofu_keeps_its_state_there_and_refuses_remote_execution() {
    states_are_kept_and_remote_execution_is_refused("OpenTofu");
}

#[test]
#[ignore = "needs the test cluster"]
fn terraform_keeps_its_state_there_and_refuses_remote_execution() {
    states_are_kept_and_remote_execution_is_refused("Terraform");
}
