//! Holds what a run knows of its working directory once `init` has finished.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{
    ending::{Attempt, Ending},
    volumes,
};
use crate::{
    api::stack::{StackSpec, record::Inputs},
    plan::{
        baseline::Baseline,
        document::Plan,
        identity::Key,
        origin::{Evidence, Origins},
    },
};

#[derive(Clone)]
pub struct Workspace {
    /// The key of the Stack's digests.
    pub key: Key,
    /// The folder of the root module.
    pub folder: PathBuf,
    /// The state's Secret, if it is in the Stack's namespace.
    pub state_secret: Option<String>,
    /// A digest of the configuration files that the engine loads.
    pub configuration: String,
    /// The locked providers, as `address=version` with spaces between them.
    pub providers: String,
    pub files: ModuleFiles,
    /// Digests of what the run was given. Their `module` is complete only with a plan's variables.
    pub inputs: Inputs,
    /// What to tell a person if stand-ins have taken the place of outputs that an upstream has only planned.
    pub about_stand_ins: Option<String>,
}

/// The files, other than its configuration, that a module may read: templates, scripts, archives.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct ModuleFiles {
    /// A digest of every file within reach.
    pub all: String,
    /// A digest of those that the configuration names, or of all if it may read any. Nothing if there are none.
    pub named: Option<String>,
    pub has_files: bool,
    /// Whether the module uses the time of its plan, and so wants something else in each.
    pub reads_clock: bool,
    /// A digest of the files of the modules that `init` downloaded. It is empty if there are none.
    pub downloads: String,
    /// The names of the `dynamic` blocks, which a plan does not tell.
    pub dynamic_blocks: BTreeSet<String>,
    /// The folders and files that a run loads or may read, its configuration included, from the top of the sources. A
    /// folder stands for all that is in it, and an empty path for everything. An empty list says nothing.
    pub loaded: Vec<String>,
}

impl ModuleFiles {
    /// A digest of the files that an apply may read, if there are any. A provisioner can read whichever it likes.
    pub fn read_by_apply(&self, runs_provisioners: bool) -> Option<&str> {
        if runs_provisioners && self.has_files { Some(&self.all) } else { self.named.as_deref() }
    }
}

impl Workspace {
    /// Reads what `show -json` has printed for a plan of this module.
    pub fn parse_plan<'a>(&self, json: &'a str) -> Attempt<Plan<'a>> {
        let mut plan = parse_plan(json)?;
        plan.dynamic_blocks.clone_from(&self.files.dynamic_blocks);
        Ok(plan)
    }

    /// Finds where each change of a plan comes from.
    pub(super) fn trace(&self, plan: &Plan, baseline: &Baseline, spec: &StackSpec) -> Origins {
        let dies_with_pod = |path: &str| volumes::dies_with_pod(&spec.runner, &self.folder, path);
        Origins::of(plan, &Evidence { baseline, key: &self.key, dies_with_pod: &dies_with_pod })
    }

    pub(super) fn provider_versions(&self) -> BTreeMap<String, String> {
        let pairs = self.providers.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(provider, version)| (provider.into(), version.trim_matches('"').into())).collect()
    }
}

pub(super) fn parse_plan(json: &str) -> Attempt<Plan<'_>> {
    Plan::parse(json).map_err(|cause| Ending::invalid(format!("The plan cannot be read: {cause}")))
}
