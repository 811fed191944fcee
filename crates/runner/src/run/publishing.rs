//! Hands out a state's outputs, and says what a person should know of that state.

use terrace_core::{
    api::stack::{EngineName, StackSpec, record::Outputs},
    stack::run::{Attempt, Published},
};

use crate::{
    engine::{state::State, warnings},
    inputs::workspace::Workspace,
    store::outputs,
};

pub(super) async fn publish(workspace: &Workspace<'_>, spec: &StackSpec, state: &State) -> Attempt<Published> {
    let key = &workspace.facts.key;
    let written = outputs::publish(workspace.engine.run, spec, key, state, &workspace.module).await?;
    let digest = key.digest(state.outputs.iter().flat_map(|(name, output)| [name.as_str(), output.value.get()]));
    Ok(Published {
        outputs: Outputs { digest, ..written.outputs },
        shortfall: written.shortfall,
        warning: warning(workspace, spec, state),
    })
}

fn warning(workspace: &Workspace, spec: &StackSpec, state: &State) -> Option<String> {
    let in_one_secret = workspace.facts.state_secret.is_some() && spec.engine.name == EngineName::OpenTofu;
    if let Some(size) = state.large.filter(|_| in_one_secret) {
        return Some(format!(
            "Warning: the state takes {} KiB of the 1024 KiB that its Secret can hold. Move it to another backend, or split the Stack.",
            size / 1024
        ));
    }
    warnings::about_unknown_variables(&workspace.module, spec).map(|remark| format!("Warning: {remark}"))
}
