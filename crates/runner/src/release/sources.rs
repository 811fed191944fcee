//! Fetches a chart's sources, which are of a Stack's kinds, and lays them over one another.

use std::path::{Path, PathBuf};

use terrace_core::{
    api::{
        release::tasks::Address,
        stack::{FluxSource, ModuleSource, Source},
    },
    deploy::{Api, Host, values::data_of},
    inputs::flux,
    stack::run::{Attempt, Ending},
    text::json,
};

use super::world::RealWorld;
use crate::{
    inputs::{self, git, sources},
    pod::{
        cluster::Data,
        process::{self, OnStop},
        shell::Shell,
        tree,
    },
};

impl RealWorld {
    /// Returns the commit of the first Git source.
    pub(super) async fn fetch_sources(
        &self,
        shell: &Shell<'_>,
        sources: &[Source],
        root: &Path,
    ) -> Attempt<Option<String>> {
        let mut commit = None;
        for (index, source) in sources.iter().enumerate() {
            let scratch = tempfile::tempdir_in(&shell.folder)?;
            let shell = Shell { folder: scratch.path().into(), ..shell.clone() };
            let laid = async {
                Ok(tree::lay_over(
                    &self.fetch_layer(&shell, source, &mut commit).await?,
                    root,
                    Path::new(&source.into),
                )?)
            };
            laid.await.map_err(|ending: Ending| ending.within(&format!("spec.chart.sources[{index}]")))?;
        }
        Ok(commit)
    }

    /// Returns the folder that has the source's files.
    async fn fetch_layer(&self, shell: &Shell<'_>, source: &Source, first: &mut Option<String>) -> Attempt<PathBuf> {
        let folder = &shell.folder;
        if let Some(repository) = &source.git {
            let commit = git::check_out(shell, repository).await?;
            self.log(&format!("Checked out commit {commit}."));
            first.get_or_insert(commit);
        } else if let Some(module) = &source.module {
            return download(shell, module).await;
        } else if let Some(source) = &source.flux {
            self.fetch_artifact(source, folder).await?;
        } else if let Some(map) = &source.config_map {
            for (name, content) in self.data_of("ConfigMap", &map.name).await? {
                tree::write(folder, name, content)?;
            }
        }
        for (name, content) in source.files.iter().flatten() {
            tree::write(folder, name, content)?;
        }
        Ok(folder.clone())
    }

    async fn fetch_artifact(&self, source: &FluxSource, folder: &Path) -> Attempt<()> {
        let address = Address::new(flux::API_VERSION, source.kind.name(), &self.namespace, &source.name);
        let found =
            self.get(&address).await.map_err(|error| Ending::failed(format!("cannot read {source}: {error}")))?;
        let status = found.map(|object| json::from_value(&object["status"]).unwrap_or_default());
        inputs::flux::fetch_checked(&self.stop, &flux::artifact(source, status).map_err(Ending::failed)?, folder).await
    }

    /// The entries of a Secret or a ConfigMap in the Release's namespace.
    pub(super) async fn data_of(&self, kind: &str, name: &str) -> Attempt<Data> {
        match self.get(&Address::new("v1", kind, &self.namespace, name)).await {
            Ok(Some(object)) => Ok(data_of(&object)),
            Ok(None) => Err(Ending::failed(format!("{kind} {name} does not exist"))),
            Err(error) => Err(Ending::failed(format!("cannot read {kind} {name}: {error}"))),
        }
    }
}

async fn download(shell: &Shell<'_>, module: &ModuleSource) -> Attempt<PathBuf> {
    sources::write_call(&shell.folder, module)?;
    let (mut command, mut printed) = (shell.command("tofu"), String::new());
    let exit =
        process::run(command.args(["get", "-no-color"]), shell.stop, OnStop::Kill, |line| printed.extend([line, "\n"]))
            .await?;
    let said = || exit.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
    sources::downloaded(&shell.folder, &printed)
        .ok_or_else(|| Ending::failed(format!("the download failed: {}", said())))
}
