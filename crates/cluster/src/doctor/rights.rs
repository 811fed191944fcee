//! Asks the API server whether Metacontroller has the rights for Repositories, which the role of an earlier release lacks.
//!
//! Without them a Repository gets no status, no watcher or no Proposals, and at most an Event says why.

use futures_util::future::try_join_all;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReview};
use kube::{Api, Client, api::PostParams};

use super::{
    finding::{Finding, INSTALL, Seen, Verdict::Fail, pass, unseen},
    metacontroller::Process,
    reading::account_review,
};

/// A verb, an API group, a resource, and the name of the one object that it is needed for.
type Right = (&'static str, &'static str, &'static str, Option<&'static str>);

const RIGHTS: [Right; 7] = [
    ("list", "terrace.dev", "repositories", None),
    ("watch", "terrace.dev", "repositories", None),
    ("update", "terrace.dev", "repositories/status", None),
    ("create", "terrace.dev", "stacks", None),
    ("create", "terrace.dev", "proposals", None),
    ("delete", "terrace.dev", "proposals", None),
    ("bind", "rbac.authorization.k8s.io", "clusterroles", Some("terrace-watcher")),
];

pub(super) async fn check(client: &Client, process: &Process) -> Seen<Finding> {
    let (namespace, account) = &process.account;
    let answers = try_join_all(RIGHTS.map(|right| may(client, namespace, account, right))).await.map_err(unseen)?;
    let in_words = |(verb, _, resource, name): Right| match name {
        Some(name) => format!("{verb} {resource}/{name}"),
        None => format!("{verb} {resource}"),
    };
    let denied: Vec<String> =
        RIGHTS.into_iter().zip(answers).filter(|(_, may)| !may).map(|it| in_words(it.0)).collect();
    if denied.is_empty() {
        return Ok(pass(format!("The ServiceAccount {namespace}/{account} has the rights that Repositories need.")));
    }
    Ok(Fail.because(
        format!("The ServiceAccount {namespace}/{account} may not {}.", denied.join(", ")),
        format!("{INSTALL} The ClusterRoleBinding terrace-metacontroller must name that account."),
    ))
}

async fn may(
    client: &Client,
    namespace: &str,
    account: &str,
    (verb, group, resource, name): Right,
) -> kube::Result<bool> {
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let spec = account_review(
        namespace,
        account,
        ResourceAttributes {
            group: Some(group.into()),
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            name: name.map(String::from),
            verb: Some(verb.into()),
            ..ResourceAttributes::default()
        },
    );
    let review = SubjectAccessReview { spec, ..SubjectAccessReview::default() };
    let answer = Api::all(client.clone()).create(&PostParams::default(), &review).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::objects::shipped;

    #[test]
    fn the_shipped_role_grants_each() {
        let role = &shipped(&["metacontroller/role.yaml"], "ClusterRole")[0];
        let has = |list: &Value, word: &str| list.as_array().is_some_and(|list| list.contains(&word.into()));
        for (verb, group, resource, name) in RIGHTS {
            let grants = |rule: &Value| {
                let is_named =
                    rule["resourceNames"].is_null() || name.is_some_and(|it| has(&rule["resourceNames"], it));
                has(&rule["verbs"], verb)
                    && has(&rule["apiGroups"], group)
                    && has(&rule["resources"], resource)
                    && is_named
            };
            assert!(role.data["rules"].as_array().unwrap().iter().any(grants), "{verb} {resource}");
        }
    }
}
