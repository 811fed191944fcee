//! The `KUBE_*` variables, which providers and the `kubernetes` backend both read.

use std::collections::BTreeSet;

use crate::support::{
    https::{Server, respond},
    modules::*,
    *,
};

/// A provisioner has the environment that a provider has.
const NOTING: &str = r#"
resource "terraform_data" "note" {
  provisioner "local-exec" { command = "echo $KUBE_HOST $KUBE_TOKEN >> /world/log" }
}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn they_reach_the_module_and_lead_neither_the_state_nor_the_runners_token_away() {
    for engine in ENGINES {
        let other_cluster = Server::start(|_| respond(401, "{}"));
        let host = format!("https://{}", other_cluster.host);
        let client = rcgen::generate_simple_self_signed(["provider".to_string()]).unwrap();
        let space = Space::with_world(&format!("kube-variables-{engine}"));
        space.secret(
            "other",
            json!({
                "KUBE_HOST": host, "KUBE_CLUSTER_CA_CERT_DATA": other_cluster.certificate, "KUBE_TOKEN": "their-token",
                "KUBE_CLIENT_CERT_DATA": client.cert.pem(), "KUBE_CLIENT_KEY_DATA": client.signing_key.serialize_pem(),
                "KUBE_NAMESPACE": "theirs",
            }),
        );
        let spec = json!({"engine": {"name": engine}, "retry": {"maxAttempts": 1}, "deletionPolicy": "Destroy"});
        let variables = json!({"runner": {"envFrom": [{"secretRef": {"name": "other"}}]}});
        let stack = space.stack("app", with(inline(VALUE), spec.clone()));
        stack.is("Applied");
        // The state is where it was, so no doubt holds this plan.
        let insecure = json!({"runner": {"env": [{"name": "KUBE_INSECURE", "value": "true"}]}});
        stack.edit(with(with(inline(&format!("{VALUE}{NOTING}")), variables.clone()), insecure)).is("Applied");
        assert_eq!(space.log(), [format!("{host} their-token")]);
        assert_eq!(space.state(&stack.state_secret())["resources"].as_array().unwrap().len(), 2);

        stack.edit(json!({"runner": {"env": [{"name": "KUBE_USER", "value": "someone"}]}}));
        if engine == "Terraform" {
            stack.is("Failed").saying("KUBE_USER");
        } else {
            stack.is("Applied");
        }
        assert_eq!(other_cluster.requests().len(), 0);

        // A backend that is told to leave goes with the identity that it was given.
        for (name, config) in
            [("by-setting", json!({"host": host})), ("by-variable", json!({"in_cluster_config": false}))]
        {
            let before = other_cluster.requests().len();
            let backend = json!({"backend": {"config": config}, "deletionPolicy": "Orphan"});
            space.stack(name, with(with(with(inline(VALUE), spec.clone()), variables.clone()), backend)).is("Failed");
            let tokens: BTreeSet<String> =
                other_cluster.requests().into_iter().skip(before).map(|request| request.authorization).collect();
            assert!(tokens == BTreeSet::from(["Bearer their-token".to_string()]), "{name}: {} tokens", tokens.len());
        }
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_backend_with_its_own_kubeconfig_keeps_to_it() {
    let account = "/var/run/secrets/kubernetes.io/serviceaccount";
    let cluster = json!({"server": "https://10.96.0.1", "certificate-authority": format!("{account}/ca.crt")});
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "it",
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": {"tokenFile": format!("{account}/token")}}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    });
    let space = Space::new("kubeconfig-backend");
    let stack = space.stack(
        "app",
        json!({
            "sources": [{"files": {"main.tf": VALUE, "kubeconfig": kubeconfig.to_string()}}],
            "backend": {"config": {"in_cluster_config": false}},
            "runner": {"env": [{"name": "KUBE_CONFIG_PATH", "value": "kubeconfig"}]},
        }),
    );
    stack.is("Applied");
    assert_eq!(space.state(&stack.state_secret())["resources"][0]["name"], "main");
}
