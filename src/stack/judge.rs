//! What a run does with its plan: the policy's ruling, the doubts on top of it, and the approval.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    api::stack::{
        Action, DriftMode, Mode, StackSpec, Verdict,
        record::{Addresses, Drift, Inputs, Outcome, PlanRecord, Purpose, Record, StateIdentity},
    },
    plan::{summary::Summary, verdict},
    text::plural,
};

/// What a run has found out by planning.
pub struct Findings<'a> {
    /// From the engine's exit code, which knows changes that a summary does not.
    pub has_changes: bool,
    pub summary: &'a Summary,
    pub id: &'a str,
    pub parts: &'a BTreeMap<String, String>,
    pub state: &'a StateIdentity,
    pub inputs: &'a Inputs,
    pub deleted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Apply,
    End(Outcome),
}

/// Judges the plan of the record's active run, and notes the plan and what it shows in the record.
pub fn judge(record: &mut Record, spec: &StackSpec, found: &Findings) -> Judgement {
    let destroying = super::claim::is_destroying(spec, found.deleted);
    let doubt = doubt_in(record.state.as_ref(), found.state);
    let outdated = record.plan.take().and_then(|plan| plan.outdated);
    let mut status = found.summary.status();
    record.resource_count = Some(found.state.resources);

    if let Some(crash) = &mut record.crash {
        crash.untracked = still_untracked(&crash.untracked, found.summary);
    }
    // Even a plan with nothing to do asks, where resources may exist that it cannot see and would leak in silence.
    let crashed = record.crash.as_ref().filter(|_| !spec.retry.after_crash);
    let unaccounted = crashed.is_some_and(|crash| destroying || crash.untracked.total > 0)
        || (destroying && doubt.as_ref().is_some_and(|doubt| doubt.may_hide_resources));
    let crashed = crashed.is_some();
    if !found.has_changes && !unaccounted {
        record.plan = Some(PlanRecord { summary: status, ..PlanRecord::default() });
        (record.state, record.settled) = (Some(found.state.clone()), Some(found.inputs.clone()));
        (record.crash, record.drift) = (None, None);
        return Judgement::End(match spec.mode {
            _ if destroying => Outcome::Destroyed,
            Mode::Plan => Outcome::Planned,
            _ => Outcome::Unchanged,
        });
    }
    if doubt.is_none() {
        record.state = Some(found.state.clone());
    }

    // A Stack that only ever planned was not trusted to change anything, so its deletion approves nothing.
    let mut ruling = verdict::rule_on(&spec.policy, found.summary, found.deleted && spec.mode != Mode::Plan);
    if crashed {
        ruling.at_least(Verdict::Ask, || "the crash of the last apply".into());
    }
    let only_drift = doubt.is_none() && record.crash.is_none() && !destroying && is_only_drift(record, found);
    if let Some(doubt) = doubt {
        // A doubt is what the approver must know first, so it is named even where a rule asks as well.
        let rule = if ruling.verdict == Verdict::Ask { format!(", and by {}", ruling.held_by) } else { String::new() };
        if ruling.verdict != Verdict::Deny {
            ruling = verdict::Ruling {
                verdict: Verdict::Ask,
                held_by: format!("a doubt about the state ({}){rule}", doubt.text),
            };
        }
    }
    if !destroying {
        note_drift(record, found, only_drift);
    }
    let reports = spec.drift == DriftMode::Report && !destroying;
    if let Some(drift) = record.drift.as_ref().filter(|_| reports) {
        ruling.at_least(Verdict::Ask, || match drift.addresses.total {
            0 => "reported drift that it would undo".into(),
            _ => format!("reported drift that it would undo ({})", drift.addresses),
        });
    }

    (status.id, status.verdict, status.held_by) = (found.id.into(), ruling.verdict, ruling.held_by);
    record.plan = Some(PlanRecord { summary: status, parts: found.parts.clone(), applied: false, outdated });
    match ruling.verdict {
        _ if spec.mode == Mode::Plan && !destroying => Judgement::End(Outcome::Planned),
        Verdict::Allow => Judgement::Apply,
        Verdict::Ask if spec.approved_plan == found.id => Judgement::Apply,
        _ if only_drift && reports => Judgement::End(Outcome::Drifted),
        Verdict::Ask => Judgement::End(Outcome::Held),
        Verdict::Deny => Judgement::End(Outcome::Denied),
    }
}

