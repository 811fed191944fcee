//! Passes the engine's calls during a plan on to processes of the real provider.
//!
//! The engine opens a connection wherever it would have started a process. A process holds one configuration, such as
//! an account and a region, so each connection that configures the provider gets a process to itself.

use std::{
    ffi::OsStr,
    fs, mem,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use anyhow::{Context, ensure};
use hyper::{Request, Response, body::Incoming};
use tokio::{
    process::Command,
    sync::{Mutex, OnceCell},
};

use super::launcher::{Launcher, Provider};

/// It names providers that run already. The engine neither checksums nor starts those.
pub(super) const ATTACH_VARIABLE: &str = "TF_REATTACH_PROVIDERS";
/// How the methods begin that the engine calls on a provider that it has not configured.
const NEEDING_NO_CONFIGURATION: [&str; 6] = ["Validate", "Prepare", "Get", "CallFunction", "MoveResourceState", "Stop"];
/// So begins that method's name in both protocols.
const CONFIGURE: &str = "Configure";

/// A process that starts when it is first called.
type Process = Arc<OnceCell<Provider>>;

pub(super) struct Relay {
    program: PathBuf,
    /// With the id of the engine's process, which is the first that calls.
    launcher: OnceCell<(i32, Launcher)>,
    /// It serves all connections that have no configuration, until one of them takes it.
    spare: Mutex<Process>,
    /// The first thing that has gone wrong here.
    fault: OnceLock<String>,
}

/// One connection of the engine.
pub(super) struct Caller {
    process_id: i32,
    /// Its own process, once it has configured one.
    own: OnceCell<Process>,
}

impl Caller {
    pub(super) fn new(process_id: i32) -> Self {
        Self { process_id, own: OnceCell::new() }
    }
}

impl Relay {
    pub(super) fn new(program: PathBuf) -> Self {
        Self { program, launcher: OnceCell::new(), spare: Mutex::default(), fault: OnceLock::new() }
    }

    /// There is no response after a fault, which [`Self::stop`] then tells.
    pub(super) async fn forward(&self, caller: &Caller, request: Request<Incoming>) -> Option<Response<Incoming>> {
        let forward = async {
            let launcher = self.launcher_for(caller.process_id).await?;
            let process = self.process_for(caller, request.uri().path().rsplit('/').next().unwrap_or_default()).await?;
            process.get_or_try_init(|| launcher.start()).await?.clone().forward(request).await
        };
        forward.await.inspect_err(|error| self.note_fault(error)).ok()
    }

    pub(super) fn note_fault(&self, error: &anyhow::Error) {
        self.fault.get_or_init(|| format!("{error:#}"));
    }

    async fn launcher_for(&self, process_id: i32) -> anyhow::Result<&Launcher> {
        let first = async || anyhow::Ok((process_id, Launcher::new(as_child_of(process_id, &self.program)?)));
        let (engine, launcher) = self.launcher.get_or_try_init(first).await?;
        // An engine that a data source runs inherits the address, and may want another version of the provider.
        ensure!(*engine == process_id, "a second engine has called");
        Ok(launcher)
    }

    async fn process_for(&self, Caller { own, .. }: &Caller, method: &str) -> anyhow::Result<Process> {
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

    /// Ends the providers. It fails if a call may have gone unanswered, which a `try` or a `check` block would hide.
    pub(super) async fn stop(&self) -> anyhow::Result<()> {
        let has_lost_one = match self.launcher.get() {
            Some((_, launcher)) => launcher.stop_all().await,
            None => false,
        };
        ensure!(!has_lost_one, "its process has ended early");
        self.fault.get().map_or(Ok(()), |fault| Err(anyhow::anyhow!("{fault}")))
    }
}

/// `program` as the engine would start it. An image's `tofu` may be a wrapper that sets credentials, so the runner's own
/// environment could lead to another account.
fn as_child_of(engine: i32, program: &Path) -> anyhow::Result<Command> {
    let environment = fs::read(format!("/proc/{engine}/environ")).context("cannot read the engine's environment")?;
    let variables = environment.split(|byte| *byte == 0).filter_map(|entry| {
        let equals = entry.iter().position(|byte| *byte == b'=')?;
        Some((OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..])))
    });
    let mut command = Command::new(program);
    command.env_clear().envs(variables).env_remove(ATTACH_VARIABLE);
    command.current_dir(fs::read_link(format!("/proc/{engine}/cwd"))?);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn no_two_configurations_share_a_process_and_nothing_is_read_without_one() {
        let relay = Relay::new("never-started".into());
        let [validating, east, west] = [1; 3].map(Caller::new);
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

    #[tokio::test]
    async fn a_provider_gets_what_the_engine_has_and_no_other_program_is_served() {
        let folder = tempfile::tempdir().unwrap();
        let mut sleep = Command::new("sleep");
        sleep.arg("60").env("AWS_PROFILE", "a=b").env(ATTACH_VARIABLE, "{}").env_remove("HOME");
        let engine = sleep.current_dir(&folder).kill_on_drop(true).spawn().unwrap();
        let process = i32::try_from(engine.id().unwrap()).unwrap();
        // The process has its environment only once it runs.
        while !fs::read(format!("/proc/{process}/environ")).unwrap().contains(&b'=') {
            tokio::task::yield_now().await;
        }

        let mut command = as_child_of(process, Path::new("sh")).unwrap();
        let script = format!("echo $AWS_PROFILE ${{{ATTACH_VARIABLE}-none}} ${{HOME-none}} $(pwd -P)");
        let printed = String::from_utf8(command.args(["-c", &script]).output().await.unwrap().stdout).unwrap();
        assert_eq!(printed, format!("a=b none none {}\n", folder.path().canonicalize().unwrap().display()));

        let relay = Relay::new("never-started".into());
        assert!(relay.launcher_for(process).await.is_ok() && relay.launcher_for(process).await.is_ok());
        assert!(relay.launcher_for(std::process::id().try_into().unwrap()).await.is_err());
    }
}
