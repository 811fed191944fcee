//! Makes a runner's first contact with the API server.
//!
//! A runner that cannot get through has one way to tell the Stack: to exit. Before its claim it has nothing to lose by
//! that, so it gives up soon. Once it has been answered, it waits out an outage as [`super::cluster::patiently`] does.

use std::time::Duration;

use terrace_core::job::NoContact;
use tokio::time::{Instant, sleep, timeout};

use super::cluster::{Cluster, Complaints, cause_of};

/// Long enough for a sidecar or a network policy to become ready after the Pod has started.
const PATIENCE: Duration = Duration::from_secs(40);
/// A firewall that drops packets gives no error, so only this limit shows it.
const CALL_LIMIT: Duration = Duration::from_secs(8);

#[derive(Debug, thiserror::Error)]
#[error("{} (at {address}: {cause}). {}", kind.problem(), kind.advice())]
pub(crate) struct Failure {
    pub kind: NoContact,
    address: String,
    cause: String,
}

pub(crate) async fn establish(cluster: &Cluster) -> Result<(), Failure> {
    let deadline = Instant::now() + PATIENCE;
    let mut complaints = Complaints::default();
    loop {
        let cause = match timeout(CALL_LIMIT, cluster.ping()).await {
            // A refusal is an answer too. The claim will meet it again, and report it.
            Ok(Ok(()) | Err(kube::Error::Api(_))) => {
                complaints.end();
                return Ok(());
            }
            Ok(Err(error)) => cause_of(&error),
            Err(_) => format!("no answer in {} s", CALL_LIMIT.as_secs()),
        };
        complaints.add(&cause);
        if Instant::now() >= deadline {
            let kind = if cause.contains("certificate") { NoContact::Untrusted } else { NoContact::Unreachable };
            return Err(Failure { kind, address: cluster.address.clone(), cause });
        }
        sleep(Duration::from_secs(1)).await;
    }
}
