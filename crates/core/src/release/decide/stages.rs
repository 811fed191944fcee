//! Takes the target through its stages.

use super::{
    decision::Wait,
    steps::{Next, Steps},
};
use crate::{
    api::{
        duration::Duration,
        release::{
            Direction, Outcome, ReleaseSpec,
            journal::{Stage, Target},
        },
    },
    health::{Health, SILENCE},
    job::pods_of,
    release::{
        changes,
        damage::Damage,
        needs, readiness,
        verdict::{Bearing, Verdict},
    },
};

/// How long a resource that has already failed may take to recover, where there is no `timeout`.
const SECOND_CHANCE: Duration = Duration::seconds(600);

impl Steps<'_> {
    /// Goes from stage to stage, until one must wait or no target is left.
    pub(super) fn proceed(&mut self, spec: &ReleaseSpec) -> Result<Wait, Damage> {
        loop {
            self.run_clock();
            let Some(target) = self.state.target.clone() else { return Ok(Wait::Nothing) };
            if target.failed {
                match self.roll_back(&target, spec) {
                    Next::GoOn => continue,
                    Next::Wait(wait) => return Ok(wait),
                }
            }
            if let Some(wait) = self.hold_target() {
                return Ok(wait);
            }
            let next = match target.stage {
                Stage::Needs => self.await_needs(&target, spec)?,
                Stage::Prerequisites | Stage::Rollout if target.revision.rendered.is_none() => {
                    self.await_health(&target, spec)?
                }
                Stage::Prerequisites => self.have_prerequisites_applied(&target, spec),
                Stage::Rollout => self.have_rolled_out(&target, spec),
                Stage::PreJobs | Stage::EarlyJobs | Stage::PostJobs => self.run_jobs(&target, spec)?,
                Stage::Pruning => self.have_pruned(&target, spec),
            };
            if let Next::Wait(wait) = next {
                return Ok(wait);
            }
        }
    }

    /// The clock for `timeout` starts again after a standstill. A target that has failed has none.
    fn run_clock(&mut self) {
        let now = self.view.now;
        self.edit_target(|target| target.since = if target.failed { None } else { target.since.or(Some(now)) });
    }

    fn await_needs(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Next, Damage> {
        if let Some(lost) = self.state.lost_job.clone() {
            let is_early = self.view.now < lost.stopped_by;
            if is_early {
                self.wake(lost.stopped_by);
            }
            if is_early || pods_of(&lost.name, self.view.related).any(|pod| !pod.has_ended()) {
                return Ok(Next::Wait(Wait::Needs(format!(
                    "Waiting for the Pod of the deleted Job {} to stop.",
                    lost.name
                ))));
            }
            self.state.lost_job = None;
        }
        let mut unmet = needs::unmet(self.view, spec);
        // A runner has looked at the names itself.
        if unmet.is_none() && target.revision.rendered.is_none() {
            unmet = needs::taken_name(self.view, self.view.content(&target.revision)?);
        }
        if let Some(unmet) = unmet {
            return Ok(Next::Wait(Wait::Needs(unmet)));
        }
        self.enter(Stage::Prerequisites);
        Ok(Next::GoOn)
    }

    fn await_health(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Next, Damage> {
        let is_rollout = target.stage == Stage::Rollout;
        let mut verdicts = readiness::judge_all(self.view, &self.state)?;
        verdicts.retain(|verdict| is_rollout || verdict.is_prerequisite);
        let is_applied = verdicts.iter().all(|verdict| verdict.object.is_some() && !verdict.awaits_write);
        if is_rollout && is_applied && self.next_hook(&target.revision, Stage::EarlyJobs)?.is_some() {
            self.enter(Stage::EarlyJobs);
            return Ok(Next::GoOn);
        }
        let cause = match readiness::blocker(&verdicts) {
            Some(blocker) if blocker.bearing == Bearing::Fails => {
                self.fail(&blocker.describe());
                return Ok(Next::GoOn);
            }
            Some(blocker) => Some(blocker.describe()),
            // A rollback is not held up by what the newer spec waits for.
            None if is_rollout && target.revision.direction != Direction::Rollback => needs::unhealthy(self.view, spec),
            None => None,
        };
        match cause {
            Some(cause) => return Ok(self.wait_unless_late(target, spec, &verdicts, cause)),
            None if is_rollout => {
                self.state.current = Some(target.revision.clone());
                self.enter(Stage::PostJobs);
            }
            None => self.enter(Stage::PreJobs),
        }
        Ok(Next::GoOn)
    }

    pub(super) fn wait_unless_late(
        &mut self,
        target: &Target,
        spec: &ReleaseSpec,
        verdicts: &[Verdict],
        cause: String,
    ) -> Next {
        // A controller that had given up before this wait began will not do so again, and so cannot end it.
        let is_given_up = verdicts.iter().any(|verdict| verdict.health == Health::Failed);
        let limit = if is_given_up && spec.timeout.is_zero() { SECOND_CHANCE } else { spec.timeout };
        if self.is_late(target, limit) {
            self.fail(&format!("Not healthy within {limit}. {cause}"));
            return Next::GoOn;
        }
        // An object that reports nothing counts as healthy after a while, and no event would say when.
        if let Some(since) = target.since
            && verdicts.iter().any(|verdict| verdict.is_silent)
        {
            self.wake(SILENCE.after(since));
        }
        Next::Wait(if target.stage == Stage::Rollout { Wait::Rollout(cause) } else { Wait::Prerequisite(cause) })
    }

    /// Whether the present wait has outlasted `limit`. If not, the Release is woken when it does.
    pub(super) fn is_late(&mut self, target: &Target, limit: Duration) -> bool {
        let Some(since) = target.since.filter(|_| !limit.is_zero()) else { return false };
        let deadline = limit.after(since);
        if self.view.now < deadline {
            self.wake(deadline);
        }
        self.view.now >= deadline
    }

    pub(super) fn finish(&mut self, target: &Target) {
        changes::complete(self.view, &mut self.state, &target.revision);
        self.note_ending(Outcome::Deployed, "");
        self.state.target = None;
    }
}
