//! Has the engine apply a saved plan, and reads what it has said and left.

use terrace_core::{
    plan::baseline::{Baseline, Instance},
    stack::run::{ApplyReport, Attempt, FailedApply, PlanFile, Planned, apply::ApplyFailure},
    text,
};

use super::planning;
use crate::{
    engine::{
        diagnostics::Diagnostic,
        failed_creates,
        objects::{self, Object},
        output::Output,
        state::State,
        warnings,
    },
    inputs::workspace::Workspace,
    pod::MESSAGE_BYTES,
};

pub(super) async fn call(workspace: &Workspace<'_>, file: PlanFile) -> Attempt<Output> {
    workspace.engine.with_progress(&["apply", "-json", "-input=false", "-lock=true", planning::path(file)]).await
}

/// `state` is the JSON of the state that the apply has left. It is empty if that is not known.
pub(super) fn read(workspace: &Workspace, output: &Output, planned: &Planned, state: &str) -> Attempt<ApplyReport> {
    let engine = &workspace.engine;
    if output.succeeded() {
        engine.log_diagnostics(output);
        return Ok(ApplyReport::Succeeded(warnings::of(engine, output)));
    }
    let ending = engine.failure("apply", output);
    let errors: Vec<&Diagnostic> = output.errors().collect();
    let creates = failed_creates::find(&planned.document()?, &errors, &objects::in_state(state));
    let for_record = ApplyFailure {
        message: text::shorten(&engine.run.secrets.scrub(&ending.message), MESSAGE_BYTES),
        failed_creates: creates.all,
        maybe_made: creates.maybe_made,
        unconfirmed: creates.unconfirmed,
    };
    let could_not_save = output.mentions("Failed to persist state");
    Ok(ApplyReport::Failed(Box::new(FailedApply { ending, crash: output.crash(), could_not_save, for_record })))
}

/// Has `baseline` take the values that the apply has left in `state`.
pub(super) fn note_in(
    mut baseline: Baseline,
    workspace: &Workspace,
    output: &Output,
    planned: &Planned,
    state: &State,
) -> Attempt<Baseline> {
    let current = objects::in_state(&state.json).into_iter().filter(|object| !object.is_deposed);
    let instances: Vec<Instance> =
        current.map(|Object { address, attributes, .. }| Instance { address, attributes }).collect();
    let has_failed = |address: &str| output.errors().any(|error| failed_creates::is_about(error, address));
    baseline.note_apply(&planned.document()?, &instances, &has_failed, &workspace.facts.key);
    Ok(baseline)
}
