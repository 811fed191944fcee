//! Defines the top level of a Stack's spec.

use std::collections::BTreeMap;

use kube_derive::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Backend, Credential, Engine, Policy, Runner, Source, StackStatus, VarsFrom};
use crate::{
    api::{
        common::{Hook, WaitFor},
        duration::Duration,
        verbatim::open_object,
        window::Window,
    },
    text::json::{self, FieldError},
};

/// The module to run, what it is given, and what may be applied.
#[derive(Clone, Debug, CustomResource, Deserialize, Serialize, JsonSchema)]
#[kube(
    crates(kube_core = "::kube_core"),
    group = "terrace.dev",
    version = "v1alpha1",
    kind = "Stack",
    doc = "An OpenTofu or Terraform root module, kept applied.",
    namespaced,
    status = "StackStatus",
    category = "terrace",
    shortname = "stk",
    printcolumn = r#"{"name":"Ready","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name":"State","type":"string","jsonPath":".status.conditions[?(@.type==\"Ready\")].reason"}"#,
    printcolumn = r#"{"name":"Resources","type":"integer","jsonPath":".status.resourceCount"}"#,
    printcolumn = r#"{"name":"Drifted","type":"string","jsonPath":".status.conditions[?(@.type==\"Drifted\")].status"}"#,
    printcolumn = r#"{"name":"Plan","type":"string","jsonPath":".status.plan.id"}"#,
    printcolumn = r#"{"name":"Age","type":"date","jsonPath":".metadata.creationTimestamp"}"#,
    printcolumn = r#"{"name":"Message","type":"string","priority":1,"jsonPath":".status.conditions[?(@.type==\"Ready\")].message"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct StackSpec {
    /// The engine and its image.
    #[serde(default)]
    pub engine: Engine,
    /// Where the files come from. They are laid over one another, in order.
    #[schemars(length(min = 1, max = 100))]
    pub sources: Vec<Source>,
    /// Credentials for the sources, and for the modules and registries that they call.
    #[serde(default)]
    pub credentials: Vec<Credential>,
    /// The root module's folder among the sources. The default is the top.
    #[serde(default)]
    pub path: String,
    /// Variables, with their types. They win over `varsFrom`.
    #[serde(default)]
    #[schemars(schema_with = "open_object")]
    pub vars: Map<String, Value>,
    /// More variables. Later entries win.
    #[serde(default)]
    #[schemars(length(max = 100))]
    pub vars_from: Vec<VarsFrom>,
    /// Keys of this Stack's Secrets whose values are no secret, and are shown in plans, logs and outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub public_keys: Vec<String>,
    /// Stacks that must be applied before this one, and destroyed after it.
    #[serde(default)]
    pub needs: Vec<Need>,
    /// Overrides or completes the module's backend. With neither, the state is a Secret in this namespace.
    #[serde(default)]
    pub backend: Backend,
    /// The engine's workspace. The default is `default`.
    #[serde(default = "default_workspace")]
    pub workspace: String,
    /// Secrets to write outputs to, beside `<name>-outputs`, which has them all.
    #[serde(default)]
    pub outputs: Vec<OutputSecret>,
    /// The Pod that runs the engine.
    #[serde(default)]
    pub runner: Runner,
    /// Apply (the default), only Plan, or Destroy.
    #[serde(default)]
    pub mode: Mode,
    /// What may be applied without asking.
    #[serde(default)]
    pub policy: Policy,
    /// Approves the plan with this `status.plan.id`, and no other.
    #[serde(default)]
    pub approved_plan: String,
    /// Objects that must be healthy before an apply, after the `beforeApply` Jobs.
    #[serde(default)]
    pub wait_for: Vec<WaitFor>,
    /// Jobs around an apply or a destroy.
    #[serde(default)]
    pub hooks: Hooks,
    /// How often to check for drift and new commits. The default is 1h; 0s is never.
    #[serde(default = "one_hour")]
    pub interval: Duration,
    /// Whether to Report drift (the default) or to Correct it under the policy.
    #[serde(default)]
    pub drift: DriftMode,
    /// What follows a failed run.
    #[serde(default)]
    pub retry: Retry,
    /// How long a run may take before it is stopped gracefully. The default is 1h.
    #[serde(default = "one_hour")]
    pub timeout: Duration,
    /// Whether deleting the Stack leaves its infrastructure (Orphan, the default) or destroys it (Destroy).
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
    /// Starts no further runs. An apply that has begun finishes.
    #[serde(default)]
    pub suspend: bool,
    /// When an apply or a destroy may start. Plans are made at any time. The default is always.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
    /// Limits how many runs go on at once, among the Stacks in this namespace that name the same queue.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queue>,
    /// What differs when a Proposal plans this Stack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposals: Option<Proposals>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Proposals {
    /// Each field replaces that of `spec.runner`, as `envFrom` does to give read-only credentials.
    #[schemars(schema_with = "open_object")]
    pub runner: Map<String, Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Queue {
    /// Up to 63 lower-case letters, digits and dashes.
    pub name: String,
    /// The most runs at once. If the queue's Stacks disagree, the smallest limit holds.
    #[schemars(range(min = 1, max = 500))]
    pub limit: u32,
}

