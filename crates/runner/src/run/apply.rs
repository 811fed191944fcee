//! From an allowed plan to a saved state: the gate, the claim, and the apply itself.

use std::time::{Duration, Instant};

use terrace_core::{
    api::stack::{
        Action, Gate, StackSpec,
        record::{Outcome, Record},
    },
    plan::baseline::{Baseline, Instance},
    stack::run::claim::{self, ApplyFailure},
    text,
};

use super::{
    flow::live_stack,
    planning::{PLAN_FILE, Planned, Planner},
    remarks::{self, Warnings},
    renewal, rescue,
};
use crate::{
    engine::{
        diagnostics::Diagnostic,
        failed_creates,
        objects::{self, Object},
        output::Output,
        state::State,
    },
    inputs::workspace::Workspace,
    pod::{
        MESSAGE_BYTES,
        ending::{Attempt, Ending},
    },
    store::{baseline, ledger::Ledger},
};

/// What a successful apply left.
pub struct Applied {
    pub state: State,
    pub baseline: Baseline,
}

/// Applies the saved plan.
pub async fn apply(planner: &Planner<'_>, ledger: &mut Ledger<'_>, made: &Planned) -> Attempt<Applied> {
    let Planner { workspace, spec, .. } = *planner;
    let (engine, run) = (&workspace.engine, workspace.engine.run);
    live_stack(run).await?;
    let mut renewed = None;
    if claim::reach_gate(&mut ledger.record, spec) {
        ledger.save().await?;
        let since = Instant::now();
        wait_at_gate(workspace, ledger).await?;
        renewed = Box::pin(renewal::after(since.elapsed(), planner, ledger, made)).await?;
    }
    let (made, file) = renewed.as_ref().map_or((made, PLAN_FILE), |fresh| (fresh, renewal::PLAN_FILE));

    let creates = made.summary.addresses(&[Action::Create, Action::Replace]).collect();
    let before = claim::begin_apply(&mut ledger.record, &made.identity, creates);
    // The claim comes before the last look, so that an edit is either seen here or made after the apply began.
    let started = async {
        ledger.save().await?;
        live_stack(run).await?;
        ledger.record.saved_inputs = Some(workspace.inputs.save(run).await?);
        engine.with_progress(&["apply", "-json", "-input=false", "-lock=true", file]).await
    };
    let output = match started.await {
        Ok(output) => output,
        Err(ending) => {
            ledger.record = before;
            return Err(ending);
        }
    };

    if output.may_leave_lock() {
        claim::suspect_lock(&mut ledger.record);
    }
    let saved_late = rescue::save_errored_state(workspace, ledger).await?;
    // Before any error is shown: the new state knows secrets that the apply has just made.
    let state = State::pull(engine).await.and_then(|state| {
        if claim::is_left_by_apply(&ledger.record, &state.identity(&workspace.location.digest), output.succeeded()) {
            Ok(state)
        } else {
            Err(Ending::failed("The apply succeeded, but its state has been deleted or replaced since."))
        }
    });
    let identity = state.as_ref().ok().map(|state| state.identity(&workspace.location.digest));
    if output.succeeded() {
        engine.log_diagnostics(&output);
        claim::end_apply(&mut ledger.record, identity, made.inputs.clone());
        ledger.record.providers = remarks::providers(workspace);
        if let Some(plan) = &mut ledger.record.plan {
            Warnings::of(engine, &output).note_in(&mut plan.summary);
        }
        let state = state?;
        let baseline = renew_baseline(planner, &ledger.record, made, &state, &output).await?;
        return Ok(Applied { state, baseline });
    }

    let failure = engine.failure("apply", &output);
    let lost = !saved_late && output.mentions("Failed to persist state");
    if output.crash().is_some() || lost {
        // An unchanged state proves nothing here, so the apply stays counted.
        ledger.record.resource_count = identity.as_ref().map(|state| state.resources).or(ledger.record.resource_count);
        ledger.record.state = identity.or(ledger.record.state.take());
        let how = output.crash().filter(|how| !failure.message.contains(how)).map(|how| format!("{how}. "));
        return Err(Ending::new(Outcome::Crashed, with_memory_limit(how.unwrap_or_default() + &failure.message, spec)));
    }
    let failure = if saved_late {
        Ending::failed("The backend was away during the apply. The state was kept, and is saved now.")
    } else {
        failure
    };
    let errors: Vec<&Diagnostic> = output.errors().collect();
    let left = state.as_ref().map(|state| objects::in_state(&state.json)).unwrap_or_default();
    let creates = failed_creates::find(&made.document()?, &errors, &left);
    let message = text::shorten(&run.secrets.scrub(&failure.message), MESSAGE_BYTES);
    let noted = ApplyFailure {
        message,
        failed_creates: creates.all,
        maybe_made: creates.maybe_made,
        unconfirmed: creates.unconfirmed,
    };
    // An apply that met someone else's lock never began, and the Stack merely waits.
    let earlier = (failure.outcome == Outcome::Locked).then(|| ledger.record.failed_apply.clone());
    claim::fail_apply(&mut ledger.record, &before, identity, noted);
    if let Some(earlier) = earlier {
        ledger.record.failed_apply = earlier;
    }
    if let Some(state) = state.ok().filter(|_| ledger.record.applies > before.applies) {
        renew_baseline(planner, &ledger.record, made, &state, &output).await?;
    }
    Err(failure)
}

