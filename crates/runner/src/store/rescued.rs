//! Keeps a copy of a state that the backend has not taken, in Secrets.
//!
//! The stored format is the gzipped state, cut into parts. The command line reads and writes it through this module.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use terrace_core::api::names;
use tokio::time::timeout;

use crate::pod::{
    Run,
    cluster::{Data, OwnSecret, data_of},
    tree,
};

/// How long one write to the API server may take, so that the backend is tried soon if only the API server is away.
pub(crate) const WRITE_LIMIT: Duration = Duration::from_secs(10);
const PART_KEY: &str = "part";
const PART_BYTES: usize = 900 * 1024;
/// The annotation with the format's version.
pub(crate) const FORMAT: (&str, &str) = ("terrace.dev/format", "1");

/// What one Secret of a copy holds.
pub struct Part {
    pub data: Data,
    pub annotations: BTreeMap<String, String>,
}

pub fn split(packed: &[u8]) -> Vec<Part> {
    let part = |bytes: &[u8]| Part {
        data: [(PART_KEY.into(), bytes.into())].into(),
        annotations: [(FORMAT.0.into(), FORMAT.1.into())].into(),
    };
    packed.chunks(PART_BYTES).map(part).collect()
}

/// The gzipped state in `parts`, which are in the order of their names. There is none if a part is of another version.
pub fn join(parts: &[Secret]) -> Option<Vec<u8>> {
    let mut packed = Vec::new();
    for part in parts {
        if part.annotations().get(FORMAT.0)? != FORMAT.1 {
            return None;
        }
        packed.extend(data_of(part).remove(PART_KEY).unwrap_or_default());
    }
    Some(packed)
}

/// Writes the gzipped state, in as many parts as it needs. Returns the names of their Secrets.
pub(crate) async fn save(run: &Run, packed: &[u8]) -> anyhow::Result<Vec<String>> {
    let mut written = Vec::new();
    for (index, Part { data, annotations }) in split(packed).into_iter().enumerate() {
        let name = name_of_part(run, index);
        let secret = OwnSecret { name: &name, role: names::RESCUE_ROLE, data, annotations };
        timeout(WRITE_LIMIT, run.cluster.put(secret)).await.context("the API server does not answer")??;
        written.push(name);
    }
    Ok(written)
}

/// Removes this run's copy, and no other: each holds a state that the backend has never had.
pub(crate) async fn remove(run: &Run, packed: &[u8]) -> anyhow::Result<()> {
    for index in 0..packed.len().div_ceil(PART_BYTES) {
        if let Some(secret) = run.cluster.own_secret(&name_of_part(run, index)).await? {
            run.cluster.delete(&secret).await?;
        }
    }
    Ok(())
}

/// Whether `text` is one of the Stack's rescued states.
pub(crate) async fn has(run: &Run, text: &str) -> anyhow::Result<bool> {
    let copies = by_copy(run.cluster.own_secrets(names::RESCUE_ROLE).await?);
    let mut texts = copies.values().filter_map(|parts| tree::gunzip(&join(parts)?).ok());
    Ok(texts.any(|rescued| rescued.trim() == text.trim()))
}

/// The parts of each copy, in order, by what their names begin with.
pub fn by_copy(mut secrets: Vec<Secret>) -> BTreeMap<String, Vec<Secret>> {
    secrets.sort_by_key(ResourceExt::name_any);
    let mut copies = BTreeMap::<String, Vec<Secret>>::new();
    for secret in secrets {
        let name = secret.name_any();
        copies.entry(name.rsplit_once('-').map_or(&*name, |(start, _)| start).into()).or_default().push(secret);
    }
    copies
}

fn name_of_part(run: &Run, index: usize) -> String {
    names::rescue_secret(&run.assignment.stack, run.assignment.number, index)
}
