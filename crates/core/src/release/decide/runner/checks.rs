//! Has the runner compare the live objects with the revision: at each interval, and sooner when something looks wrong.

use jiff::Timestamp;

use crate::{
    api::{
        duration::Duration,
        release::{
            ReleaseSpec,
            journal::{Headway, State, Target},
            report::Answer,
            tasks::Work,
        },
        stack::DriftMode,
    },
    release::{
        decide::{decision::Wait, steps::Steps},
        survey::{self, Urgency},
    },
};

/// After a workload was edited or deleted. A stale view can look like that too, so there is a pause between checks.
const SOON: Duration = Duration::seconds(10);
/// While an object that only the runner can see is not healthy, or after a check that has failed.
const AGAIN: Duration = Duration::seconds(60);

impl Steps<'_> {
    pub(in crate::release::decide) fn check_live_objects(&mut self, spec: &ReleaseSpec) {
        if self.awaits_task || !self.has_finished_serving() || !(self.is_checking() || self.is_check_due(spec)) {
            return;
        }
        let Some(answer) = self.ask(Work::Check { correct: spec.drift == DriftMode::Correct }) else { return };
        let now = self.view.now;
        let runner = self.runner();
        (runner.checked_at, runner.check_failure) =
            (Some(now), (answer != Answer::Done).then(|| answer.into_failure()));
    }

    /// Whether the runner has deployed the serving revision, and no later one or deletion has touched anything.
    fn has_finished_serving(&self) -> bool {
        let is_removed = self.state.runner.as_ref().is_some_and(|runner| runner.is_removed);
        let is_held = |target: &Target| target.headway == Headway::Untouched && self.closed().is_some();
        self.state.target.as_ref().is_none_or(is_held) && self.state.is_served_by_runner() && !is_removed
    }

    fn is_checking(&self) -> bool {
        self.state.task().is_some_and(|task| matches!(task.work, Work::Check { .. }))
    }

    pub(super) fn is_about_to_check(&mut self, spec: &ReleaseSpec) -> bool {
        self.has_finished_serving() && !self.is_checking() && self.is_check_due(spec)
    }

    fn is_check_due(&mut self, spec: &ReleaseSpec) -> bool {
        let runner = self.runner();
        let (checked_at, has_failed) = (runner.checked_at, runner.check_failure.is_some());
        let sooner = match survey::urgency(self.view, &self.state, spec.drift) {
            _ if has_failed => Some(AGAIN),
            Urgency::Soon => Some(SOON),
            Urgency::Again => Some(AGAIN),
            Urgency::None => None,
        };
        self.is_due(checked_at, spec.interval) || sooner.is_some_and(|delay| self.is_due(checked_at, delay))
    }

    /// Whether `interval` has passed since `last`. Something that has no last time is always due.
    pub(super) fn is_due(&mut self, last: Option<Timestamp>, interval: Duration) -> bool {
        last.is_none_or(|last| !interval.is_zero() && self.has_passed(interval.after(last)))
    }

    /// If not, the Release is woken then.
    pub(super) fn has_passed(&mut self, time: Timestamp) -> bool {
        if self.view.now < time {
            self.wake(time);
        }
        self.view.now >= time
    }

    /// A new value of `terrace.dev/run` that has no failure to retry asks for a look at the chart and the objects.
    pub(super) fn look_now_if_asked(&mut self) {
        if self.state.failure.is_none() && self.trigger().is_some_and(|trigger| !self.state.triggers.has(&trigger)) {
            let runner = self.runner();
            (runner.fetched_at, runner.checked_at) = (None, None);
        }
    }
}

/// Whether the next entry only begins or ends a look at a Release that is at rest. The status does not wait for that.
pub(in crate::release::decide) fn is_routine(recorded: &State, next: &State, wait: &Wait) -> bool {
    next.runner.is_some()
        && matches!(wait, Wait::Nothing)
        && (&recorded.target, &recorded.failure, recorded.generation) == (&next.target, &next.failure, next.generation)
        && recorded.last_revision == next.last_revision
}
