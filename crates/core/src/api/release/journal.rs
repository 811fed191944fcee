//! Defines a Release's journal: numbered, immutable ControllerRevisions, of which the highest holds the whole state.
//!
//! This is a stored format. Fields may be added with defaults; anything else needs a new [`VERSION`] and a migration.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Direction, Ending,
    tasks::{Checkout, Refusal, Rendered, Task},
};
use crate::api::triggers::Triggers;

pub const VERSION: u32 = 1;

/// A ControllerRevision's `data`.
#[derive(Debug, Deserialize, Serialize)]
pub struct Entry {
    pub version: u32,
    pub state: State,
    /// In the entry that pins a revision: its resources and hooks, as JSON in gzip in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    /// The highest revision number that has been given out.
    pub last_revision: u64,
    /// The highest revision whose marks were found after an earlier journal was lost.
    pub inherited: u64,
    /// The generation of the spec that was last pinned, or a later one with the same content.
    pub generation: i64,
    /// A digest of the UID of the Release that carries this journal on, if an earlier one began it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub heir: String,
    /// Digests of the values of `terrace.dev/run` that are used up.
    #[serde(skip_serializing_if = "Triggers::is_empty")]
    pub triggers: Triggers,
    /// The digest of the content of the spec that was last pinned.
    pub pinned: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// What the resources have been switched to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving: Option<Revision>,
    /// The last revision that became healthy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Schema>,
    /// The change that led to `schema`, until its post Jobs are done, and those tried from there. Oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Why the pinned spec is not deployed. It outlasts a rollback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_job: Option<LostJob>,
    /// A digest of the outputs that the Pods were started with, by Stack.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, String>,
    /// Goes on the Pod templates, so that they change with the outputs. There is none until those first change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stamp: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Ending>,
    /// For each hook with `when: Changed`, the digest of its Job when that last succeeded or had no need to run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub hook_digests: BTreeMap<String, String>,
    /// Set once the Release has a runner.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runner: Option<Box<Delegation>>,
}

/// What only a Release with a runner remembers.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Delegation {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// The last revision that was made from the spec, whether or not it was rolled out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    /// The key of the task in which the spec has passed a dry run, while it waits for a window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<String>,
    /// The chart's hooks that have succeeded since `latest` was pinned, each as `pre-upgrade/migrate`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub succeeded: Vec<String>,
    /// A hook of `latest` whose result is not known, until a person has answered for it. It outlasts a deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_hook: Option<String>,
    /// The Jobs among its objects that a failure has named, by their hooks' names. Only these may be started again.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub blamed: BTreeMap<String, Blame>,
    /// Set if `latest` was unfinished when the journal was handed over. It lists the hooks that a person was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Vec<String>>,
    /// The live secret values that the last revision changes, each as `secret/key`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed_secrets: Vec<String>,
    /// The revisions that a person can go back to, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub past: Vec<Revision>,
    /// When the chart was last fetched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fetched_at: Option<Timestamp>,
    /// What the runner has last tried, if the chart follows a Repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
    /// A push may have changed the chart, and has neither become a revision nor turned out to change nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub owes_push: bool,
    /// When the live objects were last compared with the revision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_at: Option<Timestamp>,
    /// Why that comparison failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_failure: Option<String>,
    /// The Release was deleted, and the removal of its objects has begun.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_removed: bool,
}

impl State {
    pub fn task(&self) -> Option<&Task> {
        self.runner.as_ref()?.task.as_ref()
    }

    /// Whether a runner, and not Metacontroller, has applied the objects that serve.
    pub fn is_served_by_runner(&self) -> bool {
        self.serving.as_ref().is_some_and(|serving| serving.rendered.is_some())
    }

