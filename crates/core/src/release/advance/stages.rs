//! Takes the target through its stages.

use super::{Steps, Wait};
use crate::{
    api::{
        duration::Duration,
        release::{
            Direction, Outcome, ReleaseSpec,
            journal::{Stage, Target},
        },
    },
    health::Health,
    job::pods_of,
    release::{Damage, changes, needs, readiness},
};

/// How long a resource that has already failed may take to recover, where there is no `timeout`.
const SECOND_CHANCE: Duration = Duration::seconds(600);

impl Steps<'_> {
    pub(super) fn proceed(&mut self, spec: &ReleaseSpec) -> Result<Wait, Damage> {
        let now = self.view.now;
        loop {
            self.edit_target(|target| target.since = target.since.or(Some(now)).filter(|_| !target.failed));
            let Some(target) = self.state.target.clone() else { return Ok(Wait::Nothing) };
            let wait = match target.stage {
                _ if target.failed => (!self.roll_back(&target, spec)).then_some(Wait::Nothing),
                Stage::Needs => self.await_needs(&target, spec)?,
                Stage::Prerequisites | Stage::Rollout => self.await_health(&target, spec)?,
                Stage::PreJobs | Stage::PostJobs => self.run_jobs(&target, spec)?,
            };
            if let Some(wait) = wait {
                return Ok(wait);
            }
        }
    }

    fn await_needs(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Option<Wait>, Damage> {
        if let Some(lost) = self.state.lost_job.clone() {
            let is_early = self.view.now < lost.stopped_by;
            if is_early {
                self.wake(lost.stopped_by);
            }
            if is_early || pods_of(&lost.name, self.view.related).any(|pod| !pod.has_ended()) {
                return Ok(Some(Wait::Needs(format!("Waiting for the Pod of the deleted Job {} to stop.", lost.name))));
            }
            self.state.lost_job = None;
        }
        let unmet = needs::unmet(self.view, spec, self.view.content(&target.revision)?);
        if unmet.is_none() {
            self.enter(Stage::Prerequisites);
        }
        Ok(unmet.map(Wait::Needs))
    }

    fn await_health(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Option<Wait>, Damage> {
        let is_rollout = target.stage == Stage::Rollout;
        let mut verdicts = readiness::judge_all(self.view, &self.state)?;
        verdicts.retain(|verdict| is_rollout || verdict.is_prerequisite);
        let blocker = readiness::blocker(&verdicts);
        // A rollback is not held up by what the newer spec waits for.
        let waits_for_others = is_rollout && target.revision.direction != Direction::Rollback;
        let others = || needs::unhealthy(self.view, spec).filter(|_| waits_for_others);
        let Some(cause) = blocker.map(readiness::Verdict::describe).or_else(others) else {
            if is_rollout {
                self.state.current = Some(target.revision.clone());
            }
            self.enter(if is_rollout { Stage::PostJobs } else { Stage::PreJobs });
            return Ok(None);
        };
        // A controller that had given up before this wait began will not do so again, and so cannot end it.
        let is_given_up = verdicts.iter().any(|verdict| verdict.health == Health::Failed);
        let limit = if is_given_up && spec.timeout.is_zero() { SECOND_CHANCE } else { spec.timeout };
        if blocker.is_some_and(|blocker| blocker.bearing == readiness::Bearing::Fails) {
            self.fail(&cause);
        } else if self.is_late(target, limit) {
            self.fail(&format!("Not healthy within {limit}. {cause}"));
        } else {
            if let Some(since) = target.since.filter(|_| verdicts.iter().any(|verdict| verdict.is_silent)) {
                self.wake(crate::health::SILENCE.after(since));
            }
            return Ok(Some(if is_rollout { Wait::Rollout(cause) } else { Wait::Prerequisite(cause) }));
        }
        Ok(None)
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
        changes::complete(&mut self.state, &target.revision);
        self.note_ending(Outcome::Deployed, "");
        self.state.target = None;
    }
}
