//! Keeps a runner going while the journal has a task for it.
//!
//! Runners take turns by themselves, and each task can be done again. So a Job that a stale view starts, or one that is
//! replaced in mid-task, does no harm.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    observe::View,
    runner_spec::{Programs, RunnerSpec},
};
use crate::{
    api::{
        duration::Duration,
        names,
        release::{DEPLOYER, journal::State},
    },
    inputs::references,
    job::{
        Job,
        runner_pod::{BINARY, RunnerPod, resources_for_helm},
    },
    text,
};

/// Jobs that have ended stay for their logs, and to show how often in a row a runner has died.
const KEPT: usize = 4;
/// By the number of deaths in a row.
const DELAYS: [i64; KEPT + 1] = [0, 0, 10, 30, 120];

#[derive(Default)]
pub(super) struct Staffing {
    /// A Job to create.
    pub job: Option<Value>,
    /// The names of the Jobs to delete.
    pub spent: Vec<String>,
    /// Why no runner works on the task, in sentences.
    pub trouble: Option<String>,
    pub wake_at: Option<Timestamp>,
}

/// `state` is the recorded one.
pub(super) fn staff(view: &View, state: &State) -> Staffing {
    let jobs = &view.runner_jobs;
    let old = jobs.iter().rev().skip(KEPT).filter(|(_, job)| job.end.is_some());
    let mut staffing = Staffing { spent: old.map(|(_, job)| job.name().into()).collect(), ..Staffing::default() };
    if state.task().is_none_or(|task| view.answer_to(task).is_some()) {
        return staffing;
    }
    let spec = RunnerSpec::of(view.parent);
    let number = jobs.last().map_or(1, |(number, _)| number.saturating_add(1));
    let next = manifest(view, &spec, number);
    let is_current = |job: &Job| {
        job.object.label(names::RUNNER_LABEL).as_deref() == next["metadata"]["labels"][names::RUNNER_LABEL].as_str()
    };
    let (current, outdated): (Vec<&Job>, Vec<&Job>) =
        jobs.iter().map(|(_, job)| job).filter(|job| is_at_work(view, job)).partition(|job| is_current(job));
    staffing.spent.extend(outdated.iter().map(|job| job.name().into()));

    let ended = jobs.iter().rev().map(|(_, job)| job).skip_while(|job| job.end.is_none());
    let deaths: Vec<&Job> = ended
        .take_while(|job| is_current(job) && job.end.as_ref().is_some_and(|end| !end.succeeded))
        .take(KEPT)
        .collect();
    let death = deaths.first().map(|job| {
        format!(
            "The runner (Job {}) has failed: {} Another takes up its task.",
            job.name(),
            text::sentence(&job.failure(view.related))
        )
    });
    if let Some(job) = current.first() {
        (staffing.trouble, staffing.wake_at) = obstacle(view, job);
        staffing.trouble = staffing.trouble.or(death.filter(|_| !job.has_running_pod));
        return staffing;
    }
    staffing.trouble = lack(view, &spec);
    if staffing.trouble.is_some() {
        return staffing;
    }
    staffing.trouble = death;
    let died_at = deaths.first().and_then(|job| job.end.as_ref()).map(|end| end.at);
    match died_at.map(|at| Duration::seconds(DELAYS[deaths.len()]).after(at)) {
        Some(due) if view.now < due && deaths.len() > 1 => staffing.wake_at = Some(due),
        _ => staffing.job = Some(next),
    }
    staffing
}

fn is_at_work(view: &View, job: &Job) -> bool {
    let holder = view.report.as_ref().and_then(|report| report.holder.as_ref());
    let has_left = holder.is_some_and(|holder| holder.has_left && holder.job == job.name());
    job.end.is_none() && !job.object.is_being_deleted() && !has_left
}

/// What keeps the Job's Pod from running, or else when to look for that again.
fn obstacle(view: &View, job: &Job) -> (Option<String>, Option<Timestamp>) {
    const USUAL_START: Duration = Duration::seconds(30);
    let (name, due) = (job.name(), USUAL_START.after(job.created_at()));
    if let Some(obstacle) = job.obstacle(view.related) {
        (Some(format!("The runner (Job {name}) is stuck: {}", text::sentence(&obstacle))), None)
    } else if job.has_running_pod {
        (None, None)
    } else if view.now < due {
        (None, Some(due))
    } else {
        (Some(format!("The runner has no Pod running. If that lasts, `kubectl describe job {name}` says why.")), None)
    }
}

fn lack(view: &View, spec: &RunnerSpec) -> Option<String> {
    let account = &spec.runner.service_account_name;
    if view.related.find("v1", "ServiceAccount", account).is_none() {
        let remedy = if account == DEPLOYER { "Apply manifests/deployer in this namespace" } else { "Create it" };
        return Some(format!(
            "ServiceAccount {account} does not exist. {remedy}, or set spec.runner.serviceAccountName."
        ));
    }
    references::of_pod(&spec.runner).into_iter().find_map(|used| used.lack(view.related))
}

fn manifest(view: &View, spec: &RunnerSpec, number: u64) -> Value {
    let (runner, settings) = (&spec.runner, view.settings);
    let resources = resources_for_helm(runner);
    let pod =
        RunnerPod { runner, settings, labels: names::job_labels(names::RELEASE_LABEL, view.parent.name()), resources };
    let told = [
        ("TERRACE_RELEASE", view.parent.name()),
        ("TERRACE_RELEASE_UID", &view.parent.metadata.uid),
        ("TERRACE_JOURNAL", &view.prefix),
    ];
    let image = match spec.programs {
        Programs::None => &settings.image,
        Programs::Helm => &settings.helm_image,
        Programs::HelmAndFetchers => &settings.opentofu_image,
    };
    let mut container = pod.container(image, &told, spec.has_credentials && spec.programs == Programs::HelmAndFetchers);
    let mut before = Vec::new();
    if spec.programs == Programs::None {
        container["args"] = json!(["deploy"]);
    } else {
        container["command"] = json!([BINARY, "deploy"]);
        before.push(pod.installer());
    }
    if spec.programs == Programs::HelmAndFetchers {
        before.push(pod.helm_installer());
    }
    let own = json!({"initContainers": Some(before).filter(|list| !list.is_empty()), "containers": [container]});
    let mut job = pod.job(json!({"name": format!("{}r{number}", view.prefix), "namespace": view.namespace()}), &own);
    job["metadata"]["labels"][names::RUNNER_LABEL] = names::digest([job["spec"].to_string()], 16).into();
    job
}
