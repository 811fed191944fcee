//! What is true of the repository, whatever the watcher has written down.

use std::collections::{BTreeMap, BTreeSet};

use super::{forge::Forge, git::Git, planted::Bug, watcher::Ambush};
use crate::stack::Resources;

#[derive(Default)]
pub struct Witness {
    /// Whether the schedule's Stacks follow a Repository.
    pub is_played: bool,
    pub bug: Option<Bug>,
    pub reviews_approve: bool,
    pub git: Git,
    pub forge: Forge,
    pub ambush: Option<Ambush>,
    /// When the index or the list of pull requests was last deleted, alone or with the Repository.
    pub lost_page_at: Option<i64>,
    /// The Stacks that a person has deleted.
    pub given_up: BTreeSet<String>,
    /// For each Stack, what the last run that left nothing to do had asked for.
    pub settled: BTreeMap<String, Resources>,
    pub applies: Vec<Apply>,
    /// The Stacks whose runs have fetched, since the schedule last emptied this.
    pub fetched: BTreeSet<String>,
}

pub struct Apply {
    pub stack: String,
    pub plan: String,
    pub commit: u64,
    pub desired: Resources,
}
