//! What a Stack does next, and why.

use jiff::Timestamp;

use super::{
    dependencies,
    hooks::{self, Hooks},
    observe::{RunJob, View},
    quota, references,
    run::claim,
    schedule,
};
use crate::{
    api::{
        duration::Duration,
        names,
        stack::{
            SavedInputs, StackSpec,
            record::{Ended, Order, Outcome, Phase, Purpose, Run},
        },
    },
    job::{self, Job},
    text::json::FieldError,
};

/// How long one cache is given to catch up with another before an absence is believed.
const CATCH_UP: Duration = Duration::seconds(5);
/// How long a Job may lack a Pod, or outlast its run, before that is taken as a fault.
const PATIENCE: Duration = Duration::seconds(30);
/// A Pod that has not started by now is taken as stuck, even with no Pods in view to say why.
const START_LIMIT: Duration = Duration::seconds(120);
/// How long a deletion that destroys nothing waits for a record that seems to be behind.
const RECORD_LIMIT: Duration = Duration::seconds(60);
const LOCK_POLL: Duration = Duration::seconds(20);

pub struct Decision {
    pub step: Step,
    pub wake_at: Option<Timestamp>,
    /// The turn that a missed run has been put off to.
    pub postponed_until: Option<Timestamp>,
}

pub enum Step {
    Start {
        number: u64,
        order: Order,
    },
    /// A run is under way, or the request does not yet show how it ended.
    Follow {
        job: String,
        purpose: Purpose,
        obstacle: Option<String>,
    },
    /// A hook's Job must end first.
    Hook,
    Wait(String),
    Invalid(String),
    /// Only a person can get it going.
    Stop(String),
    Suspend,
    /// Nothing is due before `wake_at`, and this run says how things stand.
    Rest(Box<Ended>),
    LetGo,
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start { .. } => "Start",
            Self::Follow { .. } => "Follow",
            Self::Hook => "Hook",
            Self::Wait(_) => "Wait",
            Self::Invalid(_) => "Invalid",
            Self::Stop(_) => "Stop",
            Self::Suspend => "Suspend",
            Self::Rest(_) => "Rest",
            Self::LetGo => "LetGo",
        }
    }

    fn until(self, wake_at: Timestamp) -> Decision {
        Decision { wake_at: Some(wake_at), ..self.into() }
    }
}

impl From<Step> for Decision {
    fn from(step: Step) -> Self {
        Self { step, wake_at: None, postponed_until: None }
    }
}

pub fn decide(view: &View, hooks: &Hooks) -> Decision {
    if let Some(damage) = &hooks.damage {
        return with_damaged_receipt(view, damage);
    }
    if let Some(busy) = under_way(view) {
        return busy;
    }
    if hooks.unfinished.is_some() && !namespace_is_going(view) {
        return Step::Hook.into();
    }
    if let Some(leaving) = view.is_leaving().then(|| leave(view)).flatten() {
        return leaving;
    }
    match &view.spec {
        Err(error) => Step::Invalid(error.to_string()).into(),
        Ok(spec) => obstacle(view, spec).map_or_else(|| next_run(view, spec, hooks), Decision::from),
    }
}

/// Nothing moves, except that a Stack which destroys nothing can go once its Jobs have ended.
fn with_damaged_receipt(view: &View, damage: &FieldError) -> Decision {
    let is_running = |object| Job::read(object).is_ok_and(|job| job.end.is_none() && !job.is_suspended());
    let is_idle = !view.request.children.of_kind("batch/v1", "Job").any(is_running);
    if view.is_leaving() && !view.must_destroy() && is_idle {
        return Step::LetGo.into();
    }
    Step::Stop(format!(
        "A hook's receipt cannot be read, so everything is kept as it is: {damage}. If a newer Terrace wrote it, \
         upgrade. Otherwise delete that ControllerRevision; its hook runs again only if its Job is gone too."
    ))
    .into()
}

