//! Many Stacks, each with a Release that needs it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use terrace::names;

use crate::{
    api::Cluster,
    manifests::{self, object},
    processes,
    timeline::{Event, Timeline},
};

const PER_NAMESPACE: usize = 20;
const AT_ONCE: usize = 40;

#[derive(clap::Args)]
pub struct Fleet {
    /// The number of Stacks, and of Releases
    #[arg(long, default_value_t = 1000)]
    pub size: usize,
}

pub struct Member {
    pub namespace: String,
    pub stack: String,
    pub release: String,
}

pub fn member(index: usize) -> Member {
    let namespace = format!("team-{}", index / PER_NAMESPACE);
    Member { namespace, stack: format!("database-{index}"), release: format!("shop-{index}") }
}

impl Fleet {
    /// Returns once all are Ready.
    pub async fn create(&self, cluster: &Cluster, timeline: &Timeline, interval: Duration) -> Result<()> {
        let start = Instant::now();
        for Member { namespace, .. } in (0..self.size).step_by(PER_NAMESPACE).map(member) {
            cluster.create("", object("v1", "Namespace", &namespace, json!({}))).await?;
            cluster.create(&namespace, object("v1", "ServiceAccount", "terrace-runner", json!({}))).await?;
        }
        self.for_each(async |member| create_secrets(cluster, &member).await).await?;
        self.for_each(async |Member { namespace, stack, .. }| {
            let spec = json!({"interval": format!("{}s", interval.as_secs())});
            cluster.create(&namespace, manifests::stack(&stack, spec)).await?;
            timeline.next(Event::Ready, &stack, start).await.map(drop)
        })
        .await?;
        println!("{} Stacks are Ready after {:.0?}", self.size, start.elapsed());
        self.for_each(async |Member { namespace, stack, release }| {
            cluster.create(&namespace, manifests::release(&release, &manifests::idle_pod(), Some(&stack))).await?;
            timeline.next(Event::Ready, &release, start).await.map(drop)
        })
        .await?;
        println!("{} Releases are Ready after {:.0?}. {}", self.size, start.elapsed(), processes::memory().await?);
        self.require_changes(timeline, 0, 0)
    }

    async fn for_each(&self, work: impl AsyncFn(Member) -> Result<()>) -> Result<()> {
        stream::iter(0..self.size).map(|index| work(member(index))).buffer_unordered(AT_ONCE).try_collect().await
    }

    /// Requires one apply and one rollout for each member, and no more than these beside them.
    pub fn require_changes(&self, timeline: &Timeline, jobs: usize, rollouts: usize) -> Result<()> {
        let (seen, expected) =
            ([Event::Job, Event::Rollout].map(|it| timeline.count(it)), [jobs, rollouts].map(|more| self.size + more));
        ensure!(seen == expected, "there were {seen:?} Jobs and rollouts, and {expected:?} were asked for");
        Ok(())
    }
}

/// The Secrets that a run leaves beside the outputs. No rule names them, but Metacontroller caches them all the same.
async fn create_secrets(cluster: &Cluster, Member { namespace, stack, .. }: &Member) -> Result<()> {
    let state = format!("tfstate-default-{}", names::state_suffix(stack));
    for name in [state, names::key_secret(stack), names::plan_secret(stack), names::inputs_secret(stack)] {
        let data = json!({"data": {"content": BASE64_STANDARD.encode([0; 1024])}});
        cluster.create(namespace, object("v1", "Secret", &name, data)).await?;
    }
    Ok(())
}
