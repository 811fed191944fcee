//! Runs each hook's Job at most once, however stale the view.
//!
//! One entry names the Job, which is created suspended. The next names its UID, and lets it go: a copy that is made
//! again from a stale view has another. A third has its result, which so outlasts the Job.

use super::{Steps, Wait};
use crate::{
    api::release::{
        ReleaseSpec,
        journal::{HookJob, LostJob, Revision, Stage, Target},
    },
    release::{Damage, changes, jobs, readiness::SEE_EVENTS, status},
};

impl Steps<'_> {
    /// Records the end of a Job that has been let go. Returns whether one is still running.
    pub(super) fn follow_job(&mut self) -> Result<bool, Damage> {
        let Some((target, named)) = jobs::active(&self.state).map(|(target, job)| (target.clone(), job.clone())) else {
            return Ok(false);
        };
        let (job, HookJob { hook, name, uid }) = (self.view.job(&named.name), &named);
        let job = match (job, uid) {
            (Some(job), Some(uid)) if job.object.metadata.uid == **uid => job,
            // Someone else has let it go, so it counts.
            (Some(job), None) if !job.is_suspended() || job.end.is_some() => {
                self.choose(&job.object.metadata.uid);
                job
            }
            (_, None) => return Ok(false),
            // Its UID was recorded after it had been seen, so a Job that is absent now is gone, not late.
            (_, Some(_)) => {
                self.fail_as_lost(&target, &named, "was deleted before its result was recorded")?;
                return Ok(false);
            }
        };
        match &job.end {
            None => return Ok(true),
            Some(end) if end.succeeded => {
                changes::note_success(&mut self.state, &target.revision, hook);
                self.edit_target(|target| target.job = None);
                // This is settled here, since a new target may come before the next step.
                self.close_pre_jobs(&target.revision, target.stage)?;
                if target.stage == Stage::PostJobs && self.next_hook(&target.revision, target.stage)?.is_none() {
                    self.finish(&target);
                }
            }
            Some(_) => self.fail(&format!("Job {name} of the hook {hook} failed: {}", job.failure(self.view.related))),
        }
        Ok(false)
    }

    /// Fails the target over a Job whose result nobody knows. Only a person's word starts its hook again.
    fn fail_as_lost(&mut self, target: &Target, named: &HookJob, how: &str) -> Result<(), Damage> {
        let HookJob { hook, name, .. } = named;
        let stopped_by = jobs::prepare(self.view, &self.state, target, named)?.grace().after(self.view.now);
        let digest = self.view.content(&target.revision)?.digest_of_hook(hook);
        self.state.lost_job = Some(LostJob { name: name.clone(), stopped_by, digest });
        self.fail(&format!(
            "Job {name} of the hook {hook} {how}. It may have done its work: if so, annotate the Release with \
             terrace.dev/succeeded={name}"
        ));
        Ok(())
    }

    pub(super) fn close_pre_jobs(&mut self, revision: &Revision, stage: Stage) -> Result<(), Damage> {
        if stage == Stage::PreJobs && self.next_hook(revision, stage)?.is_none() {
            changes::migrate(&mut self.state, revision);
        }
        Ok(())
    }

    fn next_hook(&self, revision: &Revision, stage: Stage) -> Result<Option<String>, Damage> {
        Ok(changes::owed(self.view, &self.state, revision, stage)?.into_iter().next().map(|(name, _)| name))
    }

    pub(super) fn run_jobs(&mut self, target: &Target, spec: &ReleaseSpec) -> Result<Option<Wait>, Damage> {
        if let Some(named) = &target.job {
            if self.take_doubt(&target.revision, &named.hook) {
                self.fail_as_lost(target, named, "was not started, since the earlier Release may have run that hook")?;
                return Ok(None);
            }
            return self.start(target, named, spec);
        }
        match self.next_hook(&target.revision, target.stage)? {
            Some(hook) => {
                let name = format!("{}{}", self.view.prefix, self.view.journal.next);
                // Names come round again after a lost journal or a restore, and that word was about another Job.
                if self.view.parent.metadata.annotations.succeeded.as_deref() == Some(&name) {
                    return Ok(Some(Wait::Entry));
                }
                self.enter(target.stage);
                self.edit_target(|target| target.job = Some(HookJob { hook, name, uid: None }));
            }
            None if target.stage == Stage::PreJobs => {
                changes::migrate(&mut self.state, &target.revision);
                self.switch(spec);
            }
            None => self.finish(target),
        }
        Ok(None)
    }

    fn start(&mut self, target: &Target, named: &HookJob, spec: &ReleaseSpec) -> Result<Option<Wait>, Damage> {
        let prepared = jobs::prepare(self.view, &self.state, target, named)?;
        let may_run = prepared.has_config_maps && status::tells_of_journal(self.view);
        if let Some(job) = self.view.job(&named.name).filter(|job| may_run && !job.object.is_being_deleted()) {
            self.choose(&job.object.metadata.uid);
        } else if self.is_late(target, spec.timeout) {
            let HookJob { hook, name, .. } = named;
            let limit = spec.timeout;
            self.fail(&format!("Job {name} of the hook {hook} could not be created within {limit}. {SEE_EVENTS}"));
            return Ok(None);
        }
        Ok(Some(Wait::Job))
    }

    fn choose(&mut self, uid: &str) {
        if let Some(job) = self.state.target.as_mut().and_then(|target| target.job.as_mut()) {
            job.uid = Some(uid.into());
        }
    }
}
