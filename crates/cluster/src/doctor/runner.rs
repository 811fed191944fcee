//! Asks the API server whether the namespace's runners have an identity that may do their work.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use k8s_openapi::api::authorization::v1::{LocalSubjectAccessReview, ResourceAttributes};
use kube::api::{DynamicObject, ListParams, ObjectMeta, PostParams};
use terrace_core::api::{names, release::DEPLOYER};

use super::{
    finding::{Finding, Seen, Verdict::Fail, pass, unseen},
    reading::{account_review, list},
};
use crate::{
    cluster::Cluster,
    objects::{self, RELEASE, STACK},
};

const DEFAULT: &str = "terrace-runner";
/// An API group, a resource, and verbs.
type Rule = (&'static str, &'static str, &'static [&'static str]);
/// What a Release's runner needs for its own work, whatever it applies.
const DEPLOYER_RIGHTS: [Rule; 6] = [
    ("", "secrets", &["get", "list", "create", "delete"]),
    ("", "configmaps", &["get", "create", "patch"]),
    ("", "pods", &["get", "list"]),
    ("apps", "controllerrevisions", &["list"]),
    ("batch", "jobs", &["list"]),
    ("terrace.dev", "releases", &["get"]),
];
/// The last of the shipped role's rules. A Stack runs without them, as under the Role of an earlier release.
const FURTHER_RIGHTS: [Rule; 2] = [("terrace.dev", "proposals", &["get"]), ("", "pods/log", &["get"])];
/// The shipped role's other rules.
const RIGHTS: [Rule; 6] = [
    ("", "secrets", &["get", "list", "create", "update", "delete"]),
    ("", "configmaps", &["get", "create", "update", "delete"]),
    ("coordination.k8s.io", "leases", &["get", "create", "update", "delete"]),
    ("", "pods", &["get", "list"]),
    ("terrace.dev", "releases", &["list"]),
    ("terrace.dev", "stacks", &["get"]),
];

/// Checks each account that a Stack or a Release with a runner names, or a Stack's default if there is none of those yet.
pub(super) async fn check(cluster: &Cluster) -> Seen<Finding> {
    let Cluster { client, namespace, .. } = cluster;
    let stacks = list(client, STACK, Some(namespace), ListParams::default()).await?;
    let mut releases = list(client, RELEASE, Some(namespace), ListParams::default()).await.unwrap_or_default();
    releases.retain(|it| it.data["spec"]["chart"].is_object() || it.data["spec"]["runner"].is_object());
    let (mut of_stacks, of_releases) = (accounts_of(&stacks, DEFAULT), accounts_of(&releases, DEPLOYER));
    if of_stacks.is_empty() && of_releases.is_empty() {
        of_stacks.insert(DEFAULT);
    }
    let stacks = of_stacks.iter().map(|account| (*account, &RIGHTS, DEFAULT));
    for (account, rights, role) in stacks.chain(of_releases.iter().map(|account| (*account, &DEPLOYER_RIGHTS, "admin")))
    {
        let fix = match account {
            DEFAULT => format!("For Stacks to run here: `kubectl apply -k manifests/runner -n {namespace}`."),
            DEPLOYER => format!("For charts to be applied here: `kubectl apply -k manifests/deployer -n {namespace}`."),
            _ => format!("It needs a RoleBinding to the ClusterRole {role}, or to one with those rights."),
        };
        let found = objects::api(client, ("", "v1", "ServiceAccount"), Some(namespace)).get_opt(account).await;
        if found.map_err(unseen)?.is_none() {
            return Ok(Fail.because(format!("There is no ServiceAccount {account} in {namespace}."), fix));
        }
        let denied = denied(cluster, account, rights).await.map_err(unseen)?;
        if !denied.is_empty() {
            let denied = denied.join(", ");
            return Ok(Fail.because(format!("The ServiceAccount {account} may not {denied}."), fix));
        }
    }
    let accounts = of_stacks.union(&of_releases).copied().collect::<Vec<_>>().join(", ");
    let mut message = format!("Runs in {namespace} have the rights that they need, as {accounts}.");
    for account in of_stacks {
        let denied = denied(cluster, account, &FURTHER_RIGHTS).await.map_err(unseen)?.join(", ");
        if !denied.is_empty() {
            message = format!("{message} For Proposals and the logs of crashed runs, {account} must also {denied}.");
        }
    }
    Ok(pass(message))
}

fn accounts_of<'a>(parents: &'a [DynamicObject], default: &'a str) -> BTreeSet<&'a str> {
    let named = parents.iter().map(|it| it.data["spec"]["runner"]["serviceAccountName"].as_str().unwrap_or(default));
    named.filter(|name| names::is_object_name(name)).collect()
}

/// The rights that the account lacks, each as a verb and a resource.
async fn denied(cluster: &Cluster, account: &str, rights: &[Rule]) -> kube::Result<Vec<String>> {
    let mut questions = Vec::new();
    for &(group, resource, verbs) in rights {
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
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let spec = account_review(
        namespace,
        account,
        ResourceAttributes {
            namespace: Some(namespace.clone()),
            group: Some(group.into()),
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        },
    );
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
        let shipped =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../manifests/runner-role.yaml")).unwrap();
        let rule =
            |(group, resource, verbs): &Rule| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        let rules: Vec<_> = RIGHTS.iter().chain(&FURTHER_RIGHTS).map(rule).collect();
        assert_eq!(serde_saphyr::from_str::<serde_json::Value>(&shipped).unwrap()["rules"], json!(rules));
    }
}
