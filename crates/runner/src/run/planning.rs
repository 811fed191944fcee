//! Makes a saved plan and reads it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use terrace_core::{
    api::stack::{
        StackSpec,
        record::{Inputs, Outcome, StateIdentity},
    },
    plan::{
        baseline::Baseline,
        declarations::Declarations,
        document::{Plan, parsed},
        identity::{self, Key, Premises, VARIABLES, Values},
        origin::{Evidence, Origins},
        summary::Summary,
    },
    stack::run::claim,
};

use super::remarks::Warnings;
use crate::{
    engine::{Engine, diagnostics::Diagnostic, output::Output, state::State},
    inputs::{volumes, workspace::Workspace},
    pod::{
        ending::{Attempt, Ending},
        process::OnStop,
        secrets::Secrets,
    },
    store::{baseline, ledger::Ledger},
};

pub const PLAN_FILE: &str = "/terrace/private/plan";

pub struct Planned {
    /// What `show -json` printed.
    json: String,
    pub has_changes: bool,
    pub summary: Summary,
    pub origins: Origins,
    pub warnings: Warnings,
    pub is_partial: bool,
    pub naming: Naming,
    /// The plan's id under version 1 of the digests. That ignored actions, so a plan with actions has none.
    pub former_naming: Option<Naming>,
    pub inputs: Inputs,
    pub baseline: Baseline,
    pub state: State,
    pub identity: StateIdentity,
}

/// A plan's id, with the digests that make it up.
pub struct Naming {
    pub values: Values,
    pub parts: BTreeMap<String, String>,
    pub id: String,
}

impl Naming {
    fn new(values: Values, premises: &Premises, key: &Key) -> Self {
        let parts = identity::parts(key, &values, premises);
        Self { id: identity::id(key, &parts), values, parts }
    }
}

impl Planned {
    pub fn document(&self) -> Attempt<Plan<'_>> {
        parse(&self.json)
    }
}

fn parse(json: &str) -> Attempt<Plan<'_>> {
    Plan::parse(json).map_err(|cause| Ending::invalid(format!("The plan cannot be read: {cause}")))
}

pub struct Planner<'a> {
    pub workspace: &'a Workspace<'a>,
    pub spec: &'a StackSpec,
    pub key: &'a Key,
    pub destroying: bool,
}

