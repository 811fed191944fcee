//! Spreads the fleet over shards while no Metacontroller runs, as it would lie once every parent had moved.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use terrace::names::SHARD_LABEL;

use crate::api::{self, Cluster, text};

pub async fn spread(cluster: &Cluster, count: u8) -> Result<()> {
    api::run("shards", &[&count.to_string()], "").await?;
    let mut shards = BTreeMap::new();
    for (namespace, number) in cluster.objects("Namespace", "").list().await?.iter().zip((0..count).cycle()) {
        let name = text(&namespace["metadata"]["name"]);
        let shard = if number == 0 { "main".into() } else { format!("s{number}") };
        cluster.objects("Namespace", "").patch(name, json!({"metadata": {"labels": {SHARD_LABEL: shard}}})).await?;
        shards.insert(name.to_string(), shard);
    }
    for kind in ["Environment", "Stack", "Release"] {
        let place = async |parent: Value| {
            let (namespace, name) = (text(&parent["metadata"]["namespace"]), text(&parent["metadata"]["name"]));
            let shard = &shards[if kind == "Environment" { text(&parent["status"]["namespace"]) } else { namespace }];
            if parent["metadata"]["labels"][SHARD_LABEL] == *shard {
                return Ok(());
            }
            let suffix = if shard == "main" { String::new() } else { format!("-{shard}") };
            let finalizer = format!("metacontroller.io/compositecontroller-terrace-{}{suffix}", kind.to_lowercase());
            let metadata = json!({"labels": {SHARD_LABEL: shard}, "finalizers": [finalizer]});
            cluster.objects(kind, namespace).patch(name, json!({"metadata": metadata})).await
        };
        stream::iter(cluster.objects(kind, "").list().await?)
            .map(place)
            .buffer_unordered(16)
            .try_collect::<()>()
            .await?;
    }
    Ok(())
}
