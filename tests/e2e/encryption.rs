//! States and plans that OpenTofu encrypts.

use std::{
    process::Command,
    sync::{Arc, Mutex},
};

use crate::support::{
    https::{Server, respond},
    modules::*,
    *,
};

/// What goes into an `encryption` block, or into `TF_ENCRYPTION`.
pub fn encryption(passphrase: &str) -> String {
    format!(
        r#"
        key_provider "pbkdf2" "main" {{
          passphrase = {passphrase}
          iterations = 200000
        }}
        method "aes_gcm" "main" {{ keys = key_provider.pbkdf2.main }}
        state {{ method = method.aes_gcm.main }}
        plan {{ method = method.aes_gcm.main }}
        "#
    )
}

fn push(space: &Space, state: &str) -> Result<String, String> {
    try_run(Command::new("terrace").args(["-n", &space.name, "state", "push", "db", "-"]), state)
}

#[test]
#[ignore = "needs the test cluster"]
fn an_encrypted_state_is_reviewed_copied_and_removed_by_its_destroy() {
    let space = Space::new("encrypted");
    let module =
        format!("{VALUE}\nterraform {{\nencryption {{{}}}\n}}\n", encryption("\"the first made-up passphrase\""));
    let stack = space.stack("db", with(inline(&module), json!({"deletionPolicy": "Destroy"})));
    stack.is("Applied");
    let held = stack.edit(json!({"vars": {"name": "b"}})).is("AwaitingApproval");
    assert!(run("terrace", &["-n", &space.name, "plan", "db"]).contains("must be replaced"));
    stack.approve(&held).is("Applied");

    let pulled = run("terrace", &["-n", &space.name, "state", "pull", "db"]);
    let envelope: Value = serde_json::from_str(&pulled).unwrap();
    assert!(envelope["encrypted_data"].is_string(), "{envelope}");
    let plain = json!({"version": 4, "lineage": envelope["lineage"], "serial": 99, "resources": []});
    assert!(push(&space, &plain.to_string()).unwrap_err().contains("it is plain text"));
    stack.after(|| _ = push(&space, &pulled).unwrap(), "Applied");
    // A destroy spares the copy that a push keeps.
    space.kubectl(&["delete", "secrets", "-l", "terrace.dev/role=replaced"]);

    stack.delete("background").is_gone();
    assert_eq!((space.names("secrets"), space.names("leases")), (vec![], vec![]));

    // Nothing is left that a new Stack with another key would fail to read.
    space.secret("key", json!({"TF_ENCRYPTION": encryption("\"the second made-up passphrase\"")}));
    let large =
        r#"resource "terraform_data" "large" { input = join("", [for n in range(1000) : format("%0400d", n)]) }"#;
    let spec = json!({"deletionPolicy": "Destroy", "runner": {"envFrom": [{"secretRef": {"name": "key"}}]}});
    let stack = space.stack("db", with(inline(large), spec));
    // The text would compress to a few KiB, but what is encrypted does not.
    stack.is("Applied").saying("of the 1024 KiB that its Secret can hold");
    stack.delete("background").is_gone();
    assert_eq!((space.names("secrets"), space.names("leases")), (vec!["key".to_string()], vec![]));
}

#[test]
#[ignore = "needs the test cluster"]
fn an_encrypted_state_that_the_backend_refused_once_is_saved_without_help() {
    let stored = Arc::<Mutex<String>>::default();
    let (shared, mut has_refused) = (stored.clone(), false);
    let backend = Server::start(move |request| {
        let mut state = shared.lock().unwrap();
        match request.method.as_str() {
            "GET" if state.is_empty() => respond(404, ""),
            "GET" => respond(200, &*state),
            _ if !has_refused => {
                has_refused = true;
                respond(403, "")
            }
            _ => {
                state.clone_from(&request.body);
                respond(200, "")
            }
        }
    });
    let space = Space::with_world("encrypted-rescue");
    space.secret("key", json!({"passphrase": "a made-up passphrase 123"}));
    let main = format!(
        "variable \"passphrase\" {{}}\nmodule \"child\" {{ source = \"./child\" }}\n\
         terraform {{\nbackend \"http\" {{}}\nencryption {{{}}}\n}}\n",
        encryption("var.passphrase")
    );
    let stack = space.stack(
        "db",
        json!({
            "sources": [{"files": {"main.tf": main, "child/main.tf": format!("{LOGGING}{THINGS}")}}],
            "varsFrom": [{"secret": {"name": "key"}}],
            "backend": {"config": {"address": format!("https://{}/state", backend.host), "skip_cert_verification": true}},
        }),
    );
    assert_eq!(stack.is("Applied")["resourceCount"], 2);
    assert_eq!(space.log(), ["create a"]);
    assert!(space.kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"]).contains("is saved now"));
    assert!(stored.lock().unwrap().contains("encrypted_data"));
    assert!(backend.requests().iter().all(|request| !request.body.contains("terraform_data")));
    assert!(space.names("secrets").iter().all(|name| !name.contains("rescue")));
}