impl Planner<'_> {
    pub async fn plan(&self, ledger: &mut Ledger<'_>, file: &str) -> Attempt<Planned> {
        let Workspace { engine, location, .. } = self.workspace;
        let output = self.call_engine(ledger, file).await?;
        // Read after the plan: a state that was swapped before then raises a doubt, and one swapped later stales the plan.
        let state = State::pull(engine).await;
        let is_clean = match output.exit.status.code() {
            Some(0) => true,
            Some(2) if !output.may_leave_lock() => false,
            _ => return Err(classify(engine, &output).await),
        };
        let state = state?;
        let json = self.show(file).await?;
        let plan = self.parse(&json)?;
        self.share_secrets(&plan);
        engine.log_diagnostics(&output);
        if plan.errored {
            return Err(Ending::failed("The engine marked its plan as incomplete."));
        }

        let (identity, summary) = (state.identity(&location.digest), Summary::of(&plan));
        let has_changes = if self.destroying {
            // Where everything has already vanished, only an apply takes it out of the state.
            !is_clean || state.resource_count() > 0
        } else {
            !is_clean && !summary.only_reads()
        };
        let basis = baseline::basis(self.key, &identity, ledger.record.applies);
        let baseline = baseline::load(engine.run, &basis).await?;
        let origins = self.trace(&plan, &baseline);
        let warnings = Warnings::of(engine, &output);
        let is_partial = warnings.is_targeted || plan.complete == Some(false);
        let (naming, former_naming) = self.name(&plan, &summary, &identity, ledger);
        let mut inputs = self.workspace.digests.clone();
        // A partial plan does not show that the rest of the module is applied, so no whole plan may have the same digest.
        let extent = if is_partial { "partial" } else { "whole" };
        inputs.module = self.key.digest([inputs.module.as_str(), &naming.parts[VARIABLES], extent]);
        Ok(Planned {
            json,
            has_changes,
            summary,
            origins,
            warnings,
            is_partial,
            naming,
            former_naming,
            inputs,
            baseline,
            state,
            identity,
        })
    }

    /// The saved plan in `file`, as JSON.
    pub async fn show(&self, file: &str) -> Attempt<String> {
        let engine = &self.workspace.engine;
        let shown = engine.quietly(&["show", "-json", file], OnStop::Kill).await?;
        if shown.succeeded() { Ok(shown.json().into()) } else { Err(engine.failure("reading of the plan", &shown)) }
    }

    pub fn parse<'a>(&self, json: &'a str) -> Attempt<Plan<'a>> {
        let mut plan = parse(json)?;
        plan.dynamic_blocks.clone_from(&self.workspace.files.dynamic_blocks);
        Ok(plan)
    }

    pub fn trace(&self, plan: &Plan, baseline: &Baseline) -> Origins {
        let dies_with_pod = |path: &str| volumes::dies_with_pod(&self.spec.runner, &self.workspace.engine.folder, path);
        Origins::of(plan, &Evidence { baseline, key: self.key, dies_with_pod: &dies_with_pod })
    }

    fn name(&self, plan: &Plan, summary: &Summary, state: &StateIdentity, ledger: &Ledger) -> (Naming, Option<Naming>) {
        let Workspace { configuration, providers, files, .. } = self.workspace;
        let (volatile, declarations) = (&self.spec.policy.volatile, Declarations::of(plan));
        let has_actions = !plan.action_invocations.is_empty();
        let runs_commands =
            has_actions || summary.changes.iter().any(|change| declarations.has_provisioners(&change.address));
        let premises = Premises {
            configuration,
            providers,
            files: files.read_by_apply(runs_commands),
            state,
            record_uid: &ledger.uid(),
            applies: ledger.record.applies,
        };
        let naming = Naming::new(Values::of(plan, volatile, self.key), &premises, self.key);
        let former_premises = Premises { files: None, ..premises };
        let former = || Naming::new(Values::of_version_1(plan, volatile, self.key), &former_premises, self.key);
        (naming, (!has_actions).then(former))
    }

    async fn call_engine(&self, ledger: &mut Ledger<'_>, file: &str) -> Attempt<Output> {
        let engine = &self.workspace.engine;
        let out = format!("-out={file}");
        let mut arguments = vec!["plan", "-json", "-input=false", "-lock=true", "-detailed-exitcode", &out];
        arguments.extend(self.destroying.then_some("-destroy"));
        let mut output = engine.with_progress(&arguments).await?;
        if engine.release_abandoned(&output, &ledger.record.dead_hosts).await? {
            output = engine.with_progress(&arguments).await?;
        }
        if output.may_leave_lock() {
            claim::suspect_lock(&mut ledger.record);
        }
        Ok(output)
    }

    pub fn share_secrets(&self, plan: &Plan) {
        let secrets = &self.workspace.engine.run.secrets;
        let is_sensitive =
            |name: &str| self.workspace.module.variables.get(name).is_some_and(|variable| variable.sensitive);
        plan.variables
            .iter()
            .filter(|(name, _)| is_sensitive(name))
            .for_each(|(_, variable)| secrets.add(&parsed(variable.value)));
        let deltas = plan.resource_changes.iter().map(|resource| &resource.change).chain(plan.output_changes.values());
        let sides =
            deltas.flat_map(|delta| [(delta.before, delta.before_sensitive), (delta.after, delta.after_sensitive)]);
        let arguments = plan.action_invocations.iter().map(|action| (action.config_values, action.config_sensitive));
        for (value, mask) in sides.chain(arguments) {
            if mask.is_some_and(|mask| mask.get().contains("true")) {
                share_masked(secrets, &parsed(value), &parsed(mask));
            }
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
