//! Reads what the checks look at. A read that fails becomes a finding, so that the other checks still run.

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReviewSpec};
use kube::{
    Client,
    api::{DynamicObject, ListParams},
};

use super::{
    finding::{Seen, unseen},
    served::Served,
};
use crate::objects::{self, Type};

/// A kind that is not installed has no objects.
pub(super) async fn list(
    client: &Client,
    of: Type<'_>,
    namespace: Option<&str>,
    chosen: ListParams,
) -> Seen<Vec<DynamicObject>> {
    match objects::list(client, of, namespace, chosen).await {
        Err(error) if objects::is_absent(&error) => Ok(Vec::new()),
        listed => listed.map_err(unseen),
    }
}

/// The resources that an API version serves, which anyone may ask.
pub(super) async fn served(client: &Client, api_version: &str) -> Seen<Served> {
    let listed = if api_version.contains('/') {
        client.list_api_group_resources(api_version).await
    } else {
        client.list_core_api_resources(api_version).await
    };
    match listed {
        Err(error) if objects::is_absent(&error) => Ok(Served::default()),
        listed => Ok(Served::of(listed.map_err(unseen)?.resources)),
    }
}

/// The objects of a kind in every namespace.
pub(super) async fn all(client: &Client, of: Type<'_>) -> Seen<Vec<DynamicObject>> {
    list(client, of, None, ListParams::default()).await
}

/// The question whether a ServiceAccount may do something.
pub(super) fn account_review(namespace: &str, account: &str, deed: ResourceAttributes) -> SubjectAccessReviewSpec {
    let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
    SubjectAccessReviewSpec {
        user: Some(format!("system:serviceaccount:{namespace}:{account}")),
        groups: Some(groups.map(String::from).into()),
        resource_attributes: Some(deed),
        ..SubjectAccessReviewSpec::default()
    }
}

/// The first two numbers of `v1.34.1-eks-5` and the like.
pub(super) fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim_start_matches('v').split(['.', '-', '+']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
