//! Fetches a chart with its dependencies, and works out a digest that changes exactly when the chart does.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_saphyr::DuplicateKeyPolicy;
use sha2::{Digest, Sha256};
use terrace_core::{
    api::{
        names,
        release::{Chart, ReleaseSpec},
        stack::Credential,
    },
    deploy::FetchedChart,
    stack::run::{Attempt, Ending},
    text::{self, yaml},
};

use super::{
    extent::Extent,
    helm::run_helm,
    links,
    repositories::Repositories,
    world::{Fetched, RealWorld},
};
use crate::{
    inputs::credentials::{self, SECRET_KEYS},
    pod::{cluster::Data, shell::Shell, tree},
};

/// What Terrace reads of a `Chart.yaml`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: String,
    version: String,
    dependencies: Vec<Dependency>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dependency {
    name: String,
    repository: String,
}

impl Metadata {
    /// The paths of the dependencies that are folders, from the chart's own.
    fn neighbours(&self) -> impl Iterator<Item = &str> {
        self.dependencies.iter().filter_map(|it| it.repository.strip_prefix("file://"))
    }
}

impl RealWorld {
    pub(super) async fn fetch_chart(&self, spec: &ReleaseSpec) -> Attempt<FetchedChart> {
        let chart = spec.chart.as_ref().ok_or_else(Ending::out_of_turn)?;
        self.fetched.take();
        let folder = tempfile::tempdir_in(self.scratch.path())?;
        let top = folder.path().canonicalize()?;
        let logins = self.logins(&spec.credentials).await?;
        let repositories = Repositories { folder: &top, credentials: &logins };
        let environment =
            [self.environment.clone(), credentials::write(&top, &logins)?, repositories.environment()?].concat();
        let shell = Shell { secrets: &self.secrets, stop: &self.stop, folder: top.clone(), environment: &environment };
        let sources = Fetched::sources_in(&top);
        fs::create_dir(&sources)?;
        let (mut removed, mut commit) = (Vec::new(), None);
        let place = if chart.sources.is_empty() {
            pull(&shell, chart, &repositories).await.map_err(|ending| with_advice(ending, chart, &repositories))?
        } else {
            commit = self.fetch_sources(&shell, &chart.sources, &sources).await?;
            if self.is_wary {
                // This is not only for the chart's folder, since its lock file can name any other as a dependency.
                removed = links::remove_escaping(&sources)?;
                Extent::of(&sources, chart, std::iter::empty()).confine(&removed)?;
            }
            let missing = || Ending::failed(format!("spec.chart.path: the sources have no {}", chart.path));
            tree::resolve(&sources, &sources.join(&chart.path)).ok_or_else(missing)?
        };
        if place.is_dir() && !place.join("Chart.yaml").exists() {
            return Err(Ending::failed(
                "spec.chart.path: the folder has no Chart.yaml. Check it, and each source's `into`",
            ));
        }
        let shown = run_helm(&shell, &["show", "chart", &place.to_string_lossy()]).await?;
        let metadata: Metadata =
            yaml::from_yaml(&shown, DuplicateKeyPolicy::LastWins).map_err(Ending::failed)?.pop().unwrap_or_default();
        let extent = Extent::of(&sources, chart, metadata.neighbours().filter(|_| place.is_dir()));
        if self.is_wary {
            extent.confine(&removed)?;
        }
        let loaded = extent.loaded(&sources, chart);
        let digest = if place.is_dir() {
            // Other charts keep the digest that they have, since another would make a revision and run their hooks.
            let linked = if chart.follows_repository() { extent.digests_beyond(&sources, &place) } else { Vec::new() };
            complete(&shell, chart, &repositories, &place, &metadata, linked).await?
        } else {
            format!("sha256:{}", hex::encode(Sha256::digest(fs::read(&place)?)))
        };
        self.fetched.replace(Some(Fetched { folder, chart: place, loaded, commit }));
        Ok(FetchedChart { name: metadata.name, version: metadata.version, digest })
    }

