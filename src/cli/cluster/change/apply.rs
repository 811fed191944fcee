//! `terrace apply`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use clap::Args;
use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::{
    api::stack::EngineName,
    text::{self, plural},
};
use terrace_runner::pod::cluster::is_race;

use super::{
    approve, owners,
    stack::{self, Stack, as_cli},
    switches, terminal,
    upload::{self, Upload},
    variables::{Given, Variables, set_unless_empty},
};
use crate::cli::{
    cluster::{Connection, connection::plain, inspect::watch::Follow, target::Target},
    output::Exit,
};

#[derive(Args)]
pub struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = stack::name)]
    target: Target,
    /// The root module's folder. The local modules that it calls come along.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Also send this file or folder, from outside DIR.
    #[arg(long, value_name = "PATH")]
    include: Vec<PathBuf>,
    #[command(flatten)]
    variables: Variables,
    /// OpenTofu or Terraform. The default is the Stack's, or else OpenTofu.
    #[arg(long, value_parser = engine)]
    engine: Option<EngineName>,
    /// Leave the Stack suspended, so that a state can be pushed or the spec completed before it runs.
    #[arg(long)]
    suspend: bool,
    /// Replace the sources even if they came from somewhere else.
    #[arg(long)]
    force: bool,
    /// Stop following after this long, such as 90s or 10m. The run goes on.
    #[arg(long, value_name = "DURATION", value_parser = crate::cli::cluster::timeout)]
    timeout: Option<Duration>,
}

fn engine(text: &str) -> Result<EngineName, &'static str> {
    match text.to_lowercase().as_str() {
        "opentofu" | "tofu" => Ok(EngineName::OpenTofu),
        "terraform" => Ok(EngineName::Terraform),
        _ => Err("expected OpenTofu or Terraform"),
    }
}

pub async fn run(arguments: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let target = &arguments.target;
    let existing = find(cluster, target).await?;
    let present =
        existing.as_ref().and_then(|it| serde_json::from_value(it.data["spec"]["engine"]["name"].clone()).ok());
    let upload =
        upload::gather(&arguments.folder, &arguments.include, arguments.engine.or(present).unwrap_or_default())?;
    upload.warnings.iter().for_each(terminal::warn);
    let variables = arguments.variables.read(&upload)?;
    if let Some(state) = upload.states.first() {
        terminal::warn(format!(
            "The local state {} is left out, so the Stack does not know its resources and may make them again. To bring \
             it along, apply with --suspend, run `terrace state push {} -n {} {state}`, and resume.",
            text::first_few(&upload.states, upload.states.len()),
            target.name,
            cluster.namespace
        ));
        let starts_afresh = existing.is_none() && !arguments.suspend;
        if starts_afresh && terminal::can_ask() && !terminal::confirm("Go on without it?").await? {
            return Ok(Exit::No);
        }
    }

    let stack = Stack::of(cluster, target, write(cluster, &arguments, existing, &upload, &variables).await?)?;
    if stack.object.data["spec"]["suspend"] == true {
        terminal::say(format!("It is suspended, so nothing runs until {}.", stack.command("resume", "")))?;
        return Ok(Exit::done_if(arguments.suspend));
    }
    let options = Follow { timeout: arguments.timeout, until_gone: false };
    approve::see_through(cluster, target, options, terminal::can_ask()).await
}

async fn find(cluster: &Connection, target: &Target) -> anyhow::Result<Option<DynamicObject>> {
    let found = cluster.parents(target.kind).get_opt(&target.name).await;
    found.map_err(plain).with_context(|| format!("cannot read {target}"))
}

/// Writes the whole object as it was read, so that the checks hold for what is replaced.
async fn write(
    cluster: &Connection,
    arguments: &Arguments,
    mut existing: Option<DynamicObject>,
    upload: &Upload,
    variables: &Given,
) -> anyhow::Result<DynamicObject> {
    let (target, mut races) = (&arguments.target, 0);
    let api = cluster.parents(target.kind);
    loop {
        let new = || DynamicObject::new(&target.name, &target.kind.resource()).data(json!({"spec": {}}));
        let mut object = existing.clone().unwrap_or_else(new);
        let kept = fill_in(&mut object.data["spec"], arguments, upload, variables)?;
        let (written, outcome) = match &existing {
            None => (api.create(&as_cli(), &object).await, "is created"),
            Some(old) => {
                check(old, &object, arguments)?;
                let is_same = old.data["spec"] == object.data["spec"];
                if is_same {
                    object.annotations_mut().insert(switches::RUN.into(), Timestamp::now().to_string());
                }
                let outcome = if is_same { "is unchanged, and plans again" } else { "is updated" };
                (api.replace(&target.name, &as_cli(), &object).await, outcome)
            }
        };
        match written {
            Err(error) if is_race(&error) && races < 5 => (races, existing) = (races + 1, find(cluster, target).await?),
            Err(error) => return Err(plain(error)).with_context(|| format!("cannot write {target}")),
            Ok(written) => {
                terminal::say(format!("{target} {outcome}, with {}.", plural(upload.files.len() as u64, "file")))?;
                if !kept.is_empty() {
                    let kept = text::first_few(&kept, kept.len());
                    terminal::tell(format!("It keeps these variables from before: {kept}. --reset-vars drops them."));
                }
                if let Some(old) = &existing {
                    owners::warn_of_undoing(old, &written, "sources");
                }
                return Ok(written);
            }
        }
    }
}

/// Returns the variables that stay from before.
fn fill_in(spec: &mut Value, arguments: &Arguments, upload: &Upload, variables: &Given) -> anyhow::Result<Vec<String>> {
    let (var_files, kept) = variables.lay_over(spec);
    let sources: Vec<Value> = [json!({"files": upload.files})].into_iter().chain(var_files).collect();
    let files = sources.iter().filter_map(|source| source["files"].as_object()).flatten();
    upload::check_size(files.map(|(name, text)| (text.to_string().len(), name.clone())).collect())?;
    spec["sources"] = sources.into();
    set_unless_empty(spec, "path", upload.path.as_str().into());
    if let Some(engine) = arguments.engine {
        let present: EngineName = serde_json::from_value(spec["engine"]["name"].clone()).unwrap_or_default();
        if present != engine && spec["engine"]["image"].as_str().is_some_and(|image| !image.is_empty()) {
            terminal::warn(format!("spec.engine.image is kept, and must have {engine:?} in it."));
        }
        spec["engine"]["name"] = json!(engine);
    }
    if arguments.suspend {
        spec["suspend"] = true.into();
    }
    Ok(kept)
}

fn check(old: &DynamicObject, new: &DynamicObject, Arguments { target, force, .. }: &Arguments) -> anyhow::Result<()> {
    let spec = &old.data["spec"];
    ensure!(old.metadata.deletion_timestamp.is_none(), "{target} is being deleted");
    ensure!(
        spec["mode"] != "Destroy",
        "{target} is in `mode: Destroy`, so it would apply nothing. Change its mode first"
    );
    if *force {
        return Ok(());
    }
    if let Some(keeper) = owners::keeper(old) {
        bail!("{target} comes from {keeper}, which would undo this. Change it there, or add --force");
    }
    ensure!(
        owners::is_ours(old, "sources") || spec["sources"] == new.data["spec"]["sources"],
        "{target} has sources that `terrace apply` did not write. --force replaces them"
    );
    Ok(())
}