    /// Whether it has neither begun a revision nor adopted any data, as when its chart could never be fetched.
    pub fn is_blank(&self) -> bool {
        self.last_revision == 0 && self.schema.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Revision {
    pub number: u64,
    pub image: String,
    pub direction: Direction,
    /// The number of the entry that holds its content.
    pub entry: u64,
    pub digest: String,
    /// Set if a runner applies it. Its content then has only the hooks, and the ConfigMaps that those read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rendered: Option<Rendered>,
}

impl Revision {
    /// Its chart, as `shop-2.1.0`.
    pub fn chart(&self) -> Option<&str> {
        self.rendered.as_ref().map(|rendered| rendered.chart.as_str()).filter(|chart| !chart.is_empty())
    }

    /// Whether the runner creates its hooks' Jobs. Those of `spec.hooks` are Metacontroller's children instead.
    pub fn has_runners_hooks(&self) -> bool {
        self.chart().is_some() || self.direction == Direction::Removal
    }

    pub fn pin(&self) -> Option<&str> {
        self.rendered.as_ref().map(|rendered| rendered.pin.as_str())
    }
}

/// What the database looks like: the last version whose pre Jobs succeeded.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Schema {
    pub image: String,
    /// The entry with its downgrade hooks. An adopted version has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<u64>,
}

/// A change of version, which may take several revisions to complete.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Change {
    /// Empty for an install.
    pub from: String,
    pub to: String,
    pub direction: Direction,
    /// For a downgrade, the entry of the revision that is left.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<u64>,
    /// As `preUpgrade/migrate`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub succeeded: Vec<String>,
    /// It was unfinished when the journal was handed over, so the earlier Release may have run any of its hooks since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub doubted: bool,
    /// The hooks of a doubted change that a person has been asked about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    pub revision: Revision,
    pub stage: Stage,
    pub started_at: Timestamp,
    /// When the present wait began. There is none while the Release stands still.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<HookJob>,
    /// It stays at its stage, and takes no further step.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    /// The runner has applied its objects.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_applied: bool,
    /// The chart's post hooks have run without waiting for health.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_run_post_hooks: bool,
    /// The chart's hook that has last succeeded at this stage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_hook: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headway: Headway,
    #[serde(default, skip_serializing_if = "is_default")]
    pub account: Account,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Target {
    /// Whether it goes on outside a window. An entry without `headway` shows that only by its stage.
    pub fn is_committed(&self) -> bool {
        self.headway == Headway::Committed && self.stage != Stage::Needs
    }
}

/// How far a target has gone, as far as `spec.windows` care.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum Headway {
    /// Nothing has been written since the serving revision was deployed.
    Untouched,
    /// Its prerequisites or an unfinished change may have been written. It can still wait, so its next step needs a window.
    Touched,
    /// It has started a Job or its rollout, and is seen through.
    #[default]
    Committed,
}

/// What the history is to say of a target.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Account {
    /// In sentences.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub changes: String,
    /// The pin that a rollback leaves. The runner says how the two differ when it applies the other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_pin: Option<String>,
    /// The first few hooks whose Jobs have succeeded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ran: Vec<String>,
    /// How many have.
    #[serde(skip_serializing_if = "is_default")]
    pub ran_count: usize,
    /// The hook whose failed Job a person has counted as a success.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counted_as_done: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub window_opened_by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Stage {
    Needs,
    Prerequisites,
    PreJobs,
    Rollout,
    /// The post Jobs that do not wait for health. The rollout goes on after them.
    EarlyJobs,
    PostJobs,
    /// The runner removes what the revision no longer has.
    Pruning,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct HookJob {
    /// As `preUpgrade/migrate`.
    pub hook: String,
    pub name: String,
    /// The one Job of that name that may run. Until it is known, the Job is suspended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Failure {
    pub revision: Revision,
    pub stage: Stage,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<HookJob>,
    /// A digest of `terrace.dev/run` at the time. A value that has not been used retries.
    #[serde(default)]
    pub trigger: String,
    /// Nothing has failed, and a person has rolled the revision back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_hand: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blame {
    pub uid: String,
    /// A person has said that it did its work.
    pub is_vouched_for: bool,
}

impl HookJob {
    /// Stands in the place of an event for a Job that is no hook, but one of a revision's objects.
    const ROLLOUT: &str = "rollout/";

    /// What such a Job is called where a hook has its name.
    pub fn hook_of_object(name: &str) -> String {
        format!("{}{name}", Self::ROLLOUT)
    }

    pub fn is_object(&self) -> bool {
        self.hook.starts_with(Self::ROLLOUT)
    }
}

impl Failure {
    /// The value of `terrace.dev/succeeded` that counts its Job as a success.
    ///
    /// A chart gives a Job the same name in each revision, so only the UID keeps an old value from vouching for a new Job.
    pub fn word_of_success(&self) -> Option<&str> {
        let job = self.job.as_ref()?;
        if self.revision.has_runners_hooks() || job.is_object() { job.uid.as_deref() } else { Some(&job.name) }
    }
}

/// A Job that was deleted while it ran. Its Pod outlives it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LostJob {
    pub name: String,
    pub stopped_by: Timestamp,
    /// A digest of its hook. Only an edit of that asks for another run.
    pub digest: String,
}
