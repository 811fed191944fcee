//! Runs each hook's Job [at most once](crate::job::once), and records its UID and its result in the journal.
//!
//! One entry names the Job, which is then created suspended. The next has its UID, and a third its result.

use super::{
    decision::Wait,
    steps::{Next, Steps},
};
use crate::{
    api::release::{
        ReleaseSpec,
        journal::{HookJob, LostJob, Revision, Stage, Target},
    },
    job::once::{self, Turn},
    release::{account, changes, damage::Damage, jobs, last_status, readiness::SEE_EVENTS},
};

impl Steps<'_> {
    /// Records the end of a Job that has been started. Returns whether one is still running.
    pub(super) fn follow_job(&mut self) -> Result<bool, Damage> {
        let Some((target, named)) = jobs::active(&self.state) else { return Ok(self.follow_chart_hook()) };
        let (target, named) = (target.clone(), named.clone());
        match once::turn(self.view.job(&named.name), named.uid.as_deref()) {
            Turn::Run(_) => return Ok(true),
            // Someone else has started it, so it counts.
            Turn::Choose(job) if job.has_been_started() => {
                self.choose(&job.object.metadata.uid);
                return self.follow_job();
            }
            Turn::Create | Turn::Choose(_) => {}
            Turn::Succeeded => self.note_success(&target, &named.hook)?,
            Turn::Failed(job) => {
                let HookJob { hook, name, .. } = &named;
                self.fail(&format!("Job {name} of the hook {hook} failed: {}", job.failure(self.view.related)));
            }
            Turn::Vanished => self.fail_as_lost(&target, &named, "was deleted before its result was recorded")?,
        }
        Ok(false)
    }

    /// The stage is closed here if this was its last Job, since a new target may come before the next step.
    fn note_success(&mut self, target: &Target, hook: &str) -> Result<(), Damage> {
        changes::note_success(self.view, &mut self.state, &target.revision, hook);
        self.edit_target(|target| {
            target.job = None;
            account::note_success(&mut target.account, hook);
        });
        self.close_pre_jobs(&target.revision, target.stage)?;
        if target.stage == Stage::PostJobs && self.next_hook(&target.revision, target.stage)?.is_none() {
            // A runner has yet to prune, which the next step asks of it.
            if target.revision.rendered.is_some() {
                changes::complete(self.view, &mut self.state, &target.revision);
            } else {
                self.finish(target);
            }
        }
        Ok(())
    }

    /// Fails the target over a Job whose result nobody knows. Only a person's word starts its hook again.
    fn fail_as_lost(&mut self, target: &Target, named: &HookJob, how: &str) -> Result<(), Damage> {
        let HookJob { hook, name, .. } = named;
        let stopped_by = jobs::prepare(self.view, &self.state, target, named)?.grace().after(self.view.now);
        let digest = self.view.content(&target.revision)?.digest_of_hook(hook);
        self.state.lost_job = Some(LostJob { name: name.clone(), stopped_by, digest });
        let command = self.view.command("retry");
        self.fail(&format!(
            "Job {name} of the hook {hook} {how}. It may have done its work: if so, run {command} with --succeeded, or \
             annotate the Release with terrace.dev/succeeded={name}"
        ));
        Ok(())
    }

    /// Moves the data's version on, if no pre Job is left.
    pub(super) fn close_pre_jobs(&mut self, revision: &Revision, stage: Stage) -> Result<(), Damage> {
        // Only the runner knows whether a chart has more.
        if stage == Stage::PreJobs && revision.chart().is_none() && self.next_hook(revision, stage)?.is_none() {
            changes::migrate(&mut self.state, revision);
        }
        Ok(())
    }

    pub(super) fn next_hook(&self, revision: &Revision, stage: Stage) -> Result<Option<String>, Damage> {
        Ok(changes::owed(self.view, &self.state, revision, stage)?.into_iter().next().map(|(name, _)| name))
    }

    /// Names the stage's next Job, starts the one that is named, or ends the stage.
    pub(super) fn run_jobs(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Next, Damage> {
        if target.revision.chart().is_some() {
            return Ok(self
                .run_chart_hooks(target, spec.timeout, spec.chart.as_ref().is_some_and(|chart| chart.wait))
                .unwrap_or_else(|| self.leave_jobs(target, spec)));
        }
        if let Some(named) = &target.job {
            if self.is_in_doubt(&target.revision, &named.hook) {
                self.note_asked(&target.revision, &named.hook);
                self.fail_as_lost(target, named, "was not started, since the earlier Release may have run that hook")?;
                return Ok(Next::GoOn);
            }
            return self.start(target, named, spec);
        }
        match self.next_hook(&target.revision, target.stage)? {
            Some(hook) => {
                let name = format!("{}{}", self.view.prefix, self.view.journal.next);
                // Names come round again after a lost journal or a restore. A leftover `terrace.dev/succeeded` must
                // not vouch for a new Job, so an empty entry uses this name up.
                if self.view.parent.metadata.annotations.succeeded.as_deref() == Some(&name) {
                    return Ok(Next::Wait(Wait::Entry));
                }
                self.enter(target.stage);
                self.edit_target(|target| target.job = Some(HookJob { hook, name, uid: None }));
            }
            None => return Ok(self.leave_jobs(target, spec)),
        }
        Ok(Next::GoOn)
    }

    /// Goes on from a stage whose Jobs have all succeeded.
    fn leave_jobs(&mut self, target: &Target, spec: &ReleaseSpec) -> Next {
        match target.stage {
            Stage::PreJobs => {
                changes::migrate(&mut self.state, &target.revision);
                self.switch(spec);
            }
            Stage::EarlyJobs => self.enter(Stage::Rollout),
            _ if target.revision.rendered.is_some() => self.enter(Stage::Pruning),
            _ => self.finish(target),
        }
        Next::GoOn
    }

    fn start(&mut self, target: &Target, named: &HookJob, spec: &ReleaseSpec) -> Result<Next, Damage> {
        let prepared = jobs::prepare(self.view, &self.state, target, named)?;
        let may_run = prepared.has_config_maps && last_status::tells_of_journal(self.view);
        if let Some(job) = self.view.job(&named.name)
            && may_run
            && !job.object.is_being_deleted()
        {
            self.choose(&job.object.metadata.uid);
        } else if self.is_late(target, spec.timeout) {
            let HookJob { hook, name, .. } = named;
            let limit = spec.timeout;
            let what = match self.view.job(name) {
                Some(_) if !prepared.has_config_maps => "did not get its ConfigMaps",
                _ => "could not be created",
            };
            self.fail(&format!("Job {name} of the hook {hook} {what} within {limit}. {SEE_EVENTS}"));
            return Ok(Next::GoOn);
        }
        Ok(Next::Wait(Wait::Job))
    }

    fn choose(&mut self, uid: &str) {
        self.commit();
        if let Some(job) = self.state.target.as_mut().and_then(|target| target.job.as_mut()) {
            job.uid = Some(uid.into());
        }
    }
}
