//! Reads the artifacts of Flux's sources. The server and the runner both use it, so they agree on their version.

use serde::Deserialize;

use crate::{
    api::{
        names,
        stack::{FluxKind, FluxSource, Source},
    },
    wire::observed::Objects,
};

pub const API_VERSION: &str = FluxKind::API_VERSION;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Artifact {
    pub url: String,
    /// As `ALGORITHM:CHECKSUM`, of the archive.
    pub digest: String,
    pub revision: String,
}

#[derive(Default, Deserialize)]
pub struct Status {
    artifact: Option<Artifact>,
}

pub fn sources(all: &[Source]) -> impl Iterator<Item = &FluxSource> {
    all.iter().filter_map(|source| source.flux.as_ref())
}

/// The artifact in the `status` of `source`, which has none if it does not exist. The error is for the user.
pub fn artifact(source: &FluxSource, status: Option<Status>) -> Result<Artifact, String> {
    let status = status.ok_or_else(|| format!("{source} does not exist. Create it, or change spec.sources."))?;
    status.artifact.filter(|artifact| !artifact.url.is_empty() && !artifact.digest.is_empty()).ok_or_else(|| {
        let (resource, name) = (source.kind.resource(), &source.name);
        format!("{source} has no artifact yet: see `kubectl describe {resource}.source.toolkit.fluxcd.io {name}`.")
    })
}

fn artifact_in(source: &FluxSource, related: &Objects) -> Result<Artifact, String> {
    let found = related.find(API_VERSION, source.kind.name(), &source.name);
    artifact(source, found.map(|object| object.status().unwrap_or_default()))
}

pub fn missing(all: &[Source], related: &Objects) -> Option<String> {
    sources(all).find_map(|source| artifact_in(source, related).err())
}

/// Only the digests count: Flux rewrites the rest of a status when nothing has changed.
pub fn version(artifacts: &[Artifact]) -> String {
    if artifacts.is_empty() {
        return String::new();
    }
    names::digest(artifacts.iter().map(|artifact| artifact.digest.as_str()), 16)
}

pub fn version_in(all: &[Source], related: &Objects) -> String {
    version(&sources(all).map(|source| artifact_in(source, related).unwrap_or_default()).collect::<Vec<_>>())
}
