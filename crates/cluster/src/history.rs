//! Lists a Release's last revisions, or a Stack's runs, newest first.
//!
//! A Stack's record has its latest run, and the last ones that did or held something. The others are known for as long
//! as their Jobs exist.

use std::{collections::BTreeMap, fmt};

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde::{Serialize, Serializer};
use terrace_core::{
    api::{
        names,
        release::Ending,
        stack::{
            Account, PastRun,
            record::{self, Order, Outcome, Phase, Purpose, Record},
        },
    },
    text::json,
};
use terrace_runner::{pod::Termination, store::archive::Texts};

use crate::{
    cluster::{Cluster, plain},
    objects::{
        created_at,
        jobs::{self, JobEnd},
    },
    stack::Stack,
    target::{Kind, Target},
};

pub enum History {
    Revisions(Vec<Ending>),
    Runs(Vec<Run>),
}

/// One run of a Stack. Scripts depend on the names of these fields.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub number: u64,
    pub job: String,
    pub generation: i64,
    pub purpose: Purpose,
    pub result: RunResult,
    pub started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(flatten)]
    pub account: Account,
    /// How many runs just before it ended in the same way, and are not listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<u64>,
}

/// A run in a Stack's history, with what is kept of it. Scripts depend on the names of these fields.
#[derive(Serialize)]
pub struct Kept {
    #[serde(flatten)]
    pub entry: PastRun,
    /// The text of its plan.
    pub text: Option<String>,
    #[serde(skip)]
    pub log: Option<String>,
}

/// How far a run has got. It is shown and serialised as one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunResult {
    /// Its Job exists, and the record does not have it yet.
    #[default]
    Starting,
    Active(Phase),
    Ended(Outcome),
    /// Its Job is complete, and nothing says any more what came of it.
    Forgotten,
}

impl fmt::Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Starting => f.write_str("Starting"),
            Self::Active(phase) => phase.fmt(f),
            Self::Ended(outcome) => outcome.fmt(f),
            Self::Forgotten => f.write_str("Ended"),
        }
    }
}

impl Serialize for RunResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

pub async fn read(cluster: &Cluster, target: &Target) -> anyhow::Result<History> {
    match target.kind {
        Kind::Environment => bail!(
            "an Environment keeps no history; its Stacks and Releases do, and `terrace status environment/{}` lists them",
            target.name
        ),
        Kind::Repository => bail!(
            "a Repository keeps no history; its Stacks do, and `terrace status repository/{}` lists them",
            target.name
        ),
        Kind::Proposal => {
            bail!("a Proposal keeps only its latest plan, which `terrace plan proposal/{}` shows", target.name)
        }
        Kind::Release => {
            let release = cluster.get(target).await?;
            let revisions: Option<Vec<Ending>> =
                json::from_value(&release.data["status"]["history"]).context("cannot read status.history")?;
            Ok(History::Revisions(revisions.unwrap_or_default()))
        }
        Kind::Stack => Ok(History::Runs(of_stack(cluster, target).await?)),
    }
}

/// The run with this number. Its texts are missing if their Secret is gone.
pub async fn kept(stack: &Stack, number: u64) -> anyhow::Result<Kept> {
    let history = stack.record().await?.history;
    let Some(entry) = history.into_iter().find(|entry| entry.run == number) else {
        bail!(
            "run {number} is not in the history, which has the runs that did or held something: see {}",
            stack.command("history", "")
        );
    };
    let secret = stack.own_secret(&names::run_secret(&stack.target.name, number)).await?;
    let texts = secret.as_ref().map(Texts::read).transpose()?;
    // One with another plan is from a record that was lost.
    let Texts { plan, log, .. } = texts.filter(|texts| texts.plan_id == entry.account.plan).unwrap_or_default();
    Ok(Kept { entry, text: plan, log })
}

/// Who had a hand in a run, in sentences.
pub fn people(account: &Account) -> String {
    let requester = if account.requested_by.is_empty() { "Someone" } else { &account.requested_by };
    let review = if account.approved_in.is_empty() { String::new() } else { format!(" in {}", account.approved_in) };
    let sentences = [
        (&account.request, format!("{requester} ran `{}`.", account.request)),
        (&account.approved_by, format!("Approved by {}{review}.", account.approved_by)),
        (&account.approved_through, format!("Approved without a name, through {}.", account.approved_through)),
        (&account.window_opened_by, format!("Window opened by {}.", account.window_opened_by)),
    ];
    let known: Vec<String> = sentences.into_iter().filter(|(fact, _)| !fact.is_empty()).map(|(_, said)| said).collect();
    known.join(" ")
}

async fn of_stack(cluster: &Cluster, target: &Target) -> anyhow::Result<Vec<Run>> {
    let (stack, name) = (cluster.get(target).await?, names::record(&target.name));
    let record = record(cluster, &name).await.with_context(|| format!("cannot read the record, ConfigMap {name}"))?;
    let mut runs = runs(&stack, &record, &jobs::of(cluster, target, &stack).await?);
    // A Job is complete also if its run was held or postponed, and only its Pod still says which.
    for run in &mut runs {
        if run.result == RunResult::Forgotten
            && let Some(outcome) = outcome_in_pod(cluster, &run.job).await
        {
            run.result = RunResult::Ended(outcome);
        }
    }
    Ok(runs)
}