    /// Without a cluster, a Secret that is not among the files is passed over. The host may need none, or know the user.
    async fn logins<'c>(&self, credentials: &'c [Credential]) -> Attempt<Vec<(&'c Credential, Data)>> {
        let mut logins = Vec::new();
        for credential in credentials {
            let data = match self.data_of("Secret", &credential.secret_name).await {
                Err(_) if self.access.is_none() => continue,
                found => found?,
            };
            for value in SECRET_KEYS.iter().filter_map(|key| data.get(*key)) {
                self.secrets.add_text(&String::from_utf8_lossy(value));
            }
            logins.push((credential, data));
        }
        Ok(logins)
    }
}

/// Helm's error does not know where a Release's credentials come from, and its advice is for a laptop.
fn with_advice(ending: Ending, chart: &Chart, repositories: &Repositories<'_>) -> Ending {
    let said = ending.message.replace(" (try 'helm repo update')", "");
    let advice = if said.contains("x509:") {
        Some("ca.crt")
    } else {
        ["401", "403", "credential not found"].iter().any(|sign| said.contains(sign)).then_some("username and password")
    };
    let message = match (advice, repositories.secret_for(&chart.repository)) {
        (None, _) => said,
        (Some(keys), Some(secret)) => format!("{} Check the {keys} in Secret {secret}", text::sentence(&said)),
        (Some(keys), None) => {
            format!("{} In spec.credentials, give that host a Secret with {keys}", text::sentence(&said))
        }
    };
    Ending { message, ..ending }
}

/// Returns the chart's archive.
async fn pull(shell: &Shell<'_>, chart: &Chart, repositories: &Repositories<'_>) -> Attempt<PathBuf> {
    let reference = if chart.repository.starts_with("oci://") {
        format!("{}/{}", chart.repository.trim_end_matches('/'), chart.name)
    } else {
        repositories.list(&[&chart.repository])?;
        run_helm(shell, &["repo", "update"]).await?;
        format!("{}/{}", Repositories::name(0), chart.name)
    };
    let destination = shell.folder.join("pulled");
    fs::create_dir(&destination)?;
    let (version, into) = (format!("--version={}", chart.version), format!("--destination={}", destination.display()));
    let mut arguments = vec!["pull", &reference, &version, &into];
    arguments.extend(chart.plain_http.then_some("--plain-http"));
    let named = |ending: Ending| Ending {
        message: ending.message.replace(&Repositories::name(0), &chart.repository),
        ..ending
    };
    run_helm(shell, &arguments).await.map_err(named)?;
    Ok(fs::read_dir(&destination)?.next().ok_or_else(|| Ending::failed("Helm has pulled nothing"))??.path())
}

/// Fetches the dependencies that the chart's folder lacks, and returns the digest of all that the chart is made of.
async fn complete(
    shell: &Shell<'_>,
    chart: &Chart,
    repositories: &Repositories<'_>,
    folder: &Path,
    metadata: &Metadata,
    linked: Vec<String>,
) -> Attempt<String> {
    // Helm packs a neighbouring folder with the time in the archive, so the folders themselves are hashed.
    let mut parts = vec![tree::hash(folder)?];
    for neighbour in metadata.neighbours() {
        parts.extend(tree::hash(&folder.join(neighbour)).ok());
    }
    let linked: Vec<String> = linked.into_iter().filter(|digest| !parts.contains(digest)).collect();
    parts.extend(linked);
    let present = subcharts(folder);
    let is_present = |name: &str| {
        let is_archive = |file: &str| {
            file.strip_prefix(name)
                .and_then(|rest| rest.strip_prefix('-'))
                .is_some_and(|rest| rest.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()))
        };
        present.iter().any(|file| file == name || is_archive(file))
    };
    if !metadata.dependencies.iter().all(|it| it.repository.is_empty() || is_present(&it.name)) {
        let mut urls: Vec<&str> = metadata
            .dependencies
            .iter()
            .map(|it| it.repository.as_str())
            .filter(|url| url.starts_with("http"))
            .collect();
        urls.sort_unstable();
        urls.dedup();
        repositories.list(&urls)?;
        let place = folder.to_string_lossy();
        let mut arguments = vec!["dependency", "build", &place];
        arguments.extend(chart.plain_http.then_some("--plain-http"));
        run_helm(shell, &arguments).await?;
    }
    parts.extend(subcharts(folder));
    Ok(names::digest(parts, 64))
}

/// The names in the chart's folder `charts`, which for an archive include its version.
fn subcharts(chart: &Path) -> Vec<String> {
    let entries = fs::read_dir(chart.join("charts")).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}
