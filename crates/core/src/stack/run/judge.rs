//! Judges a run's plan: it finds the plan's cause, has the policy rule on it, and looks for an approval.
//!
//! It changes only the record in memory. The run's machine says when that is written.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    apply,
    cause::{self, Cause},
    claim, history,
};
use crate::{
    api::stack::{
        Action, DriftMode, Mode, Objection, StackSpec, Verdict,
        record::{Addresses, Drift, Inputs, Outcome, PlanRecord, Record, StateIdentity},
    },
    plan::{
        origin::Origins,
        summary::Summary,
        verdict::{self, Ruling},
    },
    text,
};

pub(crate) use super::doubt::HELD_BY_DOUBT;
pub use super::doubt::{Doubt, doubt_in};

/// What a run has found out by planning.
#[expect(
    clippy::struct_excessive_bools,
    reason = "These are findings of their own, and any of them can hold together."
)]
pub struct Findings<'a> {
    /// From the engine's exit code, which knows changes that a summary does not.
    pub has_changes: bool,
    pub summary: &'a Summary,
    pub origins: &'a Origins,
    pub id: &'a str,
    /// The id that version 1 of the digests gives the plan, if that approves it too.
    pub former_id: Option<&'a str>,
    pub parts: &'a BTreeMap<String, String>,
    pub state: &'a StateIdentity,
    pub inputs: &'a Inputs,
    pub deleted: bool,
    /// What `policy.checks` have against the plan.
    pub objections: &'a [Objection],
    /// Whether `spec.windows` keep an apply from starting now.
    pub is_outside_window: bool,
    /// Whether the review of a merged pull request approves this very plan.
    pub is_reviewed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Apply,
    End(Outcome),
}

/// What the run is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Apply,
    /// The Stack is in `mode: Plan`, so its plan is judged and shown, and never applied.
    Show,
    Destroy,
}

impl Aim {
    fn of(spec: &StackSpec, deleted: bool) -> Self {
        if claim::is_destroying(spec, deleted) {
            Self::Destroy
        } else if spec.mode == Mode::Plan {
            Self::Show
        } else {
            Self::Apply
        }
    }
}

/// Judges the plan of the record's active run, and notes the plan and what it shows in the record.
pub fn judge(record: &mut Record, spec: &StackSpec, found: &Findings) -> Judgement {
    let doubt = doubt_in(record.state.as_ref(), found.state);
    note_found_state(record, found.state, doubt.is_some());
    let aim = Aim::of(spec, found.deleted);
    // A replan's options shape its plan, so that shows nothing about drift, or about what is left to do.
    if record.replan.is_some() {
        let judgement = pass_verdict(record, spec, found, &Cause::of_replan(found.origins), doubt);
        return if aim == Aim::Show { Judgement::End(Outcome::Planned) } else { judgement };
    }
    note_suspects(record, found.summary);

    let is_clean = !found.has_changes && !may_leak(record, spec, doubt.as_ref(), aim);
    match (aim, is_clean) {
        (Aim::Apply, true) => end_clean(record, found, Outcome::Unchanged),
        (Aim::Show, true) => end_clean(record, found, Outcome::Planned),
        (Aim::Destroy, true) => end_clean(record, found, Outcome::Destroyed),
        (Aim::Apply, false) => judge_changes(record, spec, found, doubt),
        (Aim::Show, false) => {
            judge_changes(record, spec, found, doubt);
            Judgement::End(Outcome::Planned)
        }
        (Aim::Destroy, false) => pass_verdict(record, spec, found, &Cause::Asked, doubt),
    }
}

fn judge_changes(record: &mut Record, spec: &StackSpec, found: &Findings, doubt: Option<Doubt>) -> Judgement {
    // Against a state that is not the known one, a difference shows nothing about hand edits.
    let cause = if doubt.is_some() { Cause::Asked } else { Cause::of(record, found.inputs, found.origins, found.id) };
    note_cause(record, &cause, found);
    pass_verdict(record, spec, found, &cause, doubt)
}