async fn record(cluster: &Cluster, name: &str) -> anyhow::Result<Record> {
    let stored = cluster.api::<ConfigMap>().get_opt(name).await.map_err(plain)?;
    match stored.and_then(|stored| stored.data?.remove(record::KEY)) {
        Some(json) => Record::parse(&json).map_err(|cause| anyhow!(cause)),
        None => Ok(Record::new()),
    }
}

/// The outcome in the runner's termination message. An older runner leaves none.
async fn outcome_in_pod(cluster: &Cluster, job: &str) -> Option<Outcome> {
    let of_job = ListParams::default().labels(&format!("batch.kubernetes.io/job-name={job}"));
    let pods = cluster.api::<Pod>().list(&of_job).await.ok()?;
    let containers = pods.into_iter().filter_map(|pod| pod.status?.container_statuses).flatten();
    let mut messages = containers.filter_map(|container| container.state?.terminated?.message);
    messages.find_map(|message| Some(serde_json::from_str::<Termination>(&message).ok()?.outcome))
}

/// What the Jobs say, overruled by what the record knows of the last run and the active one.
fn runs(stack: &DynamicObject, record: &Record, jobs: &[DynamicObject]) -> Vec<Run> {
    let uid = stack.uid().unwrap_or_default();
    let prefix = names::child_prefix("Stack", &stack.name_any(), &uid);
    let mut all = BTreeMap::new();
    for job in jobs {
        if let Some(number) = names::number_after(&prefix, &job.name_any()) {
            all.insert(number, of_job(number, job, record));
        }
    }
    all.extend(record.history.iter().map(|entry| (entry.run, of_history(entry))));
    if let Some(last) = record.last.as_ref().filter(|last| last.run.stack_uid == uid) {
        let run = all.entry(last.run.number).or_default();
        // Only the history says what held a plan, and only the last run has the whole of an error.
        let message = if last.message.is_empty() { std::mem::take(&mut run.message) } else { last.message.clone() };
        let finished_at = Some(last.finished_at);
        let (account, repeats) = (std::mem::take(&mut run.account), run.repeats);
        *run = Run { finished_at, message, account, repeats, ..of_record(&last.run, RunResult::Ended(last.outcome)) };
    }
    if let Some(active) = record.active.as_ref().filter(|active| active.stack_uid == uid) {
        // A run whose Job died is still active in the record.
        let has_died = all.get(&active.number).is_some_and(|run| run.result == RunResult::Ended(Outcome::Failed));
        if !has_died {
            all.insert(active.number, of_record(active, RunResult::Active(active.phase)));
        }
    }
    all.into_values().rev().collect()
}

fn of_job(number: u64, job: &DynamicObject, record: &Record) -> Run {
    let order = job.annotations().get(names::ORDER_ANNOTATION).map_or("", String::as_str);
    let Order { generation, purpose, .. } = serde_json::from_str(order).unwrap_or_default();
    let (result, finished_at, mut message) = match jobs::end(job) {
        None => (RunResult::Starting, None, String::new()),
        Some(JobEnd::Complete(end)) => (RunResult::Forgotten, end.last_transition_time, String::new()),
        Some(JobEnd::Failed(end)) => (RunResult::Ended(Outcome::Failed), end.last_transition_time, end.message),
    };
    if record.last_apply == Some(number) {
        message = "The last run that applied.".into();
    }
    let (job, started_at) = (job.name_any(), created_at(job));
    Run { number, job, generation, purpose, result, started_at, finished_at, message, ..Run::default() }
}

fn of_history(entry: &PastRun) -> Run {
    // A newer runner may know words that this version does not.
    let (purpose, result) = (entry.purpose.as_str().into(), entry.result.as_str().into());
    Run {
        number: entry.run,
        job: entry.job.clone(),
        generation: entry.generation,
        purpose: json::from_value(&purpose).unwrap_or_default(),
        result: json::from_value(&result).map_or(RunResult::Forgotten, RunResult::Ended),
        started_at: entry.started_at,
        finished_at: Some(entry.finished_at),
        message: entry.message.clone(),
        account: entry.account.clone(),
        repeats: entry.repeats,
    }
}

fn of_record(run: &record::Run, result: RunResult) -> Run {
    Run {
        number: run.number,
        job: run.job.clone(),
        generation: run.order.generation,
        purpose: run.order.purpose,
        result,
        started_at: run.started_at,
        account: run.account.clone(),
        ..Run::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reviewer_is_named_with_the_pull_request() {
        let mut account = Account { approved_by: "ada".into(), ..Account::default() };
        assert_eq!(people(&account), "Approved by ada.");
        account.approved_in = "https://git.example.com/acme/infra/pulls/7".into();
        assert_eq!(people(&account), "Approved by ada in https://git.example.com/acme/infra/pulls/7.");
    }
}
