//! Has the runner turn the spec into a revision, and begins that revision or records why there is none.

use jiff::Timestamp;

use crate::{
    api::{
        duration::Duration,
        names,
        release::{
            Chart, Direction, ReleaseSpec,
            journal::{Schema, Stage, Target},
            report::{Answer, Prepared},
            tasks::{Cause, Refusal, Work},
        },
    },
    release::{
        account, changes, chart_inputs,
        decide::{
            decision::Wait,
            retarget::Prompt,
            steps::{Next, Steps},
        },
        needs,
        validate::Wanted,
    },
};

const FIRST_DELAY_SECONDS: i64 = 15;
const LONGEST_DELAY_SECONDS: i64 = 3600;

impl Steps<'_> {
    pub(in crate::release::decide) fn retarget_through_runner(
        &mut self,
        wanted: &Wanted,
        prompt: Option<Prompt>,
    ) -> Next {
        if self.is_amid_install_hooks() {
            return Next::GoOn;
        }
        self.look_now_if_asked();
        if let Some(closed) = self.go_back_if_asked() {
            return Next::Wait(closed);
        }
        self.notice_push(&wanted.spec);
        let runner = self.runner();
        runner.refusal.take_if(|refusal| refusal.inputs != wanted.digest);
        let is_asked_for = prompt.is_some() || runner.is_removed || runner.owes_push;
        let is_refused = runner.refusal.is_some();
        if !(is_asked_for || self.is_at_rest() && (is_refused || self.is_fetch_due(wanted))) {
            return self.follow_outputs(wanted);
        }
        let wait = self.prepare(wanted, prompt);
        // What cannot replace the revision that a person or a failure is going back to must not hold that up.
        match wait {
            Some(Wait::Refused | Wait::Needs(_)) if self.is_going_back() => Next::GoOn,
            // A routine look for a newer chart is no news, and neither is a repository that is away just then.
            Some(Wait::Runner | Wait::Needs(_) | Wait::Window(_)) if !is_asked_for => self.follow_outputs(wanted),
            Some(Wait::Refused)
                if !is_asked_for && self.runner().refusal.as_ref().is_some_and(|it| it.cause == Cause::Fetch) =>
            {
                self.follow_outputs(wanted)
            }
            Some(wait) => Next::Wait(wait),
            None => Next::GoOn,
        }
    }

    /// A new target would be another install, which would repeat the Job that has succeeded, with keys made up anew.
    fn is_amid_install_hooks(&self) -> bool {
        let is_amid = |target: &Target| target.stage == Stage::PreJobs && target.last_hook.is_some() && !target.failed;
        self.state.schema.is_none() && self.state.target.as_ref().is_some_and(is_amid)
    }

    fn is_going_back(&self) -> bool {
        self.state.target.as_ref().is_some_and(|it| it.revision.direction == Direction::Rollback && !it.failed)
    }

    fn is_at_rest(&self) -> bool {
        self.state.target.as_ref().is_none_or(|target| target.failed)
    }

    /// Whether it is time to see if a branch or a range of versions has moved. Outside a window, that could lead nowhere.
    fn is_fetch_due(&mut self, wanted: &Wanted) -> bool {
        if !wanted.spec.chart.as_ref().is_some_and(Chart::can_move) || self.closed().is_some() {
            return false;
        }
        let fetched_at = self.runner().fetched_at;
        self.is_due(fetched_at, wanted.spec.interval)
    }

    /// Returns what it waits for, if anything.
    fn prepare(&mut self, wanted: &Wanted, prompt: Option<Prompt>) -> Option<Wait> {
        let (view, generation) = (self.view, self.view.parent.metadata.generation);
        let mut reasons = chart_inputs::versions_of_credentials(&wanted.spec, view.related);
        reasons.extend([wanted.digest.clone(), generation.to_string(), self.trigger().unwrap_or_default()]);
        // What a dry run has refused is tried at once when a window opens, since it may have lacked only its CRDs.
        let is_dry_run = self.closed().is_some();
        reasons.extend(is_dry_run.then(|| "dry run".into()));
        let key = names::digest(reasons, 16);
        if self.runner().passed.as_ref() == Some(&key) {
            return self.closed();
        }
        let refusal = self.runner().refusal.clone().filter(|refusal| refusal.key == key);
        if let Some(refusal) = &refusal
            && (self.is_going_back() || !self.is_worth_another_try(refusal, &wanted.spec))
        {
            return Some(Wait::Refused);
        }
        if let Some(unmet) = needs::unmet(view, &wanted.spec) {
            return Some(Wait::Needs(unmet));
        }
        // Without that owner, a foreground deletion would take the entries that say what to remove.
        if view.journal.head.is_none() && view.keeper().is_none() {
            return Some(Wait::Needs("Waiting for Metacontroller to see the Namespace.".into()));
        }
        let may_have_moved = self.runner().owes_push || wanted.spec.chart.as_ref().is_some_and(Chart::can_move);
        let inputs_are_unchanged = wanted.digest == self.state.pinned && !may_have_moved;
        let Some(answer) = self.ask(Work::Prepare { generation, key: key.clone(), inputs_are_unchanged, is_dry_run })
        else {
            // The status keeps saying what is wrong while the same thing is tried again.
            return Some(if refusal.is_some() { Wait::Refused } else { Wait::Runner });
        };
        self.note_checkout(&wanted.spec, prompt);
        let (cause, message) = match answer {
            Answer::Prepared(prepared) => match self.denial(wanted, &prepared) {
                Some(message) => (Cause::Downgrade, message),
                None => return self.accept(wanted, prepared, prompt, key),
            },
            Answer::Refused { cause, message } => (cause, message),
            other => (Cause::Content, other.into_failure()),
        };
        let tries = refusal.map_or(1, |refusal| refusal.tries.saturating_add(1));
        let refusal = Refusal { inputs: wanted.digest.clone(), key, cause, message, at: view.now, tries };
        self.wake(next_try(&refusal));
        let runner = self.runner();
        (runner.refusal, runner.passed) = (Some(refusal), None);
        Some(Wait::Refused)
    }

    /// An object may have been deleted to make room for the spec, so the spec is tried before a check puts that back.
    fn is_worth_another_try(&mut self, refusal: &Refusal, spec: &ReleaseSpec) -> bool {
        self.has_passed(next_try(refusal)) || (refusal.cause == Cause::Content && self.is_about_to_check(spec))
    }

    fn denial(&self, wanted: &Wanted, prepared: &Prepared) -> Option<String> {
        let data = self.state.schema.as_ref().map(|schema| &schema.image).or(prepared.adopted.as_ref())?;
        changes::denial(&wanted.spec, data, &prepared.version)
    }

    fn accept(&mut self, wanted: &Wanted, prepared: Prepared, prompt: Option<Prompt>, key: String) -> Option<Wait> {
        let (now, closed) = (self.view.now, self.closed());
        let runner = self.runner();
        (runner.refusal, runner.passed, runner.fetched_at) = (None, None, Some(now));
        let same = runner
            .latest
            .as_ref()
            .and_then(|latest| latest.rendered.clone())
            .filter(|it| it.pin == prepared.rendered.pin);
        // Only the version of an object that holds values has changed, or the branch has moved without the chart.
        if same.is_some() && wanted.spec.chart.is_some() && prompt != Some(Prompt::Retry) && !runner.is_removed {
            runner.owes_push = false;
            self.state.pinned.clone_from(&wanted.digest);
            return None;
        }
        if closed.is_some() {
            (runner.passed, runner.fetched_at) = (Some(key), None);
            return closed;
        }
        if same.is_none() {
            (runner.succeeded, runner.changed_secrets) = (Vec::new(), prepared.changed_secrets);
            // A chart's hooks run anew for a new revision, whatever an earlier Release did with another.
            (runner.doubt, runner.lost_hook) = (None, None);
            runner.blamed.clear();
        }
        (runner.is_removed, runner.owes_push) = (false, false);
        if prompt == Some(Prompt::Retry) {
            self.note_answer_for_failed_job();
        }
        if self.state.is_blank() {
            let adopted = prepared.adopted.or_else(|| wanted.spec.adopt.as_ref()?.image.clone());
            self.state.schema = adopted.map(|image| Schema { image, entry: None });
        }
        let rendered = same.unwrap_or(prepared.rendered);
        if let Next::Wait(too_large) = self.pin_as(wanted, &prepared.version, Some(rendered)) {
            return Some(too_large);
        }
        self.edit_target(|target| account::add(&mut target.account, &prepared.changes));
        let latest = self.state.target.as_ref().map(|target| target.revision.clone());
        self.runner().latest = latest;
        None
    }
}

/// Nothing has been applied, so trying again is safe. A right or a repository may have come back meanwhile.
fn next_try(refusal: &Refusal) -> Timestamp {
    let delay = FIRST_DELAY_SECONDS << refusal.tries.saturating_sub(1).min(10);
    Duration::seconds(delay.min(LONGEST_DELAY_SECONDS)).after(refusal.at)
}
