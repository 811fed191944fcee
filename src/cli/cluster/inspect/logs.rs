//! `terrace logs`.

use anyhow::{Context, bail, ensure};
use clap::Args;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams},
};
use terrace_core::text;

use super::{
    jobs,
    objects::{self, JOB},
    screen::Screen,
    standing::{Standing, created_at},
    tails::{PAUSE, Tail, Tails},
};
use crate::cli::{
    cluster::{
        Connection,
        connection::plain,
        target::{Kind, Target},
    },
    output::Exit,
};

#[derive(Args)]
pub struct Arguments {
    /// stack/NAME or release/NAME. A bare name is a Stack's.
    target: Target,
    /// One of its Jobs. The default is the latest.
    #[arg(long, value_name = "NAME")]
    job: Option<String>,
    /// Keep printing until the Job has ended.
    #[arg(short, long)]
    follow: bool,
}

pub async fn run(arguments: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    ensure!(arguments.target.kind != Kind::Environment, "an Environment has no Jobs; its Stacks and Releases have");
    let (job, screen) = (choose(&arguments, cluster).await?, Screen::default());
    if arguments.follow && jobs::end(&job).is_none() {
        return follow(&job, cluster, &screen).await;
    }
    let tails = tails(&job, cluster).await.map_err(plain).context("cannot list the Job's Pods")?;
    let (name, namespace) = (job.name_any(), &cluster.namespace);
    ensure!(!tails.is_empty() || jobs::end(&job).is_none(), "Job {name} has ended, and left no log");
    ensure!(!tails.is_empty(), "Job {name} has not started: see `kubectl describe job {name} -n {namespace}`");
    let mut exit = Exit::Done;
    for mut tail in tails {
        if let Err(error) = tail.read(false, &screen).await {
            screen.note(&tail.failure(error));
            exit = Exit::No;
        }
    }
    Ok(exit)
}

async fn choose(Arguments { target, job, follow }: &Arguments, cluster: &Connection) -> anyhow::Result<DynamicObject> {
    loop {
        let parent = cluster.get(target).await?;
        let mut jobs = jobs::of(cluster, target, &parent).await?;
        let names: Vec<String> = jobs.iter().rev().map(ResourceExt::name_any).collect();
        jobs.retain(|it| job.is_none() || it.metadata.name == *job);
        match (jobs.pop(), job) {
            (Some(found), _) => return Ok(found),
            (None, Some(job)) if !names.is_empty() => {
                bail!("{target} has no Job {job}. It has {}", text::first_few(&names, names.len()));
            }
            (None, None) if *follow && Standing(&parent).exit(false).is_none() => tokio::time::sleep(PAUSE).await,
            (None, _) => bail!("{target} has no Job. It is {}", Standing(&parent).reason()),
        }
    }
}

async fn tails(job: &DynamicObject, cluster: &Connection) -> kube::Result<Vec<Tail>> {
    let chosen = format!("batch.kubernetes.io/controller-uid={}", job.uid().unwrap_or_default());
    let api: Api<Pod> = Api::namespaced(cluster.client.clone(), &cluster.namespace);
    let mut pods = api.list(&ListParams::default().labels(&chosen)).await?.items;
    pods.sort_by_key(created_at);
    let is_alone = |pod: &Pod| pods.len() == 1 && pod.spec.as_ref().is_some_and(|spec| spec.containers.len() == 1);
    let of_pod = |pod: &Pod| Tail::all(&cluster.client, pod, pod.metadata.name.as_deref().filter(|_| !is_alone(pod)));
    Ok(pods.iter().flat_map(of_pod).collect())
}

async fn follow(job: &DynamicObject, cluster: &Connection, screen: &Screen) -> anyhow::Result<Exit> {
    let (api, mut following) = (objects::api(&cluster.client, JOB, Some(&cluster.namespace)), Tails::default());
    // The Job is read first, so that one that has ended has no Pod still to come.
    let look = async || {
        let live = api.get_opt(&job.name_any()).await?.filter(|live| live.uid() == job.uid());
        Ok::<_, kube::Error>((live.is_none_or(|live| jobs::end(&live).is_some()), tails(job, cluster).await?))
    };
    let (mut seen, mut is_lost) = (Ok(look().await.map_err(plain).context("cannot read the Job and its Pods")?), false);
    loop {
        let was_lost = std::mem::replace(&mut is_lost, seen.is_err());
        match seen {
            Ok((has_ended, tails)) => {
                following.follow(tails, screen);
                if has_ended {
                    return Ok(Exit::done_if(following.finish().await));
                }
            }
            Err(error) if !was_lost => {
                screen.note(&format!("The connection is lost ({}). Trying again.", plain(error)));
            }
            Err(_) => {}
        }
        tokio::time::sleep(PAUSE).await;
        seen = look().await;
    }
}
