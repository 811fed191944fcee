//! `terrace history`.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow, bail};
use clap::Args;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams, LogParams},
};
use serde::Serialize;
use terrace_core::api::{
    names,
    release::Ending,
    stack::record::{self, Order, Outcome, Purpose, Record},
};
use terrace_runner::RESULT_PREFIX;

use super::{
    jobs,
    standing::{created_at, one_line, text, time},
};
use crate::cli::{
    cluster::{
        Connection,
        connection::plain,
        target::{Kind, Target},
    },
    output::{self, Exit, Output},
};

#[derive(Args)]
pub struct Arguments {
    /// stack/NAME or release/NAME. A bare name is a Stack's.
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Arguments { target, output }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    match target.kind {
        Kind::Environment => bail!(
            "an Environment keeps no history; its Stacks and Releases do, and `terrace status environment/{}` lists them",
            target.name
        ),
        Kind::Release => revisions(&cluster.get(&target).await?, output)?,
        Kind::Stack => of_stack(&target, cluster, output).await?,
    }
    Ok(Exit::Done)
}

fn brief(message: &str) -> String {
    terrace_core::text::shorten(&one_line(message), 200)
}

fn revisions(release: &DynamicObject, output: Output) -> anyhow::Result<()> {
    let history: Option<Vec<Ending>> = terrace_core::text::json::from_value(&release.data["status"]["history"])
        .context("cannot read status.history")?;
    let history = history.unwrap_or_default();
    let row = |Ending { revision, image, direction, result, finished_at, message, .. }: &Ending| {
        let (direction, result) = (format!("{direction:?}"), format!("{result:?}"));
        [revision.to_string(), image.clone(), direction, result, finished_at.to_string(), brief(message)]
    };
    let header = ["REVISION", "IMAGE", "DIRECTION", "RESULT", "ENDED", "MESSAGE"];
    output.print(&history, || output::table(header, history.iter().map(row)))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    number: u64,
    job: String,
    generation: i64,
    purpose: Purpose,
    result: String,
    started_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
}

async fn of_stack(target: &Target, cluster: &Connection, output: Output) -> anyhow::Result<()> {
    let (stack, name) = (cluster.get(target).await?, names::record(&target.name));
    let stored = Api::<ConfigMap>::namespaced(cluster.client.clone(), &cluster.namespace).get_opt(&name).await;
    let record = stored.map_err(plain).and_then(|stored| {
        let json = stored.and_then(|stored| stored.data?.remove(record::KEY));
        json.map_or(Ok(Record::new()), |json| Record::parse(&json).map_err(|cause| anyhow!(cause)))
    });
    let record = record.with_context(|| format!("cannot read the record, ConfigMap {name}"))?;
    let mut runs = runs(&stack, &record, &jobs::of(cluster, target, &stack).await?);
    // A Job is complete also if its run was held or postponed, and only its log still says which.
    for run in runs.iter_mut().filter(|run| run.result == "Complete") {
        run.result = logged_outcome(cluster, &run.job).await.map_or("Ended".into(), |outcome| outcome.to_string());
    }
    let row = |run: &Run| {
        let [started, ended] = [Some(run.started_at), run.finished_at].map(|at| at.map(|at| format!("{at:.0}")));
        let (number, purpose) = (run.number.to_string(), format!("{:?}", run.purpose));
        let (started, ended) = (started.unwrap_or_default(), ended.unwrap_or_default());
        [number, run.job.clone(), purpose, run.result.clone(), started, ended, brief(&run.message)]
    };
    let header = ["RUN", "JOB", "PURPOSE", "RESULT", "STARTED", "ENDED", "MESSAGE"];
    output.print(&runs, || output::table(header, runs.iter().map(row)))?;
    if runs.first().is_some_and(|latest| latest.number > runs.len() as u64) {
        output::note("The other runs are no longer on record.");
    }
    Ok(())
}

/// What the runner printed last, if the log can still be read.
async fn logged_outcome(cluster: &Connection, job: &str) -> Option<Outcome> {
    let api = Api::<Pod>::namespaced(cluster.client.clone(), &cluster.namespace);
    let pods = api.list(&ListParams::default().labels(&format!("batch.kubernetes.io/job-name={job}"))).await.ok()?;
    for pod in &pods {
        let container = pod.spec.as_ref().and_then(|spec| spec.containers.first()).map(|it| it.name.clone());
        let last_lines = LogParams { container, tail_lines: Some(100), ..LogParams::default() };
        let log = api.logs(&pod.name_any(), &last_lines).await.unwrap_or_default();
        let word = log.lines().rev().find_map(|line| line.strip_prefix(RESULT_PREFIX)?.split('.').next());
        if let Some(outcome) = word.and_then(|word| serde_json::from_value(word.into()).ok()) {
            return Some(outcome);
        }
    }
    None
}

/// Newest first. Only the record knows a run's outcome, and only the latest's.
fn runs(stack: &DynamicObject, record: &Record, jobs: &[DynamicObject]) -> Vec<Run> {
    let uid = stack.uid().unwrap_or_default();
    let prefix = names::child_prefix("Stack", &stack.name_any(), &uid);
    let of_job = |job: &DynamicObject| {
        let number = names::number_after(&prefix, &job.name_any())?;
        let order = job.annotations().get(names::ORDER_ANNOTATION).and_then(|json| serde_json::from_str(json).ok());
        let (Order { generation, purpose, .. }, end) = (order.unwrap_or_default(), jobs::end(job));
        let message = match end {
            _ if record.last_apply == Some(number) => "The last run that applied.",
            Some(end) if end["type"] == "Failed" => text(&end["message"]),
            _ => "",
        };
        Some(Run {
            number,
            job: job.name_any(),
            generation,
            purpose,
            result: end.map_or("Starting", |end| text(&end["type"])).into(),
            started_at: created_at(job),
            finished_at: end.and_then(|end| time(&end["lastTransitionTime"])),
            message: message.into(),
        })
    };
    let mut all: BTreeMap<u64, Run> = jobs.iter().filter_map(of_job).map(|run| (run.number, run)).collect();
    let last = record.last.iter().map(|it| (&it.run, it.outcome.to_string(), Some(it.finished_at), it.message.clone()));
    let active = record.active.iter().map(|run| (run, format!("{:?}", run.phase), None, String::new()));
    for (run, result, finished_at, message) in last.chain(active) {
        // A run whose Job died is still active in the record.
        let has_died = finished_at.is_none() && all.get(&run.number).is_some_and(|job| job.result == "Failed");
        if run.stack_uid == uid && !has_died {
            let record::Run { number, job, started_at, order: Order { generation, purpose, .. }, .. } = run.clone();
            all.insert(number, Run { number, job, generation, purpose, result, started_at, finished_at, message });
        }
    }
    all.into_values().rev().collect()
}
