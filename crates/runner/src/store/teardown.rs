//! Removes what Terrace kept for a Stack, once its resources are gone.

use k8s_openapi::api::{coordination::v1::Lease, core::v1::Secret};
use terrace_core::api::stack::record::{Record, StateIdentity};

use super::{archive, baseline, debug_log, key, outputs, plan, saved};
use crate::{
    engine::{kube_state, state::State, state_file::StateFile},
    pod::{Run, tree},
};

pub(crate) async fn remove_own_objects(run: &Run, record: &Record) -> anyhow::Result<()> {
    if let Some(name) = &record.state_secret {
        remove_empty_state(run, name, record.state.as_ref()).await?;
    }
    // A Stack that stays keeps its history.
    let history = record.active.as_ref().is_some_and(|run| run.for_deletion).then_some(archive::ROLE);
    for role in
        [outputs::ROLE, plan::ROLE, saved::ROLE, baseline::ROLE, debug_log::ROLE, key::ROLE].into_iter().chain(history)
    {
        for secret in run.cluster.own_secrets(role).await? {
            run.cluster.delete(&secret).await?;
        }
    }
    Ok(())
}

/// A state is deleted only on the evidence of its own Secret: it has no resources, and is not locked.
async fn remove_empty_state(run: &Run, name: &str, known: Option<&StateIdentity>) -> anyhow::Result<()> {
    let lease = run.cluster.get::<Lease>(&kube_state::lease_name(name)).await?;
    if lease.as_ref().and_then(kube_state::lock_id).is_some() {
        return Ok(());
    }
    if let Some(secret) = run.cluster.get::<Secret>(name).await? {
        let json = kube_state::packed_in(&secret).and_then(|packed| tree::gunzip(packed).ok());
        if !json.is_some_and(|json| is_empty(&json, known)) {
            return Ok(());
        }
        run.cluster.delete(&secret).await?;
    }
    match lease {
        Some(lease) => run.cluster.delete(&lease).await,
        None => Ok(()),
    }
}

fn is_empty(json: &str, known: Option<&StateIdentity>) -> bool {
    match StateFile::parse_encrypted(json) {
        Some(encrypted) => encrypted.is_known_to_be_empty(known),
        None => json.contains("\"resources\"") && State::parse(json).is_ok_and(|state| state.resource_count() == 0),
    }
}
