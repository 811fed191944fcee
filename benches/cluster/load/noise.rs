//! Pods, Secrets and Services that no parent uses, and that keep changing.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use crate::{
    api::Cluster,
    figures::real,
    manifests::{self, object},
    metacontroller,
};

const OBJECTS: u32 = 100;

#[derive(clap::Args)]
pub struct Noise {
    /// A second, during the edits
    #[arg(long, default_value_t = 50)]
    pod_updates: u32,
    /// Likewise
    #[arg(long, default_value_t = 5)]
    secret_updates: u32,
}

pub async fn create(cluster: &Cluster) -> Result<()> {
    let mut spec = manifests::idle_pod();
    spec["schedulerName"] = "none".into();
    for name in (0..OBJECTS).map(name) {
        cluster.create("default", object("v1", "Pod", &name, json!({"spec": spec}))).await?;
        cluster.create("default", object("v1", "Secret", &name, json!({}))).await?;
        cluster.create("default", object("v1", "Service", &name, json!({"spec": {"clusterIP": "None"}}))).await?;
    }
    Ok(())
}

fn name(number: u32) -> String {
    format!("busy-{}", number % OBJECTS)
}

/// Changes one of the objects of this kind.
pub async fn update(cluster: &Cluster, kind: &str, number: u32) -> Result<()> {
    let (objects, value) = (cluster.objects(kind, "default"), fastrand::u64(..).to_string());
    match kind {
        "Pod" => objects.patch_status(&name(number), json!({"message": value})).await,
        "Service" => objects.patch(&name(number), json!({"metadata": {"labels": {"value": value}}})).await,
        _ => objects.patch(&name(number), json!({"stringData": {"value": value}})).await,
    }
}

impl Noise {
    /// Goes on for as long as `work` takes.
    pub async fn beside(&self, cluster: &Cluster, work: impl Future<Output = Result<()>>) -> Result<()> {
        let kinds = [("Pod", self.pod_updates, Cell::new(0)), ("Secret", self.secret_updates, Cell::new(0))];
        let [pods, secrets] = kinds.each_ref().map(|(kind, rate, made)| keep_updating(cluster, kind, *rate, made));
        let (start, used) = (Instant::now(), metacontroller::cpu_seconds().await?);
        tokio::select! {
            result = pods => result?,
            result = secrets => result?,
            result = work => result?,
        }
        let seconds = start.elapsed().as_secs_f64();
        for (kind, rate, made) in kinds {
            let reached = real(made.get()) / seconds;
            println!("{kind} updates a second: {reached:.1}");
            ensure!(reached >= 0.95 * f64::from(rate), "the {kind}s were updated too slowly");
        }
        let cores = (metacontroller::cpu_seconds().await? - used) / seconds;
        println!("Metacontroller's cores meanwhile: {cores:.2}. {}", metacontroller::memory().await?);
        Ok(())
    }
}

/// It ends only with an error.
async fn keep_updating(cluster: &Cluster, kind: &str, a_second: u32, made: &Cell<usize>) -> Result<()> {
    let start = tokio::time::Instant::now();
    let one = async |number: u32| {
        tokio::time::sleep_until(start + Duration::from_secs(1) * number / a_second).await;
        update(cluster, kind, number).await?;
        made.set(made.get() + 1);
        anyhow::Ok(())
    };
    stream::iter((0..u32::MAX).take_while(|_| a_second > 0)).map(one).buffered(8).try_collect::<()>().await?;
    std::future::pending().await
}
