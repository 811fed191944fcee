//! Builds the working directory, up to a finished `init`.

use std::{collections::BTreeMap, env, fs, path::Path, rc::Rc};

use terrace_core::{
    api::{
        names,
        stack::{SavedInputs, Source, StackSpec},
    },
    job::runner_pod::WORK_DIR,
    plan::identity::Key,
    stack::run::{self, Attempt, Ending},
};

use super::{
    backend::{self, Choice},
    credentials, followed, init, lfs,
    module_files::{self, SourceFiles},
    no_proxy,
    partial::{self, Withheld},
    prepare, provider_cache, secret_sources, sources,
    survey::Survey,
    terragrunt::{self, Occasion},
    variables,
};
use crate::{
    engine::{
        Engine, cloud, lock_file,
        module::{self, Module},
        state::State,
        state_file::StateFile,
    },
    pod::{Run, shell::Environment, tree},
    store::{debug_log, planned_outputs, saved::Inputs},
};

pub(crate) struct Workspace<'a> {
    pub engine: Engine<'a>,
    pub module: Module,
    pub inputs: Inputs,
    pub withheld: Withheld,
    /// A digest of where the state is.
    pub location: String,
    /// What the run's machine is told of it.
    pub facts: run::Workspace,
}

/// The sources and variables of a run, before anything has run in them.
pub(crate) struct Fetched<'a> {
    engine: Engine<'a>,
    pub inputs: Inputs,
    withheld: Withheld,
    is_saved: bool,
}

/// A working directory in which `init` has finished.
pub(crate) struct Initialised<'a> {
    pub engine: Engine<'a>,
    pub module: Module,
    pub inputs: Inputs,
    pub withheld: Withheld,
    pub survey: Survey,
    choice: Choice,
}

/// What bears on an `init`, beside the spec and what was fetched.
#[derive(Default)]
pub(crate) struct Circumstances<'a> {
    /// The inputs that were last saved.
    pub earlier: Option<Inputs>,
    /// The hosts whose locks may be released.
    pub dead_hosts: &'a [String],
    pub is_destroying: bool,
    /// The engine works on the state in this file, and never reaches the backend.
    pub state_copy: Option<&'a Path>,
}

impl<'a> Fetched<'a> {
    /// Gives every later command this variable.
    pub(crate) fn set_variable(&mut self, name: &str, value: &str) {
        self.engine.environment.push((name.into(), value.into()));
    }

    /// With `saved` inputs, the spec gives only the engine, the credentials and the Pod.
    pub(crate) async fn get(run: &'a Run, spec: &StackSpec, saved: Option<Inputs>) -> Attempt<Self> {
        let spec = &followed::resolve(run, spec, None).await?;
        secret_sources::learn_from_spec(run, spec).await?;
        let workspace = saved.as_ref().map_or(&spec.workspace, |saved| &saved.workspace);
        let engine = Engine {
            run,
            name: spec.engine.name,
            folder: WORK_DIR.into(),
            environment: environment(run, spec, workspace).await?,
            file_names: BTreeMap::new(),
            state_secret: None,
            schemas: Rc::default(),
        };

        lfs::enable(&engine)?;
        let is_saved = saved.is_some();
        let (inputs, withheld) = gather(&engine, spec, saved).await?;
        Ok(Self { engine, inputs, withheld, is_saved })
    }
}

impl<'a> Workspace<'a> {
    pub(crate) async fn build(
        fetched: Fetched<'a>,
        spec: &StackSpec,
        key: Key,
        dead_hosts: &[String],
        is_destroying: bool,
    ) -> Attempt<Self> {
        let run = fetched.engine.run;
        let earlier = Inputs::load(run).await.ok().flatten();
        let circumstances = Circumstances { earlier, dead_hosts, is_destroying, state_copy: None };
        let Initialised { mut engine, module, inputs, withheld, survey, choice } =
            Initialised::build(fetched, spec, circumstances).await?;
        let location = choice.locate(run, &key, &engine.folder)?;
        engine.state_secret.clone_from(&location.secret);
        let (digest, layers) = (location.digest.clone(), inputs.layers.as_deref().unwrap_or_default());
        let facts = survey.facts(spec, layers, &run.assignment.order, key, location);
        Ok(Self { engine, module, inputs, withheld, location: digest, facts })
    }

    pub(crate) async fn save_inputs(&self) -> anyhow::Result<SavedInputs> {
        self.inputs.with_files(&self.withheld.fetched())?.save(self.engine.run).await
    }
}

