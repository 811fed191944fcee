//! The chart's Jobs, and what must hold when one starts.

use super::{
    helm::{Flaw, PLAIN_JOB, POST_JOB, PRE_JOBS, RENDERING},
    is_runner, witness,
};
use crate::{
    model::{Kind, Object, Weather, World, jobs, text},
    release::windows,
    subject::{Invariant, Process},
};

/// One start of a Job.
pub struct Run {
    pub job: String,
    pub rendering: usize,
    pub job_uid: String,
    pub pod: String,
    pub has_succeeded: bool,
    /// How often a person had asked for another try by then.
    retries: usize,
}

pub struct JobProcess {
    ends_at: i64,
    fails: bool,
}

impl Process for JobProcess {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        let is_stopped = pod.deleting && world.random.u8(..8) == 0;
        (is_stopped || world.api.now >= self.ends_at).then_some(!self.fails && !is_stopped)
    }
}

/// The Jobs of a rollback and of a deletion may undo the others' work.
fn undoes(job: &str) -> bool {
    ["revert", "drain", "purge"].contains(&job)
}

pub fn has_succeeded(world: &World, job: &str, rendering: usize) -> bool {
    world.chart.runs.iter().any(|run| run.job == job && run.rendering == rendering && run.has_succeeded)
}

pub fn start(world: &mut World, pod: &Object) -> JobProcess {
    let labels = &pod.json["metadata"]["labels"];
    let (job, rendering) = (jobs::job_name(pod).to_string(), text(&labels[RENDERING]).parse().unwrap());
    let is_hook = |job: &str| !job.starts_with(PLAIN_JOB);
    world.reach(format!("ran {}", if is_hook(&job) { &job } else { PLAIN_JOB }), &format!("rendering {rendering}"));
    require_no_repeat(world, &job, rendering);
    require_window(world, &job, rendering);

    let is_rival = |other: &Object| {
        other.json["status"]["phase"] == "Running" && !is_runner(other) && is_hook(jobs::job_name(other))
    };
    let is_alone = !is_hook(&job) || !jobs::live_pods(world).iter().any(|other| is_rival(other));
    world.require(is_alone, Invariant::OneJobAtATime, || job.clone());
    let earlier: &[&str] = match job.as_str() {
        "migrate" => &PRE_JOBS[..1],
        POST_JOB => &PRE_JOBS,
        _ => &[],
    };
    let is_in_turn = earlier.iter().all(|earlier| has_succeeded(world, earlier, rendering));
    let has_account =
        !PRE_JOBS.contains(&job.as_str()) || pod.deleting || world.api.get(Kind::ServiceAccount, "migrator").is_some();
    world.require(is_in_turn && has_account, Invariant::HooksRunInOrder, || job.clone());

    // The trial must have stopped this one before any Job.
    let is_doomed = world.chart.renderings[rendering].values.flaw == Some(Flaw::Invalid);
    world.require(!is_doomed, Invariant::RefusedBeforeJobs, || format!("{job} of rendering {rendering}"));

    let retries = world.chart.retries;
    world.chart.runs.push(Run {
        job,
        rendering,
        job_uid: pod.controller.clone().unwrap_or_default(),
        pod: pod.name.clone(),
        has_succeeded: false,
        retries,
    });
    let fails = labels["fails"] == "true" || world.strikes(Weather::Destructive, 10);
    JobProcess { ends_at: world.api.now + world.random.i64(1..8), fails }
}

fn require_window(world: &mut World, job: &str, rendering: usize) {
    witness::require_window_for(world, rendering);
    if job == "drain" {
        witness::require_window_for_removal(world);
    }
    if let Some(first) = world.api.get(Kind::Job, job).filter(|_| job == PRE_JOBS[0]) {
        windows::require_one_since_its(world, &first, "creationTimestamp");
    }
}

fn require_no_repeat(world: &mut World, job: &str, rendering: usize) {
    let witness = &world.chart;
    let Some(last) = witness.runs.iter().rposition(|run| run.job == job && run.rendering == rendering) else { return };
    let (run, since) = (&witness.runs[last], &witness.runs[last + 1..]);
    let is_retry = !run.has_succeeded && run.retries < witness.retries;
    let was_undone = !undoes(job) && since.iter().any(|later| undoes(&later.job)) && run.retries < witness.retries;
    // Each rollback runs its hook anew, and a Release that is created again makes all of its objects anew.
    let is_allowed = is_retry || was_undone || job == "revert" || (job.starts_with(PLAIN_JOB) && witness.has_returned);
    world.require(is_allowed, Invariant::HooksRunOnce, || format!("{job} of rendering {rendering} starts again"));
}

pub fn on_exit(world: &mut World, pod: &Object, succeeded: bool) {
    if let Some(run) = world.chart.runs.iter_mut().find(|run| run.pod == pod.name) {
        run.has_succeeded = succeeded;
    }
}
