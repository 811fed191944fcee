//! Defines the files that a Proposal's containers leave for one another. They last only as long as the Pod.

use std::{fs, path::Path};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use terrace_core::{
    api::stack::{
        StackSpec,
        record::{Record, StateIdentity},
    },
    plan::baseline::StoredBaseline,
    stack::run::Warnings,
    text::json,
};

use crate::{
    inputs::survey::Survey,
    pod::{copies::Copies, tree},
    store::saved::{Inputs, Layer},
};

/// These are in the folder that the engine's container has too.
pub(super) const DOSSIER: &str = "dossier.json";
pub(super) const STATE: &str = "state";
pub(super) const FINDINGS: &str = "findings.json";
pub(super) const PLAN: &str = "plan.json";
/// The providers that were installed to read the state, so that the plan need not download them again.
pub(super) const PROVIDERS: &str = "providers";
/// This one is out of that container's reach.
pub(super) const BRIEFING: &str = "briefing.json";

/// Far above the largest plans, and below what would kill the judge without a word.
const MOST_BYTES: u64 = 512 << 20;

/// What a stage has to say, or why it has failed.
pub(super) type Outcome<T> = Result<T, String>;

/// All that the proposed code is given, beside the state and its container's own variables and volumes.
#[derive(Deserialize, Serialize)]
pub(super) struct Dossier {
    pub spec: StackSpec,
    pub copies: Copies,
    /// Of the saved inputs, only what says whether Terragrunt has run them.
    pub earlier: Option<Inputs>,
}

/// What the judge is told of the Stack, as it was when its state was copied.
#[derive(Deserialize, Serialize)]
pub(super) struct Briefing {
    /// The Stack's, with the proposed sources.
    pub spec: StackSpec,
    pub record: Record,
    /// It is empty if the Stack does not exist yet.
    pub record_uid: String,
    pub confirmed: Option<String>,
    pub layers: Vec<Layer>,
    pub state: StateIdentity,
    /// The state in plain text, for the secrets in it. It is empty if it could not be decrypted.
    pub state_json: String,
    pub baseline: Option<StoredBaseline>,
}

/// What the engine's container says of its plan.
#[derive(Deserialize, Serialize)]
pub(super) struct Findings {
    pub survey: Survey,
    pub is_clean: bool,
    pub warnings: Warnings,
    /// For each of the policy's checks, what it has printed if it objects.
    pub checks: Vec<Option<String>>,
}

pub(super) fn write(folder: &Path, name: &str, content: &impl Serialize) -> anyhow::Result<()> {
    tree::write(folder, name, serde_json::to_vec(content)?)
}

pub(super) fn read<T: DeserializeOwned>(folder: &Path, name: &str) -> anyhow::Result<T> {
    json::from_str(&read_text(folder, name)?).with_context(|| format!("cannot read {name}"))
}

/// The proposed code may have put a link in the file's place, which would lead to the reader's own token.
pub(super) fn read_text(folder: &Path, name: &str) -> anyhow::Result<String> {
    let path = folder.join(name);
    let is_plain = path.canonicalize().is_ok_and(|real| real == path && real.is_file());
    ensure!(is_plain, "{name} is missing, or is not a plain file");
    ensure!(fs::metadata(&path)?.len() <= MOST_BYTES, "{name} is larger than 512 MiB");
    Ok(fs::read_to_string(path)?)
}
