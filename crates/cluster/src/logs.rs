//! Reads the log of a Job, or of a Repository's watcher. A log goes with its Pod, unless a Stack's history has its run.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde::Serialize;
use terrace_core::{api::names, text};

use crate::{
    cluster::{Cluster, plain},
    history,
    objects::{
        self, JOB, created_at,
        jobs::{self, JobEnd},
    },
    parent::{Parent, Standing},
    progress::{Listener, Progress},
    stack::Stack,
    tails::{PAUSE, Tail, Tails},
    target::{Kind, Target},
};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// One of the object's Jobs. The default is the latest.
    pub job: Option<String>,
    /// A Stack's run, by its number, in place of `job`.
    pub run: Option<u64>,
    /// Wait for the Job to start, and read on until it has ended. A watcher's log ends only with its Repository.
    pub follow: bool,
}

/// One of an object's Jobs, whose log can be read.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    pub name: String,
    /// The hook that it is for, as `preUpgrade/migrate`. A chart's names only its events.
    pub hook: Option<String>,
    /// Whether it is a Release's runner.
    pub is_runner: bool,
    /// There is none until it has ended.
    pub has_succeeded: Option<bool>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
}

/// The Jobs that the object still has, newest first.
pub async fn list(cluster: &Cluster, target: &Target) -> anyhow::Result<Vec<Listed>> {
    let listed = |job: &DynamicObject| {
        let (has_succeeded, finished_at) = match jobs::end(job) {
            None => (None, None),
            Some(JobEnd::Complete(end)) => (Some(true), end.last_transition_time),
            Some(JobEnd::Failed(end)) => (Some(false), end.last_transition_time),
        };
        let hook = [names::HOOK_ANNOTATION, names::HELM_HOOK_ANNOTATION]
            .into_iter()
            .find_map(|key| job.annotations().get(key))
            .cloned();
        let is_runner = job.labels().contains_key(names::RUNNER_LABEL);
        Listed { name: job.name_any(), hook, is_runner, has_succeeded, started_at: created_at(job), finished_at }
    };
    Ok(jobs::of(cluster, target, &cluster.get(target).await?).await?.iter().rev().map(listed).collect())
}

/// Reports each line, and returns whether every container's log could be read.
pub async fn read(
    cluster: &Cluster,
    target: &Target,
    options: &Options,
    report: impl Fn(Progress) + Send + Sync + 'static,
) -> anyhow::Result<bool> {
    ensure!(target.kind != Kind::Environment, "an Environment has no Jobs; its Stacks and Releases have");
    let listener: Listener = Arc::new(report);
    if target.kind == Kind::Repository {
        return of_watcher(cluster, target, options, &listener).await;
    }
    let job = match options.run {
        None => choose(cluster, target, options).await?,
        Some(number) => match job_with_log(cluster, target, number).await? {
            Some(job) => job,
            None => return from_history(cluster, target, number, &listener).await.map(|()| true),
        },
    };
    let has_ended = jobs::end(&job).is_some();
    if options.follow && !has_ended {
        return follow(|| look(cluster, &job), "cannot read the Job and its Pods", &listener).await;
    }
    let tails = tails(cluster, &job).await.map_err(plain).context("cannot list the Job's Pods")?;
    let (name, namespace) = (job.name_any(), &cluster.namespace);
    ensure!(!tails.is_empty() || !has_ended, "Job {name} has ended, and left no log");
    ensure!(!tails.is_empty(), "Job {name} has not started: see `kubectl describe job {name} -n {namespace}`");
    Ok(read_once(tails, &listener).await)
}

async fn read_once(tails: Vec<Tail>, listener: &Listener) -> bool {
    let mut is_whole = true;
    for mut tail in tails {
        if let Err(error) = tail.read(false, listener).await {
            listener(tail.failure(error));
            is_whole = false;
        }
    }
    is_whole
}

async fn of_watcher(
    cluster: &Cluster,
    target: &Target,
    options: &Options,
    listener: &Listener,
) -> anyhow::Result<bool> {
    ensure!(options.job.is_none() && options.run.is_none(), "a Repository has no Jobs or runs, only a watcher");
    let repository = cluster.get(target).await?;
    let chosen = format!("{}={},{}=watcher", names::REPOSITORY_LABEL, target.name, names::ROLE_LABEL);
    let failure = "cannot list the watcher's Pods";
    if options.follow {
        let look = || async {
            let live = cluster.parents(target.kind).get_opt(&target.name).await?;
            Ok((live.is_none(), tails_of_pods(cluster, &chosen).await?))
        };
        return follow(look, failure, listener).await;
    }
    let tails = tails_of_pods(cluster, &chosen).await.map_err(plain).context(failure)?;
    let Standing { state, message, .. } = Parent::of(&repository).standing();
    ensure!(!tails.is_empty(), "the watcher of {target} has not started. It is {state}: {message}");
    Ok(read_once(tails, listener).await)
}

