//! Asks the API server whether the namespace's runs have an identity that may do their work.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use kube::api::{ListParams, PostParams};
use serde_json::json;
use terrace_core::{api::names, text};

use super::{Finding, Seen, Verdict::Fail, list, pass, unseen};
use crate::cli::cluster::{
    Connection,
    inspect::objects::{self, STACK},
};

const DEFAULT: &str = "terrace-runner";
/// The shipped role's rules.
const RIGHTS: [(&str, &str, &[&str]); 6] = [
    ("", "secrets", &["get", "list", "create", "update", "delete"]),
    ("", "configmaps", &["get", "create", "update", "delete"]),
    ("coordination.k8s.io", "leases", &["get", "create", "update", "delete"]),
    ("", "pods", &["get", "list"]),
    ("terrace.dev", "releases", &["list"]),
    ("terrace.dev", "stacks", &["get"]),
];

/// Checks each account that a Stack names, or the default if there is no Stack yet.
pub async fn check(cluster: &Connection) -> Seen<Finding> {
    let Connection { client, namespace, .. } = cluster;
    let stacks = list(client, STACK, Some(namespace), ListParams::default()).await?;
    let named = stacks.iter().map(|it| it.data["spec"]["runner"]["serviceAccountName"].as_str().unwrap_or(DEFAULT));
    let mut accounts: BTreeSet<&str> = named.filter(|name| names::is_object_name(name)).collect();
    if accounts.is_empty() {
        accounts.insert(DEFAULT);
    }
    for &account in &accounts {
        let fix = match account {
            DEFAULT => format!("For Stacks to run here: `kubectl apply -k manifests/runner -n {namespace}`."),
            _ => format!("Create it, with a RoleBinding to the ClusterRole {DEFAULT}."),
        };
        let found = objects::api(client, ("", "v1", "ServiceAccount"), Some(namespace)).get_opt(account).await;
        if found.map_err(unseen)?.is_none() {
            return Ok(Fail.because(format!("There is no ServiceAccount {account} in {namespace}."), fix));
        }
        let denied = denied(cluster, account).await.map_err(unseen)?;
        if !denied.is_empty() {
            let denied = text::first_few(&denied, denied.len());
            return Ok(Fail.because(format!("The ServiceAccount {account} may not {denied}."), fix));
        }
    }
    let accounts = Vec::from_iter(accounts).join(", ");
    Ok(pass(format!("Runs in {namespace} have the rights that they need, as {accounts}.")))
}

async fn denied(Connection { client, namespace, .. }: &Connection, account: &str) -> kube::Result<Vec<String>> {
    let reviews = objects::api(client, ("authorization.k8s.io", "v1", "LocalSubjectAccessReview"), Some(namespace));
    let ask = async |(group, resource, verb): (&str, &str, &str)| {
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "LocalSubjectAccessReview",
            "metadata": {"namespace": namespace},
            "spec": {
                "user": format!("system:serviceaccount:{namespace}:{account}"),
                "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{namespace}")],
                "resourceAttributes": {"namespace": namespace, "group": group, "resource": resource, "verb": verb},
            },
        });
        let review = serde_json::from_value(review).map_err(kube::Error::SerdeError)?;
        let answer = reviews.create(&PostParams::default(), &review).await?;
        Ok::<_, kube::Error>((answer.data["status"]["allowed"] != true).then(|| format!("{verb} {resource}")))
    };
    let rights = RIGHTS.iter().flat_map(|(group, resource, verbs)| verbs.iter().map(|verb| (*group, *resource, *verb)));
    Ok(try_join_all(rights.map(ask)).await?.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rights_are_the_shipped_roles() {
        let role = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/runner-role.yaml")).unwrap();
        let rules = RIGHTS
            .map(|(group, resource, verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}));
        assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&role).unwrap()["rules"], json!(rules));
    }
}
