//! Defines what the journal of a Release with a runner holds: the runner's one task, and what earlier tasks have found.
//!
//! This is part of the journal's stored format.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

/// What the runner is to do. It may do so any number of times, so a runner that has died needs only a successor.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    /// No other task has it, even in a journal that was lost.
    pub id: String,
    pub work: Work,
    /// The objects that Metacontroller still controls for the Release, and that the runner is to take over.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Address>,
}

/// Except for `Prepare`, `Attend` and `Check`, each is about the journal's target.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all_fields = "camelCase")]
pub enum Work {
    /// Render this generation of the spec, try the result on the API server, and pin it.
    Prepare {
        generation: i64,
        /// Differs whenever the task must be done anew.
        key: String,
        /// The latest revision's chart and values may be used again without a look at them.
        inputs_are_unchanged: bool,
        /// No window is open, so nothing is pinned, and no CRD or Secret is created for the rendering.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_dry_run: bool,
    },
    /// Only answer. That shows that a runner is there to take the next step at once, while a window is still open.
    Attend,
    /// Apply what must come before the hooks, and wait until that is healthy.
    ApplyPrerequisites,
    /// Create the chart's hooks for this event, up to the next Job. That Job is created suspended.
    CreateHook {
        event: Event,
        /// The hook that has just succeeded. The ones before it are not looked at again.
        after: Option<String>,
    },
    /// Start the Job whose UID the journal names, and wait for its end.
    RunHook {
        event: Event,
    },
    /// Follow the hooks' delete policies, now that this one has failed.
    TidyAfter {
        event: Event,
        failed: String,
    },
    Apply,
    AwaitHealth,
    /// Remove the objects that the revision no longer has.
    Prune,
    /// Compare the live objects with the serving revision, and perhaps put them back.
    Check {
        correct: bool,
    },
    /// Delete the revision's objects, and wait until they are gone.
    RemoveObjects,
    /// Delete what the hooks have left, and the pins of past revisions.
    RemoveRest,
}

/// A moment at which Helm runs hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    PreInstall,
    PostInstall,
    PreUpgrade,
    PostUpgrade,
    PreRollback,
    PostRollback,
    PreDelete,
    PostDelete,
}

impl Event {
    /// Whether a hook, given as `pre-upgrade/migrate`, is for this event.
    pub fn has(self, hook: &str) -> bool {
        hook.split_once('/').is_some_and(|(event, _)| event == self.to_string())
    }
}

/// Which of a chart's hooks a revision runs when it is rolled out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum Occasion {
    Install,
    Upgrade,
    /// None: the revision is what already runs, and only changes hands.
    #[default]
    Takeover,
}

/// What the server knows of a revision that the runner has pinned. Its objects may hold secrets, so those are not here.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rendered {
    /// The name of the Secret that holds it.
    pub pin: String,
    /// As `shop-2.1.0`. It is empty for plain manifests.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub chart: String,
    pub occasion: Occasion,
    /// The events for which the chart has hooks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_prerequisites: bool,
}

/// What a `Prepare` has taken from the Repositories that the chart follows.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Checkout {
    /// The commit of each `repository` source, in their order.
    pub commits: Vec<String>,
    /// The paths that the chart and its values are made of, from the top of the sources. Without any, all may count.
    pub loaded: Vec<String>,
}

/// Why the spec has not become a revision.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Refusal {
    /// The digest of the spec and its inputs.
    pub inputs: String,
    /// That of the task. With another key it is tried again at once.
    pub key: String,
    pub cause: Cause,
    pub message: String,
    pub at: Timestamp,
    pub tries: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Cause {
    /// The chart could not be fetched.
    Fetch,
    /// Helm, the API server or the runner has refused what was fetched.
    Content,
    /// There are signs of earlier data, and a person must say what that is at.
    EarlierData,
    Downgrade,
}

/// Names an object anywhere in the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Address {
    pub api_version: String,
    pub kind: String,
    /// It is empty for a cluster-scoped kind.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
        Self {
            api_version: text(&object["apiVersion"]),
            kind: text(&object["kind"]),
            namespace: text(&object["metadata"]["namespace"]),
            name: text(&object["metadata"]["name"]),
        }
    }

    pub fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }

    /// Equal for one object, whichever version of its API names it.
    pub fn identity(&self) -> String {
        format!("{}/{}/{}/{}", self.group(), self.kind, self.namespace, self.name)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
