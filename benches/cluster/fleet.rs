//! Many Stacks, each with a Release that needs it.

use std::time::{Duration, Instant};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use terrace::names;

use crate::{
    api::Cluster,
    manifests::{self, Member, object},
    metacontroller,
    settler::Settler,
    timeline::{Event, Timeline},
};

const PER_NAMESPACE: usize = 20;
/// The player pauses between the steps of each run, so many must be under way.
const AT_ONCE: usize = 60;
const PER_ENVIRONMENT: usize = 100;
const PER_REPOSITORY: usize = 200;

#[derive(clap::Args)]
pub struct Fleet {
    /// The number of Stacks, and of Releases
    #[arg(long, default_value_t = 1000)]
    pub size: usize,
}

pub fn member(index: usize) -> Member {
    let namespace = format!("team-{}", index / PER_NAMESPACE);
    Member { namespace, stack: format!("database-{index}"), release: format!("shop-{index}") }
}

impl Fleet {
    /// Returns once all are Ready. Metacontroller is stopped meanwhile, and has yet to sync them.
    pub async fn create(&self, cluster: &Cluster, timeline: &Timeline, interval: Duration) -> Result<()> {
        let start = Instant::now();
        metacontroller::stop().await?;
        let mut surroundings = Vec::new();
        for Member { namespace, .. } in (0..self.size).step_by(PER_NAMESPACE).map(member) {
            surroundings.push([
                namespace_called(cluster, &namespace).await?,
                cluster.create(&namespace, object("v1", "ServiceAccount", "terrace-runner", json!({}))).await?,
            ]);
        }
        let settler = Settler { cluster, timeline, spec: json!({"interval": format!("{}s", interval.as_secs())}) };
        let settle = async |index: usize| {
            let member = member(index);
            create_secrets(cluster, &member).await?;
            settler.settle(&member, &surroundings[index / PER_NAMESPACE]).await?;
            timeline.next(Event::Rollout, &member.release, start).await.map(drop)
        };
        stream::iter(0..self.size).map(settle).buffer_unordered(AT_ONCE).try_collect::<()>().await?;
        println!("{} Stacks and as many Releases are Ready after {:.0?}", self.size, start.elapsed());
        metacontroller::start()
    }

    /// The same beside Environments, each with a Stack and a Release of its own, and Repositories.
    pub async fn create_with_company(&self, cluster: &Cluster, timeline: &Timeline, interval: Duration) -> Result<()> {
        let start = Instant::now();
        for index in 0..self.environments() {
            let (stack, release) = (format!("preview-database-{index}"), format!("preview-shop-{index}"));
            let members = [
                manifests::stack(&stack, json!({"interval": format!("{}s", interval.as_secs())})),
                manifests::release(&release, &manifests::idle_pod(), Some(&stack)),
            ];
            let spec = json!({"spec": {"resources": members}});
            cluster
                .create("", object("terrace.dev/v1alpha1", "Environment", &format!("preview-{index}"), spec))
                .await?;
        }
        for index in 0..self.environments() {
            timeline.next(Event::Ready, &format!("preview-{index}"), start).await?;
        }
        // Their watchers get no Pod, so they only ever wait. Each sees the Stacks and Releases of its namespace.
        for Member { namespace, .. } in (0..self.size).step_by(PER_REPOSITORY).map(member) {
            let spec = json!({"spec": {"url": "https://git.example.com/acme/infra.git"}});
            namespace_called(cluster, &namespace).await?;
            cluster.create(&namespace, object("terrace.dev/v1alpha1", "Repository", "infra", spec)).await?;
        }
        metacontroller::calm().await?;
        self.create(cluster, timeline, interval).await
    }

    fn environments(&self) -> usize {
        self.size / PER_ENVIRONMENT
    }

    /// The Stacks, Releases and Environments of [`Self::create_with_company`].
    pub fn parents(&self) -> usize {
        2 * self.size + 3 * self.environments()
    }
}

async fn namespace_called(cluster: &Cluster, name: &str) -> Result<Value> {
    match cluster.objects("Namespace", "").get(name).await? {
        Some(found) => Ok(found),
        None => cluster.create("", object("v1", "Namespace", name, json!({}))).await,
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
