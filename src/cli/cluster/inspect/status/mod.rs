//! `terrace status`.

mod entry;
mod render;
mod tree;
mod workload;
mod world;

use std::str::FromStr;

use clap::Args;
use jiff::Timestamp;
use serde::Serialize;
use terrace_core::api::names;

use self::{entry::Entry, tree::Tree, world::Reader};
use super::objects::{CRON_JOB, DAEMON_SET, DEPLOYMENT, SERVICE, STATEFUL_SET, Type};
use crate::cli::{
    cluster::{
        Connection,
        target::{Kind, Target},
    },
    output::{self, Exit, Output},
};

#[derive(Args)]
pub struct Arguments {
    /// KIND/NAME: stack, release, environment, deployment, statefulset, daemonset, cronjob, helmrelease or service.
    /// A bare name is a Stack's. The default is everything in the namespace.
    #[arg(value_name = "KIND/NAME")]
    subject: Option<Subject>,
    /// Show every namespace.
    #[arg(short = 'A', long, conflicts_with = "subject")]
    all_namespaces: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Debug, PartialEq)]
enum Subject {
    Parent(Target),
    Workload(Type<'static>, String),
    /// Its group and version depend on the cluster.
    HelmRelease(String),
}

impl FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let Some((kind, name)) = text.split_once('/').filter(|(kind, _)| Kind::parse(kind).is_none()) else {
            return text.parse().map(Self::Parent);
        };
        let name = names::is_object_name(name).then(|| name.to_string()).ok_or("not a legal name")?;
        let kind = kind.to_lowercase();
        let kind =
            [".apps", ".batch", ".helm.toolkit.fluxcd.io"].iter().fold(&*kind, |it, end| it.trim_end_matches(end));
        let of = match kind {
            "deployment" | "deployments" | "deploy" => DEPLOYMENT,
            "statefulset" | "statefulsets" | "sts" => STATEFUL_SET,
            "daemonset" | "daemonsets" | "ds" => DAEMON_SET,
            "cronjob" | "cronjobs" | "cj" => CRON_JOB,
            "service" | "services" | "svc" => SERVICE,
            "helmrelease" | "helmreleases" | "hr" => return Ok(Self::HelmRelease(name)),
            _ => {
                let kinds = "stack, release, environment, deployment, statefulset, daemonset, cronjob, helmrelease";
                return Err(format!("the kind must be {kinds} or service"));
            }
        };
        Ok(Self::Workload(of, name))
    }
}

#[derive(Serialize)]
struct Report {
    items: Vec<Entry>,
    /// What could not be seen.
    notes: Vec<String>,
}

pub async fn run(
    Arguments { subject, all_namespaces, output }: Arguments,
    cluster: &Connection,
) -> anyhow::Result<Exit> {
    let (mut reader, now) = (Reader::new(cluster), Timestamp::now());
    let chosen = match &subject {
        Some(subject) => Some(reader.one(subject).await?),
        None => reader.all(Some(&*cluster.namespace).filter(|_| !all_namespaces)).await.map(|()| None)?,
    };
    let tree = Tree::new(&reader.world, now);
    let items = chosen.as_ref().map_or_else(|| tree.roots(), |object| vec![tree.entry(object)]);
    let report = Report { items, notes: reader.notes };
    output.print(&report, || match &report.items[..] {
        [] if all_namespaces => "There is nothing to show.".into(),
        [] => format!("There is nothing to show in {}.", cluster.namespace),
        items => render::forest(items, render::Options { namespaces: all_namespaces, details: subject.is_some(), now }),
    })?;
    for note in report.notes.iter().filter(|_| output.format.is_none()) {
        output::note(&output::paint(output::BUSY, note));
    }
    Ok(Exit::Done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_named_as_kubectl_names_them() {
        for text in ["deploy/web", "Deployment.apps/web", "deployments/web"] {
            assert_eq!(text.parse(), Ok(Subject::Workload(DEPLOYMENT, "web".into())));
        }
        assert_eq!("web".parse(), Ok(Subject::Parent(Target { kind: Kind::Stack, name: "web".into() })));
        assert!("pod/web".parse::<Subject>().unwrap_err().contains("the kind must be"));
        assert_eq!("svc/a/b".parse::<Subject>(), Err("not a legal name".into()));
    }
}
