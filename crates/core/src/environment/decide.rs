//! Decides which children go next.
//!
//! The order is Releases, Stacks with their dependants first, what those use, and the namespace.
//! It is the same for a teardown and for entries that leave `spec.resources` together.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::{
    observe::View,
    rules::STATE_LABELS,
    validate::{IDENTITY, is_active, is_terrace},
};
use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        stack::{DeletionPolicy, StackSpec},
    },
    status::upstream,
    wire::{id::Id, observed::Object},
};

#[derive(Default)]
pub(super) struct Removal {
    /// What may be deleted now, as `Kind/name`.
    pub released: BTreeSet<String>,
    pub hold: Option<Hold>,
}

/// What stays although nothing of the Environment's is left to run. Each variant names the objects that it stays for.
pub(super) enum Hold {
    /// The runner's identity stays in a borrowed namespace, where others' Stacks need it to save their states.
    IdentityForStacks(Vec<String>),
    NamespaceForStacks(Vec<String>),
    NamespaceForStates(Vec<String>),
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
    /// The rest stays.
    Held(Hold),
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
            && let Some(why) = find_hold(view)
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
    // A child that was handed over, and that no spec has listed yet, may be about to be listed. So it stays.
    let is_applied = child.metadata.annotations.revision.is_some();
    is_applied && !view.is_let_alone && !id.is_core("Namespace") && wanted.members.find(id).is_none()
}

fn listed<'a>(view: &'a View, child: &Object) -> Option<&'a Value> {
    view.wanted.as_ref().ok()?.members.find(Id::observed(child))
}

fn is_half_updated(view: &View, child: &Object) -> bool {
    child.metadata.annotations.revision.as_deref() == Some(names::REORDERING_MARK) && listed(view, child).is_some()
}

/// The one field of a Stack's spec that is read here, so that it counts even if the rest is broken.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Deletion {
    deletion_policy: DeletionPolicy,
}

/// Whether the Environment's spec says outright to keep a Stack's infrastructure.
pub(crate) fn is_to_be_orphaned(view: &View, child: &Object) -> bool {
    let Some(member) = listed(view, child) else { return false };
    Deletion::deserialize(&member["spec"]).is_ok_and(|spec| spec.deletion_policy == DeletionPolicy::Orphan)
}

/// Whether the Environment's spec says `Orphan`, and the live Stack still says `Destroy`.
pub(crate) fn would_destroy_unasked(view: &View, child: &Object) -> bool {
    is_to_be_orphaned(view, child)
        && child.spec::<Deletion>().is_ok_and(|live| live.deletion_policy == DeletionPolicy::Destroy)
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
fn find_hold(view: &View) -> Option<Hold> {
    let own = view.children.find("v1", "Namespace", &view.namespace);
    let namespace = own.or_else(|| view.related.find("v1", "Namespace", &view.namespace))?;
    if namespace.is_being_deleted() || namespace.metadata.annotations.allow_deletion.as_deref() == Some("true") {
        return None;
    }
    let stacks = names_of(view.related.of_kind(API_VERSION, "Stack"));
    let states = names_of(state_holders(view));
    let has_identity = IDENTITY.iter().any(|id| id.among(view.children).is_some());
    match own {
        None if has_identity && !stacks.is_empty() => Some(Hold::IdentityForStacks(stacks)),
        Some(_) if !stacks.is_empty() => Some(Hold::NamespaceForStacks(stacks)),
        Some(_) if !states.is_empty() => Some(Hold::NamespaceForStates(states)),
        _ => None,
    }
}

/// The Secrets that have a state in them, and the records that tell of one.
fn state_holders<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Object<'a>> {
    let has = |object: &Object, (key, value): (&str, &str)| object.label(key).as_deref() == Some(value);
    let is_state = move |secret: &&Object| STATE_LABELS.into_iter().any(|label| has(secret, label));
    let tells_of_state = move |record: &&Object| has(record, (names::HOLDS_STATE_LABEL, "true"));
    let states = view.related.of_kind("v1", "Secret").filter(is_state);
    states.chain(view.related.of_kind("v1", "ConfigMap").filter(tells_of_state))
}

fn names_of<'a>(objects: impl Iterator<Item = &'a Object<'a>>) -> Vec<String> {
    objects.map(|object| Id::observed(object).to_string()).collect()
}
