//! Reads and writes the states that are kept beside the backend: the one that a run rescued, and those that a push
//! replaced. Both are in the runner's format for a rescue, which is gzip in parts.

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    ResourceExt,
    api::{DeleteParams, ObjectMeta},
};
use terrace_core::api::names;
use terrace_runner::{
    pod::{ownership, tree::gunzip},
    store::rescued::{self, Part},
};

use crate::{
    cluster::{our_post, plain},
    stack::Stack,
};

pub(super) struct Kept {
    /// What the names of its Secrets begin with.
    pub(super) name: String,
    parts: Vec<Secret>,
}

/// Oldest first.
pub(super) async fn list(stack: &Stack, role: &str) -> anyhow::Result<Vec<Kept>> {
    let listed = stack.cluster.api::<Secret>().list(&ownership::with_role(&stack.target.name, role)).await;
    let mut secrets = listed.map_err(plain).context("cannot list Secrets")?.items;
    secrets.retain(|secret| stack.owns(secret));
    let mut all: Vec<Kept> = rescued::by_copy(secrets).into_iter().map(|(name, parts)| Kept { name, parts }).collect();
    all.sort_by_key(|kept| kept.parts[0].creation_timestamp());
    Ok(all)
}

/// Keeps a state that is about to be replaced, and returns the copy's name.
pub(super) async fn keep(stack: &Stack, packed: &[u8]) -> anyhow::Result<String> {
    let own = &stack.target.name;
    let name = names::replaced_state(own, Timestamp::now());
    // Last first, so that a copy which lacks a part is told by its names.
    for (index, Part { data, annotations }) in rescued::split(packed).into_iter().enumerate().rev() {
        let name = Some(format!("{name}-{index:03}"));
        let mut metadata = ObjectMeta { name, annotations: Some(annotations), ..ObjectMeta::default() };
        ownership::mark(own, &mut metadata, names::REPLACED_ROLE);
        let data = Some(data.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
        let created = stack.cluster.api().create(&our_post(), &Secret { metadata, data, ..Secret::default() }).await;
        created.map_err(plain).context("cannot keep a copy of the present state, so it was not replaced")?;
    }
    Ok(name)
}

impl Kept {
    /// The first part is written last, so a copy that has it is whole.
    pub(super) fn has_start(&self) -> bool {
        self.parts[0].name_any().ends_with("-000")
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        self.parts.iter().map(ResourceExt::name_any).collect()
    }

    pub(super) fn read(&self) -> anyhow::Result<String> {
        let packed = rescued::join(&self.parts)
            .with_context(|| format!("{} is in a format that this Terrace cannot read", self.name))?;
        gunzip(&packed).with_context(|| format!("the state in the Secrets {} is not whole", self.secrets().join(" ")))
    }

    pub(super) async fn delete(&self, stack: &Stack) -> anyhow::Result<()> {
        for name in self.secrets() {
            let deleted = stack.cluster.api::<Secret>().delete_opt(&name, &DeleteParams::default()).await;
            deleted.map_err(plain).with_context(|| format!("cannot delete Secret {name}"))?;
        }
        Ok(())
    }
}
