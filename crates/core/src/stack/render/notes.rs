//! Writes the notes that a Stack's message must have whatever its reason: on failed applies, hand edits and warnings.

use crate::{
    api::stack::{
        PlanStatus, Verdict,
        record::{Crash, Drift, Record},
    },
    text::{self, plural, sentence},
};

/// Leaves room in a condition's message for what a person can do next.
const QUOTED_BYTES: usize = 1500;

/// What a plan's counts do not tell. `command` is the one that shows all of it.
pub(crate) fn about_plan(plan: &PlanStatus, command: &str) -> String {
    let mut notes = Vec::new();
    if plan.partial {
        notes.push("The plan was partial, as with -target: the rest of the module may not be applied.".into());
    }
    if let Some(advisory) = plan.objections.iter().find(|objection| objection.verdict == Verdict::Allow) {
        notes.push(format!("The check {} has a remark: see {command}.", advisory.check));
    }
    if let Some(first) = plan.failed_checks.first() {
        notes.push(format!("A check failed: {}", sentence(first)));
    }
    for upgrade in plan.provider_upgrades.iter().take(text::FEW) {
        notes.push(format!("The provider {} goes from {} to {}.", upgrade.provider, upgrade.from, upgrade.to));
    }
    if !plan.warnings.is_empty() || plan.failed_checks.len() > 1 {
        let count = plan.warnings.len() + plan.failed_checks.len();
        notes.push(format!("The plan has {}: see {command}.", plural(count as u64, "warning")));
    }
    notes.join(" ")
}

/// The failed apply that came before the last run.
pub(crate) fn about_failed_apply(record: &Record) -> String {
    let Some(failed) = &record.failed_apply else { return String::new() };
    let how = if failed.partial { "failed half way, and the outputs are from before it" } else { "failed" };
    format!("The last apply (Job {}) {how}. {}", failed.job, sentence(&text::shorten(&failed.message, QUOTED_BYTES)))
}

/// What the apply that has just failed leaves behind, beside its error.
pub(crate) fn about_remains(record: &Record) -> String {
    let Some(failed) = &record.failed_apply else { return String::new() };
    let mut notes = Vec::new();
    if failed.partial {
        notes.push("It failed half way, and the outputs are from before it.".into());
    }
    if !failed.failed_creates.is_empty() {
        notes.push(format!(
            "The state does not have {}. If the failed create left anything behind, another try makes a second one.",
            failed.failed_creates
        ));
    }
    notes.join(" ")
}

pub(crate) fn about_repeated_creates(record: &Record) -> String {
    if record.created_again.is_empty() {
        return String::new();
    }
    format!("Warning: an earlier try to create {} failed. Check that it left nothing behind.", record.created_again)
}

/// What was edited by hand, and how to keep it. An approval alone would undo it.
pub(crate) fn about_hand_edit(drift: &Drift) -> String {
    if drift.from_reads || drift.addresses.is_empty() {
        return String::new();
    }
    let keep = "To keep a hand edit, put it into the module, or into its ignore_changes.";
    if drift.attributes.is_empty() {
        keep.into()
    } else {
        format!("Edited by hand: {}. {keep}", drift.attributes.join(", "))
    }
}

pub(crate) fn about_crash(crash: &Crash) -> String {
    let what = if crash.in_create {
        "A create failed after the service may have accepted it."
    } else {
        "An apply died before it could save the state:"
    };
    let said = format!("{what} {}", sentence(&text::shorten(&crash.cause, QUOTED_BYTES)));
    if crash.untracked.is_empty() {
        return said;
    }
    let place = if crash.in_create { "the state" } else { "it" };
    format!(
        "{said} These may exist without being in {place}: {}. Look for them, and import or remove them.",
        crash.untracked
    )
}
