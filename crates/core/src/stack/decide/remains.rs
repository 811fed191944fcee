//! Says what is left of a Stack's infrastructure according to the record in view, and whether that can be believed.

use crate::{
    api::{
        names,
        stack::{SavedInputs, record::Outcome},
    },
    job::Job,
    stack::{observe::View, run::claim},
};

/// Whether the record in view is behind. A Job that has succeeded has written the record, so one that the record does
/// not know shows it. After an orphaning deletion, that Job is a related object.
pub(crate) fn may_be_behind(view: &View) -> bool {
    let mut jobs = view.request.children.of_kind("batch/v1", "Job").chain(view.related.of_kind("batch/v1", "Job"));
    jobs.any(|job| {
        let is_unknown = names::number_after(&view.prefix, job.name()) > Some(view.record.sequence);
        is_unknown && Job::read(job).is_ok_and(|job| job.end.is_some_and(|end| end.succeeded))
    })
}

/// Whether the record in view is of a Stack that is not destroyed, and shows no run that was ordered after the deletion.
pub(crate) fn predates_deletion(view: &View) -> bool {
    // A deletion raises the generation.
    let is_later = view.last().is_some_and(|last| last.run.order.generation >= view.inputs.generation);
    view.record.sequence > 0 && !is_destroyed(view) && !is_later
}

/// Whether a destroy would have nothing to remove.
pub(super) fn is_blank(view: &View) -> bool {
    if may_be_behind(view) || view.record_error.is_some() {
        return false;
    }
    let may_have_forgotten = has_lost_record(view) || view.record.restored;
    let has_nothing = view.record.is_blank() && view.resource_count().unwrap_or(0) == 0 && !may_have_forgotten;
    has_nothing || is_onlooker(view)
}

/// Whether there is no record, although the Stack has left one of its own Secrets or comes from a backup.
fn has_lost_record(view: &View) -> bool {
    let name = view.parent.name();
    // A first apply that has failed has saved its inputs, but written no outputs.
    let has_left_secret =
        view.has_own_secret(&names::outputs_secret(name)) || view.has_own_secret(&names::inputs_secret(name));
    view.record.sequence == 0 && (has_left_secret || view.parent.label(names::RESTORED_LABEL).is_some())
}

fn is_onlooker(view: &View) -> bool {
    // Without a record, only the outputs would show that the Stack once had charge of its state.
    let has_outputs = view.has_secret(&names::outputs_secret(view.parent.name()));
    let has_record = view.record.sequence > 0;
    has_record && !has_outputs && view.spec.as_ref().is_ok_and(|spec| claim::is_onlooker(spec, &view.record))
}

pub(super) fn is_destroyed(view: &View) -> bool {
    view.last().is_some_and(|last| last.outcome == Outcome::Destroyed)
}

/// Whether the next run does without the sources and variables that the spec names.
pub(crate) fn needs_no_inputs(view: &View) -> bool {
    // A run that the record still names is only closed.
    if view.record.active.is_some() {
        return true;
    }
    if !view.is_destroying() {
        return false;
    }
    let has_nothing_left = view.record.emptied || is_destroyed(view) || (view.is_deleted() && is_blank(view));
    has_nothing_left || can_destroy_from_saved_inputs(view)
}

fn can_destroy_from_saved_inputs(view: &View) -> bool {
    // A first apply that crashed has saved its inputs, but never said so in the record.
    view.record.saved_inputs != Some(SavedInputs::CommitOnly)
        && view.has_secret(&names::inputs_secret(view.parent.name()))
}
