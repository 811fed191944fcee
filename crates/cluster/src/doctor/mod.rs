//! Checks the cluster and Terrace's installation in it, and says how to mend what is wrong.
//!
//! This file reads the cluster for each check, and the others judge what it read. Nothing is changed.

mod controllers;
mod finding;
mod installation;
mod metacontroller;
mod reading;
mod rights;
mod runner;
mod served;
mod shards;

use std::collections::BTreeMap;

use kube::{
    Client,
    api::{DynamicObject, ListParams},
};
use serde::Serialize;
use terrace_core::api::API_VERSION;

pub use self::finding::{Finding, Verdict};
use self::{
    controllers::Hook,
    finding::Seen,
    metacontroller::{Process, setting},
    reading::{all, list, served},
};
use crate::{
    cluster::{Cluster, plain},
    objects::{DEPLOYMENT, ENVIRONMENT, EVENT, NODE, RELEASE, REPOSITORY, STACK, STATEFUL_SET, Type, events::Event},
};

const POLICY: Type = ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy");
const BINDING: Type = ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicyBinding");
const CONTROLLER: Type = ("metacontroller.k8s.io", "v1alpha1", "CompositeController");
const DECORATOR: Type = ("metacontroller.k8s.io", "v1alpha1", "DecoratorController");
const NAMESPACE: Type = ("", "v1", "Namespace");
const ENDPOINTS: Type = ("discovery.k8s.io", "v1", "EndpointSlice");

/// Scripts depend on the names of the checks and of these fields.
#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

/// Makes every check, or only the first if the API server does not answer.
pub async fn examine(cluster: &Cluster) -> Vec<Check> {
    let client = &cluster.client;
    let version = match client.apiserver_version().await {
        Ok(version) => installation::version(&version.git_version),
        Err(error) => {
            let fix = "Check the kubeconfig and its context: `kubectl version` must work.";
            let finding = Verdict::Fail.because(format!("{}.", plain(error)), fix);
            return vec![Check { check: "kubernetes", finding }];
        }
    };
    let controllers = all(client, CONTROLLER).await;
    let workloads = workloads(client).await;
    let process = workloads.clone().and_then(|workloads| Process::find(&workloads));
    let parents = parents(client).await;
    let checks: [(_, Seen<Finding>); _] = [
        ("kubernetes", Ok(version)),
        ("node", all(client, NODE).await.map(|nodes| installation::nodes(&nodes))),
        ("crds", served(client, API_VERSION).await.map(|resources| installation::crds(&resources))),
        ("admission-policies", check_policies(client).await),
        ("metacontroller", process.clone().map(|it| it.running())),
        ("metacontroller-version", setting(&process, Process::version)),
        ("apply-strategy", setting(&process, Process::apply_strategy)),
        ("request-rate", setting(&process, |it| it.request_rate(parents.as_ref().map_or(0, Vec::len)))),
        ("metacontroller-rights", check_rights(client, &process).await),
        ("controllers", check_controllers(client, controllers.clone()).await),
        ("shards", check_shards(client, controllers.clone(), parents, &workloads.unwrap_or_default()).await),
        ("hook", check_hook(client, controllers).await),
        ("runner", runner::check(cluster).await),
    ];
    checks.into_iter().map(|(check, Ok(finding) | Err(finding))| Check { check, finding }).collect()
}

/// Those among which Metacontroller may be, if its CRDs are installed.
async fn workloads(client: &Client) -> Seen<Vec<DynamicObject>> {
    metacontroller::is_installed(&served(client, "metacontroller.k8s.io/v1alpha1").await?)?;
    Ok([all(client, DEPLOYMENT).await?, all(client, STATEFUL_SET).await?].concat())
}

async fn parents(client: &Client) -> Seen<Vec<DynamicObject>> {
    let mut parents = Vec::new();
    for of in [STACK, RELEASE, ENVIRONMENT, REPOSITORY] {
        parents.extend(all(client, of).await?);
    }
    Ok(parents)
}

async fn check_shards(
    client: &Client,
    controllers: Seen<Vec<DynamicObject>>,
    parents: Seen<Vec<DynamicObject>>,
    workloads: &[DynamicObject],
) -> Seen<Finding> {
    let (controllers, processes) = (&controllers::ours(&controllers?), &Process::all(workloads));
    let installation = shards::Installation { controllers, parents: &parents?, processes };
    installation.holders_exist()?;
    if !installation.has_shards() {
        return Ok(finding::pass("There are none."));
    }
    installation.judge(&all(client, DECORATOR).await?, &all(client, NAMESPACE).await?)
}

async fn check_rights(client: &Client, process: &Seen<Process>) -> Seen<Finding> {
    rights::check(client, metacontroller::found(process)?).await
}

async fn check_policies(client: &Client) -> Seen<Finding> {
    Ok(installation::policies(&all(client, POLICY).await?, &all(client, BINDING).await?))
}

async fn check_controllers(client: &Client, found: Seen<Vec<DynamicObject>>) -> Seen<Finding> {
    let ours = controllers::ours(&found?);
    let mut served_children = BTreeMap::new();
    for api_version in controllers::declared_versions(&ours) {
        served_children.insert(api_version.to_string(), served(client, api_version).await?);
    }
    controllers::declared_kinds(&ours, &served_children)?;
    let chosen = ListParams::default().fields("involvedObject.kind=CompositeController");
    let events = list(client, EVENT, Some("default"), chosen).await.unwrap_or_default();
    Ok(controllers::starts(&ours, &events.iter().map(Event::read).collect::<Vec<_>>()))
}

async fn check_hook(client: &Client, found: Seen<Vec<DynamicObject>>) -> Seen<Finding> {
    let hook = Hook::of(&controllers::ours(&found?))?;
    let chosen = ListParams::default().labels(&format!("kubernetes.io/service-name={}", hook.service));
    Ok(hook.judge(&list(client, ENDPOINTS, Some(&hook.namespace), chosen).await?))
}
