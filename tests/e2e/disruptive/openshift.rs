//! `manifests/overlays/openshift`, under admission that gives each namespace a range of users.

use crate::support::{git::*, *};

const RANGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/disruptive/openshift/ranges.yaml");
const HOOK_USER: u64 = 1_000_650_000;
const RUN_USER: u64 = 1_000_660_000;

/// Puts the plain cluster back when it is dropped.
struct Ranges;

impl Ranges {
    fn enforce(space: &Space) -> Self {
        let ranges = Self;
        kubectl(&["apply", "--filename", RANGES]);
        for (namespace, user) in [("terrace-system", HOOK_USER), (space.name.as_str(), RUN_USER)] {
            kubectl(&["label", "namespace", namespace, &format!("first-user={user}")]);
        }
        // The API server takes a moment to load a policy.
        let try_pod = |security: Value| {
            let overrides = format!("--overrides={}", json!({"spec": {"securityContext": security}}));
            let arguments = ["run", "probe", "--image=none", "--dry-run=server", "--output=json", &overrides];
            space.try_kubectl(&arguments, "").unwrap_or_else(|said| said)
        };
        until_true("a refusal", || try_pod(json!({"runAsUser": 1})).contains("outside the namespace's range"));
        until_true("an assigned user", || try_pod(json!({})).contains(&RUN_USER.to_string()));
        ranges
    }
}

impl Drop for Ranges {
    fn drop(&mut self) {
        kubectl(&["label", "namespace", "terrace-system", "first-user-"]);
        kubectl(&["delete", "--filename", RANGES]);
        super::install("cluster/overlay");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_hook_and_a_run_with_git_over_https_and_ssh_work_as_assigned_users() {
    let space = Space::new("openshift");
    space.kubectl(&["label", "namespace", &space.name, "pod-security.kubernetes.io/enforce-"]);
    let _ranges = Ranges::enforce(&space);

    let refused = space.stack("refused", modules::inline(modules::VALUE));
    until("the default user to be refused", || {
        let events = json!(space.list("events")).to_string();
        if events.contains("outside the namespace's range") { Ok(()) } else { Err(events) }
    });

    super::install("e2e/disruptive/openshift");
    let hooks = read("/api/v1/namespaces/terrace-system/pods").unwrap();
    let users = hooks["items"].as_array().unwrap().iter().map(|pod| &pod["spec"]["securityContext"]["runAsUser"]);
    assert_eq!(users.collect::<Vec<_>>(), [HOOK_USER; 2]);

    let ssh = format!("ssh://{}@10.96.0.1:2222{}/git/assigned-library.git", served("ssh-user"), SERVED.display());
    let root = format!(
        r#"
        module "called" {{ source = "git::{ssh}" }}
        module "placed" {{ source = "./placed" }}
        output "all" {{ value = [module.called.text, module.placed.text, trimspace(file("user"))] }}"#
    );
    commit("assigned-root", &[("main.tf", &root)]);
    commit("assigned-library", &[("main.tf", r#"output "text" { value = "library" }"#)]);
    space.secret("ssh", json!({"identity": served("identity"), "known_hosts": served("known_hosts")}));
    let mut spec = tracking(&space, "assigned-root");
    spec["credentials"].as_array_mut().unwrap().push(json!({"host": "10.96.0.1:2222", "secretName": "ssh"}));
    spec["sources"].as_array_mut().unwrap().push(json!({"git": {"url": ssh, "ref": "main"}, "into": "placed"}));
    spec["runner"] = json!({"prepare": ["sh", "-c", "echo $(id -u):$(id -g) >user"]});
    spec["deletionPolicy"] = json!("Destroy");
    for engine in ENGINES {
        let stack = space.stack(&engine.to_lowercase(), with(spec.clone(), json!({"engine": {"name": engine}})));
        assert_eq!(
            stack.is("Applied")["outputs"]["all"]["value"],
            json!(["library", "library", format!("{RUN_USER}:0")])
        );
        stack.delete("background").is_gone();
    }

    // A Stack from before the overlay needs nobody's help.
    refused.is("Applied");
}