impl<'a> Initialised<'a> {
    pub(crate) async fn build(
        fetched: Fetched<'a>,
        spec: &StackSpec,
        circumstances: Circumstances<'_>,
    ) -> Attempt<Self> {
        let Circumstances { earlier, dead_hosts, is_destroying, state_copy } = circumstances;
        let Fetched { mut engine, mut inputs, withheld, is_saved } = fetched;
        let run = engine.run;
        let layers = inputs.layers.as_deref().unwrap_or_default();
        // The state still has the values from before a rotation, and the engine will mention them.
        let earlier_layers = earlier.as_ref().and_then(|inputs| inputs.layers.as_deref());
        variables::share_secrets(layers, earlier_layers.unwrap_or_default(), &run.secrets);
        let root = Path::new(WORK_DIR);
        engine.folder =
            tree::resolve(root, &root.join(&inputs.path)).filter(|folder| folder.is_dir()).ok_or_else(|| {
                Ending::invalid(format!("spec.path: there is no folder {} among the sources", inputs.path))
            })?;
        let mut source_files = SourceFiles::read(root)?;
        prepare::run(&engine, &spec.runner.prepare).await?;
        let earlier = earlier.as_ref().filter(|earlier| earlier.path == inputs.path);
        let occasion = Occasion { path: &inputs.path, earlier, is_from_saved: is_saved, is_destroying };
        let unit = terragrunt::prepare(&mut engine, spec, occasion).await?;
        inputs.terragrunt = unit.as_ref().map(|unit| unit.saved.clone());
        let mut module = read_module(&engine)?;
        let (all_layers, backend, mut arguments) = match &unit {
            Some(unit) => {
                unit.add_files(&mut source_files)?;
                let arguments = unit.complete_backend(&inputs.backend, &mut module);
                (unit.layers(layers), unit.locate_files(&inputs.backend), arguments)
            }
            None => (layers.to_vec(), inputs.backend.clone(), Vec::new()),
        };
        let unit_values = unit.as_ref().map_or(&[][..], |unit| &unit.values);
        engine.file_names = variables::install(run, &all_layers, &engine.folder, &module)?;
        let mut choice = backend::choose(&engine, &backend, &inputs.workspace, &module).await?;
        if let Some(copy) = state_copy {
            choice = backend::lead_to_copy(&engine.folder, copy, &inputs.workspace)?;
            arguments.clear();
        }
        arguments.extend_from_slice(&choice.arguments);
        engine.environment.push(("TF_WORKSPACE".into(), choice.workspace.clone()));
        if choice.may_run_remotely() {
            let own = engine.variable("TF_CLI_ARGS_plan").unwrap_or_default();
            engine.environment.push(("TF_CLI_ARGS_plan".into(), cloud::plan_arguments(&own)));
        }
        let initialised = init::run(&engine, &arguments, dead_hosts, &withheld).await;
        if initialised.is_ok() {
            withheld.fetch_after_init(&engine, spec, &inputs).await?;
        }
        if !withheld.fetched().is_empty() {
            source_files.extend(SourceFiles::read_except(root, &engine.folder.join(".terraform"))?);
        }
        // This needs the modules that `init` fetched, and a pointer may be why it failed. What an earlier version of
        // Terrace applied with pointers must still be destroyed.
        if !is_saved {
            lfs::refuse_pointers(&engine, unit_values)?;
        }
        initialised?;
        secret_sources::learn_spelling(run, &engine.folder, engine.name)?;

        // The Stack's own run will not have the file that leads to a copy, so the digests must not have it either.
        if state_copy.is_some() {
            fs::remove_file(engine.folder.join(backend::LEAD_TO_COPY))?;
        }
        let stand_ins = variables::stand_ins(layers, &module);
        let mut files = module_files::of(&source_files, root, &engine.folder, engine.name, unit_values)?;
        let variable_files = all_layers.iter().chain(layers).filter_map(|layer| layer.file.as_deref());
        let directory = super::loaded::Directory {
            top: root,
            path: &inputs.path,
            folder: &engine.folder,
            files: variable_files.chain(inputs.backend.config_files.iter().map(String::as_str)).collect(),
            unit: unit.as_ref().map(terragrunt::Unit::signs),
        };
        files.loaded = super::loaded::of(&directory, spec);
        let survey = Survey {
            sources: inputs.sources.clone(),
            path: inputs.path.clone(),
            folder: engine.folder.clone(),
            configuration: module::configuration_digest(&engine.folder, engine.name)?,
            unit_settings: unit.as_ref().map(|unit| unit.settings.clone()),
            providers: lock_file::versions(&engine.folder),
            files,
            about_stand_ins: if stand_ins.is_empty() { None } else { Some(planned_outputs::remark(&stand_ins)) },
        };
        if let Some(copy) = state_copy {
            backend::lead_to_copy(&engine.folder, copy, &inputs.workspace)?;
        }
        Ok(Self { engine, module, inputs, withheld, survey, choice })
    }
}

