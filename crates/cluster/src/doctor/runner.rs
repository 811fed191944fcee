//! Asks the API server whether the namespace's runs have an identity that may do their work.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use k8s_openapi::api::authorization::v1::{LocalSubjectAccessReview, ResourceAttributes, SubjectAccessReviewSpec};
use kube::api::{ListParams, ObjectMeta, PostParams};
use terrace_core::{api::names, text};

use super::{
    finding::{Finding, Seen, Verdict::Fail, pass, unseen},
    reading::list,
};
use crate::{
    cluster::Cluster,
    objects::{self, STACK},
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
pub(super) async fn check(cluster: &Cluster) -> Seen<Finding> {
    let Cluster { client, namespace, .. } = cluster;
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

/// The rights that the account lacks, each as a verb and a resource.
async fn denied(cluster: &Cluster, account: &str) -> kube::Result<Vec<String>> {
    let mut questions = Vec::new();
    for (group, resource, verbs) in RIGHTS {
        for verb in verbs {
            questions.push(async move {
                let is_allowed = may(cluster, account, verb, group, resource).await?;
                Ok::<_, kube::Error>((!is_allowed).then(|| format!("{verb} {resource}")))
            });
        }
    }
    Ok(try_join_all(questions).await?.into_iter().flatten().collect())
}

async fn may(cluster: &Cluster, account: &str, verb: &str, group: &str, resource: &str) -> kube::Result<bool> {
    let namespace = &cluster.namespace;
    let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
    let spec = SubjectAccessReviewSpec {
        user: Some(format!("system:serviceaccount:{namespace}:{account}")),
        groups: Some(groups.map(String::from).into()),
        resource_attributes: Some(ResourceAttributes {
            namespace: Some(namespace.clone()),
            group: Some(group.into()),
            resource: Some(resource.into()),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        }),
        ..SubjectAccessReviewSpec::default()
    };
    let metadata = ObjectMeta { namespace: Some(namespace.clone()), ..ObjectMeta::default() };
    let review = LocalSubjectAccessReview { metadata, spec, status: None };
    let answer = cluster.api().create(&PostParams::default(), &review).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_rights_are_the_shipped_roles() {
        let role =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../manifests/runner-role.yaml")).unwrap();
        let rules = RIGHTS
            .map(|(group, resource, verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}));
        assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&role).unwrap()["rules"], json!(rules));
    }
}
