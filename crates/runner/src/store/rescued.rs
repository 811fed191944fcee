//! Keeps a copy of a state that the backend has not taken, in Secrets.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use terrace_core::api::names;
use tokio::time::timeout;

use crate::pod::{Run, cluster::OwnSecret};

/// How long one write to the API server may take, so that the backend is tried soon if only the API server is away.
pub(crate) const WRITE_LIMIT: Duration = Duration::from_secs(10);
pub const PART_KEY: &str = "part";

/// The annotation with the format's version.
pub const FORMAT: (&str, &str) = ("terrace.dev/format", "1");

pub const PART_BYTES: usize = 900 * 1024;

/// Writes the gzipped state, in as many parts as it needs. Returns the names of their Secrets.
pub async fn save(run: &Run, packed: &[u8]) -> anyhow::Result<Vec<String>> {
    let mut written = Vec::new();
    for (name, part) in parts(run, packed) {
        let secret = OwnSecret {
            name: &name,
            role: names::RESCUE_ROLE,
            data: [(PART_KEY.into(), part.into())].into(),
            annotations: BTreeMap::from([(FORMAT.0.into(), FORMAT.1.into())]),
        };
        timeout(WRITE_LIMIT, run.cluster.put(secret)).await.context("the API server does not answer")??;
        written.push(name);
    }
    Ok(written)
}

/// Removes this run's copy, and no other: each holds a state that the backend has never had.
pub async fn remove(run: &Run, packed: &[u8]) -> anyhow::Result<()> {
    for (name, _) in parts(run, packed) {
        if let Some(secret) = run.cluster.own_secret(&name).await? {
            run.cluster.delete(&secret).await?;
        }
    }
    Ok(())
}

/// The names of the Secrets of this run's copy, each with its part.
fn parts<'a>(run: &Run, packed: &'a [u8]) -> Vec<(String, &'a [u8])> {
    let name = |index: usize| names::rescue_secret(&run.assignment.stack, run.assignment.number, index);
    packed.chunks(PART_BYTES).enumerate().map(|(index, part)| (name(index), part)).collect()
}