/// A run that may be going on. Nothing else is decided beside it.
fn under_way(view: &View) -> Option<Decision> {
    let unclaimed = view.unclaimed().and_then(|run| match run.job.end.as_ref().map(|end| CATCH_UP.after(end.at)) {
        None => starting(view, run),
        Some(at) => (view.now < at).then(|| follow(run.job.name(), run.order().purpose).until(at)),
    });
    if unclaimed.is_some() {
        return unclaimed;
    }
    let active = view.record.active.as_ref()?;
    let following = follow(&active.job, active.order.purpose);
    let own = view.run(active.number).filter(|own| own.job.name() == active.job);
    match own.map(|own| own.job.end.as_ref().map(|end| CATCH_UP.after(end.at))) {
        Some(None) => Some(following.into()),
        _ if job::pods_of(&active.job, view.related).any(|pod| !pod.has_ended()) => Some(following.into()),
        Some(Some(at)) if view.now < at => Some(following.until(at)),
        _ => None,
    }
}

fn follow(job: &str, purpose: Purpose) -> Step {
    Step::Follow { job: job.into(), purpose, obstacle: None }
}

/// Follows a Job that has not claimed the Stack yet, unless it is stuck and its inputs or the hook's settings have changed.
///
/// Such a Job is not deleted, for the view may be stale. The next one fences it by taking a higher number.
fn starting(view: &View, run: &RunJob) -> Option<Decision> {
    let (job, order) = (&run.job, run.order());
    let (patience, limit) = (PATIENCE.after(job.created_at()), START_LIMIT.after(job.created_at()));
    let name = job.name();
    let soon = CATCH_UP.after(job.created_at());
    let spec = view.spec.as_ref().ok().filter(|_| !job.has_pod);
    let by_quota = spec.and_then(|spec| quota::refusing_pod(&super::job::resources(view, &spec.runner), view.related));
    let soon = by_quota.as_ref().map(|_| soon);
    let by_quota = by_quota.filter(|_| soon.is_some_and(|soon| view.now >= soon));
    let obstacle = job.obstacle(view.related).or(by_quota).or_else(|| match (job.has_pod, job.has_running_pod) {
        (false, _) if view.now >= patience => Some(format!(
            "it has no Pod. A quota or an admission rule may be refusing it: see `kubectl describe job {name}`"
        )),
        (true, false) if view.now >= limit => {
            Some(format!("its Pod has not started: see `kubectl describe pod -l job-name={name}`"))
        }
        _ => None,
    });
    let needless = view.is_leaving() && (!view.must_destroy() || is_blank(view) || is_destroyed(view));
    let is_outdated = !order.has_same_inputs(&view.inputs) || order.settings != view.inputs.settings;
    if obstacle.is_some() && (needless || is_outdated) {
        return None;
    }
    let wake_at = soon.into_iter().chain([patience, limit]).find(|at| view.now < *at).filter(|_| !job.has_running_pod);
    Some(Decision { wake_at, ..Step::Follow { job: name.into(), purpose: order.purpose, obstacle }.into() })
}

fn namespace_is_going(view: &View) -> bool {
    view.related
        .find("v1", "Namespace", &view.parent.metadata.namespace)
        .is_some_and(crate::wire::observed::Object::is_being_deleted)
}

