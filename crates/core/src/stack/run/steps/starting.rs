//! Reads the spec of a Stack that this run has taken, and ends the runs that have no need of the engine.

use crate::{
    api::{names, stack::record::Outcome},
    stack::run::{
        claim,
        ending::{Attempt, Ending},
        facts::LiveStack,
        interventions,
        machine::{Machine, Step, Then, then},
        progress::Hold,
    },
    text::json,
};

impl Machine {
    pub(super) fn begin(&mut self) -> Step {
        self.hold = Hold::Held;
        Step::ReadStack(then(Self::read_spec))
    }

    /// Takes the Stack as it is now. The run ends if someone has cancelled it, or if that is no longer the Stack that it
    /// was ordered for.
    pub(super) fn withdraw_if_changed(&mut self, stack: Option<LiveStack>) -> Attempt<()> {
        let own = &self.assignment.run;
        let withdrawn = || Ending::new(Outcome::Withdrawn, "The Stack was changed or deleted.");
        self.stack = stack.filter(|stack| stack.metadata.uid == own.stack_uid).ok_or_else(withdrawn)?;
        if let Some(by) = self.stack.canceller(&own.job) {
            return Err(Ending::cancelled(&by));
        }
        if self.stack.metadata.generation == own.order.generation { Ok(()) } else { Err(withdrawn()) }
    }

    fn read_spec(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        let spec = json::from_value(&self.stack.spec);
        self.spec.set(spec.map_err(|error| Ending::invalid(error.within("spec").to_string()))?);
        self.is_deleted = self.stack.metadata.deletion_timestamp.is_some();
        Ok(Step::StartTimeout(then(Self::look_for_rescued_state)))
    }

    fn look_for_rescued_state(&mut self, (): ()) -> Attempt<Step> {
        if self.is_for_command() {
            return Ok(Self::read_command());
        }
        Ok(Self::list_rescued_states(then(Self::stop_for_rescued_state)))
    }

    pub(super) fn list_rescued_states(then: Then<Vec<String>>) -> Step {
        Step::ListOwnSecrets(&[names::RESCUE_ROLE], then)
    }

    /// No run goes on while a rescued state waits to be recovered, whether the record knows of it or not.
    fn stop_for_rescued_state(&mut self, rescued: Vec<String>) -> Attempt<Step> {
        if !rescued.is_empty() {
            self.record.rescued = rescued;
            return Err(self.rescued(""));
        }
        if self.record.rescued.is_empty() {
            return self.choose_direction(());
        }
        // A person has recovered it, perhaps into another backend, and a destroy must follow it there.
        Ok(Step::RepointSavedInputs(then(Self::choose_direction)))
    }

    fn choose_direction(&mut self, (): ()) -> Attempt<Step> {
        self.record.rescued.clear();
        self.is_destroying = claim::note_direction(&mut self.record, &*self.spec.get()?, self.is_deleted);
        if claim::only_hands_over(&self.record) {
            return Ok(self.end(Ending::new(Outcome::Destroyed, "")));
        }
        self.options = interventions::begin_replan(&mut self.record, self.is_destroying)?;
        match (self.is_destroying, self.is_deleted) {
            (true, _) => Ok(Step::LoadSavedInputs(then(Self::look_for_outputs))),
            (false, true) => Err(Ending::new(Outcome::Withdrawn, "The Stack was deleted.")),
            (false, false) => {
                self.record.emptied = false;
                self.take_place(())
            }
        }
    }

    /// The first step of a run that needs the engine, and may now use it.
    pub(super) fn begin_work(&mut self) -> Step {
        if self.is_for_command() {
            Step::Fetch(then(Self::init_for_command))
        } else if self.is_destroying {
            Self::fetch()
        } else {
            Self::prepare_to_apply()
        }
    }

    /// The outputs matter only for a deleted Stack whose record says that it has only ever planned. If an earlier record
    /// was lost, they alone show that the Stack once had charge of its state.
    fn look_for_outputs(&mut self, has_saved_inputs: bool) -> Attempt<Step> {
        self.has_saved_inputs = has_saved_inputs;
        if self.is_deleted && claim::is_onlooker(&*self.spec()?, &self.record) {
            let outputs = vec![names::outputs_secret(&self.assignment.stack)];
            return Ok(Step::FindSecrets(outputs, then(|run, found: Vec<String>| run.begin_destroy(found.is_empty()))));
        }
        self.begin_destroy(false)
    }

    fn begin_destroy(&mut self, has_only_planned: bool) -> Attempt<Step> {
        let has_made_nothing =
            self.is_deleted && !self.has_saved_inputs && self.record.is_blank() && !self.record.restored;
        if has_only_planned {
            self.leave_state_as_found()
        } else if self.record.emptied || has_made_nothing {
            Ok(self.finish_destroy())
        } else if self.stack.metadata.labels.contains_key(names::ENVIRONMENT_LABEL) {
            // An Environment's Releases are gone before their Pods are, and those may still use what is to be destroyed.
            Ok(Step::OutwaitReleases(then(Self::take_place)))
        } else {
            self.take_place(())
        }
    }

    /// The state may well be another's. So the only one that is removed is an empty one that the Stack's own `init` made.
    fn leave_state_as_found(&mut self) -> Attempt<Step> {
        self.say("This Stack has only ever planned, so nothing is destroyed.");
        let own_state = names::state_secret(&self.spec()?.workspace, &names::state_suffix(&self.assignment.stack));
        self.record.state_secret.take_if(|name| *name != own_state);
        self.remove_own_objects(())
    }
}
