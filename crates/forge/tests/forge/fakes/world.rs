//! What a fake forge holds, in no forge's spelling.

use jiff::SignedDuration;
use serde_json::Value;
use terrace_core::api::repository::PullState;

use crate::support::server::Request;

pub const TOKEN: &str = "s3cret-token";

#[derive(Clone, Copy, PartialEq)]
pub struct User {
    pub id: u64,
    pub name: &'static str,
    /// As GitLab counts. A user with 0 is no member.
    pub level: u32,
}

pub const BOT: User = User { id: 1, name: "bot", level: 30 };
pub const APP: User = User { id: 2, name: "terrace[bot]", level: 0 };
pub const WRITER: User = User { id: 3, name: "writer", level: 30 };
pub const OWNER: User = User { id: 4, name: "owner", level: 50 };
pub const READER: User = User { id: 5, name: "reader", level: 20 };
pub const STRANGER: User = User { id: 6, name: "stranger", level: 0 };
pub const USERS: [User; 6] = [BOT, APP, WRITER, OWNER, READER, STRANGER];

pub const REPOSITORY: u64 = 7;

pub struct Pull {
    pub number: u64,
    pub state: PullState,
    /// The repository that it comes from, unless that is deleted.
    pub source: Option<u64>,
    pub head: Option<String>,
}

pub struct Note {
    pub id: u64,
    pub by: User,
    pub body: String,
    pub is_system: bool,
    pub edited: u64,
}

pub struct Review {
    pub id: u64,
    pub by: User,
    /// In the forge's own word.
    pub state: &'static str,
}

pub struct Status {
    pub id: u64,
    pub commit: String,
    pub context: String,
    pub state: String,
    pub description: String,
}

#[derive(Default)]
pub struct App {
    pub public_key: Vec<u8>,
    pub installation: Option<u64>,
    pub lacks_rights: bool,
    pub lifetime: SignedDuration,
    pub tokens: Vec<String>,
}

/// All notes and reviews are on pull request 1.
#[derive(Default)]
pub struct World {
    /// Each event takes the next tick, which is both its id and its time.
    clock: u64,
    pub pulls: Vec<Pull>,
    pub notes: Vec<Note>,
    pub reviews: Vec<Review>,
    pub statuses: Vec<Status>,
    /// The bot may no longer see the repository.
    pub is_hidden: bool,
    pub app: App,
    /// GitLab gives approvals no time.
    pub is_old: bool,
    /// The ref of GitLab's last pipeline.
    pub pipeline: Option<&'static str>,
}

pub fn commit(number: u64) -> String {
    format!("{number:040x}")
}

impl World {
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn open(&mut self, count: usize) {
        for number in (1..).skip(self.pulls.len()).take(count) {
            let head = Some(commit(number));
            self.pulls.push(Pull { number, state: PullState::Open, source: Some(REPOSITORY), head });
        }
    }

    pub fn say(&mut self, by: User, body: &str) -> &mut Note {
        let id = self.tick();
        self.notes.push(Note { id, by, body: body.into(), is_system: false, edited: id });
        self.notes.last_mut().unwrap()
    }

    pub fn note(&self, id: &str) -> Option<&Note> {
        self.notes.iter().find(|note| note.id.to_string() == id)
    }

    pub fn edit(&mut self, id: &str, body: String) -> Option<&Note> {
        let now = self.tick();
        let note = self.notes.iter_mut().find(|note| note.id.to_string() == id)?;
        (note.body, note.edited) = (body, now);
        Some(note)
    }

    pub fn review(&mut self, by: User, state: &'static str) -> u64 {
        let id = self.tick();
        self.reviews.push(Review { id, by, state });
        id
    }

    pub fn pull(&self, number: &str) -> Option<&Pull> {
        self.pulls.iter().find(|pull| pull.number.to_string() == number)
    }

    pub fn report(&mut self, commit: &str, context: String, request: &Request) -> &Status {
        let (id, state, description) = (self.tick(), request.text("state"), request.text("description"));
        self.statuses.push(Status { id, commit: commit.into(), context, state, description });
        self.statuses.last().unwrap()
    }
}

/// The page that is asked for, and the next one's number.
pub fn page(request: &Request, all: impl Iterator<Item = Value>) -> (Value, Option<usize>) {
    let number = |name, default| request.query(name).map_or(default, |text| text.parse().unwrap());
    let (size, page): (usize, usize) = (number("per_page", 20).min(100), number("page", 1));
    let mut rest = all.skip(size * (page - 1));
    (rest.by_ref().take(size).collect(), rest.next().map(|_| page + 1))
}
