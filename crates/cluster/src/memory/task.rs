//! Defines a task: what a person agrees to for one of Terrace's objects, and the writes that bring it about.

use terrace_core::api::release::Direction;

use super::writes::Write;
use crate::target::Target;

pub struct Task {
    pub target: Target,
    pub effect: Effect,
    pub(super) writes: Vec<Write>,
}

/// An object is named by its kind and name. A journal is summed up in the words that a Release's status uses.
#[derive(Clone, Debug)]
pub enum Effect {
    /// An Environment owns the `objects` again, and takes them down when it goes. It leaves the `unlisted` ones alone.
    OwnsAgain { objects: Vec<String>, unlisted: Vec<String> },
    /// A Repository keeps the `stacks` of an earlier one as their folders have them, and takes over this many `others`.
    TakesStacksBack { stacks: Vec<String>, others: usize },
    /// A Stack's restored record and state count as true, and its policy rules again.
    TrustsRecord { resources: u64 },
    /// A Release carries on from an earlier one's journal. If that still `owes_jobs`, it asks again before each.
    CarriesOn { journal: String, owes_jobs: bool, next: Option<Next> },
    /// A Release that has its journal takes over, or deletes as spent, this many objects that an earlier one left.
    TidiesUp { objects: usize },
    /// A Release begins a new journal, with its data at `image`.
    BeginsJournal { image: String, next: Next },
    /// An earlier Release is forgotten. The `staying` objects lose its marks, and stay in place. With `has_pins`, the
    /// revisions that its runner has rendered are deleted too, with whatever passwords are in them.
    ForgetsRelease { journal: Option<String>, next_installs: bool, has_pins: bool, staying: Vec<String> },
    /// An earlier Stack's record and Secrets are `deleted`. Its state stays.
    ForgetsStack { deleted: Vec<String> },
}

/// The change that follows at once, from the data's version to the one in the spec.
#[derive(Clone, Debug)]
pub struct Next {
    pub direction: Direction,
    pub image: String,
}