/// The end of a Stack that needs no further run, or cannot have one.
fn leave(view: &View) -> Option<Decision> {
    let record = &view.record;
    let can_start = |spec: &StackSpec| !spec.suspend && references::missing(spec, view.related, true).is_none();
    let can_run = view.spec.as_ref().is_ok_and(can_start) && !namespace_is_going(view) && view.record_error.is_none();
    // The record in view may be behind, so a run whose end it does not show may have applied since.
    let has_open_run = record.active.is_some();
    let gave_up = view.unclaimed().is_some_and(|run| run.order().generation == view.inputs.generation);
    let would_leave_record = view.is_deleted() && is_destroyed(view) && claim::owner(record).is_none();
    let can_start_last_run = can_run && !gave_up && !has_open_run;
    let last_run = || {
        let order = Order { purpose: Purpose::Change, ..view.inputs.clone() };
        Some(Step::Start { number: view.next_number(), order }.into())
    };
    if would_leave_record && can_start_last_run {
        return last_run();
    }
    if !view.must_destroy() {
        // A run that is owed its `afterApply` Jobs gets them only once another has recorded its end.
        let has_hooks = view.spec.as_ref().is_ok_and(|spec| !spec.hooks.after_apply.is_empty());
        let owes_hooks = record.active.as_ref().is_some_and(|run| has_hooks || hooks::owes_after(run));
        let deadline = RECORD_LIMIT.after(view.parent.metadata.deletion_timestamp.unwrap_or_default());
        let may_owe_hooks = has_hooks && can_run && !owes_hooks && view.now < deadline;
        if may_owe_hooks && (may_be_behind(view) || view.awaits_record()) {
            let waiting = "Waiting for the record of the last run, which may be owed its afterApply Jobs.";
            return Some(Step::Wait(waiting.into()).until(deadline));
        }
        // A run whose Job was deleted leaves no sign in a stale view. One more run brings the record up to date.
        if may_owe_hooks && can_start_last_run && predates_deletion(view) {
            return last_run();
        }
        return (!(owes_hooks && can_run)).then(|| Step::LetGo.into());
    }
    if !has_open_run && is_destroyed(view) && !may_be_behind(view) {
        return Some(Step::LetGo.into());
    }
    if !has_open_run && is_blank(view) {
        let patience = if view.awaits_record() { RECORD_LIMIT } else { CATCH_UP };
        let believed = patience.after(view.parent.metadata.deletion_timestamp.unwrap_or_default());
        // The record in view may be stale, so a run checks the live one. The deletion does not hang on one that cannot start.
        if !can_run || gave_up {
            let waiting = Step::Wait("Making sure that there is nothing to destroy.".into());
            return Some(if view.now < believed { waiting.until(believed) } else { Step::LetGo.into() });
        }
    }
    namespace_is_going(view).then(|| {
        Step::Stop(
            "The namespace is being deleted, so no destroy can start in it. Set spec.deletionPolicy to Orphan to let \
             the Stack go, and remove its infrastructure by other means."
                .into(),
        )
        .into()
    })
}

/// Whether the record in view is behind. A Job that has succeeded has written the record, so one that the record does
/// not know shows it. After an orphaning deletion, that Job is a related object.
fn may_be_behind(view: &View) -> bool {
    let mut jobs = view.request.children.of_kind("batch/v1", "Job").chain(view.related.of_kind("batch/v1", "Job"));
    jobs.any(|job| {
        let is_unknown = names::number_after(&view.prefix, job.name()) > Some(view.record.sequence);
        is_unknown && Job::read(job).is_ok_and(|job| job.end.is_some_and(|end| end.succeeded))
    })
}

/// Whether the record in view is of a Stack that is not destroyed, and shows no run that was ordered after the deletion.
fn predates_deletion(view: &View) -> bool {
    // A deletion raises the generation.
    let is_later = view.last().is_some_and(|last| last.run.order.generation >= view.inputs.generation);
    view.record.sequence > 0 && !is_destroyed(view) && !is_later
}

/// Whether a destroy would have nothing to remove.
fn is_blank(view: &View) -> bool {
    if may_be_behind(view) || view.record_error.is_some() {
        return false;
    }
    let has_nothing = view.record.is_blank() && view.resource_count().unwrap_or(0) == 0 && !has_lost_record(view);
    has_nothing || is_onlooker(view)
}

/// Whether there is no record, although the Stack has written outputs or comes from a backup.
fn has_lost_record(view: &View) -> bool {
    let name = view.parent.name();
    let outputs = view.related.find("v1", "Secret", &names::outputs_secret(name));
    let has_outputs = outputs.is_some_and(|secret| secret.metadata.annotations.stack_name.as_deref() == Some(name));
    view.record.sequence == 0 && (has_outputs || view.parent.label(names::RESTORED_LABEL).is_some())
}

