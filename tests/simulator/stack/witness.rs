//! What has really happened to each Stack, whatever Terrace has recorded.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    cloud::{Change, Cloud, Repository},
    planted::Bug,
};
use crate::model::World;

#[derive(Default)]
pub struct Witness {
    pub bug: Option<Bug>,
    /// Whether the Stacks have a short `timeout`, without which an engine that hangs would outlast the schedule.
    pub may_hang: bool,
    /// The real resources and the state, by Stack.
    pub clouds: BTreeMap<String, Cloud>,
    pub stacks: BTreeMap<String, Facts>,
    pub repository: Repository,
    pub applies: usize,
    /// What each id stood for when it was first shown.
    pub plans: BTreeMap<String, Vec<Change>>,
    pub spent_plans: BTreeSet<String>,
    pub applied_jobs: BTreeSet<String>,
    /// Each hook Job that has started, and whether it succeeded once it has ended.
    pub hooks: BTreeMap<String, Option<bool>>,
    /// The `afterApply` Jobs that must start, each with its Stack.
    pub owed: BTreeMap<String, String>,
    /// Jobs that a person or a fault took away, and which are therefore not owed.
    pub given_up: BTreeSet<String>,
}

impl Witness {
    pub fn cloud(&mut self, stack: &str) -> &mut Cloud {
        self.clouds.entry(stack.into()).or_default()
    }
}

pub fn facts<'a>(world: &'a mut World, stack: &str) -> &'a mut Facts {
    world.stack.stacks.entry(stack.into()).or_default()
}

/// What is true of one Stack.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Facts {
    /// The runs between their claim and their end, by their Pods. There are several only after a lost record.
    pub holders: BTreeMap<String, Holder>,
    /// An apply may have made resources that no state has.
    pub crashed: bool,
    pub state_swapped: bool,
    /// The namespace has come back from a backup, and no person has confirmed that or approved an apply since.
    pub is_restored: bool,
    /// A record has been lost, with all that it knew of locks, hooks and drift.
    pub has_forgotten: bool,
    /// No second plan has followed the last apply.
    pub is_unfinished: bool,
    /// A run died after it had noted its apply. To the next run this is a crash, even if the engine had not started.
    pub seems_crashed: bool,
    /// The Stack's UID, its generation and the commit, for each run that ended with all that those ask for applied.
    pub truths: BTreeSet<(String, i64, u64)>,
    /// How it was deleted, if that took its receipts away.
    pub cascade: Option<&'static str>,
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Holder {
    pub job: String,
    pub generation: i64,
    pub since: i64,
    /// The record that named it has been deleted, and it has not written another yet.
    pub is_forgotten: bool,
    pub has_noted_apply: bool,
    /// A person has approved the very plan whose apply it has noted.
    pub is_spending_approval: bool,
    /// Its engine has begun to apply, and the record does not say yet how that ended.
    pub is_applying: bool,
    pub has_succeeded: bool,
    /// Its apply creates the server, and no second plan has followed yet.
    pub creates_server: bool,
}

impl Facts {
    pub fn is_held(&self) -> bool {
        !self.holders.is_empty()
    }

    pub fn is_setting_server(&self) -> bool {
        self.holders.values().any(|holder| holder.creates_server)
    }
}
