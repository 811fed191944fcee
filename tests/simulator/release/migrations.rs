//! The hooks' processes, and the invariants of Jobs.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    database::{Change, Step},
    draft::{Adopt, FAIL, version_of},
    windows,
    witness::{Witness, narrow},
};
use crate::{
    model::{
        Kind, Object, Weather, World,
        collector::{FOREGROUND, ORPHAN},
        items, jobs, pods, text,
    },
    subject::{Invariant, Process},
};

const PATIENCE_SECONDS: i64 = 30;

#[derive(Clone, Debug)]
pub struct Run {
    pub job: String,
    pub job_uid: String,
    pub step: Step,
    /// Its spec makes it fail.
    pub is_doomed: bool,
    pub succeeded: Option<bool>,
}

pub struct Migration {
    ends_at: i64,
    fails: bool,
    /// It carries on after a SIGTERM, though for less than the grace period.
    is_stubborn: bool,
}

impl Process for Migration {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        if pod.deleting && !self.is_stubborn {
            return Some(false);
        }
        (world.api.now >= self.ends_at).then_some(!self.fails)
    }
}

fn told<'a>(pod: &'a Object, name: &str) -> &'a str {
    let env = items(&pod.json["spec"]["containers"][0]["env"]);
    env.iter().find(|variable| variable["name"] == name).map_or("", |variable| text(&variable["value"]))
}

pub fn start(world: &mut World, pod: &Object) -> Migration {
    let job = world.api.get(Kind::Job, jobs::job_name(pod)).unwrap();
    let hook = text(&job.json["metadata"]["annotations"]["terrace.dev/hook"]);
    let (list, index) = hook.split_once("/step-").unwrap();
    let [from, to] = ["TERRACE_FROM_VERSION", "TERRACE_TO_VERSION"].map(|name| version_of(told(pod, name)));
    let change = Change { from, to: to.unwrap() };
    let step = Step { change, is_post: list.starts_with("post"), index: index.parse().unwrap() };
    let event = format!("{} is {hook} from {from:?} to {}", job.name, change.to);
    world.reach(list, &event);

    let other = world.release.runs.last().filter(|run| run.succeeded.is_none()).cloned();
    world.require(other.is_none(), Invariant::OneJobAtATime, || format!("{event}, beside {other:?}"));
    world.require(!world.release.barred.contains(&job.name), Invariant::DeletionWaitsForJobs, || event.clone());
    world.require(list.ends_with(change.direction()), Invariant::NoMigrationIsSkipped, || event.clone());
    narrow(world, world.release.fitting(|database| database.starting(step)), &event);
    require_its_own_revision(world, pod, change, &event);
    match first_to_ask(&world.release, step) {
        Some(place) => world.release.job_floor = place,
        None => world.require(false, Invariant::OnlyWhatWasAsked, || event.clone()),
    }
    windows::require_one_since(world, world.release.asked[world.release.job_floor].at, &event);
    if !step.is_post && step.index == 0 {
        windows::require_one_since_its(world, &job, "creationTimestamp");
    }
    let witness = &world.release;
    let mut since = witness.asked[witness.job_floor..].iter();
    let is_up = since.any(|asked| asked.draft.content.version == change.to && witness.is_served(asked));
    world.require(!step.is_post || is_up, Invariant::PostJobsFollowHealth, || event.clone());

    let is_doomed = pod.json["spec"]["containers"][0]["args"][0] == FAIL;
    world.release.runs.push(Run { job: job.name.clone(), job_uid: job.uid.clone(), step, is_doomed, succeeded: None });
    world.release.unnoticed = None;
    let seconds = if world.random.u8(..5) == 0 { 20 } else { 4 };
    Migration {
        ends_at: world.api.now + world.random.i64(1..seconds),
        fails: is_doomed || world.strikes(Weather::Destructive, 12),
        is_stubborn: world.random.bool(),
    }
}

/// A downgrade's Jobs are those of the version that is left. An adopted version has none, so the spec's run with its image.
fn require_its_own_revision(world: &mut World, pod: &Object, change: Change, event: &str) {
    let own = change.from.max(Some(change.to));
    let (image, expected) = (text(&pod.json["spec"]["containers"][0]["image"]), told(pod, "EXPECTS"));
    let map = pods::config_maps(pod).next().and_then(|name| world.api.get(Kind::ConfigMap, name));
    let seen = map.as_ref().map(|map| text(&map.json["data"]["content"]));
    let is_borrowed = world.release.asked.iter().any(|asked| asked.draft.adopt == Some(Adopt(change.from)));
    let is_own = version_of(expected) == own || (is_borrowed && version_of(expected) == Some(change.to));
    let fits = version_of(image) == own && is_own && seen == Some(expected);
    world.require(fits, Invariant::JobsSeeTheirConfig, || format!("{event}: {image} sees {seen:?}, not {expected}"));
}

