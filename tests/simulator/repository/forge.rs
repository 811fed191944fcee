//! A forge: pull requests with all that has happened on them, and commit statuses. Its times are whole seconds.

use std::collections::BTreeMap;

use terrace_core::{api::repository::PullState, watcher::forge::CommitStatus};

use super::{comment, invariants};
use crate::model::World;

pub const AUTHOR: &str = "ada";
/// The one who may not write to the repository.
pub const READER: &str = "rex";
pub const WRITERS: [&str; 2] = ["will", "wren"];

#[derive(Default)]
pub struct Forge {
    pub pulls: BTreeMap<u64, Pull>,
    /// The latest of each commit.
    pub statuses: BTreeMap<u64, CommitStatus>,
    pub away_until: i64,
    pub limited_until: i64,
    /// Writes that it has taken and not carried out yet, each with the time at which it does.
    pub late: Vec<(i64, Write)>,
}

#[derive(Default)]
pub struct Pull {
    pub state: PullState,
    pub is_fork: bool,
    /// Each commit that was pushed to it.
    pub heads: Vec<u64>,
    /// When it was last pushed to, closed or reopened.
    pub moved_at: i64,
    pub updated_at: i64,
    pub merge: Option<Merge>,
    /// Each person's last, unless that is dismissed.
    pub reviews: BTreeMap<&'static str, Review>,
    /// All that the bot's comment has been, oldest first.
    pub versions: Vec<Version>,
    /// When the bot has sent something about each commit, which shows that it knew of that push.
    pub acknowledged: Vec<(i64, u64)>,
    pub was_reopened: bool,
}

#[derive(Clone, Copy)]
pub struct Merge {
    pub at: i64,
    /// The commit of `main` that it has made.
    pub commit: u64,
    /// Until then, the forge's API calls the pull request open.
    pub told_from: i64,
}

pub struct Review {
    pub approves: bool,
    pub at: i64,
    pub head: u64,
    /// How many versions the comment had had by then.
    pub versions: usize,
}

#[derive(Clone)]
pub struct Version {
    pub id: u64,
    pub at: i64,
    /// A deleted comment has none.
    pub body: Option<String>,
    /// When the bot has sent it. A person's edit has no such time.
    pub sent_at: Option<i64>,
}

pub enum Write {
    /// Without an `id`, it makes a new one.
    Comment {
        number: u64,
        id: Option<u64>,
        body: String,
        sent_at: i64,
    },
    Status {
        commit: u64,
        status: CommitStatus,
    },
}

impl Pull {
    pub fn head(&self) -> u64 {
        *self.heads.last().unwrap()
    }

    pub fn told_state(&self, now: i64) -> PullState {
        if self.merge.is_some_and(|merge| now < merge.told_from) { PullState::Open } else { self.state }
    }

    pub fn body(&self) -> Option<&str> {
        self.versions.last()?.body.as_deref()
    }

    /// Whether the comment is the bot's own, is about the present commit, and has a plan to approve.
    pub fn awaits_review(&self) -> bool {
        let is_own = self.versions.last().is_some_and(|version| version.sent_at.is_some());
        is_own && self.body().is_some_and(|body| comment::commit(body) == self.head() && comment::asks(body))
    }
}

pub fn pull(world: &mut World, number: u64) -> &mut Pull {
    world.repository.forge.pulls.get_mut(&number).unwrap()
}

/// Returns whether it had an effect, which the edit of a deleted comment has not.
pub fn carry_out(world: &mut World, write: Write) -> bool {
    // A schedule is at rest only once nothing is written anywhere.
    world.api.writes += 1;
    match write {
        Write::Status { commit, status } => {
            world.log(format!("POST status of {commit}: {}", status.description));
            invariants::on_status(world, commit, &status);
            world.repository.forge.statuses.insert(commit, status);
        }
        Write::Comment { number, id, body, sent_at } => {
            let live = pull(world, number).versions.last().filter(|live| live.body.is_some()).map(|live| live.id);
            if id.is_some() && id != live {
                return false;
            }
            let rows: Vec<_> = comment::rows(&body).map(|row| [row.stack, row.result, row.plan].join(" ")).collect();
            world.log(format!("POST #{number} at {}: {} {rows:?}", comment::commit(&body), comment::summary(&body)));
            invariants::on_comment(world, number, id.is_none(), &body);
            let (id, at) = (id.unwrap_or(world.api.writes), world.api.now);
            pull(world, number).versions.push(Version { id, at, body: Some(body), sent_at: Some(sent_at) });
        }
    }
    true
}

pub fn land_late_writes(world: &mut World, until: i64) {
    let due: Vec<_> = world.repository.forge.late.extract_if(.., |(at, _)| *at <= until).collect();
    for (_, write) in due {
        world.reach("a write landed late", "on the forge");
        carry_out(world, write);
    }
}
