//! Reads the spec of a Stack that this run has taken, and ends the runs that have no need of the engine.

use crate::{
    api::{names, stack::record::Outcome},
    stack::run::{
        claim,
        ending::{Attempt, Ending},
        facts::LiveStack,
        machine::{Machine, Step, then},
        progress::Hold,
    },
    text::json,
};

impl Machine {
    pub(super) fn begin(&mut self) -> Step {
        self.hold = Hold::Held;
        Step::ReadStack(then(Self::read_spec))
    }

    /// Takes the Stack as it is now. The run withdraws unless that is still the Stack that it was ordered for.
    pub(super) fn withdraw_if_changed(&mut self, stack: Option<LiveStack>) -> Attempt<()> {
        let own = &self.assignment.run;
        match stack {
            Some(stack) if stack.metadata.uid == own.stack_uid && stack.metadata.generation == own.order.generation => {
                self.stack = stack;
                Ok(())
            }
            _ => Err(Ending::new(Outcome::Withdrawn, "The Stack was changed or deleted.")),
        }
    }

    fn read_spec(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        let spec = json::from_value(&self.stack.spec);
        self.spec.set(spec.map_err(|error| Ending::invalid(error.within("spec").to_string()))?);
        self.is_deleted = self.stack.metadata.deletion_timestamp.is_some();
        Ok(Step::StartTimeout(then(Self::look_for_rescued_state)))
    }

    fn look_for_rescued_state(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::ListOwnSecrets(&[names::RESCUE_ROLE], then(Self::stop_for_rescued_state)))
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
        match (self.is_destroying, self.is_deleted) {
            (true, _) => Ok(Step::LoadSavedInputs(then(Self::look_for_outputs))),
            (false, true) => Err(Ending::new(Outcome::Withdrawn, "The Stack was deleted.")),
            (false, false) => {
                self.record.emptied = false;
                Ok(Self::prepare_to_apply())
            }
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
            Ok(Step::OutwaitReleases(then(|_, ()| Ok(Self::fetch()))))
        } else {
            Ok(Self::fetch())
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
