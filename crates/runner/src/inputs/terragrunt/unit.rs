//! Holds what Terragrunt has prepared, and carries it over into the steps that every module goes through.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::json;
use terrace_core::{
    api::stack::Backend,
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
    terragrunt::{
        arguments::{Arguments, Variable},
        choice::Saved,
        unit::Wishes,
    },
};

use super::{CACHE, calls::Call};
use crate::{
    engine::{
        Engine,
        module::{self, Module},
    },
    inputs::{backend::kind_and_block, loaded::UnitSigns, module_files::SourceFiles},
    pod::{secrets::names_a_secret, tree},
    store::saved::Layer,
};

const ORIGIN: &str = "The unit's extra_arguments";
const SOURCE_VARIABLES: [&str; 4] = ["TG_SOURCE", "TG_SOURCE_MAP", "TERRAGRUNT_SOURCE", "TERRAGRUNT_SOURCE_MAP"];

pub(crate) struct Unit {
    /// The folder of `terragrunt.hcl`.
    folder: PathBuf,
    /// The engine's folder, in Terragrunt's cache.
    prepared: PathBuf,
    /// Its `terraform.source`, unless a variable tells Terragrunt to take another.
    source: Option<String>,
    variables: Vec<Variable>,
    /// The value of each `-backend-config`.
    backend: Vec<String>,
    /// The values of the inputs, which may name files.
    pub values: Vec<String>,
    /// What bears on a plan and shows neither in its variables nor in the module's files.
    pub settings: String,
    pub saved: Saved,
}

impl Unit {
    /// Moves `engine` to the folder and the environment in which Terragrunt would have run it.
    pub(super) fn enter(engine: &mut Engine, wishes: Wishes, init: &Call, plan: &Call, saved: Saved) -> Attempt<Self> {
        let prepared = tree::resolve(&engine.folder.join(CACHE), &plan.folder)
            .ok_or_else(|| Ending::invalid("The unit's terraform.source leads out of Terragrunt's cache."))?;
        let (for_init, for_plan) =
            (Arguments::sort("init", &init.arguments)?, Arguments::sort("plan", &plan.arguments)?);
        let null_inputs = plan.null_inputs();
        if !null_inputs.is_empty() {
            tree::write(&prepared, ".terragrunt-null-vars.auto.tfvars.json", null_inputs)?;
        }

        // A credential may be new in each run, and then no approval would ever match. A plan shows its own variables.
        let mut settings = BTreeMap::new();
        for (name, value) in &wishes.environment {
            if names_a_secret(name) {
                engine.run.secrets.add_entry(&[name], value.as_str());
            } else if !name.starts_with("TF_VAR_") {
                settings.insert(name, value);
            }
        }
        let settings = json!(settings).to_string();

        let is_replaced = SOURCE_VARIABLES.iter().any(|name| engine.variable(name).is_some_and(|it| !it.is_empty()));
        let source = (!is_replaced).then_some(wishes.source);
        let inputs = plan.variables();
        let values = inputs.iter().map(|(_, value)| value.clone()).collect();
        engine.environment.extend(wishes.environment.into_iter().chain(inputs));
        for (command, options) in
            [("init", for_init.options), ("plan", for_plan.options), ("apply", wishes.apply_options)]
        {
            let name = format!("TF_CLI_ARGS_{command}");
            let all = format!("{} {}", options.join(" "), engine.variable(&name).unwrap_or_default());
            engine.environment.push((name, all.trim().into()));
        }
        let folder = std::mem::replace(&mut engine.folder, prepared.clone());
        Ok(Self {
            folder,
            prepared,
            source,
            variables: for_plan.variables,
            backend: for_init.backend,
            values,
            settings,
            saved,
        })
    }

    /// The unit's variable files and `-var` options, and after them the Stack's `own` layers, which win.
    pub(crate) fn layers(&self, own: &[Layer]) -> Vec<Layer> {
        let mut layers = Vec::new();
        for variable in &self.variables {
            let mut layer = Layer { origin: ORIGIN.into(), ..Layer::default() };
            match variable {
                Variable::File(file) => layer.file = Some(file.clone()),
                Variable::Text { name, text } => _ = layer.texts.insert(name.clone(), text.clone()),
            }
            layers.push(layer);
        }
        for layer in own {
            layers.push(Layer { file: layer.file.as_deref().map(|file| self.locate(file)), ..layer.clone() });
        }
        layers
    }

    /// `spec.backend`, with its files looked for from the unit's folder.
    pub(crate) fn locate_files(&self, backend: &Backend) -> Backend {
        Backend { config_files: backend.config_files.iter().map(|file| self.locate(file)).collect(), ..backend.clone() }
    }

    /// The spec names a file from `spec.path`, and not from where the engine now is.
    fn locate(&self, file: &str) -> String {
        let found = tree::resolve(Path::new(WORK_DIR), &self.folder.join(file)).filter(|path| path.is_file());
        found.map_or_else(|| file.into(), |path| path.display().to_string())
    }

    /// Adds the settings that Terragrunt gives `init` to the module's backend, and returns them as arguments.
    ///
    /// They are dropped if the `spec` asks for another type of backend.
    pub(crate) fn complete_backend(&self, spec: &Backend, module: &mut Module) -> Vec<String> {
        let is_own = kind_and_block(spec, module).1.is_some();
        let Some(block) = module.backend.as_mut().filter(|_| is_own) else { return Vec::new() };
        for setting in &self.backend {
            match setting.split_once('=') {
                Some((name, value)) => _ = block.settings.insert(name.into(), value.into()),
                None => block.settings.extend(module::read_as_json(&self.prepared.join(setting)).unwrap_or_default()),
            }
        }
        self.backend.iter().map(|setting| format!("-backend-config={setting}")).collect()
    }

    /// The whole source lies two folders deep in the cache, and the engine's folder is somewhere within it.
    fn copy(&self) -> PathBuf {
        self.prepared.iter().take(self.folder.join(CACHE).iter().count() + 2).collect()
    }

    pub(in crate::inputs) fn signs(&self) -> UnitSigns<'_> {
        UnitSigns { source: self.source.as_deref(), copy: self.copy(), values: &self.values }
    }

    /// Adds the files that Terragrunt has fetched, copied and generated to those of the `sources`. Call it before `init`.
    pub(in crate::inputs) fn add_files(&self, sources: &mut SourceFiles) -> anyhow::Result<()> {
        let mut files = SourceFiles::read(&self.copy())?;
        files.retain(|path| {
            let is_bookkeeping =
                path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(".terragrunt-"));
            // What `runner.prepare` has made in the unit's folder may differ in each run.
            let original = path.strip_prefix(&self.prepared).map(|relative| self.folder.join(relative));
            let is_made_here = original.is_ok_and(|original| original.is_file() && !sources.has(&original));
            !is_bookkeeping && !is_made_here
        });
        sources.extend(files);
        Ok(())
    }
}
