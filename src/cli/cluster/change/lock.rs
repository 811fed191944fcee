//! The `kubernetes` backend's lock, which is a Lease.

use anyhow::{Context, bail};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use kube::{ResourceExt, api::ObjectMeta};
use serde_json::{Value, json};
use terrace_runner::{
    engine::{diagnostics::Lock, kube_state::lease_name},
    pod::cluster::is_race,
};

use super::{
    stack::{as_cli, find},
    store::Store,
};
use crate::cli::cluster::connection::plain;

const INFO: &str = "app.terraform.io/lock-info";

fn lock_in(lease: &Lease) -> Option<Lock> {
    let id = lease.spec.as_ref()?.holder_identity.clone()?;
    let info: Value =
        lease.annotations().get(INFO).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let field = |name: &str| info[name].as_str().unwrap_or("(unknown)").replace('\n', " ");
    Some(Lock { id, who: field("Who"), created: field("Created") })
}

pub fn describe(Lock { id, who, created }: &Lock) -> String {
    format!("locked by {who}, since {created} (lock {id})")
}

pub async fn holder(store: &Store) -> anyhow::Result<Option<Lock>> {
    Ok(find(&store.leases, &lease_name(&store.name)).await?.as_ref().and_then(lock_in))
}

/// Returns the id of the lock that it took, or the lock that is in the way.
pub async fn take(store: &Store, operation: &str) -> anyhow::Result<Result<String, Lock>> {
    let name = lease_name(&store.name);
    let mut random = [0; 16];
    getrandom::fill(&mut random).ok().context("no source of randomness")?;
    let id = hex::encode(random);
    let user = std::env::var("USER").unwrap_or_else(|_| "terrace".into());
    let who = format!("{user}@{}", rustix::system::uname().nodename().to_string_lossy());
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
            Some(_) => store.leases.replace(&name, &as_cli(), &lease).await,
            None => store.leases.create(&as_cli(), &lease).await,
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
pub async fn release(store: &Store, id: &str) -> anyhow::Result<bool> {
    let name = lease_name(&store.name);
    let found = find(&store.leases, &name).await?;
    let Some(mut lease) = found.filter(|lease| lock_in(lease).is_some_and(|lock| lock.id == id)) else {
        return Ok(false);
    };
    lease.annotations_mut().remove(INFO);
    lease.spec.get_or_insert_default().holder_identity = None;
    // Its resource version makes this fail if the lock has changed hands since it was read.
    let written = store.leases.replace(&name, &as_cli(), &lease).await;
    written.map(|_| true).map_err(plain).context("cannot release the state's lock")
}
