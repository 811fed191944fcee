//! Lets several Metacontrollers share the Stacks, Releases and Environments, so that each parent is served by one.
//!
//! A shard's controllers select parents by a label, which `assignment` sets. Each controller adds a finalizer of its own
//! to a parent that it selects, so the finalizers are a queue, and the first in it serves. A parent moves in three steps:
//!
//! 1. The next shard adds its finalizer, and changes nothing. Metacontroller may have cached for twenty minutes that this
//!    parent has no related objects for it.
//! 2. Once it has them, and arrives at the very status that the parent has, it asks for its turn in `status.handover`.
//! 3. The serving shard sees that, and removes its finalizer.
//!
//! So the parent is served all along, and always has a finalizer. Until its cache shows the removal, the former shard may
//! still answer beside the new one. That is an answer from a stale view, which every reconciler already withstands.

pub(crate) mod assignment;

use serde_json::Value;

use crate::{
    api::names,
    manifest,
    wire::{
        controller::Controller,
        observed::{Object, Request},
    },
};

const FINALIZER_PREFIX: &str = "metacontroller.io/compositecontroller-";
const HANDOVER: &str = "handover";

/// The controller whose finalizer this is.
pub fn holder_of(finalizer: &str) -> Option<&str> {
    finalizer.strip_prefix(FINALIZER_PREFIX)
}

/// Where one shard's controller stands with one parent.
pub(crate) struct Standing {
    controller: String,
    is_selected: bool,
    /// The controllers that have a finalizer on the parent, in order.
    holders: Vec<String>,
}

/// What a shard makes of the answer that it has worked out.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Serve,
    /// It writes only this status.
    Ask(Value),
    /// It removes its finalizer, and writes only this status.
    HandOver(Value),
}

impl Standing {
    /// There is none unless the controller is a shard's.
    pub(crate) fn of(controller: &Controller, parent: &Object) -> Option<Self> {
        let (shard, label) = (controller.shard()?, parent.label(names::SHARD_LABEL));
        Some(Self {
            controller: controller.name().into(),
            is_selected: label.as_deref() == Some(shard),
            holders: parent.finalizers().iter().filter_map(|it| holder_of(it)).map(String::from).collect(),
        })
    }

    fn place(&self) -> Option<usize> {
        self.holders.iter().position(|holder| *holder == self.controller)
    }

    /// Whether the parent gets related rules. Each costs Metacontroller time at every event, which is why there are shards.
    pub(crate) fn needs_rules(&self) -> bool {
        // A new parent may become any shard's a moment later, whatever label it came with, and the answer is cached.
        self.is_selected || self.place().is_some() || self.holders.is_empty()
    }

    /// The error says why this shard may not even look.
    pub(crate) fn admit(&self, request: &Request) -> Result<(), &'static str> {
        let is_next = self.place() == Some(1) && !request.parent.is_being_deleted();
        let is_alone = self.holders.is_empty() && self.is_selected;
        if self.place() != Some(0) && !is_next && !is_alone {
            return Err("another shard serves this parent");
        }
        // Each of these kinds has at least one rule, and each rule gives its kind a key.
        if !request.related.lists_any() {
            return Err("Metacontroller has not yet asked again for this parent's related objects");
        }
        // The status does not show this. An entry written without the Namespace would not outlast a foreground deletion.
        let has_lasting_journal = || request.children.iter().any(|child| child.label(names::JOURNAL_LABEL).is_some());
        if is_next && manifest::keeper(&request.parent, &request.related).is_none() && has_lasting_journal() {
            return Err("Metacontroller has not yet seen the Namespace that keeps this Release's journal");
        }
        Ok(())
    }

    /// `status` is that of this shard's own answer.
    pub(crate) fn step(&self, parent: &Object, status: impl FnOnce() -> Value) -> Result<Step, &'static str> {
        let Some(next) = self.holders.get(1).filter(|_| !parent.is_being_deleted()) else { return Ok(Step::Serve) };
        let (mut written, mut status) = (parent.status::<Value>().unwrap_or_default(), status());
        let asker = written.as_object_mut().and_then(|fields| fields.remove(HANDOVER)).unwrap_or_default();
        if *next == self.controller {
            // Two shards that arrive at one status are unlikely to be far apart in what they have seen.
            let is_agreed = written == status;
            status[HANDOVER] = next.as_str().into();
            return if is_agreed { Ok(Step::Ask(status)) } else { Err("the serving shard has seen something else") };
        }
        Ok(if asker == **next { Step::HandOver(status) } else { Step::Serve })
    }
}

/// The manifests with which Metacontroller leaves every child as it is.
pub(crate) fn children_as_they_are(request: &Request) -> Vec<Value> {
    let is_suspended = request.parent.spec::<Value>().is_ok_and(|spec| spec["suspend"] == true);
    let keep = |child: &Object| match &*child.kind {
        "ControllerRevision" => manifest::stub(child),
        "Job" => manifest::kept_job(child),
        _ if is_suspended => manifest::left_alone(child),
        _ => manifest::kept(child),
    };
    request.children.iter().map(keep).collect()
}
