//! Decides which children go next. The order is Releases, Stacks with their dependants first, what those use, and the namespace.
//!
//! The order is the same for a teardown and for entries that leave `spec.resources` together.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    observe::View,
    rules::STATE_LABELS,
    validate::{IDENTITY, is_active, is_terrace},
};
use crate::{
    api::{API_VERSION, names, reason::Reason, stack::StackSpec},
    status::upstream,
    text,
    wire::{id::Id, observed::Object},
};

#[derive(Default)]
pub(super) struct Removal {
    /// What may be deleted now, as `Kind/name`.
    pub released: BTreeSet<String>,
    /// Why the namespace stays, in a sentence, once nothing of the Environment's is left to run.
    pub hold: Option<String>,
}

pub(super) fn key(id: Id) -> String {
    format!("{}/{}", id.kind, id.name)
}

pub(super) fn decide(view: &View) -> Removal {
    let doomed: Vec<&Object> = view.children.iter().filter(|child| is_doomed(view, child)).collect();
    let (next, hold) = match Turn::of(view, doomed) {
        Turn::Releases(releases) => (releases, None),
        // The garbage collector tries ever more rarely after each refusal, so it is given all the Stacks at once. Each
        // waits for its own dependants anyway.
        Turn::Stacks(stacks) if is_in_foreground(view) => (stacks, None),
        Turn::Stacks(stacks) => (without_dependants(&stacks), None),
        Turn::Rest(rest) => (rest, None),
        Turn::Held(why) => (Vec::new(), Some(why)),
    };
    let released = next.into_iter().filter(|child| may_go_now(view, child)).map(|child| key(Id::observed(child)));
    Removal { released: released.collect(), hold }
}

/// Whose turn it is, among the children that are to go.
enum Turn<'a> {
    Releases(Vec<&'a Object<'a>>),
    Stacks(Vec<&'a Object<'a>>),
    /// What those have used, and the namespace.
    Rest(Vec<&'a Object<'a>>),
    /// The rest stays, for the reason in this sentence.
    Held(String),
}

impl<'a> Turn<'a> {
    fn of(view: &View, doomed: Vec<&'a Object<'a>>) -> Self {
        let of_kind = |kind: &str| -> Vec<&Object> {
            doomed.iter().copied().filter(|child| is_terrace(Id::observed(child), kind)).collect()
        };
        let (releases, stacks) = (of_kind("Release"), of_kind("Stack"));
        if !releases.is_empty() {
            Self::Releases(releases)
        } else if !stacks.is_empty() {
            Self::Stacks(stacks)
        } else if view.is_going
            && let Some(why) = keeps_namespace(view)
        {
            Self::Held(why)
        } else {
            Self::Rest(doomed)
        }
    }
}

/// Whether the garbage collector does the deleting, and not Metacontroller.
fn is_in_foreground(view: &View) -> bool {
    view.parent.has_finalizer("foregroundDeletion")
}

fn may_go_now(view: &View, child: &Object) -> bool {
    if child.is_being_deleted() {
        return true;
    }
    if would_destroy_unasked(view, child) {
        return false;
    }
    // The garbage collector would cut a Job short. Otherwise, a child that lacks a part of its spec gets that back first.
    if is_in_foreground(view) { !is_busy(child) } else { !is_half_updated(view, child) }
}

/// Whether the child is to go, because the Environment is going or its spec no longer lists the child.
pub(super) fn is_doomed(view: &View, child: &Object) -> bool {
    if view.is_going {
        return true;
    }
    let (Ok(wanted), id) = (&view.wanted, Id::observed(child)) else { return false };
    // One that was handed over and never applied is not known to be spent.
    let is_applied = child.metadata.annotations.revision.is_some();
    is_applied && !view.is_let_alone && !id.is_core("Namespace") && wanted.members.find(id).is_none()
}

fn listed<'a>(view: &'a View, child: &Object) -> Option<&'a Value> {
    view.wanted.as_ref().ok()?.members.find(Id::observed(child))
}

fn is_half_updated(view: &View, child: &Object) -> bool {
    child.metadata.annotations.revision.as_deref() == Some(names::REORDERING_MARK) && listed(view, child).is_some()
}

/// Whether the spec says to keep a Stack's infrastructure.
pub(crate) fn is_to_be_orphaned(view: &View, child: &Object) -> bool {
    listed(view, child).is_some_and(|member| member["spec"]["deletionPolicy"] == "Orphan")
}

/// Whether the spec says so, and the Stack has not heard yet.
pub(crate) fn would_destroy_unasked(view: &View, child: &Object) -> bool {
    is_to_be_orphaned(view, child) && child.spec::<Value>().is_ok_and(|spec| spec["deletionPolicy"] == "Destroy")
}

fn is_busy(child: &Object) -> bool {
    is_active(Id::observed(child)) && matches!(upstream::state_of(child), Some(Reason::Running | Reason::RunningHook))
}

/// All of them if they form a cycle, which the Stacks then break themselves.
fn without_dependants<'a>(stacks: &[&'a Object<'a>]) -> Vec<&'a Object<'a>> {
    let specs: Vec<StackSpec> = stacks.iter().filter_map(|stack| stack.spec().ok()).collect();
    let needed: BTreeSet<&str> = specs.iter().flat_map(StackSpec::upstream).collect();
    let free: Vec<&Object> = stacks.iter().copied().filter(|stack| !needed.contains(stack.name())).collect();
    if free.is_empty() { stacks.to_vec() } else { free }
}

/// Why the namespace, or the runner's identity in a borrowed one, must stay although the Environment is going.
fn keeps_namespace(view: &View) -> Option<String> {
    let (name, own) = (&view.namespace, view.children.find("v1", "Namespace", &view.namespace));
    let namespace = own.or_else(|| view.related.find("v1", "Namespace", name)).filter(|it| !it.is_being_deleted())?;
    if namespace.metadata.annotations.allow_deletion.as_deref() == Some("true") {
        return None;
    }
    let list = |objects: Vec<&Object>| {
        let names: Vec<String> = objects.into_iter().map(|it| Id::observed(it).to_string()).collect();
        (!names.is_empty()).then(|| text::first_few(&names, names.len()))
    };
    let stacks = list(view.related.of_kind(API_VERSION, "Stack").collect());
    if own.is_none() {
        // Without it, an apply that is under way could not save its state.
        let stacks = stacks.filter(|_| IDENTITY.iter().any(|id| id.among(view.children).is_some()))?;
        return Some(format!(
            "The runner's identity in {name} is kept for {stacks}, which the Environment does not own. Delete that, or \
             delete the Environment with --cascade=orphan to leave the identity there."
        ));
    }
    let has = |object: &Object, (key, value): (&str, &str)| object.label(key).as_deref() == Some(value);
    let states = view.related.of_kind("v1", "Secret").filter(|it| STATE_LABELS.into_iter().any(|label| has(it, label)));
    let records = view.related.of_kind("v1", "ConfigMap").filter(|it| has(it, (names::HOLDS_STATE_LABEL, "true")));
    let (what, remedy) = match stacks {
        Some(stacks) => (format!("{stacks}, which the Environment does not own"), "Delete that"),
        None => (format!("a state, in {}", list(states.chain(records).collect())?), "Save and delete that"),
    };
    Some(format!(
        "The namespace {name} is kept, because it holds {what}. {remedy}, or annotate the Namespace with \
         terrace.dev/allow-deletion=true to lose it."
    ))
}
