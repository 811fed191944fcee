//! Reads the objects that a report shows. What the user may not see becomes a note.

use anyhow::{Context, bail, ensure};
use futures_util::future::join_all;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};

use super::{
    scope::{Named, WorkloadKind},
    workload,
};
use crate::{
    cluster::{Cluster, plain},
    objects::{
        self, CRON_JOB, DAEMON_SET, DEPLOYMENT, ENVIRONMENT, EVENT, NODE, RELEASE, REPOSITORY, SERVICE, STACK,
        STATEFUL_SET, Type, events::Event, kind_of, nodes, plural_of,
    },
    parent::namespace_of_environment,
    target::Kind,
};

const WORKLOADS: [Type; 5] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, CRON_JOB, SERVICE];
/// Newest first.
const HELM_GROUPS: [&str; 3] = ["helm.toolkit.fluxcd.io", "helm.fluxcd.io", "flux.weave.works"];

#[derive(Default)]
pub(super) struct World {
    pub(super) objects: Vec<DynamicObject>,
    pub(super) sync_errors: Vec<Event>,
    pub(super) node_address: Option<String>,
}

/// Says why the objects of one kind are not shown.
pub(super) struct Note {
    kind: String,
    pub(super) text: String,
}

pub(super) struct Reader<'a> {
    cluster: &'a Cluster,
    pub(super) world: World,
    pub(super) notes: Vec<Note>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, world: World::default(), notes: Vec::new() }
    }

    pub(super) async fn all(&mut self, namespace: Option<&str>) -> anyhow::Result<()> {
        let mut environments = self.list(&[ENVIRONMENT], None, "").await?.unwrap_or_default();
        environments.retain(|it| namespace.is_none_or(|namespace| namespace_of_environment(it) == namespace));
        self.world.objects = environments;
        if !self.contents(&[REPOSITORY, STACK, RELEASE], namespace).await? {
            let about_stacks = self.notes.iter().find(|note| note.kind == "Stack");
            bail!("{}", about_stacks.map_or("", |note| &note.text));
        }
        self.explain(namespace, None).await
    }

    /// Reads one object, with what is below it, or for a workload with the Release above it.
    pub(super) async fn one(&mut self, named: &Named) -> anyhow::Result<DynamicObject> {
        let mut namespace = self.cluster.namespace.clone();
        let object = match named {
            Named::Parent(target) => self.cluster.get(target).await?,
            Named::Workload(kind, name) => self.workload(*kind, name).await?,
        };
        match named {
            Named::Parent(target) => match target.kind {
                Kind::Stack | Kind::Proposal => {}
                Kind::Release => _ = self.contents(&[], Some(&namespace)).await?,
                Kind::Repository => {
                    let listed = self.list(&[STACK, RELEASE, DEPLOYMENT, SERVICE], Some(&namespace), "").await?;
                    self.world.objects = listed.unwrap_or_default();
                }
                Kind::Environment => {
                    namespace = namespace_of_environment(&object);
                    self.contents(&[STACK, RELEASE], Some(&namespace)).await?;
                }
            },
            Named::Workload(..) if workload::release(&object).is_some() => {
                self.world.objects = self.list(&[RELEASE], Some(&namespace), "").await?.unwrap_or_default();
            }
            Named::Workload(..) => {}
        }
        self.explain(Some(&namespace), Some(&object)).await?;
        Ok(object)
    }

    async fn workload(&self, kind: WorkloadKind, name: &str) -> anyhow::Result<DynamicObject> {
        let versions;
        let types = match kind {
            WorkloadKind::Deployment => vec![DEPLOYMENT],
            WorkloadKind::StatefulSet => vec![STATEFUL_SET],
            WorkloadKind::DaemonSet => vec![DAEMON_SET],
            WorkloadKind::CronJob => vec![CRON_JOB],
            WorkloadKind::Service => vec![SERVICE],
            WorkloadKind::HelmRelease => {
                versions = self.helm_versions().await?;
                ensure!(!versions.is_empty(), "this cluster has no kind HelmRelease");
                helm_types(&versions)
            }
        };
        let Cluster { client, namespace, .. } = self.cluster;
        for of in types {
            let found = objects::api(client, of, Some(namespace)).get_opt(name).await.map_err(plain);
            if let Some(found) = found.with_context(|| format!("cannot read {kind} {name}"))? {
                return Ok(found);
            }
        }
        bail!("there is no {kind} {name} in {namespace}")
    }

    /// Reads `parents` and the workloads, and says whether any of that was allowed.
    async fn contents(&mut self, parents: &[Type<'_>], namespace: Option<&str>) -> anyhow::Result<bool> {
        let versions = self.helm_versions().await?;
        let listed = self.list(&[parents, &WORKLOADS, &helm_types(&versions)].concat(), namespace, "").await?;
        let is_allowed = listed.is_some();
        self.world.objects.extend(listed.into_iter().flatten());
        Ok(is_allowed)
    }

    async fn helm_versions(&self) -> anyhow::Result<Vec<(&'static str, String)>> {
        let served = self.cluster.client.list_api_groups().await.map_err(plain)?.groups;
        let version = |name| served.iter().find(|group| group.name == name)?.preferred_version.clone();
        Ok(HELM_GROUPS.into_iter().filter_map(|group| Some((group, version(group)?.version))).collect())
    }

    /// Reads the `SyncError` Events, and a node's address if something needs it.
    async fn explain(&mut self, namespace: Option<&str>, chosen: Option<&DynamicObject>) -> anyhow::Result<()> {
        let shown = || self.world.objects.iter().chain(chosen);
        let has_environment = shown().any(|it| kind_of(it) == "Environment");
        let has_parent =
            has_environment || shown().any(|it| matches!(kind_of(it), "Stack" | "Release" | "Proposal" | "Repository"));
        let is_in_tree = |it: &DynamicObject| {
            let is_below = |root: &DynamicObject| kind_of(root) == "Environment" || objects::is_owned_by(it, root);
            chosen.is_none_or(|root| root.uid() == it.uid() || is_below(root))
        };
        let has_node_port = shown().any(|it| workload::is_node_port(it) && is_in_tree(it));
        let mut with_events = if has_parent { vec![namespace] } else { Vec::new() };
        // An Environment has no namespace, so its Events are in `default`.
        if has_environment && namespace.is_some_and(|it| it != "default") {
            with_events.push(Some("default"));
        }
        for namespace in with_events {
            let events = self.list(&[EVENT], namespace, "reason=SyncError").await?;
            self.world.sync_errors.extend(events.iter().flatten().map(Event::read));
        }
        if has_node_port && let Some(all) = self.list(&[NODE], None, "").await? {
            self.world.node_address = nodes::node_address(&all);
            if self.world.node_address.is_none() {
                self.note("Node", "Node ports have no address: no node is ready and schedulable.".into());
            }
        }
        Ok(())
    }

    fn note(&mut self, kind: &str, text: String) {
        self.notes.push(Note { kind: kind.into(), text });
    }

    /// None if every list was refused.
    async fn list(
        &mut self,
        types: &[Type<'_>],
        namespace: Option<&str>,
        fields: &str,
    ) -> anyhow::Result<Option<Vec<DynamicObject>>> {
        let mut lists = Vec::new();
        for of in types {
            lists.push(objects::list(&self.cluster.client, *of, namespace, ListParams::default().fields(fields)));
        }
        let mut all: Option<Vec<DynamicObject>> = None;
        for ((_, _, kind), listed) in types.iter().zip(join_all(lists).await) {
            let kinds = plural_of(kind);
            match listed {
                Ok(objects) => all.get_or_insert_default().extend(objects),
                Err(error) if objects::is_absent(&error) => {
                    self.note(kind, format!("{kinds} are not shown: the kind is not installed. Run `terrace doctor`."));
                }
                Err(kube::Error::Api(status)) if status.code == 403 => {
                    let missing = if *kind == "Node" { "Nodes' addresses".into() } else { kinds };
                    self.note(kind, format!("{missing} are not shown: {}", status.message));
                }
                Err(error) => return Err(plain(error).context(format!("cannot list {kinds}"))),
            }
        }
        Ok(all)
    }
}

fn helm_types<'a>(versions: &'a [(&'static str, String)]) -> Vec<Type<'a>> {
    versions.iter().map(|(group, version)| (*group, version.as_str(), "HelmRelease")).collect()
}
