//! Sets the condition `Drifted`, which says whether the real world differs from the module, or why it only seems to.

use super::{message, notes};
use crate::{
    api::{
        reason::DriftReason,
        stack::record::{Drift, Habits},
    },
    stack::observe::View,
    status::conditions::Conditions,
};

pub(crate) fn set_condition(view: &View, conditions: &mut Conditions) {
    let record = &view.record;
    if let Some(drift) = &record.drift {
        conditions.set("Drifted", true, DriftReason::DriftFound.into(), &describe_drift(view, drift));
    } else if record.settled.is_some() {
        let (reason, mut message) = describe_habits(&record.habits.clone().unwrap_or_default());
        if record.plan.as_ref().is_some_and(|plan| plan.summary.partial) {
            message += " Its plan was partial, so it did not look at every resource.";
        }
        conditions.set("Drifted", false, reason.into(), &message);
    }
}

fn describe_drift(view: &View, drift: &Drift) -> String {
    let what = if drift.addresses.is_empty() { "the outputs".into() } else { drift.addresses.to_string() };
    let mut sentences = vec![format!("The real world differs from the module in {what}.")];
    if drift.from_reads {
        sentences.push(
            "No hand edit was found: something that the module reads, such as a data source, has changed.".into(),
        );
    }
    sentences.extend(Some(notes::about_hand_edit(drift)).filter(|note| !note.is_empty()));
    if let Some(plan) = view.plan().map(|plan| &plan.summary).filter(|plan| plan.id == drift.plan) {
        sentences.push(format!("A plan would undo that ({}).", message::counts(plan)));
        sentences.push(message::approval(view, plan));
    }
    sentences.join(" ")
}

/// The reason is that of the first thing that the message names.
fn describe_habits(habits: &Habits) -> (DriftReason, String) {
    let Habits { perpetual, lost_files, refreshed, only_outputs } = habits;
    let mut found = Vec::new();
    if !perpetual.is_empty() {
        found.push((
            DriftReason::PerpetualDiff,
            format!(
                "There is a perpetual diff in {perpetual}: every plan wants to change it, even right after an apply."
            ),
        ));
    }
    if !lost_files.is_empty() {
        found.push((
            DriftReason::LocalFiles,
            format!(
                "The files of {lost_files} went away with the Pod that wrote them, and each apply writes them again."
            ),
        ));
    }
    if *only_outputs {
        found.push((
            DriftReason::OutputsMoved,
            "Only outputs would change, as computed values do. The next apply updates them, or approve the plan."
                .into(),
        ));
    }
    if !refreshed.is_empty() {
        found.push((
            DriftReason::NoDrift,
            format!("The provider has normalised or computed values in {refreshed}, which the module accepts."),
        ));
    }
    let Some((reason, _)) = found.first() else {
        return (DriftReason::NoDrift, "The last run found no drift, or left none.".into());
    };
    let sentences: Vec<&str> = found.iter().map(|(_, sentence)| sentence.as_str()).collect();
    (*reason, format!("The last run found no drift. {}", sentences.join(" ")))
}
