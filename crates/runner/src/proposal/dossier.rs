//! Copies the objects that a Proposal's engine needs, and of each Secret only the keys that it is given anyway.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::api::ApiResource;
use terrace_core::{
    api::{
        names,
        stack::{Mode, Stack, StackSpec},
    },
    inputs::{flux, references::Kind},
    stack::references,
    terragrunt::upstream,
    text::json,
};

use crate::{
    inputs,
    pod::{Run, cluster::plain, copies::Copies},
};

/// The keys to copy, by the Secret's name. `None` stands for all of them.
#[derive(Default)]
struct Wanted(BTreeMap<String, Option<BTreeSet<String>>>);

impl Wanted {
    fn whole(&mut self, secret: &str) {
        self.0.insert(secret.into(), None);
    }

    fn key(&mut self, secret: &str, key: String) {
        if let Some(keys) = self.0.entry(secret.into()).or_insert_with(|| Some(BTreeSet::new())) {
            keys.insert(key);
        }
    }
}

/// `spec` is the one that the engine's container gets. A Terragrunt unit may read all the outputs of its upstreams.
pub(super) async fn copies(run: &Run, spec: &StackSpec, may_be_unit: bool) -> anyhow::Result<Copies> {
    let (mut copies, mut wanted) = (Copies::default(), Wanted::default());
    for used in references::of(spec).into_iter().filter(|used| used.field != "spec.runner.volumes") {
        match (used.kind, used.key) {
            (Kind::Secret, Some(key)) => wanted.key(used.name, key.into()),
            (Kind::Secret, None) => wanted.whole(used.name),
            (Kind::ConfigMap, _) if used.field.starts_with("spec.runner") => {}
            (Kind::ConfigMap, _) => {
                run.cluster.get::<ConfigMap>(used.name).await?.inspect(|map| copies.put("ConfigMap", used.name, map));
            }
        }
    }
    want_mounted(spec, &mut wanted);
    for source in flux::sources(&spec.sources) {
        inputs::flux::object(run, source).await?.inspect(|object| copies.put(source.kind.name(), &source.name, object));
    }
    for entry in spec.vars_from.iter().filter_map(|entry| entry.stack.as_ref()) {
        let secret = names::outputs_secret(&entry.name);
        if entry.outputs.is_empty() {
            wanted.whole(&secret);
        }
        entry.outputs.keys().for_each(|output| wanted.key(&secret, names::output_key(output)));
        if spec.mode == Mode::Plan {
            wanted.whole(&names::planned_outputs_secret(&entry.name));
            copy_stack(run, &entry.name, &mut copies).await?;
        }
    }
    let (mut seen, mut due) = (BTreeSet::new(), if may_be_unit { upstream::names(spec) } else { Vec::new() });
    while let Some(name) = due.pop() {
        if seen.insert(name.clone()) {
            wanted.whole(&names::outputs_secret(&name));
            due.extend(copy_stack(run, &name, &mut copies).await?.iter().flat_map(upstream::names));
        }
    }

    for (name, keys) in wanted.0 {
        let Some(mut secret) = run.cluster.get::<Secret>(&name).await? else { continue };
        if let (Some(keys), Some(data)) = (keys, &mut secret.data) {
            data.retain(|key, _| keys.contains(key));
        }
        copies.put("Secret", &name, &secret);
    }
    Ok(copies)
}

/// The container has these as files. It needs their values only to keep them out of its log.
fn want_mounted(spec: &StackSpec, wanted: &mut Wanted) {
    let mounts = &spec.runner.volume_mounts;
    for volume in &spec.runner.volumes {
        let is_mounted_whole = mounts.iter().any(|mount| mount.name == volume.name && mount.sub_path.is_none());
        let Some(secret) = volume.secret.as_ref().filter(|_| is_mounted_whole) else { continue };
        let name = secret.secret_name.as_deref().unwrap_or_default();
        match &secret.items {
            Some(items) => items.iter().for_each(|item| wanted.key(name, item.key.clone())),
            None => wanted.whole(name),
        }
    }
}

async fn copy_stack(run: &Run, name: &str, copies: &mut Copies) -> anyhow::Result<Option<StackSpec>> {
    let found = run.cluster.get_untyped(&ApiResource::erase::<Stack>(&()), name).await.map_err(plain)?;
    let Some(stack) = found else { return Ok(None) };
    copies.put("Stack", name, &stack);
    Ok(json::from_value(&stack.data["spec"]).ok())
}
