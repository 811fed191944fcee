//! Has the real Helm render a chart, and lets it write nothing.
//!
//! A dry run of `install` or `upgrade` gives what Helm would store, with `lookup` and the capabilities of the live
//! cluster. Its history is kept in memory, and is seeded with one earlier revision, so that `.Release.IsUpgrade` and
//! `.Release.Revision` are true. `helm template` would always say revision 1.

use std::{collections::BTreeSet, fs, time::Duration};

use serde_json::{Value, json};
use terrace_core::{
    api::release::{ReleaseSpec, tasks::Address},
    deploy::{FetchedChart, Helm, Rendering, helm_record},
    stack::run::{Attempt, Ending},
    text::json::items,
};

use super::world::{Fetched, RealWorld};
use crate::pod::{shell::Shell, tree};

/// Of fetching a chart with its dependencies, and of each rendering.
const TIME_LIMIT: Duration = Duration::from_mins(10);

/// Returns what Helm has printed, or else its own error.
pub(super) async fn run_helm(shell: &Shell<'_>, arguments: &[&str]) -> Attempt<String> {
    let output =
        shell.command("helm").args(arguments).kill_on_drop(true).output().await.map_err(|error| {
            match error.kind() {
                std::io::ErrorKind::NotFound => Ending::failed("There is no `helm` on the PATH"),
                _ => Ending::failed(format!("Cannot start `helm`: {error}")),
            }
        })?;
    let (printed, complained) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    if output.status.success() {
        return Ok(printed.into_owned());
    }
    // Helm tells of a repository that it cannot reach among its progress, and its error then only names that.
    let causes = printed
        .lines()
        .skip_while(|line| !line.starts_with("...Unable"))
        .take_while(|line| !line.starts_with("...Succ"))
        .skip(1);
    let error = complained.find("Error: ").map_or(&*complained, |start| &complained[start + "Error: ".len()..]);
    let error = ["INSTALLATION FAILED: ", "UPGRADE FAILED: "]
        .iter()
        .fold(error, |error, opening| error.trim_start_matches(opening));
    let error = error.split("\n\nUse --debug").next().unwrap_or_default().trim();
    // Scrubbing comes first, since a secret may have several lines.
    let said = shell.secrets.scrub(&[error].into_iter().chain(causes).collect::<Vec<_>>().join(" "));
    let said =
        said.replace(&format!("{}/", shell.folder.display()), "").split_whitespace().collect::<Vec<_>>().join(" ");
    Err(Ending::failed(if said.is_empty() {
        format!("Helm ended with {}, and said nothing", output.status)
    } else {
        format!("Helm: {said}")
    }))
}

async fn in_time<T>(work: impl Future<Output = Attempt<T>>) -> Result<T, String> {
    let done = tokio::time::timeout(TIME_LIMIT, work)
        .await
        .map_err(|_| "The chart was not fetched or rendered within 10 minutes")?;
    done.map_err(|ending| ending.message)
}

impl RealWorld {
    /// Runs `helm COMMAND RELEASE CHART FLAGS` with the rendering's values, and without any effect.
    async fn dry_run(&self, rendering: Rendering<'_>, command: &str, flags: &[&str]) -> Attempt<String> {
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let history = rendering.after.map(|number| {
            json!({"name": rendering.release, "namespace": rendering.namespace, "version": number, "info": {"status": "deployed"}, "chart": {"metadata": {}}})
        });
        fs::write(folder.path().join("history.json"), json!(Vec::from_iter(history)).to_string())?;
        let mut environment = self.environment.clone();
        environment.extend([
            ("HELM_DRIVER".into(), "memory".into()),
            ("HELM_MEMORY_DRIVER_DATA".into(), "history.json".into()),
        ]);

        let mut arguments = vec![
            command.into(),
            rendering.release.into(),
            self.chart()?,
            format!("--namespace={}", rendering.namespace),
        ];
        let has_server = self.access.is_some() || self.stand_in.is_some();
        arguments.push(if has_server { "--dry-run=server" } else { "--dry-run=client" }.into());
        if let Some(kubeconfig) = &self.stand_in {
            // It has no schemas. The real API server checks the objects later.
            arguments.extend([format!("--kubeconfig={}", kubeconfig.display()), "--disable-openapi-validation".into()]);
        }
        arguments.extend(self.access.iter().flat_map(|access| access.helm_flags.clone()));
        arguments.extend(rendering.skips_schema.then(|| "--skip-schema-validation".into()));
        for (index, values) in rendering.values.iter().enumerate() {
            fs::write(folder.path().join(format!("values-{index}.yaml")), values)?;
            arguments.push(format!("--values=values-{index}.yaml"));
        }
        let shell =
            Shell { secrets: &self.secrets, stop: &self.stop, folder: folder.path().into(), environment: &environment };
        run_helm(&shell, &arguments.iter().map(String::as_str).chain(flags.iter().copied()).collect::<Vec<_>>()).await
    }

