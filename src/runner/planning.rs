//! Makes a saved plan and reads it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    Attempt, Ending,
    diagnostics::Diagnostic,
    engine::{Engine, Output},
    ledger::Ledger,
    process::OnStop,
    secrets::Secrets,
    state::State,
    workspace::Workspace,
};
use crate::{
    api::stack::{
        StackSpec,
        record::{Outcome, StateIdentity},
    },
    plan::{
        document::Plan,
        identity::{self, Key, Premises, Values},
        summary::Summary,
    },
    stack::claim,
};

pub const PLAN_FILE: &str = "/terrace/private/plan";

pub struct Planned {
    pub has_changes: bool,
    pub summary: Summary,
    pub values: Values,
    pub parts: BTreeMap<String, String>,
    pub id: String,
    pub state: State,
    pub identity: StateIdentity,
}

pub struct Planner<'a> {
    pub workspace: &'a Workspace<'a>,
    pub spec: &'a StackSpec,
    pub key: &'a Key,
    pub destroying: bool,
}

impl Planner<'_> {
    pub async fn plan(&self, ledger: &mut Ledger<'_>, file: &str) -> Attempt<Planned> {
        let Workspace { engine, location, configuration, providers, .. } = self.workspace;
        let output = self.call_engine(ledger, file).await?;
        // Read after the plan: a state that was swapped before then raises a doubt, and one swapped later stales the plan.
        let state = State::pull(engine).await;
        let has_changes = match output.exit.status.code() {
            // Where everything has already vanished, only an apply takes it out of the state.
            Some(0) => self.destroying && state.as_ref().is_ok_and(|state| state.resource_count() > 0),
            Some(2) if !output.may_leave_lock() => true,
            _ => return Err(classify(engine, &output).await),
        };
        let state = state?;

        let shown = engine.quietly(&["show", "-json", file], OnStop::Kill).await?;
        if !shown.succeeded() {
            return Err(engine.failure("reading of the plan", &shown));
        }
        let plan =
            Plan::parse(shown.json()).map_err(|cause| Ending::invalid(format!("The plan cannot be read: {cause}")))?;
        self.share_secrets(&plan);
        engine.log_diagnostics(&output);
        if plan.errored {
            return Err(Ending::failed("The engine marked its plan as incomplete."));
        }
        let identity = state.identity(&location.digest);
        let values = Values::of(&plan, &self.spec.policy.volatile, self.key);
        let premises = Premises {
            configuration,
            providers,
            state: &identity,
            record_uid: &ledger.uid(),
            applies: ledger.record.applies,
        };
        let parts = identity::parts(self.key, &values, &premises);
        Ok(Planned {
            has_changes,
            summary: Summary::of(&plan),
            id: identity::id(self.key, &parts),
            values,
            parts,
            state,
            identity,
        })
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

    fn share_secrets(&self, plan: &Plan) {
        let secrets = &self.workspace.engine.run.secrets;
        let is_sensitive =
            |name: &str| self.workspace.module.variables.get(name).is_some_and(|variable| variable.sensitive);
        plan.variables
            .iter()
            .filter(|(name, _)| is_sensitive(name))
            .for_each(|(_, variable)| secrets.add(&parse(variable.value)));
        for delta in plan.resource_changes.iter().map(|resource| &resource.change).chain(plan.output_changes.values()) {
            for (value, mask) in [(delta.before, delta.before_sensitive), (delta.after, delta.after_sensitive)] {
                if mask.is_some_and(|mask| mask.get().contains("true")) {
                    share_masked(secrets, &parse(value), &parse(mask));
                }
            }
        }
    }
}

fn parse(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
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
