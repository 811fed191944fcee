//! Keeps the record's history: the last runs that did or held something.
//!
//! Each function changes only the record in memory. The run's machine says when that is written.

use crate::{
    api::stack::{
        Account, PastRun,
        record::{Ended, Outcome, Phase, Purpose, Record},
    },
    text,
};

pub const KEPT_RUNS: usize = 20;
const MESSAGE_BYTES: usize = 300;

/// Notes something about the active run, for its entry.
pub(super) fn note(record: &mut Record, edit: impl FnOnce(&mut Account)) {
    if let Some(run) = &mut record.active {
        edit(&mut run.account);
    }
}

/// Adds a run that has ended, unless it has only found that there was nothing to do.
pub(super) fn add(record: &mut Record, ended: &Ended, account: Account) {
    if !is_worth_keeping(ended, &account) {
        return;
    }
    let mut entry = PastRun {
        run: ended.run.number,
        job: ended.run.job.clone(),
        generation: ended.run.order.generation,
        purpose: ended.run.order.purpose.to_string(),
        result: ended.outcome.to_string(),
        account,
        started_at: ended.run.started_at,
        finished_at: ended.finished_at,
        message: shorten_unscrubbed(&message(record, ended), MESSAGE_BYTES),
        repeats: None,
    };
    // Otherwise a plan that waits over a weekend, or fails at every check, would push all else out.
    if let Some(newest) = record.history.first().filter(|newest| repeats(&entry, ended, newest)) {
        entry.repeats = Some(newest.repeats.unwrap_or(0).saturating_add(1));
        record.history.remove(0);
    }
    record.history.insert(0, entry);
    while record.history.len() > KEPT_RUNS {
        // Otherwise a script that looks at each resource would push every apply out.
        let oldest_look = record.history.iter().rposition(has_only_looked).filter(|index| *index > 0);
        record.history.remove(oldest_look.unwrap_or(record.history.len() - 1));
    }
}

/// Shortens a text whose addresses are yet to be scrubbed. It never cuts a key, since half a secret is not recognised.
pub(super) fn shorten_unscrubbed(text: &str, bytes: usize) -> String {
    let short = text::shorten(text, bytes);
    // A key that ends in a bracket also has these two characters, before the one that closes it.
    let last_key = short.rmatch_indices("[\"").find(|(at, _)| !text[at + 2..].starts_with(']'));
    match last_key {
        Some((at, _)) if short != text => format!("{}…", &short[..at]),
        _ => short,
    }
}

/// What held a plan is otherwise lost once the next plan has replaced it.
fn message(record: &Record, ended: &Ended) -> String {
    match (ended.outcome, &record.plan) {
        (Outcome::Held | Outcome::Denied, Some(plan)) if ended.message.is_empty() => {
            format!("{} by {}.", ended.outcome, plan.summary.held_by)
        }
        _ => ended.message.clone(),
    }
}

/// A command that changes the state, or would have, says how.
fn has_only_looked(PastRun { purpose, account, .. }: &PastRun) -> bool {
    *purpose == Purpose::Command.to_string() && account.changes.is_empty() && !account.request.contains("force-unlock")
}

fn is_worth_keeping(Ended { run, outcome, .. }: &Ended, account: &Account) -> bool {
    let has_acted = run.phase != Phase::Planning;
    let is_asked_for = !account.request.is_empty();
    match outcome {
        Outcome::Locked | Outcome::Postponed => run.order.purpose == Purpose::Command,
        Outcome::Withdrawn => has_acted || run.order.purpose == Purpose::Command,
        Outcome::Unchanged => is_asked_for,
        Outcome::Planned | Outcome::Destroyed => !account.plan.is_empty(),
        Outcome::Applied
        | Outcome::Drifted
        | Outcome::Held
        | Outcome::Denied
        | Outcome::Deferred
        | Outcome::Cancelled
        | Outcome::Executed
        | Outcome::Failed
        | Outcome::Invalid
        | Outcome::Crashed
        | Outcome::Rescued => true,
    }
}

/// Whether `entry` says nothing that `newest` does not. A plan's id never comes again once something has changed.
fn repeats(entry: &PastRun, ended: &Ended, newest: &PastRun) -> bool {
    let (ours, theirs) = (&entry.account, &newest.account);
    let is_unapplied = matches!(
        ended.outcome,
        Outcome::Held | Outcome::Denied | Outcome::Drifted | Outcome::Planned | Outcome::Deferred
    );
    // A module that reads the clock gets another id at every check.
    let is_same_but_for_id = ended.run.order.purpose == Purpose::Check
        && is_unapplied
        && (&ours.commit, &ours.changes) == (&theirs.commit, &theirs.changes);
    let people = |account: &Account| {
        [&account.request, &account.requested_by, &account.approved_by, &account.cancelled_by].map(String::clone)
    };
    entry.result == newest.result && people(ours) == people(theirs) && (ours.plan == theirs.plan || is_same_but_for_id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_key_is_left_by_a_cut() {
        let text = r#"rm t.a["one"] t.b["secret["] and more"#;
        assert_eq!(shorten_unscrubbed(text, 100), text);
        for bytes in 22..text.len() {
            assert_eq!(shorten_unscrubbed(text, bytes), r#"rm t.a["one"] t.b…"#, "{bytes}");
        }
    }
}
