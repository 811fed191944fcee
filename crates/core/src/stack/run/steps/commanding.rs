//! Carries out the command of `terrace exec`. One that changes the state is judged as a plan with its effect would be.
//!
//! What the engine prints goes only into the reply, and never into the log or the record.

use std::collections::BTreeSet;

use crate::{
    api::{
        signature::Deed,
        stack::{
            Mode, Objection, SourceStatus, Verdict,
            record::{Outcome, Purpose},
        },
    },
    plan::{
        summary::{Change, Summary},
        verdict,
    },
    stack::{
        command::{self, Command, Operation},
        counts,
        run::{
            apply, claim,
            doubt::doubt_in,
            ending::{Attempt, Ending},
            facts::{CommandCall, LiveStack, StateContents},
            history, interventions,
            machine::{Machine, Step, then},
            remarks,
            workspace::Workspace,
        },
    },
};

const REQUEST_BYTES: usize = 300;

impl Machine {
    pub(super) fn is_for_command(&self) -> bool {
        self.assignment.run.order.purpose == Purpose::Command
    }

    pub(super) fn read_command() -> Step {
        Step::ReadCommand(then(Self::admit_command))
    }

    fn admit_command(&mut self, arguments: Vec<String>) -> Attempt<Step> {
        let command = Command::parse(&arguments).map_err(Ending::invalid)?;
        let request = history::shorten_unscrubbed(&format!("exec {command}"), REQUEST_BYTES);
        history::note(&mut self.record, |account| account.request = request);
        self.commanding.command.set(command);
        if self.record.emptied || self.record.last.as_ref().is_some_and(|last| last.outcome == Outcome::Destroyed) {
            return Err(Ending::invalid("The Stack is destroyed, so it has no state."));
        }
        Ok(Self::list_rescued_states(then(Self::choose_inputs_of_command)))
    }

    fn choose_inputs_of_command(&mut self, rescued: Vec<String>) -> Attempt<Step> {
        let command = self.commanding.command.get()?;
        if !rescued.is_empty() && command.changes_state() && command.action != Operation::Push {
            return Err(Ending::invalid(self.rescued("").message));
        }
        // A destroy that is stuck is mended with the inputs that it uses. But a rescued state goes where the spec says.
        if claim::is_destroying(&*self.spec()?, self.is_deleted) && rescued.is_empty() {
            return Ok(Step::LoadSavedInputs(then(|run, _| run.take_place(()))));
        }
        self.take_place(())
    }

    /// The record is not told of these sources, since it would then seem to have planned them.
    pub(super) fn init_for_command(&mut self, sources: Vec<SourceStatus>) -> Attempt<Step> {
        history::note(&mut self.record, |account| account.commit = remarks::commit_of(&sources).unwrap_or_default());
        Ok(Step::Init(then(Self::run_if_harmless)))
    }

    fn run_if_harmless(&mut self, workspace: Workspace) -> Attempt<Step> {
        self.workspace.set(workspace);
        let command = self.commanding.command.get()?;
        if command.changes_state() {
            return Ok(Step::ReadState(then(Self::note_present_state)));
        }
        Ok(Step::RunCommand(
            command,
            then(|run, call| {
                run.note_call(call);
                run.end_command()
            }),
        ))
    }

    fn note_present_state(&mut self, present: StateContents) -> Attempt<Step> {
        self.commanding.present = present;
        if self.commanding.command.get()?.action == Operation::Push {
            return Ok(Step::ReadPushed(then(Self::check_effect)));
        }
        self.check_effect(StateContents::default())
    }

    fn check_effect(&mut self, pushed: StateContents) -> Attempt<Step> {
        // It only says what an apply has already done, and nothing can run until the backend has it.
        if pushed.is_rescued {
            history::note(&mut self.record, |account| account.changes = "the rescued state".into());
            return Ok(Step::CopyState(then(Self::note_edit)));
        }
        let (command, key) = (self.commanding.command.get()?, &self.workspace.get()?.key);
        let changes = command.effect(&self.commanding.present.instances, &pushed.instances).map_err(Ending::invalid)?;
        let present = &self.commanding.present;
        if command.action == Operation::Push {
            // The engine would refuse it too, but only after a person had been asked to approve it.
            let (old, new) = (&present.identity, &pushed.identity);
            if old.resources > 0
                && !command.has_flag("-force")
                && let Some(conflict) = command::push_conflict((&old.lineage, old.serial), (&new.lineage, new.serial))
            {
                return Err(Ending::invalid(format!(
                    "The state was not pushed: {conflict}. `terrace state push --force` pushes it anyway."
                )));
            }
            let names: BTreeSet<&String> = present.outputs.keys().chain(pushed.outputs.keys()).collect();
            let differing = names.into_iter().filter(|name| present.outputs.get(*name) != pushed.outputs.get(*name));
            self.commanding.changed_outputs = differing.cloned().collect();
        }
        self.commanding.digest = key.digest(command.arguments().into_iter().chain([pushed.digest]));
        self.commanding.aliases = command::aliases(&changes, &present.instances, &pushed.instances);
        let json = command::as_plan(&changes);
        let outputs_changed = !self.commanding.changed_outputs.is_empty();
        self.commanding.summary = Summary { changes, outputs_changed, ..Summary::default() };
        self.run_checks(json.into(), then(Self::judge_command))
    }

