//! Makes or updates a Stack from a local module.
//!
//! The module's files become the Stack's inline `sources`, and its other fields stay. [`Apply::prepare`] gathers them
//! and changes nothing. [`Apply::write`] writes the Stack, which then runs by itself.

pub(crate) mod search;
pub(crate) mod upload;
mod variables;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::api::stack::{Engine, EngineName, Mode};
use terrace_runner::pod::cluster::is_race;

pub use self::{
    search::IGNORE_FILE,
    upload::Losses,
    variables::{Variables, VariablesFile},
};
use self::{
    upload::Upload,
    variables::{Given, set_unless_empty},
};
use crate::{
    cluster::{Cluster, our_post, plain},
    objects::read,
    owners::{self, Rivals},
    parent::Parent,
    refusal::Refusal,
    stack::Stack,
    switches::RUN,
    target::Target,
};

/// How often a write is tried again after someone else's came in between.
const RACES: u32 = 5;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The root module's folder. The local modules that it calls come along.
    pub folder: PathBuf,
    /// Further files and folders to send.
    pub include: Vec<PathBuf>,
    /// The default is the Stack's, or else OpenTofu.
    pub engine: Option<EngineName>,
    /// Leave the Stack suspended.
    pub suspend: bool,
    /// Replace the sources even if they came from somewhere else.
    pub force: bool,
}

pub struct Apply {
    cluster: Cluster,
    target: Target,
    options: Options,
    existing: Option<DynamicObject>,
    upload: Upload,
    variables: Given,
}

pub struct Written {
    pub stack: Stack,
    pub change: Change,
    /// How many of the module's files were sent.
    pub files: usize,
    /// The variables, and the files of variables, that stay from before.
    pub kept_variables: Vec<String>,
    /// Nothing runs until it is resumed.
    pub is_suspended: bool,
    pub rivals: Rivals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    Updated,
    /// The spec is the same, so the Stack was asked to plan again.
    Unchanged,
}

impl Apply {
    pub async fn prepare(cluster: &Cluster, target: &Target, options: Options) -> anyhow::Result<Self> {
        let existing = cluster.find(target).await?;
        let engine = options.engine.unwrap_or(engine_of(existing.as_ref()).name);
        let upload = upload::gather(&options.folder, &options.include, engine)?;
        let (cluster, target) = (cluster.clone(), target.clone());
        Ok(Self { cluster, target, options, existing, upload, variables: Given::default() })
    }

    /// Checks the variables against the module, and keeps them for the write.
    pub fn set_variables(&mut self, variables: Variables) -> anyhow::Result<()> {
        self.variables = Given::check(variables, &self.upload)?;
        Ok(())
    }

    /// Whether the Stack does not exist yet.
    pub fn is_new(&self) -> bool {
        self.existing.is_none()
    }

    pub fn losses(&self) -> &Losses {
        &self.upload.losses
    }

    /// The sensitive variables whose values anyone who can read the Stack will see.
    pub fn exposed_variables(&self) -> Vec<String> {
        self.variables.exposed(&self.upload)
    }

    /// The new engine, if the Stack keeps an image that was chosen for another.
    pub fn engine_that_image_may_lack(&self) -> Option<EngineName> {
        let present = engine_of(self.existing.as_ref());
        self.options.engine.filter(|engine| *engine != present.name && !present.image.is_empty())
    }

    /// Writes the whole object as it was read, so that the checks hold for what is replaced.
    pub async fn write(mut self) -> anyhow::Result<Written> {
        let (api, mut races) = (self.cluster.parents(self.target.kind), 0);
        loop {
            let target = &self.target;
            let new = || DynamicObject::new(&target.name, &target.kind.resource()).data(json!({"spec": {}}));
            let before = self.existing.clone().unwrap_or_else(new);
            let mut object = before.clone();
            let kept_variables = self.fill_in(&mut object.data["spec"])?;
            let change = self.judge(&object).await?;
            if change == Change::Unchanged {
                object.annotations_mut().insert(RUN.into(), Timestamp::now().to_string());
            }
            let written = match change {
                Change::Created => api.create(&our_post(), &object).await,
                Change::Updated | Change::Unchanged => api.replace(&target.name, &our_post(), &object).await,
            };
            match written {
                Ok(after) => {
                    return Ok(Written {
                        change,
                        files: self.upload.files.len(),
                        kept_variables,
                        is_suspended: Parent::of(&after).spec.suspend,
                        rivals: Rivals::of_kept_field(&self.cluster, &before, &after, "sources").await,
                        stack: Stack::of(&self.cluster, target, after)?,
                    });
                }
                Err(error) if is_race(&error) && races < RACES => races += 1,
                Err(error) => return Err(plain(error)).with_context(|| format!("cannot write {target}")),
            }
            self.existing = self.cluster.find(target).await?;
        }
    }

    /// Returns the variables that stay from before.
    fn fill_in(&self, spec: &mut Value) -> anyhow::Result<Vec<String>> {
        let (var_files, kept) = self.variables.lay_over(spec);
        let sources: Vec<Value> = [json!({"files": self.upload.files})].into_iter().chain(var_files).collect();
        let files = sources.iter().filter_map(|source| source["files"].as_object()).flatten();
        upload::check_size(files.map(|(name, text)| (text.to_string().len(), name.clone())).collect())?;
        spec["sources"] = sources.into();
        set_unless_empty(spec, "path", self.upload.path.as_str().into());
        if let Some(engine) = self.options.engine {
            spec["engine"]["name"] = json!(engine);
        }
        if self.options.suspend {
            spec["suspend"] = true.into();
        }
        Ok(kept)
    }

    /// Says what writing `new` would be, or why the Stack that exists may not be replaced.
    async fn judge(&self, new: &DynamicObject) -> anyhow::Result<Change> {
        let Some(old) = &self.existing else { return Ok(Change::Created) };
        let (target, parent) = (self.target.clone(), Parent::of(old));
        ensure!(!parent.is_deleted(), "{target} is being deleted");
        ensure!(
            parent.spec.mode != Mode::Destroy,
            "{target} is in `mode: Destroy`, so it would apply nothing. Change its mode first"
        );
        if !self.options.force {
            if let Some(keeper) = owners::keeper_of_edits(&self.cluster, old).await {
                return Err(Refusal::WouldBeUndone { target, keeper }.into());
            }
            if !owners::is_ours(old, "sources") && old.data["spec"]["sources"] != new.data["spec"]["sources"] {
                return Err(Refusal::ForeignSources { target }.into());
            }
        }
        Ok(if old.data["spec"] == new.data["spec"] { Change::Unchanged } else { Change::Updated })
    }
}

fn engine_of(stack: Option<&DynamicObject>) -> Engine {
    stack.map(|stack| read(&stack.data["spec"]["engine"])).unwrap_or_default()
}
