//! Reads what `status` shows. What the user may not see becomes a note.

use anyhow::{Context, bail};
use futures_util::future::join_all;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};

use super::{Subject, workload};
use crate::cli::cluster::{
    Connection,
    connection::plain,
    inspect::{
        events::Event,
        objects::{
            self, CRON_JOB, DAEMON_SET, DEPLOYMENT, ENVIRONMENT, EVENT, NODE, RELEASE, SERVICE, STACK, STATEFUL_SET,
            Type, kind_of,
        },
        standing::namespace_of_environment,
    },
    target::Kind,
};

const WORKLOADS: [Type; 5] = [DEPLOYMENT, STATEFUL_SET, DAEMON_SET, CRON_JOB, SERVICE];
/// Newest first.
const HELM_GROUPS: [&str; 3] = ["helm.toolkit.fluxcd.io", "helm.fluxcd.io", "flux.weave.works"];

#[derive(Default)]
pub struct World {
    pub objects: Vec<DynamicObject>,
    pub sync_errors: Vec<Event>,
    pub node_address: Option<String>,
}

pub struct Reader<'a> {
    cluster: &'a Connection,
    pub world: World,
    pub notes: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(cluster: &'a Connection) -> Self {
        Self { cluster, world: World::default(), notes: Vec::new() }
    }

    pub async fn all(&mut self, namespace: Option<&str>) -> anyhow::Result<()> {
        let mut environments = self.list(&[ENVIRONMENT], None, "").await?.unwrap_or_default();
        environments.retain(|it| namespace.is_none_or(|namespace| namespace_of_environment(it) == namespace));
        self.world.objects = environments;
        if !self.contents(&[STACK, RELEASE], namespace).await? {
            bail!("{}", self.notes.iter().find(|it| it.starts_with("Stacks")).map_or("", |note| note));
        }
        self.explain(namespace, None).await
    }

    pub async fn one(&mut self, subject: &Subject) -> anyhow::Result<DynamicObject> {
        let mut namespace = self.cluster.namespace.clone();
        let object = match subject {
            Subject::Parent(target) => self.cluster.get(target).await?,
            Subject::Workload(of, name) => self.get(of.2, &[*of], name).await?,
            Subject::HelmRelease(name) => {
                let versions = self.helm_versions().await?;
                anyhow::ensure!(!versions.is_empty(), "this cluster has no kind HelmRelease");
                self.get("HelmRelease", &helm_types(&versions), name).await?
            }
        };
        match subject {
            Subject::Parent(target) if target.kind == Kind::Stack => {}
            Subject::Parent(target) if target.kind == Kind::Release => _ = self.contents(&[], Some(&namespace)).await?,
            Subject::Parent(_) => {
                namespace = namespace_of_environment(&object);
                self.contents(&[STACK, RELEASE], Some(&namespace)).await?;
            }
            _ if workload::release(&object).is_none() => {}
            _ => self.world.objects = self.list(&[RELEASE], Some(&namespace), "").await?.unwrap_or_default(),
        }
        self.explain(Some(&namespace), Some(&object)).await?;
        Ok(object)
    }

    async fn get(&self, kind: &str, types: &[Type<'_>], name: &str) -> anyhow::Result<DynamicObject> {
        let Connection { client, namespace, .. } = self.cluster;
        for of in types {
            let found = objects::api(client, *of, Some(namespace)).get_opt(name).await.map_err(plain);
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
        let has_parent = has_environment || shown().any(|it| matches!(kind_of(it), "Stack" | "Release"));
        let is_in_tree = |it: &DynamicObject| {
            let is_below = |root: &DynamicObject| kind_of(root) == "Environment" || objects::is_owned_by(it, root);
            chosen.is_none_or(|root| root.uid() == it.uid() || is_below(root))
        };
        let has_node_port = shown().any(|it| workload::is_node_port(it) && is_in_tree(it));
        // An Environment has no namespace, so its Events are in `default`.
        let also = (has_environment && namespace.is_some_and(|it| it != "default")).then_some(Some("default"));
        for namespace in has_parent.then_some(namespace).into_iter().chain(also) {
            let events = self.list(&[EVENT], namespace, "reason=SyncError").await?;
            self.world.sync_errors.extend(events.iter().flatten().map(Event::read));
        }
        if has_node_port && let Some(nodes) = self.list(&[NODE], None, "").await? {
            self.world.node_address = objects::node_address(&nodes).map(String::from);
            if self.world.node_address.is_none() {
                self.notes.push("Node ports have no address: no node is ready and schedulable.".into());
            }
        }
        Ok(())
    }

    /// None if every list was refused.
    async fn list(
        &mut self,
        types: &[Type<'_>],
        namespace: Option<&str>,
        fields: &str,
    ) -> anyhow::Result<Option<Vec<DynamicObject>>> {
        let list = |of| objects::list(&self.cluster.client, of, namespace, ListParams::default().fields(fields));
        let mut all: Option<Vec<DynamicObject>> = None;
        for ((_, _, kind), listed) in types.iter().zip(join_all(types.iter().copied().map(list)).await) {
            match listed {
                Ok(objects) => all.get_or_insert_default().extend(objects),
                Err(error) if objects::is_absent(&error) => {
                    self.notes.push(format!("{kind}s are not shown: the kind is not installed. Run `terrace doctor`."));
                }
                Err(kube::Error::Api(status)) if status.code == 403 => {
                    let missing = if *kind == "Node" { "Nodes' addresses".into() } else { format!("{kind}s") };
                    self.notes.push(format!("{missing} are not shown: {}", status.message));
                }
                Err(error) => return Err(plain(error).context(format!("cannot list {kind}s"))),
            }
        }
        Ok(all)
    }
}

fn helm_types<'a>(versions: &'a [(&'static str, String)]) -> Vec<Type<'a>> {
    versions.iter().map(|(group, version)| (*group, version.as_str(), "HelmRelease")).collect()
}
