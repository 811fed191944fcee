//! Says which objects a report is about.

use std::str::FromStr;

use terrace_core::api::names;

use crate::target::{Kind, Target};

/// The groups that may follow a kind's name, as in `deployment.apps`.
const GROUPS: [&str; 3] = [".apps", ".batch", ".helm.toolkit.fluxcd.io"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Everything in the connection's namespace.
    Namespace,
    AllNamespaces,
    /// One object, and what is below it.
    One(Named),
}

/// An object of any kind that a report can show. Its text form is `KIND/NAME`, as kubectl takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Named {
    Parent(Target),
    Workload(WorkloadKind, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
    CronJob,
    Service,
    HelmRelease,
}

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = match text.split_once('/') {
            Some((kind, name)) if Kind::parse(kind).is_none() => (kind.to_lowercase(), name),
            _ => return text.parse().map(Self::Parent),
        };
        if !names::is_object_name(name) {
            return Err("not a legal name".into());
        }
        let kind = match GROUPS.iter().fold(&*kind, |kind, group| kind.trim_end_matches(group)) {
            "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
            "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
            "daemonset" | "daemonsets" | "ds" => WorkloadKind::DaemonSet,
            "cronjob" | "cronjobs" | "cj" => WorkloadKind::CronJob,
            "service" | "services" | "svc" => WorkloadKind::Service,
            "helmrelease" | "helmreleases" | "hr" => WorkloadKind::HelmRelease,
            _ => {
                let kinds = "stack, release, environment, proposal, repository, deployment, statefulset, daemonset, cronjob, helmrelease";
                return Err(format!("the kind must be {kinds} or service"));
            }
        };
        Ok(Self::Workload(kind, name.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kinds_are_named_as_kubectl_names_them() {
        for text in ["deploy/web", "Deployment.apps/web", "deployments/web"] {
            assert_eq!(text.parse(), Ok(Named::Workload(WorkloadKind::Deployment, "web".into())));
        }
        assert_eq!("web".parse(), Ok(Named::Parent(Target { kind: Kind::Stack, name: "web".into() })));
        for text in ["repo/infra", "trepo/infra", "Repository/infra", "repositories.terrace.dev/infra"] {
            assert_eq!(text.parse(), Ok(Named::Parent(Target { kind: Kind::Repository, name: "infra".into() })));
        }
        assert!("pod/web".parse::<Named>().unwrap_err().contains("the kind must be"));
        assert_eq!("svc/a/b".parse::<Named>(), Err("not a legal name".into()));
    }
}
