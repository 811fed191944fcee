//! Saves the inputs of the last apply or clean plan, so that a destroy works when their origins are gone.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use terrace_core::{
    api::{
        names,
        stack::{Backend, SavedInputs, Source, SourceStatus, StackSpec},
    },
    job::runner_pod::WORK_DIR,
    text,
};

use crate::pod::{
    PRIVATE_DIR, Run,
    cluster::{Data, OwnSecret, data_of},
    tree,
};

const VERSION: u32 = 1;
pub(crate) const ROLE: &str = names::INPUTS_ROLE;
/// What a Secret holds, less a margin.
const LIMIT_BYTES: usize = 900 * 1024;
const MANIFEST_KEY: &str = "inputs.json.gz";
const FILES_KEY: &str = "sources.tar.gz";

/// A stored format.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Inputs {
    pub version: u32,
    pub stack_uid: String,
    pub path: String,
    pub workspace: String,
    pub backend: Backend,
    pub sources: Vec<SourceStatus>,
    /// The spec's sources, Git ones pinned to their commits. Kept only where the files are not.
    pub origins: Option<Vec<Source>>,
    /// Absent if they were too large.
    pub layers: Option<Vec<Layer>>,
    /// Present if `path` was run as a Terragrunt unit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terragrunt: Option<terrace_core::terragrunt::choice::Saved>,
    /// The sources, before anything ran in them. Absent if they were too large.
    #[serde(skip)]
    pub files: Option<Vec<u8>>,
}

impl Inputs {
    /// What says whether Terragrunt has run them, and no value.
    pub(crate) fn only_way_of_running(&self) -> Self {
        let terragrunt = self.terragrunt.as_ref().map(|_| terrace_core::terragrunt::choice::Saved::new(Vec::new()));
        Self { path: self.path.clone(), terragrunt, ..Self::default() }
    }

    pub(crate) fn pack_files(&mut self) -> anyhow::Result<()> {
        self.files = tree::pack(Path::new(WORK_DIR), LIMIT_BYTES)?;
        Ok(())
    }

    /// The same inputs with `more` of the sources' files, which were fetched after the others had been packed.
    pub(crate) fn with_files(&self, more: &[PathBuf]) -> anyhow::Result<Self> {
        let Some(packed) = self.files.as_ref().filter(|_| !more.is_empty()) else { return Ok(self.clone()) };
        let all = tempfile::tempdir_in(PRIVATE_DIR)?;
        tree::unpack(packed, all.path())?;
        for file in more {
            fs::copy(file, tree::make_room(all.path(), file.strip_prefix(WORK_DIR)?)?)?;
        }
        Ok(Self { files: tree::pack(all.path(), LIMIT_BYTES)?, ..self.clone() })
    }

    /// What an earlier Stack of this name saved does not count: it may lead to a state that this one never named.
    pub(crate) async fn load(run: &Run) -> anyhow::Result<Option<Self>> {
        let name = names::inputs_secret(&run.assignment.stack);
        let Some(secret) = run.cluster.own_secret(&name).await? else { return Ok(None) };
        let advice =
            || format!("the saved inputs in Secret {name} cannot be read; delete it to destroy from the spec instead");
        let inputs = Self::decode(data_of(&secret)).with_context(advice)?;
        Ok(Some(inputs).filter(|inputs| inputs.stack_uid == run.assignment.stack_uid))
    }

    /// Gives the saved inputs, if there are any, the spec's backend and workspace.
    pub(crate) async fn repoint(run: &Run, spec: &StackSpec) -> anyhow::Result<()> {
        if let Some(saved) = Self::load(run).await? {
            Self { backend: spec.backend.clone(), workspace: spec.workspace.clone(), ..saved }.save(run).await?;
        }
        Ok(())
    }

    fn decode(mut data: Data) -> anyhow::Result<Self> {
        let inputs: Self =
            terrace_core::text::json::from_str(&tree::gunzip(data.get(MANIFEST_KEY).context("a key is missing")?)?)?;
        if inputs.version != VERSION {
            bail!("they have format version {}, and this Terrace reads version {VERSION}", inputs.version);
        }
        Ok(Self { files: data.remove(FILES_KEY), ..inputs })
    }

    /// As much as fits: everything, else all but the files, else not the variables, else not inline sources either.
    fn encode(&self) -> anyhow::Result<Data> {
        let manifest = |origins: bool, layers: bool| {
            let (origins, layers) = (self.origins.clone().filter(|_| origins), self.layers.clone().filter(|_| layers));
            let json = serde_json::to_vec(&Self { version: VERSION, origins, layers, ..self.clone() })?;
            anyhow::Ok(Data::from([(MANIFEST_KEY.into(), tree::gzip(&json)?)]))
        };
        let fits = |data: &Data| data.values().map(Vec::len).sum::<usize>() <= LIMIT_BYTES;
        if let Some(files) = &self.files {
            let mut whole = manifest(false, true)?;
            whole.insert(FILES_KEY.into(), files.clone());
            if fits(&whole) {
                return Ok(whole);
            }
        }
        for (origins, layers) in [(true, true), (true, false)] {
            let data = manifest(origins, layers)?;
            if fits(&data) {
                return Ok(data);
            }
        }
        manifest(false, false)
    }