    fn judge_command(&mut self, objections: Vec<Objection>) -> Attempt<Step> {
        let (spec, summary) = (self.spec()?, &self.commanding.summary);
        let mut ruling = verdict::rule_on(&spec.policy, summary, false);
        for (known, alias) in &self.commanding.aliases {
            verdict::rule_on_alias(&spec.policy, known, alias, &mut ruling);
        }
        ruling.heed(&objections);
        if spec.mode == Mode::Plan {
            ruling.at_least(Verdict::Ask, || "spec.mode, under which the state may be another's".into());
        }
        let mut plan = summary.status();
        (plan.id, plan.verdict, plan.held_by) = (self.id_of_command()?, ruling.verdict, ruling.held_by);
        plan.objections = objections;
        history::note(&mut self.record, |account| (account.plan, account.changes) = (plan.id.clone(), counts(&plan)));
        let describe = |change: &Change| match &change.previous_address {
            Some(previous) => format!("{} {previous} to {}", change.action, change.address),
            None => format!("{} {}", change.action, change.address),
        };
        let outputs = self.commanding.changed_outputs.iter().map(|name| format!("change the output {name}"));
        self.commanding.reply.changes = summary.changes.iter().map(describe).chain(outputs).collect();
        self.say(format!("The command would:\n{}", self.commanding.reply.changes.join("\n")));
        self.commanding.reply.plan = Some(plan);
        Ok(Step::ReadStack(then(Self::copy_state_if_allowed)))
    }

    /// It holds for this command on this very state, and so approves only once.
    fn id_of_command(&self) -> Attempt<String> {
        let state = &self.commanding.present.identity;
        // Some backends make up a new lineage each time they read a state that was never written.
        let version = if state.resources == 0 { String::new() } else { format!("{}/{}", state.lineage, state.serial) };
        let (applies, epoch) = (self.record.applies.to_string(), self.record.epoch.to_string());
        let parts = [&self.commanding.digest, &state.location, &version, self.record_uid(), &applies, &epoch];
        Ok(format!("plan-{}", self.workspace.get()?.key.digest(parts)))
    }

    fn copy_state_if_allowed(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        let plan = self.commanding.reply.plan.clone().ok_or_else(Ending::out_of_turn)?;
        match (plan.verdict, self.stack.signer(Deed::CommandApproval, &plan.id)) {
            (Verdict::Deny, _) => {
                return Err(Ending::new(Outcome::Denied, format!("It is denied by {}.", plan.held_by)));
            }
            (Verdict::Ask, None) => return Err(Ending::new(Outcome::Held, format!("It is held by {}.", plan.held_by))),
            (Verdict::Ask, Some(name)) => history::note(&mut self.record, |account| account.approved_by = name),
            (Verdict::Allow, _) => {}
        }
        self.require_open_window()?;
        Ok(Step::CopyState(then(Self::note_edit)))
    }

    /// The record says so first, since a run that dies in the command may have changed the state.
    fn note_edit(&mut self, copy: Option<String>) -> Attempt<Step> {
        if let Some(copy) = &copy {
            self.say(format!("The state is kept as the copy {copy}."));
        }
        self.commanding.reply.copy = copy;
        self.commanding.before = interventions::begin_edit_of_state(&mut self.record);
        Ok(self.save_record(then(Self::edit_state).or_else(Self::undo_edit)))
    }

    fn edit_state(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::RunCommand(self.commanding.command.get()?, then(Self::read_edited_state).or_else(Self::undo_edit)))
    }

    fn undo_edit(&mut self, ending: Ending) -> Attempt<Step> {
        interventions::undo_edit_of_state(&mut self.record, &self.commanding.before);
        Err(ending)
    }

    fn read_edited_state(&mut self, call: CommandCall) -> Attempt<Step> {
        self.note_call(call);
        Ok(Step::ReadState(then(Self::note_edited_state).or_else(|run, _| run.end_command())))
    }

    fn note_edited_state(&mut self, left: StateContents) -> Attempt<Step> {
        let present = &self.commanding.present;
        let is_unwritten = present.identity.resources == 0 && left.identity.resources == 0;
        if (left.identity == present.identity || is_unwritten) && left.instances == present.instances {
            interventions::undo_edit_of_state(&mut self.record, &self.commanding.before);
        } else if doubt_in(self.record.state.as_ref(), &present.identity).is_none() {
            apply::note_state(&mut self.record, Some(left.identity));
        } else {
            // An edit does not answer a doubt that was there before it.
            self.record.resource_count = Some(left.identity.resources);
        }
        self.end_command()
    }

    fn note_call(&mut self, CommandCall { exit_code, stdout, stderr, may_leave_lock }: CommandCall) {
        if may_leave_lock {
            claim::suspect_lock(&mut self.record);
        }
        let reply = &mut self.commanding.reply;
        (reply.exit_code, reply.stdout, reply.stderr) = (exit_code, stdout, stderr);
    }

    fn end_command(&mut self) -> Attempt<Step> {
        Err(match self.commanding.reply.exit_code {
            Some(0) => Ending::new(Outcome::Executed, ""),
            Some(code) => Ending::failed(format!("The command exited with {code}. Its output went to whoever ran it.")),
            None => Ending::failed("The command was killed."),
        })
    }

    /// The reply goes before the record is written. So whoever sees that the run has ended can count on it.
    pub(super) fn send_reply(&mut self, message: &str) -> Attempt<Step> {
        let mut reply = std::mem::take(&mut self.commanding.reply);
        reply.version = command::FORMAT_VERSION;
        (reply.result, reply.message) = (self.ending.get()?.outcome.to_string(), message.into());
        let after = then(Self::save_end).or_else(|run, failure| {
            run.say(format!("The command's output is lost. {}", failure.message));
            run.save_end(())
        });
        Ok(Step::SendReply(Box::new(reply), after))
    }
}