/// The Job of a Stack's run, if it is yet to end or still has its Pod.
async fn job_with_log(cluster: &Cluster, target: &Target, number: u64) -> anyhow::Result<Option<DynamicObject>> {
    ensure!(target.kind == Kind::Stack, "only a Stack has numbered runs");
    let stack = cluster.get(target).await?;
    let name = format!("{}{number}", names::child_prefix("Stack", &target.name, &stack.uid().unwrap_or_default()));
    let Some(job) = jobs::of(cluster, target, &stack).await?.into_iter().find(|job| job.name_any() == name) else {
        return Ok(None);
    };
    let has_log = jobs::end(&job).is_none() || tails(cluster, &job).await.is_ok_and(|tails| !tails.is_empty());
    Ok(has_log.then_some(job))
}

async fn from_history(cluster: &Cluster, target: &Target, number: u64, listener: &Listener) -> anyhow::Result<()> {
    let kept = history::kept(&Stack::read(cluster, target).await?, number).await?;
    let log = kept.log.with_context(|| format!("the log of run {number} is gone"))?;
    log.lines().for_each(|line| listener(Progress::Log { source: None, line: line.into() }));
    Ok(())
}

async fn choose(cluster: &Cluster, target: &Target, options: &Options) -> anyhow::Result<DynamicObject> {
    loop {
        let object = cluster.get(target).await?;
        let mut jobs = jobs::of(cluster, target, &object).await?;
        let names: Vec<String> = jobs.iter().rev().map(ResourceExt::name_any).collect();
        jobs.retain(|job| options.job.is_none() || job.metadata.name == options.job);
        // A hook that runs or has failed says more than the runner that has come after it.
        let status = &object.data["status"];
        let hook = status["target"]["job"].as_str().or(status["failedJob"].as_str());
        let has_runner = jobs.iter().any(|job| job.labels().contains_key(names::RUNNER_LABEL));
        jobs.sort_by_key(|job| has_runner && job.metadata.name.as_deref() == hook);
        let parent = Parent::of(&object);
        match (jobs.pop(), &options.job) {
            (Some(found), _) => return Ok(found),
            (None, Some(job)) if !names.is_empty() => {
                bail!("{target} has no Job {job}. It has {}", text::first_few(&names, names.len()));
            }
            (None, None) if options.follow && parent.end(false).is_none() => tokio::time::sleep(PAUSE).await,
            (None, _) => bail!("{target} has no Job. It is {}", parent.standing().state),
        }
    }
}

async fn tails(cluster: &Cluster, job: &DynamicObject) -> kube::Result<Vec<Tail>> {
    tails_of_pods(cluster, &format!("batch.kubernetes.io/controller-uid={}", job.uid().unwrap_or_default())).await
}

async fn tails_of_pods(cluster: &Cluster, selector: &str) -> kube::Result<Vec<Tail>> {
    let mut pods = cluster.api::<Pod>().list(&ListParams::default().labels(selector)).await?.items;
    pods.sort_by_key(created_at);
    let mut tails = Vec::new();
    for pod in &pods {
        let is_alone = pods.len() == 1 && pod.spec.as_ref().is_some_and(|spec| spec.containers.len() == 1);
        let label = if is_alone { None } else { pod.metadata.name.as_deref() };
        tails.extend(Tail::all(&cluster.client, pod, label));
    }
    Ok(tails)
}

/// Whether the Job has ended, and its logs. The Job is read first, so that one that has ended has no Pod still to come.
async fn look(cluster: &Cluster, job: &DynamicObject) -> kube::Result<(bool, Vec<Tail>)> {
    let has_ended = match objects::api(&cluster.client, JOB, Some(&cluster.namespace)).get_opt(&job.name_any()).await? {
        Some(live) if live.uid() == job.uid() => jobs::end(&live).is_some(),
        _ => true,
    };
    Ok((has_ended, tails(cluster, job).await?))
}

/// `look` says whether no further log will come, and which there are. `failure` is the error if it fails at once.
async fn follow<Look>(look: impl Fn() -> Look, failure: &'static str, listener: &Listener) -> anyhow::Result<bool>
where
    Look: Future<Output = kube::Result<(bool, Vec<Tail>)>>,
{
    let (mut following, mut is_lost) = (Tails::default(), false);
    let mut seen = Ok(look().await.map_err(plain).context(failure)?);
    loop {
        let was_lost = std::mem::replace(&mut is_lost, seen.is_err());
        match seen {
            Ok((has_ended, tails)) => {
                following.follow(tails, listener);
                if has_ended {
                    return Ok(following.finish().await);
                }
            }
            Err(error) if !was_lost => listener(Progress::ConnectionLost { cause: plain(error).to_string() }),
            Err(_) => {}
        }
        tokio::time::sleep(PAUSE).await;
        seen = look().await;
    }
}