fn is_onlooker(view: &View) -> bool {
    // Without a record, only the outputs would show that the Stack once had charge of its state.
    let has_outputs = view.related.find("v1", "Secret", &names::outputs_secret(view.parent.name())).is_some();
    let has_record = view.record.sequence > 0;
    has_record && !has_outputs && view.spec.as_ref().is_ok_and(|spec| claim::is_onlooker(spec, &view.record))
}

/// What keeps any run from starting.
fn obstacle(view: &View, spec: &StackSpec) -> Option<Step> {
    let name = view.parent.name();
    if let Some(error) = &view.record_error {
        return Some(Step::Stop(format!(
            "ConfigMap {} cannot be read as this Stack's record: {error}. Upgrade Terrace, or delete the ConfigMap; the \
             next change to the state will then ask for approval.",
            names::record(name)
        )));
    }
    if spec.suspend {
        return Some(Step::Suspend);
    }
    if let Some(cycle) = view.ancestry.cycle.as_ref().filter(|_| !view.is_destroying()) {
        return Some(Step::Invalid(format!("spec.needs and spec.varsFrom make a cycle: {cycle}")));
    }
    references::missing(spec, view.related, needs_no_inputs(view)).map(Step::Wait)
}

/// Whether the next run does without the sources and variables that the spec names.
fn needs_no_inputs(view: &View) -> bool {
    // A first apply that crashed has saved its inputs, but never said so in the record.
    let has_saved = view.record.saved_inputs != Some(SavedInputs::CommitOnly)
        && view.related.find("v1", "Secret", &names::inputs_secret(view.parent.name())).is_some();
    view.record.active.is_some()
        || (view.is_destroying()
            && (has_saved || view.record.emptied || is_destroyed(view) || view.is_deleted() && is_blank(view)))
}

fn is_destroyed(view: &View) -> bool {
    view.last().is_some_and(|last| last.outcome == Outcome::Destroyed)
}

fn next_run(view: &View, spec: &StackSpec, hooks: &Hooks) -> Decision {
    let current = |ended: &Ended| {
        ended.run.order.has_same_inputs(&view.inputs) || ended.run.order.generation > view.inputs.generation
    };
    let latest = match view.unclaimed() {
        Some(run) => failed_start(view, run),
        None if view.record.active.is_some() => None,
        None => view.last().cloned(),
    };
    // What is destroyed stays so, whatever else is edited. But only another run can clear the failure of a hook.
    let stays_destroyed = view.is_destroying() && hooks.after_failure.is_none();
    let stands = |ended: &Ended| current(ended) || (ended.outcome == Outcome::Destroyed && stays_destroyed);
    let Some(ended) = latest.filter(stands) else { return start(view, spec, Purpose::Change, 0) };
    let Some(Due { at, purpose, recurs }) = due(view, spec, &ended) else { return Step::Rest(Box::new(ended)).into() };
    let postponed_until = recurs.then(|| schedule::postponement(at, spec.interval, &view.previous, view.now)).flatten();
    let decision = match postponed_until.unwrap_or(at) {
        at if at <= view.now => start(view, spec, purpose, failures_after(&ended)),
        at => Step::Rest(Box::new(ended)).until(at),
    };
    Decision { postponed_until, ..decision }
}

fn start(view: &View, spec: &StackSpec, purpose: Purpose, failures: u32) -> Decision {
    let recovering = view.record.active.is_some();
    if let Some(lingering) = lingering(view, purpose) {
        return lingering;
    }
    let waits = if recovering {
        None
    } else if view.is_destroying() {
        let outputs = view.missing_output.clone().filter(|_| !needs_no_inputs(view));
        dependencies::dependants(view.parent, &view.ancestry, view.related).or(outputs)
    } else {
        dependencies::unapplied(spec, view.related).or_else(|| view.missing_output.clone())
    };
    let order = Order { purpose: if recovering { Purpose::Recover } else { purpose }, failures, ..view.inputs.clone() };
    waits.map_or_else(|| Step::Start { number: view.next_number(), order }, Step::Wait).into()
}