    /// What to fetch where the files were not saved: the saved origins, or else `of_spec` at the saved commits.
    pub(crate) fn take_origins(&mut self, of_spec: &[Source]) -> Result<Vec<Source>, String> {
        if let Some(origins) = self.origins.take() {
            return Ok(origins);
        }
        let mut origins = of_spec.to_vec();
        let commits: Vec<&String> = self.sources.iter().filter_map(|source| source.commit.as_ref()).collect();
        let gits: Vec<_> = origins.iter_mut().filter_map(|source| source.git.as_mut()).collect();
        if !commits.is_empty() && commits.len() != gits.len() {
            return Err(format!(
                "The saved inputs have only the commits of {}, and the spec now has {}. Put the sources back as they were",
                text::plural(commits.len() as u64, "Git source"),
                gits.len()
            ));
        }
        gits.into_iter().zip(commits).for_each(|(git, commit)| git.reference.clone_from(commit));
        Ok(origins)
    }

    pub(crate) async fn save(&self, run: &Run) -> anyhow::Result<SavedInputs> {
        let data = self.encode()?;
        let extent = if data.contains_key(FILES_KEY) { SavedInputs::Complete } else { SavedInputs::CommitOnly };
        let name = names::inputs_secret(&run.assignment.stack);
        run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations: BTreeMap::new() }).await?;
        Ok(extent)
    }
}

/// The variables from one entry of the spec. They are part of the saved inputs, and so a stored format.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Layer {
    /// The field of the spec that it came from.
    pub origin: String,
    pub file: Option<String>,
    /// The Secret that `texts` came from.
    pub secret_name: Option<String>,
    /// Values that take their type from the variable's declaration.
    pub texts: BTreeMap<String, String>,
    /// Values with a type of their own, as JSON.
    pub typed: BTreeMap<String, String>,
    /// The names in `typed` whose values are secret.
    pub secret: Vec<String>,
    /// The names in `typed` whose values an upstream's plan does not know yet.
    #[serde(skip)]
    pub stand_ins: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let stored: serde_json::Value =
            serde_json::from_str(include_str!("../../../../tests/formats/inputs-1.json")).unwrap();
        let data =
            [(MANIFEST_KEY.into(), tree::gzip(stored.to_string().as_bytes()).unwrap()), (FILES_KEY.into(), vec![7])];
        let inputs = Inputs::decode(data.into()).unwrap();
        assert_eq!((serde_json::to_value(&inputs).unwrap(), inputs.files), (stored, Some(vec![7])));
    }

    #[test]
    fn files_that_do_not_fit_are_left_out_and_the_commits_stay() {
        let origins = serde_json::from_str(r#"[{"git": {"url": "u", "ref": "4f2d9c1e"}}]"#).unwrap();
        let inputs = Inputs { origins, files: Some(vec![0; LIMIT_BYTES]), ..Inputs::default() };
        let back = Inputs::decode(inputs.encode().unwrap()).unwrap();
        assert_eq!((back.origins.unwrap()[0].git.as_ref().unwrap().reference.as_str(), back.files), ("4f2d9c1e", None));
    }

    #[test]
    fn the_commits_outlast_variables_and_inline_sources_that_do_not_fit() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: String = (0..1_300_000).map(|_| random.alphanumeric()).collect();
        let sources = |reference: &str, inline: &str| -> Vec<Source> {
            let list = serde_json::json!([{"files": {"a": inline}}, {"git": {"url": "u", "ref": reference}}]);
            serde_json::from_value(list).unwrap()
        };
        let status = |commit: Option<&str>| SourceStatus {
            kind: String::new(),
            commit: commit.map(String::from),
            revision: None,
            hash: String::new(),
        };
        let saved = |inline: &str, variable: &str| {
            let layers = serde_json::from_value(serde_json::json!([{"texts": {"a": variable}}])).unwrap();
            let (origins, sources) = (Some(sources("4f2d9c1e", inline)), vec![status(None), status(Some("4f2d9c1e"))]);
            Inputs::decode(Inputs { sources, origins, layers, ..Inputs::default() }.encode().unwrap()).unwrap()
        };
        let reference = |origins: Vec<Source>| origins[1].git.clone().unwrap().reference;

        assert_eq!(reference(saved("", &noise).take_origins(&[]).unwrap()), "4f2d9c1e");
        let mut smallest = saved(&noise, "");
        assert_eq!(reference(smallest.take_origins(&sources("main", "")).unwrap()), "4f2d9c1e");
        assert!(smallest.take_origins(&[]).unwrap_err().contains("1 Git source, and the spec now has 0"));
    }
}
