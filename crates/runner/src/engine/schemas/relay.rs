//! Passes the engine's calls during a plan on to processes of the real provider.
//!
//! The engine opens a connection wherever it would have started a process. A process holds one configuration, such as
//! an account and a region, so each connection that configures the provider gets a process to itself.

use std::{mem, sync::Arc};

use anyhow::ensure;
use hyper::{Request, Response, body::Incoming};
use tokio::sync::{Mutex, OnceCell};

use super::launcher::{Launcher, Provider};

/// How the methods begin that the engine calls on a provider that it has not configured.
const NEEDING_NO_CONFIGURATION: [&str; 5] = ["Validate", "Prepare", "Get", "CallFunction", "Stop"];
/// So begins that method's name in both protocols. `ConfigureStateStore` is called only after it.
const CONFIGURE: &str = "Configure";

/// A process that starts when it is first called.
type Process = Arc<OnceCell<Provider>>;

pub(super) struct Relay {
    launcher: Launcher,
    /// It serves all connections that have no configuration, until one of them takes it.
    spare: Mutex<Process>,
}

/// What is kept for one connection of the engine: its own process, once it has configured one.
#[derive(Default)]
pub(super) struct Caller(OnceCell<Process>);

impl Relay {
    pub(super) fn new(launcher: Launcher) -> Self {
        Self { launcher, spare: Mutex::default() }
    }

    pub(super) async fn forward(
        &self,
        caller: &Caller,
        request: Request<Incoming>,
    ) -> anyhow::Result<Response<Incoming>> {
        let method = request.uri().path().rsplit('/').next().unwrap_or_default();
        let process = self.process_for(caller, method).await?;
        process.get_or_try_init(|| self.launcher.start()).await?.clone().forward(request).await
    }

    async fn process_for(&self, Caller(own): &Caller, method: &str) -> anyhow::Result<Process> {
        if method.starts_with(CONFIGURE) {
            own.get_or_init(async || mem::take(&mut *self.spare.lock().await)).await;
        }
        if let Some(own) = own.get() {
            return Ok(own.clone());
        }
        // An engine that has lost its connection opens another, and must not plan with a provider's defaults then.
        let is_harmless = NEEDING_NO_CONFIGURATION.iter().any(|start| method.starts_with(start));
        ensure!(is_harmless, "{method} was called before the provider was configured");
        Ok(self.spare.lock().await.clone())
    }

    pub(super) async fn stop(&self) {
        self.launcher.stop_all().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_two_configurations_share_a_process_and_nothing_is_read_without_one() {
        let relay = Relay::new(Launcher::new(tokio::process::Command::new("never-started")));
        let [validating, east, west] = [(); 3].map(|()| Caller::default());
        let process = async |caller, method| relay.process_for(caller, method).await.unwrap();

        let first = process(&validating, "ValidateResourceConfig").await;
        assert!(Arc::ptr_eq(&first, &process(&west, "PrepareProviderConfig").await));
        assert!(Arc::ptr_eq(&first, &process(&east, "Configure").await));
        let second = process(&west, "ConfigureProvider").await;
        assert!(!Arc::ptr_eq(&first, &second));
        for method in ["ReadResource", "ValidateResourceConfig", "Stop"] {
            assert!(Arc::ptr_eq(&first, &process(&east, method).await));
            assert!(Arc::ptr_eq(&second, &process(&west, method).await));
        }
        let third = process(&validating, "CallFunction").await;
        assert!(!Arc::ptr_eq(&third, &first) && !Arc::ptr_eq(&third, &second));
        for method in ["ReadResource", "PlanResourceChange", "ReadDataSource", "SomethingNew"] {
            assert!(relay.process_for(&validating, method).await.is_err(), "{method}");
        }
    }
}