impl StackSpec {
    /// `runner`, with each field that `proposals.runner` has in its place.
    ///
    /// An unknown field is an error, since a misspelt `envFrom` would leave a Proposal the Stack's own credentials.
    pub fn runner_of_proposals(&self) -> Result<Runner, FieldError> {
        let mut merged = serde_json::json!(self.runner);
        for (name, value) in self.proposals.iter().flat_map(|proposals| &proposals.runner) {
            merged[name] = value.clone();
        }
        json::strictly(&merged)
    }

    /// The Stacks that this one waits for, each once.
    pub fn upstream(&self) -> std::collections::BTreeSet<&str> {
        let ordered = self.needs.iter().map(|need| need.stack.as_str());
        ordered.chain(self.vars_from.iter().filter_map(|entry| Some(entry.stack.as_ref()?.name.as_str()))).collect()
    }
}

fn default_workspace() -> String {
    "default".into()
}

fn one_hour() -> Duration {
    Duration::seconds(3600)
}

/// A Stack in the same namespace.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Need {
    /// The Stack's name.
    pub stack: String,
}

/// A Secret of outputs: strings as they are, other types as JSON.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputSecret {
    /// The Secret's name. One that someone else made is never overwritten.
    pub secret_name: String,
    /// Each key of the Secret with the output that it holds. Empty means every output, under its own name.
    #[serde(default)]
    pub keys: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum Mode {
    #[default]
    Apply,
    Plan,
    Destroy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DriftMode {
    #[default]
    Report,
    Correct,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Orphan,
    Destroy,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Hooks {
    /// Run in order once a plan with changes is allowed. A failure stops the apply.
    #[schemars(length(max = 50))]
    pub before_apply: Vec<Hook>,
    /// Run in order after any run that began its hooks or its apply. `TERRACE_RESULT` says how it went.
    #[schemars(length(max = 50))]
    pub after_apply: Vec<Hook>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Retry {
    /// After this many failed runs in a row the Stack is Failed, and tries once per `interval`. The default is 4.
    #[schemars(range(min = 1))]
    pub max_attempts: u32,
    /// The delay after n earlier failures is this times (2^(n+1) - 1) / 2. The default is 5s.
    pub backoff_scale: Duration,
    /// The longest delay. The default is 10m.
    pub max_delay: Duration,
    /// Applies again without approval after a crash in mid-apply, which may create a resource twice.
    pub after_crash: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_attempts: 4,
            backoff_scale: Duration::seconds(5),
            max_delay: Duration::seconds(600),
            after_crash: false,
        }
    }
}