/// A Job that failed before it could claim the Stack counts as a failed run.
fn failed_start(view: &View, run: &RunJob) -> Option<Ended> {
    let end = run.job.end.as_ref().filter(|end| !end.succeeded)?;
    Some(Ended {
        run: Run {
            number: run.number,
            job: run.job.name().into(),
            order: run.order(),
            started_at: run.job.created_at(),
            phase: Phase::Planning,
            ..Run::default()
        },
        finished_at: end.at,
        outcome: Outcome::Failed,
        message: format!("The run could not start: {}", run.job.failure(view.related)),
    })
}

/// The failed runs in a row, once `ended` is counted. Waiting for a lock neither adds to them nor clears them.
pub fn failures_after(ended: &Ended) -> u32 {
    match ended.outcome {
        outcome if outcome.is_failure() => ended.run.order.failures.saturating_add(1),
        Outcome::Locked | Outcome::Postponed => ended.run.order.failures,
        _ => 0,
    }
}

pub fn has_given_up(spec: &StackSpec, ended: &Ended) -> bool {
    matches!(ended.outcome, Outcome::Invalid | Outcome::Rescued) || failures_after(ended) >= spec.retry.max_attempts
}

struct Due {
    at: Timestamp,
    purpose: Purpose,
    /// It comes again in every interval.
    recurs: bool,
}

/// When the run after `ended` is due, if the inputs stay as they are.
fn due(view: &View, spec: &StackSpec, ended: &Ended) -> Option<Due> {
    let (finished, again) = (ended.finished_at, ended.run.order.purpose);
    let again = if again == Purpose::Check && ended.run.phase == Phase::Planning { again } else { Purpose::Change };
    let once = |delay: Duration, purpose| Some(Due { at: delay.after(finished), purpose, recurs: false });
    let at_once = |purpose| once(Duration::seconds(0), purpose);
    match ended.outcome {
        // The edit that made it withdraw is on its way to this view.
        Outcome::Withdrawn | Outcome::Destroyed => None,
        Outcome::Postponed if dependencies::has_run_since(spec, view.related, ended.run.started_at) => at_once(again),
        Outcome::Locked | Outcome::Postponed => once(LOCK_POLL, again),
        outcome if outcome.is_failure() && has_given_up(spec, ended) => {
            (!spec.interval.is_zero()).then(|| Due { at: spec.interval.after(finished), purpose: again, recurs: true })
        }
        outcome if outcome.is_failure() => once(schedule::backoff(&spec.retry, failures_after(ended)), again),
        _ if is_wanted(view, ended) => at_once(Purpose::Check),
        _ if has_lost_outputs(view, spec) => once(CATCH_UP, Purpose::Check),
        _ => schedule::next_check(&view.parent.metadata.uid, spec.interval, finished).map(|at| Due {
            at,
            purpose: Purpose::Check,
            recurs: true,
        }),
    }
}

/// Whether a dependant has found a commit that this Stack must run first.
fn is_wanted(view: &View, ended: &Ended) -> bool {
    // A dependant asks for the next run. A higher number would be a mistake, and would start runs without end.
    ended.run.number < view.wanted_run && view.wanted_run <= view.record.sequence.saturating_add(1)
}

/// The Secrets of outputs that the spec asks for.
pub fn output_secrets(name: &str, spec: &StackSpec) -> Vec<String> {
    [names::outputs_secret(name)]
        .into_iter()
        .chain(spec.outputs.iter().map(|output| output.secret_name.clone()))
        .collect()
}

fn has_lost_outputs(view: &View, spec: &StackSpec) -> bool {
    let Some(outputs) = &view.record.outputs else { return false };
    let mut promised =
        output_secrets(view.parent.name(), spec).into_iter().filter(|name| outputs.secrets.contains(name));
    promised.any(|name| view.related.find("v1", "Secret", &name).is_none())
}

/// The last run's Job outlives its result by a moment, or by much longer beside a sidecar that never exits.
fn lingering(view: &View, next: Purpose) -> Option<Decision> {
    let last = view.last()?;
    let limit = PATIENCE.after(last.finished_at);
    let open = view.now < limit && view.run(last.run.number).is_some_and(|run| run.job.end.is_none());
    open.then(|| follow(&last.run.job, next).until(limit))
}
