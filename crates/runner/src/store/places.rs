//! Keeps the list of runs that have a place in a queue in a Lease, by compare-and-swap.

use anyhow::{Context, ensure};
use k8s_openapi::api::coordination::v1::Lease;
use kube::{
    ResourceExt,
    api::{DeleteParams, ObjectMeta, PostParams, Preconditions},
};
use serde_json::json;
use terrace_core::{
    api::names,
    stack::run::places::{PLACES_VERSION, Places, StoredPlaces},
};

use crate::pod::{
    Run,
    cluster::{is_race, patiently, plain},
};

const ANNOTATION: &str = "terrace.dev/places";

pub(crate) async fn read(run: &Run, queue: &str) -> anyhow::Result<StoredPlaces> {
    let name = names::queue_lease(queue);
    let Some(lease) = run.cluster.get::<Lease>(&name).await? else { return Ok(StoredPlaces::default()) };
    let places = lease.annotations().get(ANNOTATION).and_then(|text| serde_json::from_str::<Places>(text).ok());
    let places = places.with_context(|| format!("Lease {name} is not a queue's list of places. Delete it"))?;
    ensure!(places.version == PLACES_VERSION, "a newer Terrace has written Lease {name}");
    Ok(StoredPlaces { places, version: lease.resource_version() })
}

/// Returns false if the Lease is no longer at that version.
pub(crate) async fn write(run: &Run, queue: &str, stored: &StoredPlaces) -> anyhow::Result<bool> {
    let (api, name) = (run.cluster.api::<Lease>(), names::queue_lease(queue));
    let metadata = ObjectMeta {
        name: Some(name.clone()),
        resource_version: stored.version.clone(),
        labels: Some(
            [(names::QUEUE_LABEL, queue), names::NO_BACKUP_LABEL].map(|(key, value)| (key.into(), value.into())).into(),
        ),
        annotations: Some([(ANNOTATION.into(), json!(stored.places).to_string())].into()),
        ..ObjectMeta::default()
    };
    let (lease, options) = (Lease { metadata, spec: None }, PostParams::default());
    let as_read = Preconditions { uid: None, resource_version: stored.version.clone() };
    let written = patiently(async || match stored.version {
        None => api.create(&options, &lease).await.map(drop),
        Some(_) if stored.places.holders.is_empty() => {
            api.delete(&name, &DeleteParams::default().preconditions(as_read.clone())).await.map(drop)
        }
        Some(_) => api.replace(&name, &options, &lease).await.map(drop),
    });
    match written.await {
        Ok(()) => Ok(true),
        Err(error) if is_race(&error) => Ok(false),
        Err(error) => Err(plain(error)).with_context(|| format!("cannot write Lease {name}")),
    }
}