async fn environment(run: &Run, spec: &StackSpec, workspace: &str) -> Attempt<Environment> {
    let mut environment = credentials::install(run, &spec.credentials).await?;
    let path = format!("{}:/terrace/bin", env::var("PATH").unwrap_or_else(|_| "/usr/local/bin:/usr/bin:/bin".into()));
    // Given from the first command on, the workspace keeps `init` from making a default state.
    let fixed = [
        ("TF_WORKSPACE", workspace),
        ("TF_IN_AUTOMATION", "1"),
        ("TF_INPUT", "0"),
        ("CHECKPOINT_DISABLE", "1"),
        ("PATH", &path),
    ];
    environment.extend(fixed.map(|(name, value)| (name.into(), value.into())));
    environment.extend(debug_log::environment());
    environment.extend(no_proxy::environment(|name| env::var(name).ok()));
    if let Some(cache) = env::var_os(provider_cache::FOLDER_VARIABLE) {
        // The engine only warns about a cache that does not exist, and goes without.
        let _ = fs::create_dir_all(cache);
    }
    Ok(environment)
}

async fn gather(engine: &Engine<'_>, spec: &StackSpec, saved: Option<Inputs>) -> Attempt<(Inputs, Withheld)> {
    let mut inputs = saved.unwrap_or_else(|| Inputs {
        stack_uid: engine.run.assignment.stack_uid.clone(),
        path: spec.path.clone(),
        workspace: spec.workspace.clone(),
        backend: spec.backend.clone(),
        ..Inputs::default()
    });
    inputs.backend.secret_name.clone_from(&spec.backend.secret_name);
    let mut withheld = Withheld::default();
    if let Some(files) = &inputs.files {
        engine.run.secrets.log("Using the inputs that were saved at the last apply or clean plan.");
        tree::unpack(files, Path::new(WORK_DIR))?;
    } else {
        let mut origins = inputs.take_origins(&spec.sources).map_err(|cause| {
            let secret = names::inputs_secret(&engine.run.assignment.stack);
            Ending::invalid(format!("{cause}, or delete the Secret {secret} to destroy from the spec."))
        })?;
        let may_be_partial = |source: &Source| partial::is_possible(spec, &inputs.path, &source.into);
        (inputs.sources, withheld) = sources::fetch_all(engine, &origins, may_be_partial).await?;
        for (git, status) in
            origins.iter_mut().zip(&inputs.sources).filter_map(|(one, status)| Some((one.git.as_mut()?, status)))
        {
            git.reference = status.commit.clone().unwrap_or_default();
        }
        inputs.origins = Some(origins);
    }
    match &mut inputs.layers {
        Some(layers) => variables::refresh(engine.run, layers).await?,
        None => inputs.layers = Some(variables::gather(engine.run, spec).await?),
    }
    if inputs.files.is_none() {
        withheld.fetch_needed(engine, spec, &inputs).await?;
        if let count @ 1.. = withheld.take_fetched().len() {
            engine
                .run
                .secrets
                .log(&format!("Of a large source, only the files that the module may read were fetched: {count}."));
        }
        inputs.pack_files()?;
    }
    Ok((inputs, withheld))
}

fn read_module(engine: &Engine) -> Attempt<Module> {
    let folder = &engine.folder;
    let module = Module::read(folder, engine.name)?;
    // With our backend file beside it, an empty folder would be a valid module that destroys everything.
    if !module.has_files {
        return Err(Ending::invalid(
            "spec.path: the folder has no configuration files. Check it, and each source's `into`.",
        ));
    }
    let local = fs::read_to_string(folder.join("terraform.tfstate")).unwrap_or_default();
    if StateFile::parse_encrypted(&local).is_some()
        || State::parse(local.trim()).is_ok_and(|state| state.resource_count() > 0)
    {
        return Err(Ending::invalid(
            "The sources hold a terraform.tfstate with resources. Move it to a backend with `state push`, and take it out of the sources.",
        ));
    }
    // What an `init` elsewhere left behind would steer this one.
    for stale in [".terraform/terraform.tfstate", ".terraform/environment", "errored.tfstate"] {
        if let Some(path) = tree::resolve(folder, &folder.join(stale)) {
            fs::remove_file(path)?;
        }
    }
    secret_sources::learn_from_environment(engine, &module);
    Ok(module)
}
