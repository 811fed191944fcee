//! Takes and releases the `kubernetes` backend's lock, which is a Lease, as the engines do.

use anyhow::{Context, bail};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::{ResourceExt, api::ObjectMeta};
use serde::Deserialize;
use serde_json::json;
use terrace_runner::{
    engine::{
        diagnostics::Lock,
        kube_state::{self, lease_name},
    },
    pod::{cluster::is_race, host_name},
};

use super::store::Store;
use crate::cluster::{find, our_post, plain};

const INFO: &str = "app.terraform.io/lock-info";

/// What the holder has written about itself in the annotation [`INFO`].
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Info {
    who: Option<String>,
    created: Option<String>,
}

fn lock_in(lease: &Lease) -> Option<Lock> {
    let id = kube_state::lock_id(lease)?.into();
    let info: Info = serde_json::from_str(lease.annotations().get(INFO).map_or("", String::as_str)).unwrap_or_default();
    let [who, created] = [info.who, info.created].map(|it| it.as_deref().unwrap_or("(unknown)").replace('\n', " "));
    Some(Lock { id, who, created })
}

pub(super) async fn holder(store: &Store) -> anyhow::Result<Option<Lock>> {
    Ok(find(&store.leases, &lease_name(&store.name)).await?.as_ref().and_then(lock_in))
}

/// Returns the id of the lock that it took, or the lock that is in the way.
pub(super) async fn take(store: &Store, operation: &str) -> anyhow::Result<Result<String, Lock>> {
    let name = lease_name(&store.name);
    let mut random = [0; 16];
    getrandom::fill(&mut random).ok().context("no source of randomness")?;
    let id = hex::encode(random);
    let user = std::env::var("USER").unwrap_or_else(|_| "terrace".into());
    let who = format!("{user}@{}", host_name());
    let info = json!({"ID": id, "Operation": operation, "Who": who, "Created": Timestamp::now()});
    for _ in 0..5 {
        let found = find(&store.leases, &name).await?;
        if let Some(lock) = found.as_ref().and_then(lock_in) {
            return Ok(Err(lock));
        }
        let metadata =
            ObjectMeta { name: Some(name.clone()), labels: Some(store.labels.clone()), ..ObjectMeta::default() };
        let mut lease = found.clone().unwrap_or(Lease { metadata, spec: None });
        lease.annotations_mut().insert(INFO.into(), info.to_string());
        lease.spec.get_or_insert_default().holder_identity = Some(id.clone());
        let written = match found {
            Some(_) => store.leases.replace(&name, &our_post(), &lease).await,
            None => store.leases.create(&our_post(), &lease).await,
        };
        match written {
            Ok(_) => return Ok(Ok(id)),
            Err(error) if is_race(&error) => {}
            Err(error) => return Err(plain(error)).context("cannot take the state's lock"),
        }
    }
    bail!("cannot take the state's lock: Lease {name} keeps changing")
}

/// Releases the lock `id` and no other. Returns whether that one was still held.
pub(super) async fn release(store: &Store, id: &str) -> anyhow::Result<bool> {
    let name = lease_name(&store.name);
    let found = find(&store.leases, &name).await?;
    let Some(mut lease) = found.filter(|lease| kube_state::lock_id(lease) == Some(id)) else {
        return Ok(false);
    };
    lease.annotations_mut().remove(INFO);
    lease.spec.get_or_insert_default().holder_identity = None;
    // Its resource version makes this fail if the lock has changed hands since it was read.
    let written = store.leases.replace(&name, &our_post(), &lease).await;
    written.map(|_| true).map_err(plain).context("cannot release the state's lock")
}