/// Notes the plan with its verdict, and says whether it may be applied now.
fn pass_verdict(
    record: &mut Record,
    spec: &StackSpec,
    found: &Findings,
    cause: &Cause,
    doubt: Option<Doubt>,
) -> Judgement {
    let ruling = rule(record, spec, found, cause, doubt);
    let plan = note_plan(record, found, ruling);
    match plan.summary.verdict {
        Verdict::Deny => end_unapplied(Outcome::Denied, cause, spec.drift),
        Verdict::Ask if !plan.is_named(&spec.approved_plan) && !found.is_reviewed => {
            end_unapplied(Outcome::Held, cause, spec.drift)
        }
        _ if !found.is_outside_window => Judgement::Apply,
        // A perpetual diff would otherwise keep the Stack from ever being Ready outside a window.
        Verdict::Allow if *cause == Cause::Habits => Judgement::End(Outcome::Unchanged),
        Verdict::Allow | Verdict::Ask => Judgement::End(Outcome::Deferred),
    }
}

/// A plan that is not applied stays `pending` only if someone wants it applied. Otherwise the Stack is Ready.
fn end_unapplied(pending: Outcome, cause: &Cause, drift: DriftMode) -> Judgement {
    Judgement::End(match (cause, drift) {
        (Cause::Asked | Cause::AskedOverHandEdits(_), _)
        | (Cause::HandEdits(_) | Cause::Reads(_), DriftMode::Correct) => pending,
        (Cause::HandEdits(_) | Cause::Reads(_), DriftMode::Report) => Outcome::Drifted,
        (Cause::Habits, _) => Outcome::Unchanged,
    })
}

/// A state in doubt does not become the known one, so the doubt lasts until a person answers it or a plan is clean.
fn note_found_state(record: &mut Record, state: &StateIdentity, is_in_doubt: bool) {
    record.resource_count = Some(state.resources);
    if !is_in_doubt {
        record.state = Some(state.clone());
    } else if let Some(outputs) = &mut record.outputs {
        // A dependant may have read this other state. So the next outputs count as new, even if they are as before.
        outputs.digest.clear();
    }
}

/// Brings the list of resources that may exist outside the state up to date.
fn note_suspects(record: &mut Record, summary: &Summary) {
    apply::suspect_unconfirmed(record, summary.addresses(&[Action::Create]));
    if let Some(crash) = &mut record.crash {
        crash.untracked = still_untracked(&crash.untracked, summary);
    }
}

/// Whether a plan must be made a second time before it is judged.
///
/// A plan without changes makes `found` the known state. But that is read after the plan, and the state may have been
/// deleted or replaced in between. A second plan, with the same state before and after it, rules that out.
pub(crate) fn must_plan_again(record: &Record, has_changes: bool, found: &StateIdentity) -> bool {
    !has_changes && doubt_in(record.state.as_ref(), found).is_some_and(|doubt| doubt.may_hide_resources)
}

/// Whether [`judge`] has found that the real world has all that the module asks for, in a state that is the Stack's own.
pub(crate) fn has_settled(record: &Record, inputs: &Inputs, state: &StateIdentity) -> bool {
    record.settled.as_ref() == Some(inputs) && record.state.as_ref() == Some(state) && record.crash.is_none()
}

