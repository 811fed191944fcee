//! `manifests/overlays/secured`: Metacontroller reaches the hook over TLS, with a token.

use std::process::Command;

use crate::support::{PROJECT, Parent, Space, json, kubectl, modules, try_run, until};

/// Puts the plain installation back when it is dropped.
struct Secured;

impl Secured {
    fn install() -> Self {
        let secured = Self;
        let pair = rcgen::generate_simple_self_signed(["terrace.terrace-system".into()]).unwrap();
        let (certificate, key) = (pair.cert.pem(), pair.signing_key.serialize_pem());
        let tls = json!({"tls.crt": certificate, "tls.key": key, "ca.crt": certificate});
        for (name, values) in [("terrace-tls", tls), ("terrace-token", json!({"token": "right\n", "other": "wrong"}))] {
            let metadata = json!({"name": name, "namespace": "terrace-system"});
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values});
            try_run(Command::new("kubectl").args(["apply", "-f", "-"]), &secret.to_string()).unwrap();
        }
        kubectl(&["apply", "--kustomize", &format!("{PROJECT}/tests/e2e/disruptive/secured")]);
        secured
    }
}

impl Drop for Secured {
    fn drop(&mut self) {
        kubectl(&["apply", "--kustomize", &format!("{PROJECT}/tests/cluster/overlay")]);
        await_rollout();
        let added = ["networkpolicy/terrace", "secret/terrace-tls", "secret/terrace-token"];
        kubectl(&[&["delete", "--namespace=terrace-system", "--ignore-not-found"], &added[..]].concat());
    }
}

fn await_rollout() {
    kubectl(&["rollout", "status", "deployment/terrace", "--namespace=terrace-system", "--timeout=180s"]);
}

/// A change to the controller's spec makes Metacontroller read its Secrets again.
fn send_token_from(key: &str) {
    let patch = json!([{"op": "replace", "path": "/spec/endpointConfigs/0/authorization/secretRef/key", "value": key}]);
    kubectl(&["patch", "compositecontroller", "terrace-stack", "--type=json", "-p", &patch.to_string()]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_is_served_over_tls_only_with_the_right_token() {
    let secured = Secured::install();
    send_token_from("other");
    await_rollout();

    let space = Space::new("secured");
    let stack = space.stack("main", modules::inline(modules::VALUE));
    until("the refusal, as an Event", || {
        let events = json!(space.list("events")).to_string();
        if events.contains("wrong bearer token") { Ok(()) } else { Err(events) }
    });
    assert_eq!(space.get("stacks", "main").unwrap()["status"]["conditions"], json!(null));
    assert_eq!(space.names("jobs"), [""; 0]);

    send_token_from("token");
    stack.is("Applied");
    stack.delete("background").is_gone();

    drop(secured);
    space.stack("plain", json!({"sources": [{"files": {"main.tf": ""}}], "suspend": true})).is("Suspended");
}
