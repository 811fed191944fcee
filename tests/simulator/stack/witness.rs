//! What has really happened to each Stack, whatever Terrace has recorded.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{
    ambush::Ambush,
    cloud::{Change, Cloud, Repository},
    planted::Bug,
    team::Wishes,
};
use crate::model::{Object, World};

#[derive(Default)]
pub struct Witness {
    pub bug: Option<Bug>,
    /// Whether the Stacks have a short `timeout`, without which an engine that hangs would outlast the schedule.
    pub may_hang: bool,
    pub ambush: Option<Ambush>,
    /// The real resources and the state, by Stack.
    pub clouds: BTreeMap<String, Cloud>,
    pub stacks: BTreeMap<String, Facts>,
    pub repository: Repository,
    pub wishes: Wishes,
    pub applies: usize,
    /// What each id stood for when it was first shown.
    pub plans: BTreeMap<String, Vec<Change>>,
    pub spent_plans: BTreeSet<String>,
    /// The UID of the last Job of each name that has held its Stack.
    pub job_uids: BTreeMap<String, String>,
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
    /// Its outputs have been written since it was last destroyed.
    pub has_published: bool,
    /// The namespace has come back from a backup, and no person has confirmed that or approved an apply since.
    pub is_restored: bool,
    /// The backup is from before the Stack's first resources, and no apply has followed its restore.
    pub is_restored_blank: bool,
    /// The server's value from a hand edit that only the baseline showed, if a restore has since taken that baseline away.
    pub hidden_edit: Option<String>,
    /// A record has been lost, with all that it knew of locks, hooks and drift.
    pub has_forgotten: bool,
    /// It knew of a crash, and no apply has begun since.
    pub has_forgotten_crash: bool,
    /// When a record was last lost. A cache may go on showing the lost record for a while.
    pub lost_record_at: Option<i64>,
    /// The Pods of the runs that may have left a lock, oldest first.
    pub dead_hosts: Vec<String>,
    /// No second plan has followed the last apply.
    pub is_unfinished: bool,
    /// A run died after it had noted its apply. To the next run this is a crash, even if the engine had not started.
    pub seems_crashed: bool,
    /// The Stack's UID, its generation and the commit, for each run that ended with all that those ask for applied.
    pub truths: BTreeSet<(String, i64, u64)>,
    /// A person has cancelled a run or edited the state, and neither a whole apply nor a clean plan has followed.
    pub has_intervention: bool,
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
    /// It has taken the Stack while a forgotten run was still at work.
    pub began_beside_another: bool,
    /// It has got as far as fetching.
    pub is_working: bool,
    pub has_carried_out_request: bool,
    /// The approval of the plan that it applies bears a name.
    pub has_signed_approval: bool,
    pub is_partial: bool,
    pub has_noted_apply: bool,
    /// The Stack as it was at that moment. An edit that comes later may miss the apply.
    pub stack_at_apply: Option<Rc<Object>>,
    /// A person has approved the very plan whose apply it has noted.
    pub is_spending_approval: bool,
    /// Its engine has begun to apply, and the record does not say yet how that ended.
    pub is_applying: bool,
    /// Whether its apply has succeeded, once the engine has ended.
    pub has_succeeded: Option<bool>,
    /// Its apply creates the server, and no second plan has followed yet.
    pub creates_server: bool,
    /// Its apply began with a state that had no resources.
    pub began_empty: bool,
}

impl Facts {
    pub fn is_held(&self) -> bool {
        !self.holders.is_empty()
    }

    pub fn note_dead_host(&mut self, host: &str) {
        if self.dead_hosts.iter().all(|known| known != host) {
            self.dead_hosts.push(host.into());
        }
    }

    /// Whether the record can still know that this host's run is dead. It keeps the last five.
    pub fn can_remember(&self, host: &str) -> bool {
        let age = self.dead_hosts.iter().rev().position(|known| known == host);
        !self.has_forgotten && age.is_none_or(|age| age < 5)
    }

    pub fn is_setting_server(&self) -> bool {
        self.holders.values().any(|holder| holder.creates_server)
    }
}
