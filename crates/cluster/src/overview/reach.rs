//! Finds out which kinds the user may see, and where.

use futures_util::future::try_join_all;
use kube::{
    Api,
    api::{DynamicObject, ListParams},
};

use crate::{
    cluster::{Cluster, plain},
    objects::{self, EVENT, is_absent, is_forbidden, plural_of},
    target::Kind,
};

const NAMESPACED: [Kind; 4] = [Kind::Stack, Kind::Release, Kind::Repository, Kind::Proposal];

/// One watch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Source {
    /// With none, it is of Metacontroller's errors.
    pub(super) kind: Option<Kind>,
    /// With none, it is of the whole cluster.
    namespace: Option<String>,
}

impl Source {
    pub(super) fn api(&self, cluster: &Cluster) -> Api<DynamicObject> {
        let client = cluster.client.clone();
        match (self.kind, &self.namespace) {
            (None, namespace) => objects::api(&client, EVENT, namespace.as_deref()),
            (Some(kind), Some(namespace)) => Api::namespaced_with(client, namespace, &kind.resource()),
            (Some(kind), None) => Api::all_with(client, &kind.resource()),
        }
    }

    /// A note on why it cannot be listed, if it cannot. An error is a failure to find that out.
    async fn obstacle(&self, cluster: &Cluster) -> anyhow::Result<Option<String>> {
        let kinds = self.kind.map_or("Events".into(), |kind| plural_of(&kind.to_string()));
        let place = self.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        match self.api(cluster).list_metadata(&ListParams::default().limit(1)).await {
            Ok(_) => Ok(None),
            Err(error) if is_absent(&error) => Ok(Some(format!("{kinds} are not installed. Run `terrace doctor`."))),
            Err(error) if is_forbidden(&error) => Ok(Some(format!("You may not list {kinds}{place}."))),
            Err(error) => Err(plain(error)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Reach {
    pub(super) sources: Vec<Source>,
    /// With none, all are reached.
    pub(super) namespaces: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Reach {
    pub(super) async fn find(cluster: &Cluster, chosen: &[String]) -> anyhow::Result<Self> {
        let reach = Self::within(cluster, chosen).await?;
        let has_any = reach.sources.iter().any(|source| matches!(source.kind, Some(Kind::Stack | Kind::Release)));
        if has_any || !chosen.is_empty() {
            return Ok(reach);
        }
        Self::within(cluster, std::slice::from_ref(&cluster.namespace)).await
    }

    async fn within(cluster: &Cluster, namespaces: &[String]) -> anyhow::Result<Self> {
        let places: Vec<Option<&String>> =
            if namespaces.is_empty() { vec![None] } else { namespaces.iter().map(Some).collect() };
        let mut wanted = Vec::new();
        for namespace in places {
            let kinds = NAMESPACED.map(Some).into_iter().chain([None]);
            wanted.extend(kinds.map(|kind| Source { kind, namespace: namespace.cloned() }));
        }
        wanted.push(Source { kind: Some(Kind::Environment), namespace: None });
        let obstacles = try_join_all(wanted.iter().map(|source| source.obstacle(cluster))).await?;

        let mut reach = Self { namespaces: namespaces.to_vec(), ..Self::default() };
        for (source, obstacle) in wanted.into_iter().zip(obstacles) {
            match obstacle {
                None => reach.sources.push(source),
                Some(note) if !reach.notes.contains(&note) => reach.notes.push(note),
                Some(_) => {}
            }
        }
        Ok(reach)
    }
}