/// The first draft that allows a step. To run the last one again takes an edit or a retry.
fn first_to_ask(witness: &Witness, step: Step) -> Option<usize> {
    let draft = |place: usize| witness.asked[place].draft;
    let mut places = witness.job_floor..witness.asked.len();
    if witness.runs.last().is_some_and(|last| last.step == step) {
        let floor = draft(witness.job_floor);
        places.start =
            places.clone().find(|at| (draft(*at).content, draft(*at).retry) != (floor.content, floor.retry))?;
    }
    let is_deniable = step.change.direction() == "Downgrade" && !step.is_post;
    places.find(|place| {
        let draft = draft(*place);
        draft.is_active() && draft.content.version == step.change.to && !(is_deniable && draft.denies_downgrade)
    })
}

pub fn on_exit(world: &mut World, pod: &Object, succeeded: bool) {
    let witness = &mut world.release;
    if !succeeded {
        witness.troubled_at = Some(world.api.now);
    }
    let Some(run) = witness.runs.last_mut().filter(|run| pod.controller.as_ref() == Some(&run.job_uid)) else { return };
    run.succeeded = Some(succeeded);
    let step = run.step;
    witness.finished.extend(succeeded.then_some(step));
    if succeeded && let Ok(after) = witness.histories.through(|database| database.after(step, &witness.hooks)) {
        witness.unnoticed = Some(std::mem::replace(&mut witness.histories, after));
    }
    world.reach(if succeeded { "a Job succeeded" } else { "a Job failed" }, jobs::job_name(pod));
}

pub fn is_gone(world: &World, run: &Run) -> bool {
    world.api.get(Kind::Job, &run.job).is_none_or(|job| job.uid != run.job_uid)
}

pub fn observe(world: &mut World) {
    if world.release.runs.last().is_some_and(|run| is_gone(world, run))
        && let Some(unnoticed) = world.release.unnoticed.take()
    {
        world.release.histories.0.extend(unnoticed.0);
        world.release.troubled_at = Some(world.api.now);
    }
}

pub fn on_write(world: &mut World, parent: &Object, wanted: &Value) {
    let name = text(&wanted["metadata"]["name"]);
    if parent.deleting && world.api.get(Kind::Job, name).is_none() {
        world.release.barred.insert(name.into());
    }
}

/// Whether it has been let go, and has not ended.
pub fn is_under_way(world: &World, job: &Object) -> bool {
    let pods = world.api.owned_by(&job.uid);
    job.json["spec"]["suspend"] != true
        && (job.json["status"].is_null() || pods.iter().any(|pod| !jobs::has_ended(pod)))
}

pub fn on_omission(world: &mut World, job: &Object) {
    let is_running = world.api.live(job).is_some_and(|live| is_under_way(world, &live));
    world.require(!is_running, Invariant::RunningJobsAreKept, || job.name.clone());
    if world.release.runs.last().is_some_and(|run| run.job_uid == job.uid) {
        world.release.unnoticed = None;
    }
}

/// In a foreground deletion, the garbage collector does the waiting. A Job whose Pod has not come into view
/// is given up after a while.
pub fn on_finalized(world: &mut World, parent: &Object) {
    let live = world.api.live(parent).unwrap();
    let deleted_at: Timestamp = text(&live.json["metadata"]["deletionTimestamp"]).parse().unwrap();
    let is_overdue = world.api.time().as_second() - deleted_at.as_second() >= PATIENCE_SECONDS;
    let is_excused = live.has_finalizer(FOREGROUND) || is_overdue;
    let takes_workload = world.api.owned_by(&live.uid).iter().any(|child| child.kind == Kind::Deployment);
    let is_in_background = !live.has_finalizer(FOREGROUND) && !live.has_finalizer(ORPHAN);
    // A workload that has never been healthy may be too new for the hook to have seen it.
    if takes_workload && is_in_background && !world.release.proven.is_empty() {
        windows::require_one_since_its(world, &live, "deletionTimestamp");
    }
    let running = world.api.list(Kind::Job).into_iter().find(|job| is_under_way(world, job));
    world.require(is_excused || running.is_none(), Invariant::DeletionWaitsForJobs, || running.unwrap().name.clone());
}
