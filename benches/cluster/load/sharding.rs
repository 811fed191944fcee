//! Spreads the fleet over shards while no Metacontroller runs, as it would lie once every parent had moved.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use terrace::names::SHARD_LABEL;

use crate::api::{self, Cluster, text};

/// What the shard `main` has.
pub struct Share {
    pub namespaces: BTreeSet<String>,
    pub parents: usize,
}

pub async fn spread(cluster: &Cluster, count: u8) -> Result<Share> {
    api::run("shards", &[&count.to_string()], "").await?;
    let mut shards = BTreeMap::new();
    for (namespace, number) in cluster.objects("Namespace", "").list().await?.iter().zip((0..count).cycle()) {
        let name = text(&namespace["metadata"]["name"]);
        let shard = if number == 0 { "main".into() } else { format!("s{number}") };
        cluster.objects("Namespace", "").patch(name, json!({"metadata": {"labels": {SHARD_LABEL: shard}}})).await?;
        shards.insert(name.to_string(), shard);
    }
    let mut parents = 0;
    for kind in ["Environment", "Stack", "Release"] {
        let place = async |parent: Value| {
            let (namespace, name) = (text(&parent["metadata"]["namespace"]), text(&parent["metadata"]["name"]));
            let shard = &shards[if kind == "Environment" { text(&parent["status"]["namespace"]) } else { namespace }];
            if parent["metadata"]["labels"][SHARD_LABEL] == *shard {
                return Ok(shard);
            }
            let suffix = if shard == "main" { String::new() } else { format!("-{shard}") };
            let finalizer = format!("metacontroller.io/compositecontroller-terrace-{}{suffix}", kind.to_lowercase());
            let metadata = json!({"labels": {SHARD_LABEL: shard}, "finalizers": [finalizer]});
            cluster.objects(kind, namespace).patch(name, json!({"metadata": metadata})).await.map(|()| shard)
        };
        let placing = stream::iter(cluster.objects(kind, "").list().await?).map(place).buffer_unordered(16);
        let placed: Vec<&String> = placing.try_collect().await?;
        parents += placed.into_iter().filter(|shard| *shard == "main").count();
    }
    shards.retain(|_, shard| shard == "main");
    Ok(Share { namespaces: shards.into_keys().collect(), parents })
}
