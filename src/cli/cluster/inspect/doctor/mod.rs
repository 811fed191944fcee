//! `terrace doctor`. This file reads the cluster, and the others judge what it read.

mod installation;
mod metacontroller;
mod runner;
mod served;

use std::collections::BTreeMap;

use clap::Args;
use kube::{
    Client,
    api::{DynamicObject, ListParams},
};
use serde::Serialize;
use terrace_core::api::API_VERSION;

use self::served::Served;
use super::{
    events::Event,
    objects::{self, DEPLOYMENT, ENVIRONMENT, EVENT, NODE, RELEASE, STACK, STATEFUL_SET, Type},
    screen::DIM,
    standing::one_line,
};
use crate::cli::{
    cluster::{Connection, connection::plain},
    output::{self, Exit, Output},
};

const POLICY: Type = ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicy");
const BINDING: Type = ("admissionregistration.k8s.io", "v1", "ValidatingAdmissionPolicyBinding");
const CONTROLLER: Type = ("metacontroller.k8s.io", "v1alpha1", "CompositeController");
const ENDPOINTS: Type = ("discovery.k8s.io", "v1", "EndpointSlice");
const INSTALL: &str = "Apply Terrace's manifests: `kubectl apply -k manifests`.";

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
enum Verdict {
    Pass,
    Warn,
    Fail,
    /// It cannot be seen from here.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
struct Finding {
    result: Verdict,
    message: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    fix: String,
}

impl Verdict {
    fn because(self, message: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { result: self, message: message.into(), fix: fix.into() }
    }
}

fn pass(message: impl Into<String>) -> Finding {
    Verdict::Pass.because(message, "")
}

fn unseen(error: kube::Error) -> Finding {
    let is_forbidden = matches!(&error, kube::Error::Api(status) if status.code == 403);
    let fix = if is_forbidden { "Run this as someone who may." } else { "Run this again." };
    Verdict::Unknown.because(format!("Cannot see: {}", plain(error)), fix)
}

/// What was read, or the finding that says why it could not be.
type Seen<T> = Result<T, Finding>;

#[derive(Serialize)]
struct Check {
    check: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

pub async fn run(Arguments { output }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let checks: Vec<_> = examine(cluster).await.into_iter().map(|(check, finding)| Check { check, finding }).collect();
    output.print(&checks, || checks.iter().map(describe).collect())?;
    Ok(Exit::done_if(checks.iter().all(|check| check.finding.result != Verdict::Fail)))
}

fn describe(Check { check, finding: Finding { result, message, fix } }: &Check) -> String {
    let style = match result {
        Verdict::Pass => output::GOOD,
        Verdict::Warn => output::BUSY,
        Verdict::Fail => output::BAD,
        Verdict::Unknown => DIM,
    };
    let fix = if fix.is_empty() { String::new() } else { format!("{:33}{}\n", "", one_line(fix)) };
    format!("{} {check:23} {}\n{fix}", output::paint(style, format!("{:8}", format!("{result:?}"))), one_line(message))
}

/// A kind that is not installed has no objects.
async fn list(client: &Client, of: Type<'_>, namespace: Option<&str>, chosen: ListParams) -> Seen<Vec<DynamicObject>> {
    match objects::list(client, of, namespace, chosen).await {
        Err(error) if objects::is_absent(&error) => Ok(Vec::new()),
        listed => listed.map_err(unseen),
    }
}

/// The resources that an API version serves, which anyone may ask.
async fn served(client: &Client, api_version: &str) -> Seen<Served> {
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

/// What is served of each API version that the controllers declare.
async fn served_children(client: &Client, controllers: &[DynamicObject]) -> Seen<BTreeMap<String, Served>> {
    let mut all = BTreeMap::new();
    for (_, api_version, _) in installation::declared(controllers) {
        if !all.contains_key(api_version) {
            all.insert(api_version.to_string(), served(client, api_version).await?);
        }
    }
    Ok(all)
}

async fn examine(cluster: &Connection) -> Vec<(&'static str, Finding)> {
    let client = &cluster.client;
    let version = match client.apiserver_version().await {
        Ok(version) => installation::version(&version.git_version),
        Err(error) => {
            let fix = "Check the kubeconfig and its context: `kubectl version` must work.";
            return vec![("kubernetes", Verdict::Fail.because(format!("{}.", plain(error)), fix))];
        }
    };
    let all = async |of| list(client, of, None, ListParams::default()).await;
    let controllers = all(CONTROLLER).await;
    let policies = async { Ok(installation::policies(&all(POLICY).await?, &all(BINDING).await?)) };
    let starts = async {
        let chosen = ListParams::default().fields("involvedObject.kind=CompositeController");
        let events = list(client, EVENT, Some("default"), chosen).await.unwrap_or_default();
        let controllers = controllers.clone()?;
        installation::declared_kinds(&controllers, &served_children(client, &controllers).await?)?;
        Ok(installation::controllers(&controllers, &events.iter().map(Event::read).collect::<Vec<_>>()))
    };
    let hook = async {
        let hook = installation::Hook::of(&controllers.clone()?)?;
        let chosen = ListParams::default().labels(&format!("kubernetes.io/service-name={}", hook.service));
        Ok(hook.judge(&list(client, ENDPOINTS, Some(&hook.namespace), chosen).await?))
    };
    let process = async {
        metacontroller::is_installed(&served(client, "metacontroller.k8s.io/v1alpha1").await?)?;
        metacontroller::Process::find(&[all(DEPLOYMENT).await?, all(STATEFUL_SET).await?].concat())
    };
    let process = process.await;
    let mut parents = 0;
    for of in [STACK, RELEASE, ENVIRONMENT].into_iter().filter(|_| process.is_ok()) {
        parents += all(of).await.map_or(0, |found| found.len());
    }
    let checks: [(_, Seen<Finding>); _] = [
        ("kubernetes", Ok(version)),
        ("node", all(NODE).await.map(|nodes| installation::nodes(&nodes))),
        ("crds", served(client, API_VERSION).await.map(|resources| installation::crds(&resources))),
        ("admission-policies", policies.await),
        ("metacontroller", process.clone().map(|it| it.running())),
        ("metacontroller-version", metacontroller::setting(&process, metacontroller::Process::version)),
        ("apply-strategy", metacontroller::setting(&process, metacontroller::Process::apply_strategy)),
        ("request-rate", metacontroller::setting(&process, |it| it.request_rate(parents))),
        ("controllers", starts.await),
        ("hook", hook.await),
        ("runner", runner::check(cluster).await),
    ];
    checks.into_iter().map(|(name, seen)| (name, seen.unwrap_or_else(|finding| finding))).collect()
}

/// The first two numbers of `v1.34.1-eks-5` and the like.
fn major_and_minor(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version.trim_start_matches('v').split(['.', '-', '+']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