/// An address stays suspect until the state has it, even if the module no longer wants it.
fn still_untracked(suspects: &Addresses, summary: &Summary) -> Addresses {
    let listed = suspects.listed.iter().map(String::as_str).filter(|address| !summary.tracked.contains(*address));
    let unlisted =
        summary.addresses(&[Action::Create, Action::Replace]).filter(|address| suspects.may_contain(address));
    listed.chain(unlisted).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether nobody asked for this run: it is a check, or follows no more than a rotated credential.
fn is_unprompted(record: &Record, found: &Findings) -> bool {
    record.settled.as_ref().is_some_and(|settled| {
        settled.content == found.inputs.content
            || record.active.as_ref().is_some_and(|run| run.order.purpose == Purpose::Check)
    })
}

/// Whether the plan has nothing in it that the user asked for.
fn is_only_drift(record: &Record, found: &Findings) -> bool {
    let changes = &found.summary.changes;
    // The last two hold when a commit elsewhere in the repository has changed the inputs but not the plan.
    record.settled.as_ref() == Some(found.inputs)
        || record.drift.as_ref().is_some_and(|drift| drift.plan == found.id)
        || (is_unprompted(record, found) && !changes.is_empty() && changes.iter().all(|change| change.undoes_drift))
}

/// Keeps in the record the drift that this plan would undo: what a check finds, and what was reported before.
fn note_drift(record: &mut Record, found: &Findings, only_drift: bool) {
    let (reported, unprompted) = (record.drift.take(), is_unprompted(record, found));
    let drifted = found.summary.changes.iter().filter(|change| {
        only_drift
            || (unprompted && change.undoes_drift)
            || reported.as_ref().is_some_and(|drift| drift.addresses.may_contain(&change.address))
    });
    let addresses: Addresses = drifted.map(|change| change.address.as_str()).collect();
    if only_drift || addresses.total > 0 {
        record.drift = Some(Drift { plan: if only_drift { found.id.into() } else { String::new() }, addresses });
    }
}

pub struct Doubt {
    pub text: String,
    /// Whether resources that the record knows of may be missing from this state while they still exist.
    may_hide_resources: bool,
}

/// Why `found` is not the state that the record knows. A later serial of the same lineage is no cause for doubt.
pub fn doubt_in(known: Option<&StateIdentity>, found: &StateIdentity) -> Option<Doubt> {
    let (had, has) = (known.map_or(0, |known| known.resources), plural(found.resources, "resource"));
    let (text, may_hide_resources) = match known {
        _ if had == 0
            && found.resources == 0
            && known.is_none_or(|known| known.lineage != found.lineage || known.serial <= found.serial) =>
        {
            return None;
        }
        None => (format!("it is new to this Stack, and already has {has}"), false),
        Some(known) if known.location != found.location => {
            (format!("it is in another backend or workspace, and has {has} where the last had {had}"), had > 0)
        }
        Some(known) if known.lineage != found.lineage => {
            (format!("it was emptied or replaced, and has {has} where the last had {had}"), had > 0)
        }
        Some(known) if found.serial < known.serial => {
            (format!("it is older than the last: serial {}, not {}", found.serial, known.serial), had > 0)
        }
        Some(_) if found.resources == 0 => (format!("it was emptied; the last had {}", plural(had, "resource")), false),
        Some(_) => return None,
    };
    Some(Doubt { text, may_hide_resources })
}
