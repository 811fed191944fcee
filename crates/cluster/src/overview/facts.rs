//! Boils one object down to what the overview keeps of it. The object itself may be a hundred times as large.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;
use terrace_core::{
    api::{
        API_VERSION,
        common::WaitFor,
        reason::Reason,
        release::{ReleaseNeed, ValuesFrom},
        stack::{Mode, Need, PlanStatus, Source, VarsFrom},
    },
    inputs::indexes,
    stack::counts,
    text::plural,
};

use super::{
    attention,
    item::{Item, Key, Tone},
};
use crate::{
    objects::{Conditions, created_at, read},
    parent::{Parent, Standing, SyncDoubt, namespace_of_environment},
    target::Kind,
};

pub(super) struct Facts {
    /// It still lacks what depends on other objects, or on the time.
    pub(super) item: Item,
    pub(super) uid: String,
    /// The Environment that has made it.
    pub(super) environment: Option<Key>,
    /// A Stack that is being destroyed waits for what needs it, and not for what it needs.
    pub(super) is_leaving: bool,
    /// How long its state may last, unless something that it depends on explains that.
    pub(super) patience: Option<SignedDuration>,
    /// When that state began, as far as is known.
    pub(super) state_since: Timestamp,
    pub(super) sync_doubt: SyncDoubt,
}

impl Facts {
    pub(super) fn of(kind: Kind, object: &DynamicObject) -> Self {
        let (parent, status) = (Parent::of(object), &object.data["status"]);
        let Standing { state, message, .. } = parent.standing();
        let namespace = object.namespace().unwrap_or_else(|| namespace_of_environment(object));
        let beside = |kind: Kind, name: &str| Key::new(kind, &namespace, name);
        let subject = [(Kind::Stack, "stack"), (Kind::Release, "release")]
            .into_iter()
            .find_map(|(of, field)| Some(beside(of, object.data["spec"][field].as_str()?)));
        let item = Item {
            key: beside(kind, &object.name_any()),
            kind,
            namespace: namespace.clone(),
            name: object.name_any(),
            version: object.resource_version().unwrap_or_default(),
            labels: object.labels().clone(),
            state,
            tone: tone(&parent),
            message,
            since: since(object, &parent),
            summary: summary(kind, status),
            plan: status["plan"]["id"].as_str().map(String::from),
            subject,
            needs: needs(kind, &object.data["spec"]).iter().map(|(kind, name)| beside(*kind, name)).collect(),
            holds_up: Vec::new(),
            attention: attention::of(kind, &parent, status),
        };
        let owner =
            object.owner_references().iter().find(|it| it.api_version == API_VERSION && it.kind == "Environment");
        Self {
            item,
            uid: object.uid().unwrap_or_default(),
            environment: owner.map(|owner| beside(Kind::Environment, &owner.name)),
            is_leaving: kind == Kind::Stack && (parent.is_deleted() || parent.spec.mode == Mode::Destroy),
            patience: attention::patience(kind, &parent, status),
            state_since: parent.busy_since(),
            sync_doubt: SyncDoubt::of(object),
        }
    }

    /// A status says only when all its waiting and working began, so a rollout after a long migration would seem stuck
    /// from its start. Whoever has seen the state change knows better.
    pub(super) fn follow(&mut self, earlier: &Self, now: Timestamp) {
        let is_same = earlier.item.state == self.item.state && earlier.patience == self.patience;
        self.state_since = self.state_since.max(if is_same { earlier.state_since } else { now });
    }
}

fn tone(parent: &Parent) -> Tone {
    match parent.reason() {
        _ if parent.is_ready() && parent.drift().is_some() => Tone::Drifted,
        _ if parent.is_ready() => Tone::Ready,
        _ if parent.needs_approval() || parent.awaits_confirmation() => Tone::Held,
        Some(Reason::Suspended | Reason::Expired) => Tone::Paused,
        Some(Reason::Retrying) => Tone::Failed,
        _ if parent.is_stalled() => Tone::Failed,
        Some(Reason::Waiting) => Tone::Waiting,
        _ => Tone::Working,
    }
}

fn since(object: &DynamicObject, parent: &Parent) -> Timestamp {
    let condition = if parent.is_stalled() {
        "Stalled"
    } else if !parent.is_ready() {
        return parent.busy_since();
    } else if parent.drift().is_some() {
        "Drifted"
    } else {
        "Ready"
    };
    Conditions::of(object).get(condition).and_then(|it| it.last_transition_time).unwrap_or_else(|| created_at(object))
}

fn summary(kind: Kind, status: &Value) -> String {
    let count = |value: &Value, noun: &str| value.as_u64().map(|count| plural(count, noun));
    let both = |field: &str| read::<u64>(&status["stacks"][field]) + read::<u64>(&status["releases"][field]);
    let found = match kind {
        Kind::Stack => count(&status["resourceCount"], "resource"),
        Kind::Repository => count(&status["stacks"], "Stack"),
        Kind::Release => status["current"]["chart"].as_str().or(status["current"]["image"].as_str()).map(String::from),
        Kind::Environment => Some(format!("{} of {} ready", both("ready"), both("total"))),
        Kind::Proposal => read::<Option<PlanStatus>>(&status["plan"]).as_ref().map(counts),
    };
    found.unwrap_or_default()
}

/// Each field is read on its own, so that a spec which is invalid elsewhere still has its place in the graph.
fn needs(kind: Kind, spec: &Value) -> BTreeSet<(Kind, String)> {
    let (mut stacks, mut all) = (Vec::new(), BTreeSet::new());
    let sources: Vec<Source> = match kind {
        Kind::Stack => {
            stacks.extend(read::<Vec<Need>>(&spec["needs"]).into_iter().map(|need| need.stack));
            stacks.extend(read::<Vec<VarsFrom>>(&spec["varsFrom"]).into_iter().filter_map(|it| Some(it.stack?.name)));
            read(&spec["sources"])
        }
        Kind::Release => {
            for need in read::<Vec<ReleaseNeed>>(&spec["needs"]) {
                stacks.extend(need.stack);
                all.extend(need.release.map(|name| (Kind::Release, name)));
            }
            let values: Vec<ValuesFrom> = read(&spec["chart"]["valuesFrom"]);
            stacks.extend(values.into_iter().filter_map(|it| Some(it.stack?.name)));
            read(&spec["chart"]["sources"])
        }
        Kind::Environment | Kind::Proposal | Kind::Repository => return all,
    };
    all.extend(stacks.into_iter().map(|name| (Kind::Stack, name)));
    all.extend(indexes::repositories(&sources).into_iter().map(|name| (Kind::Repository, name.into())));
    let awaited = read::<Vec<WaitFor>>(&spec["waitFor"]).into_iter().filter(|it| it.api_version == API_VERSION);
    all.extend(awaited.filter_map(|it| Some((Kind::parse(&it.kind)?, it.name))));
    all
}
