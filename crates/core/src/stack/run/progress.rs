//! Defines what the machine remembers from one step to a later one, grouped by the stretch of the run that needs it.

use std::{collections::VecDeque, rc::Rc};

use jiff::Timestamp;

use super::{
    ending::{Attempt, Ending},
    facts::StateContents,
    judge::Judgement,
    places::{Holder, StoredPlaces},
    precedence::Upstream,
};
use crate::{
    api::stack::record::{Record, RequestedRun, StateIdentity},
    plan::summary::{Change, Summary},
    stack::command::{Command, Reply},
};

/// Whether the record names this run as the active one.
#[derive(Clone, Copy, Default)]
pub(super) enum Hold {
    #[default]
    NotYet,
    /// It does, so the run must write down how it ends.
    Held,
    /// The run is writing that down.
    Ending,
}

/// What a run needs in order to let its upstreams go first.
#[derive(Default)]
pub(super) struct Deferring {
    pub upstreams: Vec<Upstream>,
    /// The requests that are still to be made.
    pub asks: VecDeque<Ask>,
    /// What the run waits for, in sentences.
    pub waits: Vec<String>,
}

/// A request for a run of an upstream.
pub(super) struct Ask {
    pub stack: String,
    /// The number that an earlier run has asked for already. Without one, the upstream's next run is meant.
    pub repeated: Option<u64>,
    /// What the record is to keep of it. There is nothing if the upstream only needs waking.
    pub request: Option<RequestedRun>,
}

#[derive(Default)]
pub(super) struct Queueing {
    /// The queue's name, once the run may have a place in it.
    pub name: Option<String>,
    pub stored: StoredPlaces,
    /// The holders whose Pods have yet to be looked at, the next one last.
    pub unchecked: Vec<Holder>,
    pub has_said_so: bool,
    pub lost_races: u32,
}

#[derive(Default)]
pub(super) struct Commanding {
    pub command: Learned<Command>,
    /// The state before the command.
    pub present: StateContents,
    pub summary: Summary,
    /// Each resource that it would give another address, with that address.
    pub aliases: Vec<(Change, String)>,
    /// The outputs that a push would add, change or remove.
    pub changed_outputs: Vec<String>,
    /// A keyed digest of the command, and of the state that it pushes.
    pub digest: String,
    /// The record from before the edit of the state was noted.
    pub before: Record,
    pub reply: Reply,
}

#[derive(Default)]
pub(super) struct AtGate {
    pub since: Timestamp,
    /// Why a fresh plan has not taken the place of the allowed one after a long wait.
    pub why_not_renewed: String,
}

#[derive(Default)]
pub(super) struct Claiming {
    /// The record as it was read, which need not be written if the claim changes nothing.
    pub found: Record,
    pub confirmed: Option<String>,
    pub is_admitted: bool,
}

pub(super) struct Judged {
    pub judgement: Judgement,
    /// Whether the plan was made against the state that the record knew.
    pub is_state_known: bool,
}

#[derive(Default)]
pub(super) struct Applying {
    pub is_renewed: bool,
    /// The record from before the apply was counted.
    pub before: Record,
    pub succeeded: bool,
    /// How many resources the engine has reported as created.
    pub created: u64,
    /// The state that the apply has left, or why it is not known.
    pub left: Learned<Attempt<StateIdentity>>,
}

#[derive(Default)]
pub(super) struct Rescue {
    pub began_at: Timestamp,
    /// The state that the record knew before it took the unsaved one.
    pub known: Option<StateIdentity>,
    pub unsaved: Option<StateIdentity>,
    /// The Secrets of a copy that the record does not name yet.
    pub new_copy: Option<Vec<String>>,
    pub was_accepted: bool,
    pub was_refused: bool,
    /// Whether the backend has the unsaved state after all.
    pub has_succeeded: bool,
}

/// Something that a run learns on its way. Asking for it too early fails the run, so no step acts on a made-up value.
pub(super) struct Learned<T>(Option<Rc<T>>);

impl<T> Default for Learned<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Learned<T> {
    pub(super) fn set(&mut self, value: T) {
        self.0 = Some(Rc::new(value));
    }

    pub(super) fn get(&self) -> Attempt<Rc<T>> {
        self.0.clone().ok_or_else(Ending::out_of_turn)
    }
}
