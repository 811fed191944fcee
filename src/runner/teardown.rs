//! Removes what Terrace kept for a Stack, once its resources are gone.

use k8s_openapi::api::{coordination::v1::Lease, core::v1::Secret};

use super::{Run, backend, baseline, cluster::data_of, flow, outputs, review, saved, state::State, tree};

pub async fn remove_own_objects(run: &Run, state_secret: Option<&str>) -> anyhow::Result<()> {
    if let Some(name) = state_secret {
        remove_empty_state(run, name).await?;
    }
    for role in [outputs::ROLE, review::ROLE, saved::ROLE, baseline::ROLE, flow::KEY_ROLE] {
        for secret in run.cluster.own_secrets(role).await? {
            run.cluster.delete(&secret).await?;
        }
    }
    Ok(())
}

/// A state is deleted only on the evidence of its own Secret: readable, without resources, and not locked.
async fn remove_empty_state(run: &Run, name: &str) -> anyhow::Result<()> {
    let lease = run.cluster.get::<Lease>(&backend::lease_name(name)).await?;
    if lease.as_ref().and_then(|lease| lease.spec.as_ref()?.holder_identity.as_ref()).is_some() {
        return Ok(());
    }
    if let Some(secret) = run.cluster.get::<Secret>(name).await? {
        let json = data_of(&secret)
            .get(backend::STATE_KEY)
            .and_then(|packed| tree::gunzip(packed).ok())
            .filter(|json| json.contains("\"resources\""));
        if json.and_then(|json| State::parse(&json).ok()).is_none_or(|state| state.resource_count() > 0) {
            return Ok(());
        }
        run.cluster.delete(&secret).await?;
    }
    match lease {
        Some(lease) => run.cluster.delete(&lease).await,
        None => Ok(()),
    }
}