/// Makes what the apply left the baseline for later plans.
async fn renew_baseline(
    planner: &Planner<'_>,
    record: &Record,
    made: &Planned,
    state: &State,
    output: &Output,
) -> Attempt<Baseline> {
    let Planner { workspace, key, .. } = *planner;
    let current = objects::in_state(&state.json).into_iter().filter(|object| !object.is_deposed);
    let instances: Vec<Instance> =
        current.map(|Object { address, attributes, .. }| Instance { address, attributes }).collect();
    let has_failed = |address: &str| output.errors().any(|error| failed_creates::is_about(error, address));
    let mut renewed = made.baseline.clone();
    renewed.note_apply(&made.document()?, &instances, &has_failed, key);
    let basis = baseline::basis(key, &state.identity(&workspace.location.digest), record.applies);
    baseline::save(workspace.engine.run, basis, &renewed).await;
    Ok(renewed)
}

fn with_memory_limit(message: String, spec: &StackSpec) -> String {
    let limit = spec.runner.resources.as_ref().and_then(|resources| resources.limits.as_ref()?.get("memory"));
    match limit.filter(|_| message.contains("memory")) {
        Some(limit) => format!("{message} Its memory limit is {}.", limit.0),
        None => message,
    }
}

async fn wait_at_gate(workspace: &Workspace<'_>, ledger: &mut Ledger<'_>) -> Attempt<()> {
    let run = workspace.engine.run;
    let job = ledger.record.active.as_ref().map(|active| active.job.clone()).unwrap_or_default();
    run.secrets.log("The plan is allowed. Waiting for the beforeApply Jobs and waitFor.");
    loop {
        let status = live_stack(run).await?.data["status"].take();
        match serde_json::from_value::<Gate>(status["gate"].clone()).ok().filter(|gate| gate.job == job) {
            Some(gate) if gate.open => return Ok(()),
            Some(gate) => return Err(Ending::failed(gate.message)),
            None => {}
        }
        // Only the record tells the hook that a run waits here, so without it the gate would never open.
        ledger.keep_in_place().await?;
        run.stop.pause(Duration::from_secs(1)).await.map_err(|stopped| {
            let waited_for = status["conditions"][0]["message"].as_str().unwrap_or_default();
            Ending::failed(format!("{} Nothing was applied. {waited_for}", stopped.message))
        })?;
    }
}
