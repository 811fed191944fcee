//! Plans once more after an apply, to learn which differences are perpetual.
//!
//! Some values never take: a service drops them, or another resource sets them too. In a later plan, such a difference
//! looks exactly like a hand edit. Only a plan that is made before anyone could edit anything tells the two apart.

use std::{collections::BTreeSet, time::Duration};

use terrace_core::{
    api::stack::DriftMode,
    plan::{baseline::Baseline, document::Plan, origin::Origins},
    stack::run::cause,
};

use super::{
    apply::Applied,
    planning::{PLAN_FILE, Planned, Planner},
};
use crate::{
    pod::{ending::Attempt, process::OnStop},
    store::{baseline, ledger::Ledger},
};

/// These providers keep their resources in the state or in the Pod, so whatever they are given takes.
const SELF_CONTAINED: [&str; 5] =
    ["/builtin/terraform", "/hashicorp/null", "/hashicorp/random", "/hashicorp/local", "/hashicorp/tls"];

/// The apply has succeeded whatever happens here, so a failure of the plan is only logged.
pub async fn learn_habits(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    made: &Planned,
    applied: Applied,
) -> Attempt<()> {
    let Planner { workspace, spec, key, .. } = *planner;
    let (run, first) = (workspace.engine.run, made.document()?);
    // Under `drift: Correct`, nothing waits on whether a difference is a hand edit.
    if spec.drift == DriftMode::Correct || !(has_set_real_values(&first) || workspace.files.reads_clock) {
        return Ok(());
    }
    // From here on, the death of this Pod is no crash.
    ledger.save().await?;
    let mut learned = applied.baseline;
    if let Err(ending) = plan_again(planner, ledger, &first, &made.origins, &mut learned).await {
        run.secrets.log(&format!("A perpetual diff may later be taken for a hand edit. {}", ending.message));
        return Ok(());
    }
    let state = applied.state.identity(&workspace.location.digest);
    baseline::save(run, baseline::basis(key, &state, ledger.record.applies), &learned).await;
    Ok(())
}

fn has_set_real_values(plan: &Plan) -> bool {
    plan.resource_changes.iter().any(|resource| {
        let is_set = resource.change.actions.iter().any(|action| action == "create" || action == "update");
        is_set && !SELF_CONTAINED.iter().any(|provider| resource.provider_name.ends_with(provider))
    })
}

async fn plan_again(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    first: &Plan<'_>,
    origins: &Origins,
    learned: &mut Baseline,
) -> Attempt<()> {
    let engine = &planner.workspace.engine;
    engine.run.secrets.log("Planning once more, to find perpetual diffs.");
    if planner.workspace.files.reads_clock {
        // `plantimestamp()` counts whole seconds.
        engine.run.stop.pause(Duration::from_secs(1)).await?;
    }
    let file = format!("{PLAN_FILE}-after");
    // It takes no lock, and so can be killed at any moment.
    let arguments = ["plan", "-no-color", "-input=false", "-lock=false", &format!("-out={file}")];
    let output = engine.quietly(&arguments, OnStop::Kill).await?;
    if !output.succeeded() {
        return Err(engine.failure("plan after the apply", &output));
    }
    let json = planner.show(&file).await?;
    let again = planner.parse(&json)?;
    planner.share_secrets(&again);
    let undone: BTreeSet<&str> = origins.addresses(|why| why.undoes_hand_edit).collect();
    learned.note_second_plan(first, &undone, &again, planner.key);
    ledger.record.habits = cause::habits(&planner.trace(&again, learned));
    Ok(())
}
