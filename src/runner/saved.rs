//! The inputs of the last apply or clean plan, kept so that a destroy works when their origins are gone.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use super::{
    Run,
    cluster::{Data, OwnSecret, data_of},
    tree,
    variables::Layer,
};
use crate::{
    api::stack::{Backend, SavedInputs, SourceStatus},
    names,
    stack::WORK_DIR,
};

const VERSION: u32 = 1;
pub const ROLE: &str = "inputs";
/// What a Secret holds, less a margin.
const LIMIT_BYTES: usize = 900 * 1024;
const MANIFEST_KEY: &str = "inputs.json.gz";
const FILES_KEY: &str = "sources.tar.gz";

/// A stored format.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inputs {
    pub version: u32,
    pub path: String,
    pub workspace: String,
    pub backend: Backend,
    pub sources: Vec<SourceStatus>,
    /// The commit of each Git source.
    pub commits: BTreeMap<String, String>,
    /// Absent if they were too large.
    pub layers: Option<Vec<Layer>>,
    /// The sources, before anything ran in them. Absent if they were too large.
    #[serde(skip)]
    pub files: Option<Vec<u8>>,
}

impl Inputs {
    pub fn pack_files(&mut self) -> anyhow::Result<()> {
        self.files = tree::pack(Path::new(WORK_DIR), LIMIT_BYTES)?;
        Ok(())
    }

    pub async fn load(run: &Run) -> anyhow::Result<Option<Self>> {
        let name = names::inputs_secret(&run.assignment.stack);
        let Some(secret) = run.cluster.own_secret(&name).await? else { return Ok(None) };
        let advice =
            || format!("the saved inputs in Secret {name} cannot be read; delete it to destroy from the spec instead");
        Self::decode(data_of(&secret)).map(Some).with_context(advice)
    }

    fn decode(mut data: Data) -> anyhow::Result<Self> {
        let inputs: Self = crate::json::from_str(&tree::gunzip(data.get(MANIFEST_KEY).context("a key is missing")?)?)?;
        if inputs.version != VERSION {
            bail!("they have format version {}, and this Terrace reads version {VERSION}", inputs.version);
        }
        Ok(Self { files: data.remove(FILES_KEY), ..inputs })
    }

    fn encode(&self) -> anyhow::Result<Data> {
        let mut kept = Self { version: VERSION, ..self.clone() };
        let mut manifest = tree::gzip(&serde_json::to_vec(&kept)?)?;
        if manifest.len() > LIMIT_BYTES {
            (kept.layers, kept.files) = (None, None);
            manifest = tree::gzip(&serde_json::to_vec(&kept)?)?;
        }
        let files = kept.files.filter(|files| files.len() + manifest.len() <= LIMIT_BYTES);
        Ok([(MANIFEST_KEY.into(), manifest)].into_iter().chain(files.map(|files| (FILES_KEY.into(), files))).collect())
    }

    pub async fn save(&self, run: &Run) -> anyhow::Result<SavedInputs> {
        let data = self.encode()?;
        let extent = if data.contains_key(FILES_KEY) { SavedInputs::Complete } else { SavedInputs::CommitOnly };
        let name = names::inputs_secret(&run.assignment.stack);
        run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations: BTreeMap::new() }).await?;
        Ok(extent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_opens_whole() {
        let stored: serde_json::Value =
            serde_json::from_str(include_str!("../../tests/formats/inputs-1.json")).unwrap();
        let data =
            [(MANIFEST_KEY.into(), tree::gzip(stored.to_string().as_bytes()).unwrap()), (FILES_KEY.into(), vec![7])];
        let inputs = Inputs::decode(data.into()).unwrap();
        assert_eq!((serde_json::to_value(&inputs).unwrap(), inputs.files), (stored, Some(vec![7])));
    }

    #[test]
    fn files_that_do_not_fit_are_left_out_and_the_commits_stay() {
        let commits: BTreeMap<_, _> = [("url main".into(), "abc".into())].into();
        let inputs = Inputs { commits: commits.clone(), files: Some(vec![0; LIMIT_BYTES]), ..Inputs::default() };
        let back = Inputs::decode(inputs.encode().unwrap()).unwrap();
        assert_eq!((back.commits, back.files), (commits, None));
    }
}
