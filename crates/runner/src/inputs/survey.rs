//! Says what a working directory holds once `init` has finished, and makes the Stack's digests of that.
//!
//! The two are apart because a Proposal's engine has the directory, and must not have the key.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;
use terrace_core::{
    api::stack::{
        SourceStatus, StackSpec,
        record::{self, Order},
    },
    plan::identity::Key,
    stack::run::{self, ModuleFiles},
};

use super::backend::Location;
use crate::store::saved::Layer;

#[derive(Deserialize, Serialize)]
pub(crate) struct Survey {
    pub sources: Vec<SourceStatus>,
    pub path: String,
    /// The engine's.
    pub folder: PathBuf,
    /// A digest of the configuration files that the engine loads.
    pub configuration: String,
    /// Only a Terragrunt unit has any.
    pub unit_settings: Option<String>,
    pub providers: String,
    pub files: ModuleFiles,
    pub about_stand_ins: Option<String>,
}

impl Survey {
    /// What the run's machine is told. `layers` are the Stack's variables.
    pub(crate) fn facts(
        self,
        spec: &StackSpec,
        layers: &[Layer],
        order: &Order,
        key: Key,
        location: Location,
    ) -> run::Workspace {
        let Self { sources, path, folder, mut configuration, unit_settings, providers, files, about_stand_ins } = self;
        let mut downloads = &files.downloads;
        if let Some(settings) = unit_settings {
            configuration = key.digest([&configuration, &settings]);
            // The unit's source may be a download too, and change while the Stack's sources do not.
            downloads = &files.all;
        }
        let runner = &spec.runner;
        let layout: Vec<_> =
            spec.sources.iter().zip(&sources).map(|(source, status)| [&source.into, &status.hash]).collect();
        let given = json!([
            layout,
            path,
            layers,
            spec.engine,
            spec.mode,
            runner.env,
            runner.env_from,
            runner.prepare,
            runner.volumes
        ]);
        let values = json!([layers, runner.env, runner.env_from]).to_string();
        let inputs = record::Inputs {
            content: key.digest([&given.to_string(), &configuration, &providers, &location.digest]),
            versions: order.references.clone(),
            upstream: order.upstream.clone(),
            downloads: if downloads.is_empty() { String::new() } else { key.digest([downloads]) },
            module: key.digest([&values, &configuration, &providers, &files.all, &order.upstream]),
        };
        run::Workspace {
            key,
            folder,
            state_secret: location.secret,
            configuration,
            providers,
            files,
            inputs,
            about_stand_ins,
        }
    }
}