    fn chart(&self) -> Attempt<String> {
        Ok(self.fetched.borrow().as_ref().ok_or_else(Ending::out_of_turn)?.chart.display().to_string())
    }

    async fn enabled_crds(&self, rendering: Rendering<'_>) -> Attempt<Vec<Value>> {
        let mut crds = self.objects_in(&run_helm(&self.shell(), &["show", "crds", &self.chart()?]).await?).await?;
        if crds.is_empty() {
            return Ok(crds);
        }
        // That list includes the subcharts which the values switch off. Only a rendering tells which those are.
        let is_upgrade = format!("--is-upgrade={}", rendering.after.is_some());
        let (rendering, flags) = (Rendering { after: None, ..rendering }, ["--include-crds", &is_upgrade]);
        let rendered = match self.dry_run(rendering, "template", &flags).await {
            Ok(rendered) => rendered,
            // A template may insist on one of these very kinds, and Helm can pretend to have them only without a cluster.
            Err(first) => {
                let kinds = format!("--api-versions={}", crds.iter().flat_map(kinds_of).collect::<Vec<_>>().join(","));
                let flags = [&flags[..], &["--dry-run=client", &kinds]].concat();
                self.dry_run(rendering, "template", &flags).await.map_err(|_| first)?
            }
        };
        let mut enabled: BTreeSet<Address> = self.objects_in(&rendered).await?.iter().map(Address::of).collect();
        crds.retain(|crd| enabled.remove(&Address::of(crd)));
        Ok(crds)
    }

    async fn objects_in(&self, stream: &str) -> Attempt<Vec<Value>> {
        helm_record::objects_in(&self.in_standard_yaml(stream).await?).map_err(Ending::failed)
    }

    /// The release that Helm would store.
    async fn record(&self, rendering: Rendering<'_>) -> Attempt<Value> {
        let command = if rendering.after.is_some() { "upgrade" } else { "install" };
        let printed = self.dry_run(rendering, command, &["--output=json"]).await?;
        let mut record: Value = serde_json::from_str(&printed).map_err(|_| {
            Ending::failed("Helm has printed something that is not JSON. Terrace needs Helm 3.13 or later")
        })?;
        let hooks = (0..items(&record["hooks"]).count()).map(|index| format!("/hooks/{index}/manifest"));
        for place in hooks.chain(["/manifest".into()]) {
            if let Some(Value::String(stream)) = record.pointer_mut(&place) {
                *stream = self.in_standard_yaml(stream).await?;
            }
        }
        Ok(record)
    }

    pub(super) fn shell(&self) -> Shell<'_> {
        Shell {
            secrets: &self.secrets,
            stop: &self.stop,
            folder: self.scratch.path().into(),
            environment: &self.environment,
        }
    }
}

/// What `.Capabilities.APIVersions` gains with a CRD.
fn kinds_of(crd: &Value) -> impl Iterator<Item = String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    items(&crd["spec"]["versions"]).flat_map(move |version| {
        let api_version = format!("{}/{}", text(&crd["spec"]["group"]), text(&version["name"]));
        [format!("{api_version}/{}", text(&crd["spec"]["names"]["kind"])), api_version]
    })
}

impl Helm for RealWorld {
    async fn fetch(&self, spec: &ReleaseSpec) -> Result<FetchedChart, String> {
        in_time(self.fetch_chart(spec)).await
    }

    fn read_source(&self, path: &str) -> Result<Vec<u8>, String> {
        let top = self.fetched.borrow().as_ref().and_then(|fetched| fetched.folder.path().canonicalize().ok());
        let sources = top.map(|top| Fetched::sources_in(&top)).unwrap_or_default();
        let file = tree::resolve(&sources, &sources.join(path)).and_then(|file| fs::read(file).ok());
        file.ok_or_else(|| format!("the sources have no file {path}"))
    }

    fn loaded(&self) -> Vec<String> {
        self.fetched.borrow().as_ref().map(|fetched| fetched.loaded.clone()).unwrap_or_default()
    }

    async fn crds(&self, rendering: Rendering<'_>) -> Result<Vec<Value>, String> {
        in_time(self.enabled_crds(rendering)).await
    }

    async fn standardise(&self, yaml: &str) -> Result<String, String> {
        in_time(self.in_standard_yaml(yaml)).await
    }

    async fn render(&self, rendering: Rendering<'_>) -> Result<Value, String> {
        in_time(self.record(rendering)).await
    }
}
