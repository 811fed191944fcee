//! Has the engine make a saved plan, and reads it.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;
use terrace_core::{
    api::stack::{PlanOptions, record::Outcome},
    plan::document::{Plan, parsed},
    stack::run::{Attempt, Ending, Machine, PlanCall, PlanFile, Planned, Shown},
};

use crate::{
    engine::{Engine, diagnostics::Diagnostic, module::Module, output::Output, schemas::Trial, state::State, warnings},
    inputs::{partial::Withheld, workspace::Workspace},
    pod::{process::OnStop, secrets::Secrets},
    store::baseline,
};

const AFTER_APPLY: &str = "/terrace/private/plan-after";

pub(crate) fn path(file: PlanFile) -> &'static str {
    match file {
        PlanFile::Main => "/terrace/private/plan",
        PlanFile::Probe => "/terrace/private/plan-again",
        PlanFile::Renewed => "/terrace/private/plan-renewed",
    }
}

pub(super) async fn call(workspace: &Workspace<'_>, file: PlanFile, machine: &Machine) -> Attempt<(PlanCall, Output)> {
    let out = format!("-out={}", path(file));
    let mut arguments = vec!["plan", "-json", "-input=false", "-lock=true", "-detailed-exitcode", &out];
    if machine.is_destroying() {
        arguments.push("-destroy");
        // Such a plan configures each provider twice, and a relay cannot tell when the first process is done.
        workspace.engine.schemas.plan_directly_from_now();
    }
    let options = machine.options().map(PlanOptions::flags).unwrap_or_default();
    arguments.extend(options.iter().map(String::as_str));
    let output = with_all_files(&workspace.engine, &workspace.withheld, &arguments).await?;
    let locked_by = output.lock().map(|lock| lock.host().into());
    Ok((PlanCall { locked_by, may_leave_lock: output.may_leave_lock() }, output))
}

/// Makes a plan, and another if a relay or a file that had not been fetched may have spoilt it.
pub(crate) async fn with_all_files(engine: &Engine<'_>, withheld: &Withheld, arguments: &[&str]) -> Attempt<Output> {
    // This ends, because each of the two causes arises at most once in a run.
    loop {
        let Trial { output, is_doubted } = engine.plan(async |engine| engine.with_progress(arguments).await).await?;
        if !withheld.fetch_if_missed(engine, &output).await? && !is_doubted {
            return Ok(output);
        }
    }
}

/// Releases the lock that `output` met. Returns whether that worked.
pub(super) async fn unlock(workspace: &Workspace<'_>, output: &Output) -> Attempt<bool> {
    match output.lock() {
        Some(lock) => workspace.engine.force_unlock(&lock).await,
        None => Ok(false),
    }
}

/// Reads the plan that gave `output`, and the state that it was made against.
pub(super) async fn read(
    workspace: &Workspace<'_>,
    output: &Output,
    file: PlanFile,
    machine: &Machine,
) -> Attempt<(Planned, State)> {
    let engine = &workspace.engine;
    // The state is read even after a failure, because it knows secrets that the errors may quote.
    let state = State::pull(engine).await;
    let is_clean = is_clean(engine, output).await?;
    let state = state?;
    let json: Rc<str> = engine.show("-json", path(file)).await?.json().into();
    let plan = workspace.facts.parse_plan(&json)?;
    share_secrets(&engine.run.secrets, &workspace.module, &plan);
    engine.log_diagnostics(output);
    workspace.withheld.fetch_named_in(engine, &json).await?;
    let shown = Shown {
        json: json.clone(),
        is_clean,
        warnings: warnings::of_plan(engine, output, &workspace.module, &*machine.spec()?),
        state: state.identity(&workspace.location),
        baseline: baseline::load(engine.run).await?,
    };
    Ok((machine.examine(&plan, shown)?, state))
}

/// Whether the plan that gave `output` has no changes, by its exit code. It fails if that plan did.
pub(crate) async fn is_clean(engine: &Engine<'_>, output: &Output) -> Attempt<bool> {
    match output.exit.status.code() {
        Some(0) => Ok(true),
        Some(2) if !output.may_leave_lock() => Ok(false),
        _ => Err(classify(engine, output).await),
    }
}

/// Returns the JSON of a plan that takes no lock, and so can be killed at any moment.
pub(super) async fn after_apply(workspace: &Workspace<'_>) -> Attempt<String> {
    let engine = &workspace.engine;
    let arguments = ["plan", "-no-color", "-input=false", "-lock=false", &format!("-out={AFTER_APPLY}")];
    let plan = async |engine: &Engine<'_>| engine.quietly(&arguments, OnStop::Kill).await;
    let Trial { output, is_doubted } = engine.plan(plan).await?;
    let output = if is_doubted { plan(engine).await? } else { output };
    if !output.succeeded() {
        return Err(engine.failure("plan after the apply", &output));
    }
    let json = engine.show("-json", AFTER_APPLY).await?.json().to_owned();
    share_secrets(&engine.run.secrets, &workspace.module, &workspace.facts.parse_plan(&json)?);
    Ok(json)
}

/// Tells the scrubber of the values that the plan marks as sensitive.
pub(crate) fn share_secrets(secrets: &Secrets, module: &Module, plan: &Plan) {
    let is_sensitive = |name: &str| module.variables.get(name).is_some_and(|variable| variable.sensitive);
    plan.variables
        .iter()
        .filter(|(name, _)| is_sensitive(name))
        .for_each(|(_, variable)| secrets.add(&parsed(variable.value)));
    let deltas = plan.resource_changes.iter().map(|resource| &resource.change).chain(plan.output_changes.values());
    let sides = deltas.flat_map(|delta| [(delta.before, delta.before_sensitive), (delta.after, delta.after_sensitive)]);
    let arguments = plan.action_invocations.iter().map(|action| (action.config_values, action.config_sensitive));
    for (value, mask) in sides.chain(arguments) {
        if mask.is_some_and(|mask| mask.get().contains("true")) {
            share_masked(secrets, &parsed(value), &parsed(mask));
        }
    }
}

fn share_masked(secrets: &Secrets, value: &Value, mask: &Value) {
    match mask {
        Value::Bool(true) => secrets.add_marked(value),
        Value::Array(masks) => {
            masks.iter().enumerate().for_each(|(index, mask)| share_masked(secrets, &value[index], mask));
        }
        Value::Object(masks) => masks.iter().for_each(|(name, mask)| share_masked(secrets, &value[name], mask)),
        _ => {}
    }
}

/// Tells a plan that can never succeed from one that met a provider or network error.
async fn classify(engine: &Engine<'_>, output: &Output) -> Ending {
    #[derive(Default, Deserialize)]
    struct Validation {
        diagnostics: Vec<Diagnostic>,
    }
    let failure = engine.failure("plan", output);
    if failure.outcome != Outcome::Failed || output.errors().all(|error| error.range.is_none()) {
        return failure;
    }
    let mut invalid = output.errors().any(Diagnostic::is_about_inputs);
    if !invalid && let Ok(validated) = engine.quietly(&["validate", "-json"], OnStop::Kill).await {
        // `validate` needs no network, so an error that it finds as well is in the files.
        let found: Validation = serde_json::from_str(validated.json()).unwrap_or_default();
        invalid = output.errors().any(|error| {
            error.range.is_some()
                && found.diagnostics.iter().any(|other| other.is_error() && other.range == error.range)
        });
    }
    if invalid { Ending::invalid(failure.message) } else { failure }
}
