//! Answers a unit's dependencies from the outputs of the Stacks that apply them.

use std::{collections::BTreeMap, path::Path};

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ApiResource;
use terrace_core::{
    api::{
        names,
        stack::{Stack, StackOutputs, StackSpec},
    },
    job::runner_pod::WORK_DIR,
    stack::run::Attempt,
    terragrunt::upstream,
    text::json,
};

use super::program::Terragrunt;
use crate::{
    inputs::variables,
    pod::{Run, cluster::plain, tree},
};

pub(super) async fn answer(run: &Run, spec: &StackSpec, terragrunt: &Terragrunt<'_>) -> Attempt<()> {
    let top = Path::new(WORK_DIR);
    for (path, name) in upstream::by_folder(spec, &read_all(run, spec).await?) {
        let Some(folder) = tree::resolve(top, &top.join(&path)) else { continue };
        // A Stack that has only planned has no outputs, though the state that it looks at may have.
        if run.cluster.get::<Secret>(&names::outputs_secret(name)).await?.is_none() {
            continue;
        }
        let all = variables::outputs_of(run, &StackOutputs { name: name.clone(), outputs: BTreeMap::new() }).await?;
        terragrunt.answer(&folder, &upstream::as_engine_prints(&all.typed, &all.secret))?;
        run.secrets.log(&format!("A dependency on ./{} gets the outputs of Stack {name}.", path.display()));
    }
    Ok(())
}

/// The upstreams' own upstreams count too, since Terragrunt may evaluate a dependency's inputs before it reads its outputs.
async fn read_all(run: &Run, spec: &StackSpec) -> anyhow::Result<BTreeMap<String, StackSpec>> {
    let (mut found, mut wanted) = (BTreeMap::new(), upstream::names(spec));
    while let Some(name) = wanted.pop() {
        if found.contains_key(&name) {
            continue;
        }
        let stack = run.cluster.get_untyped(&ApiResource::erase::<Stack>(&()), &name).await;
        let stack = stack.map_err(plain).with_context(|| format!("cannot read Stack {name}"))?;
        if let Some(spec) = stack.and_then(|stack| json::from_value::<StackSpec>(&stack.data["spec"]).ok()) {
            wanted.extend(upstream::names(&spec));
            found.insert(name, spec);
        }
    }
    Ok(found)
}