/// An address stays suspect until the state has it, even if the module no longer wants it.
fn still_untracked(suspects: &Addresses, summary: &Summary) -> Addresses {
    let listed = suspects.listed.iter().map(String::as_str).filter(|address| !summary.tracked.contains(*address));
    let unlisted =
        summary.addresses(&[Action::Create, Action::Replace]).filter(|address| suspects.may_contain(address));
    listed.chain(unlisted).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether resources may exist that the plan cannot see. Even a plan with nothing to do then asks.
fn may_leak(record: &Record, spec: &StackSpec, doubt: Option<&Doubt>, aim: Aim) -> bool {
    let destroying = aim == Aim::Destroy;
    let after_crash = match &record.crash {
        Some(crash) if !spec.retry.after_crash => destroying || !crash.untracked.is_empty(),
        _ => false,
    };
    // A backup may be older than an apply whose resources neither its record nor its state has.
    let may_be_incomplete = record.restored || doubt.is_some_and(|doubt| doubt.may_hide_resources);
    after_crash || (destroying && may_be_incomplete)
}

/// A plan with nothing to do shows that the state has all that the module asks for, which answers every doubt.
fn end_clean(record: &mut Record, found: &Findings, outcome: Outcome) -> Judgement {
    record.plan = Some(PlanRecord { summary: found.summary.status(), ..PlanRecord::default() });
    record.state = Some(found.state.clone());
    record.settled = Some(found.inputs.clone());
    record.crash = None;
    record.drift = None;
    record.failed_apply = None;
    record.caution = None;
    record.habits = cause::habits(found.origins);
    Judgement::End(outcome)
}

fn note_cause(record: &mut Record, cause: &Cause, found: &Findings) {
    let drift = |plan: &str, addresses: &Addresses, from_reads| {
        let attributes = found.origins.edited_attributes.iter().take(2 * text::FEW).cloned().collect();
        Some(Drift { plan: plan.into(), addresses: addresses.clone(), attributes, from_reads })
    };
    record.drift = match cause {
        Cause::Asked | Cause::Habits => None,
        // This plan does more than undo the drift, so the condition does not offer it for that.
        Cause::AskedOverHandEdits(addresses) => drift("", addresses, false),
        Cause::HandEdits(addresses) => drift(found.id, addresses, false),
        Cause::Reads(addresses) => drift(found.id, addresses, true),
    };
    if *cause == Cause::Habits {
        record.caution = None;
    }
    if cause.is_asked() {
        record.habits = None;
    } else {
        record.habits = cause::habits(found.origins);
        record.settled = Some(found.inputs.clone());
    }
}

/// The policy's ruling, with all that makes a plan ask whatever the policy says.
fn rule(record: &Record, spec: &StackSpec, found: &Findings, cause: &Cause, doubt: Option<Doubt>) -> Ruling {
    // A Stack in `mode: Plan` is not trusted to change anything, so its deletion approves nothing.
    let mut ruling = verdict::rule_on(&spec.policy, found.summary, found.deleted && spec.mode != Mode::Plan);
    ruling.heed(found.objections);
    if let Some(replan) = &record.replan {
        let request = history::shorten_unscrubbed(&replan.options.to_string(), 300);
        ruling.ask_first_of_all(&format!("the request for `{request}`"));
    }
    if let Some(caution) = &record.caution {
        ruling.ask_first_of_all(caution);
    }
    if let Some(crash) = &record.crash
        && !spec.retry.after_crash
    {
        let what = if crash.in_create { "a failed create of the last apply" } else { "the crash of the last apply" };
        ruling.at_least(Verdict::Ask, || what.into());
    }
    if record.restored {
        ruling.at_least(Verdict::Ask, || "a restore from a backup, which knows nothing of what was done since".into());
    }
    if let Some(doubt) = doubt {
        ruling.ask_first_of_all(&format!("{HELD_BY_DOUBT} ({})", doubt.text));
    }
    match (cause, spec.drift) {
        (Cause::Asked, _) | (_, DriftMode::Correct) => {}
        (Cause::AskedOverHandEdits(edited) | Cause::HandEdits(edited) | Cause::Reads(edited), DriftMode::Report) => {
            let edited = text::first_few_uncut(&edited.listed, edited.total);
            ruling.ask_first_of_all(&format!("reported drift that it would undo ({edited})"));
        }
        (Cause::Habits, DriftMode::Report) => {
            ruling.at_least(Verdict::Ask, || "spec.drift, since nobody asked for these changes".into());
        }
    }
    ruling
}

fn note_plan<'a>(record: &'a mut Record, found: &Findings, ruling: Ruling) -> &'a PlanRecord {
    let mut summary = found.summary.status();
    (summary.id, summary.verdict, summary.held_by) = (found.id.into(), ruling.verdict, ruling.held_by);
    summary.objections = found.objections.to_vec();
    let outdated = record.plan.take().and_then(|plan| plan.outdated);
    let former_id = found.former_id.map(String::from);
    record.plan.insert(PlanRecord { summary, parts: found.parts.clone(), applied: false, outdated, former_id })
}
