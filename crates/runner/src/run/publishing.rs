//! Hands out a state's outputs at the end of a run, and notes them in the record.

use k8s_openapi::api::core::v1::Secret;
use terrace_core::{
    api::stack::{
        EngineName, StackSpec,
        record::{Outcome, Outputs},
    },
    text,
};

use super::planning::Planner;
use crate::{
    engine::state::State,
    inputs::workspace::Workspace,
    pod::ending::{Attempt, Ending},
    store::{ledger::Ledger, outputs},
};

pub async fn publish(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    state: &State,
    outcome: Outcome,
) -> Attempt<Ending> {
    let Planner { workspace, spec, key, .. } = *planner;
    let run = workspace.engine.run;
    let published = outputs::publish(run, spec, key, state, &workspace.module).await?;
    let digest = key.digest(state.outputs.iter().flat_map(|(name, output)| [name.as_str(), output.value.get()]));
    let version = match ledger.record.outputs.take() {
        Some(earlier) if earlier.digest == digest => earlier.version,
        _ => key.digest([&digest, &run.assignment.pod_uid]),
    };
    ledger.record.outputs = Some(Outputs { digest, version, ..published.outputs });
    ledger.record.warning = warning(workspace, spec, state);
    Ok(Ending::new(outcome, published.shortfall))
}

/// A plan that is not applied changes no output, but a Secret that was deleted still comes back.
pub async fn restore_outputs(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    state: &State,
    is_known: bool,
) -> Attempt<()> {
    let cluster = &planner.workspace.engine.run.cluster;
    let mut present = Vec::new();
    let Some(outputs) = &mut ledger.record.outputs else { return Ok(()) };
    for name in &outputs.secrets {
        present.extend(cluster.get::<Secret>(name).await?.map(|_| name.clone()));
    }
    if present.len() < outputs.secrets.len() && is_known {
        return publish(planner, ledger, state, Outcome::Unchanged).await.map(drop);
    }
    // The outputs of a state in doubt are not handed out, and the hook must stop asking for them.
    outputs.secrets = present;
    Ok(())
}

fn warning(workspace: &Workspace, spec: &StackSpec, state: &State) -> Option<String> {
    let in_one_secret = workspace.location.secret.is_some() && spec.engine.name == EngineName::OpenTofu;
    if let Some(size) = state.large.filter(|_| in_one_secret) {
        return Some(format!(
            "Warning: the state takes {} KiB of the 1024 KiB that its Secret can hold. Move it to another backend, or split the Stack.",
            size / 1024
        ));
    }
    let module = &workspace.module;
    let unknown: Vec<&String> =
        spec.vars.keys().filter(|name| module.is_whole && !module.variables.contains_key(*name)).collect();
    (!unknown.is_empty()).then(|| {
        format!(
            "Warning: the module declares no variable {}, which spec.vars sets.",
            text::first_few(&unknown, unknown.len())
        )
    })
}
