//! Decides why a plan has changes. Everything that Terrace says or does about drift follows from this one answer.
//!
//! It weighs two kinds of evidence: where each change of the plan comes from, and whether the Stack's inputs are still
//! the ones that the real world last matched. What started the run is no evidence, so a check and an edit agree.

use std::collections::BTreeSet;

use crate::{
    api::stack::record::{Addresses, Habits, Inputs, Record},
    plan::origin::{Demand, Origins},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Cause {
    /// The user has changed the module or what it is given, just now or before an earlier run that did not apply it.
    Asked,
    /// The user has asked for changes, and the plan would also undo these hand edits.
    AskedOverHandEdits(Addresses),
    /// Nothing is asked for, and the plan would undo these hand edits.
    HandEdits(Addresses),
    /// Nothing is asked for or edited, but something that the module reads wants these resources otherwise.
    Reads(Addresses),
    /// The plan has only what providers and modules do by themselves.
    Habits,
}

impl Cause {
    /// The cause of the plan `id`, which was made from `inputs`.
    pub(super) fn of(record: &Record, inputs: &Inputs, origins: &Origins, id: &str) -> Self {
        let has_lost_baseline = record.settled.is_none() && !origins.has_baseline;
        if record.crash.is_some() || has_lost_baseline {
            return Self::after_unfinished_apply(record, origins);
        }
        let hand_edits: Addresses = origins.addresses(|why| why.undoes_hand_edit).collect();
        let unexplained: Addresses = origins.addresses(|why| why.demand == Demand::NewValue).collect();
        match (is_asked_for(record, inputs, origins, id), hand_edits.is_empty()) {
            (true, true) => Self::Asked,
            (true, false) => Self::AskedOverHandEdits(hand_edits),
            (false, false) => Self::HandEdits(hand_edits),
            (false, true) if unexplained.is_empty() => Self::Habits,
            (false, true) => Self::Reads(unexplained),
        }
    }

    /// The cause of a plan that finishes an apply which left no baseline, as after a crash or a rescue.
    ///
    /// Only a baseline shows an edit that is in the state too. So what was reported before that apply counts as edited
    /// for as long as the plan would change it. A resource that a crash has left untracked is missing for that reason.
    fn after_unfinished_apply(record: &Record, origins: &Origins) -> Self {
        let reported = record.drift.as_ref().filter(|drift| !drift.from_reads);
        let was_edited = |address: &str| reported.is_some_and(|drift| drift.addresses.may_contain(address));
        let is_untracked =
            |address: &String| record.crash.as_ref().is_some_and(|it| it.untracked.listed.contains(address));
        let hand_edits: Addresses = origins
            .changes
            .iter()
            .filter(|(address, why)| (why.undoes_hand_edit || was_edited(address)) && !is_untracked(address))
            .map(|(address, _)| address.as_str())
            .collect();
        if hand_edits.is_empty() { Self::Asked } else { Self::AskedOverHandEdits(hand_edits) }
    }

    /// The cause of a plan that a person has asked for, whatever else would have been said of it.
    pub(super) fn of_replan(origins: &Origins) -> Self {
        let hand_edits: Addresses = origins.addresses(|why| why.undoes_hand_edit).collect();
        if hand_edits.is_empty() { Self::Asked } else { Self::AskedOverHandEdits(hand_edits) }
    }

    pub(crate) fn is_asked(&self) -> bool {
        matches!(self, Self::Asked | Self::AskedOverHandEdits(_))
    }
}

/// How far the inputs are from those that the real world last matched.
enum Edit {
    None,
    /// A commit that the module is unlikely to read, a rotated credential, or a setting of the Pod.
    Elsewhere,
    Module,
}

impl Edit {
    fn between(settled: &Inputs, now: &Inputs) -> Self {
        // The record of an earlier release has no `module`, and does not say what was downloaded.
        let same_downloads = settled.downloads == now.downloads || settled.module.is_empty();
        let same_objects = settled.versions == now.versions && settled.upstream == now.upstream;
        if settled.content == now.content && same_objects && same_downloads {
            Self::None
        } else if settled.module == now.module {
            Self::Elsewhere
        } else {
            Self::Module
        }
    }
}

fn is_asked_for(record: &Record, inputs: &Inputs, origins: &Origins, id: &str) -> bool {
    // The module has never been applied, or its last apply did not finish.
    let Some(settled) = &record.settled else { return true };
    let demand = origins.demand().max(origins.outputs);
    match Edit::between(settled, inputs) {
        Edit::None => false,
        Edit::Elsewhere => {
            let was_reported = record.drift.as_ref().is_some_and(|drift| drift.plan == id);
            demand == Demand::NewValue && !was_reported
        }
        Edit::Module => demand >= Demand::Uncertain,
    }
}

/// Names what is in a plan that nobody asked for, beside any drift.
pub(super) fn habits(origins: &Origins) -> Option<Habits> {
    let wanting = |demand: Demand| origins.addresses(move |why| why.demand == demand && !why.undoes_hand_edit);
    // An unknown value may merely follow another change of the plan. With no other, it follows the clock.
    let has_other_changes = origins
        .addresses(|why| why.undoes_hand_edit || matches!(why.demand, Demand::LostFile | Demand::NewValue))
        .next()
        .is_some();
    let perpetual = wanting(Demand::Recurring).chain(wanting(Demand::Uncertain).filter(|_| !has_other_changes));
    let changed: BTreeSet<&str> = origins.addresses(|_| true).collect();
    let refreshed = origins.refreshed.iter().map(String::as_str).filter(|address| !changed.contains(address));
    let habits = Habits {
        perpetual: perpetual.collect::<Addresses>().only_first_few(),
        lost_files: wanting(Demand::LostFile).collect::<Addresses>().only_first_few(),
        refreshed: refreshed.collect::<Addresses>().only_first_few(),
        only_outputs: origins.changes.is_empty() && origins.outputs != Demand::Nothing,
    };
    (habits != Habits::default()).then_some(habits)
}
