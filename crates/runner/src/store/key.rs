//! Keeps the random key of a Stack's digests in a Secret.

use std::collections::BTreeMap;

use anyhow::Context;
use terrace_core::{api::names, plan::identity::Key};

use crate::pod::{
    Run,
    cluster::{OwnSecret, data_of},
};

pub(crate) const ROLE: &str = "key";

pub(crate) async fn load(run: &Run) -> anyhow::Result<Option<Key>> {
    let stored = run.cluster.own_secret(&names::key_secret(&run.assignment.stack)).await?;
    Ok(stored.and_then(|secret| Key::new(data_of(&secret).get("key")?)))
}

fn random_bytes() -> anyhow::Result<[u8; 32]> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).ok().context("no source of randomness")?;
    Ok(bytes)
}

/// For the plan of a Stack that does not exist yet.
pub(crate) fn throwaway() -> anyhow::Result<Key> {
    Key::new(&random_bytes()?).context("the key is too short")
}

/// The key of the Stack's digests, made at random by its first run.
pub(crate) async fn load_or_make(run: &Run) -> anyhow::Result<Key> {
    if let Some(key) = load(run).await? {
        return Ok(key);
    }
    let name = names::key_secret(&run.assignment.stack);
    let bytes = random_bytes()?;
    let data = [("key".into(), bytes.into())].into();
    run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations: BTreeMap::new() }).await?;
    Key::new(&bytes).context("the key is too short")
}
