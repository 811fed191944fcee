//! What goes on inside a watcher's process: when it looks and posts, and what becomes of each of its calls.

use std::{
    cell::{Cell, RefCell, RefMut},
    collections::BTreeMap,
    future::{pending, poll_fn},
    rc::Rc,
    task::Poll,
};

use serde::Deserialize;
use terrace_core::{
    api::repository::{RepositorySpec, RepositoryStatus},
    watcher::{
        Watcher,
        world::{Page, Site},
    },
};

use crate::{
    model::{NAMESPACE, Object, Weather, World},
    repository::operator::NAME,
};

const AFTER_FAILURE: i64 = 10;

/// What becomes of a write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Answered,
    Refused,
    AnswerLost,
    /// The caller gets a gateway's error, and the forge carries the write out within these seconds.
    Late(i64),
}

/// Kills the watcher in a certain write, which then has this fate.
#[derive(Clone, Copy, Debug)]
pub struct Ambush {
    /// How many it lets pass.
    pub after: u32,
    pub fate: Fate,
}

pub struct Inside {
    /// The simulation's own world is swapped in here while the logic runs.
    pub world: RefCell<World>,
    pub started_at: i64,
    /// The Repository, as its watch has it.
    pub latest: RefCell<Option<Rc<Object>>>,
    /// The calls that are left in this second.
    pub calls: Cell<u32>,
    pub is_dead: Cell<bool>,
    /// The UID of the Repository that it works for.
    pub uid: RefCell<String>,
    /// The version of each page, as it was last read or written.
    pub versions: RefCell<BTreeMap<Page, Option<String>>>,
}

fn status_of(repository: &Object) -> RepositoryStatus {
    RepositoryStatus::deserialize(&repository.json["status"]).unwrap_or_default()
}

impl Inside {
    pub fn new(started_at: i64) -> Self {
        Self {
            world: World::new(0).into(),
            started_at,
            latest: RefCell::default(),
            calls: 0.into(),
            is_dead: false.into(),
            uid: RefCell::default(),
            versions: RefCell::default(),
        }
    }

    /// The loop of `crates/runner/src/watcher/mod.rs`, without webhooks.
    pub async fn go_on(&self) {
        let (mut watcher, mut look_at) = (Watcher::default(), 0);
        loop {
            let seen = self.latest.borrow().clone();
            let Some(live) = seen.as_ref().filter(|live| !live.deleting) else {
                self.sleep(i64::MAX, seen.as_ref()).await;
                continue;
            };
            if self.uid.replace(live.uid.clone()) != live.uid {
                watcher = Watcher::default();
            }
            let (spec, status) = (RepositorySpec::deserialize(&live.json["spec"]).unwrap(), status_of(live));
            let (generation, git, forge) = (live.generation(), Ok(self), Ok(self));
            let site = Site { namespace: NAMESPACE, name: NAME, generation, spec: &spec, git, forge, cluster: self };
            let mut outcome = Ok(None);
            if self.second() >= look_at || watcher.is_behind(generation, &status) {
                look_at = self.second() + spec.interval.0.as_secs();
                outcome = watcher.look(&site, &status).await.map(|()| None);
            }
            let newest = self.latest.borrow().clone().filter(|it| !it.deleting && it.generation() == generation);
            if let Some(newest) = newest.filter(|_| outcome.is_ok()) {
                outcome = watcher.post(&site, &status_of(&newest)).await;
            }
            let post_at = outcome.unwrap_or_else(|_| {
                look_at = look_at.min(self.second() + AFTER_FAILURE);
                None
            });
            let zero = self.world.borrow().api.time().as_second() - self.second();
            self.sleep(post_at.map_or(look_at, |at| look_at.min(at.as_second() - zero)), seen.as_ref()).await;
        }
    }

    fn second(&self) -> i64 {
        self.world.borrow().api.now
    }

    /// It wakes early once the Repository is no longer as it was `seen`.
    async fn sleep(&self, until: i64, seen: Option<&Rc<Object>>) {
        let until = until.max(self.second() + 1);
        let has_changed = || self.latest.borrow().as_ref().map(Rc::as_ptr) != seen.map(Rc::as_ptr);
        poll_fn(|_| if self.second() >= until || has_changed() { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Begins a call. The rest of the world goes first if this second's calls are used up.
    pub async fn call(&self) -> RefMut<'_, World> {
        poll_fn(|_| if self.calls.get() == 0 { Poll::Pending } else { Poll::Ready(()) }).await;
        self.calls.set(self.calls.get() - 1);
        let dies = self.world.borrow_mut().strikes(Weather::Unreliable, 200);
        if dies {
            self.die("before a call").await;
        }
        self.world.borrow_mut()
    }

    /// Makes a write to `place`, for which `write` is told its fate. The watcher may die before it has the answer.
    pub async fn write_to<T>(&self, place: &str, write: impl FnOnce(&mut World, Fate) -> T) -> T {
        let (answer, dies) = {
            let world = &mut *self.call().await;
            let (fate, dies) = draw_fate(world);
            (write(world, fate), dies)
        };
        if dies {
            self.die(&format!("in a write to {place}")).await;
        }
        answer
    }

    async fn die(&self, when: &str) {
        self.world.borrow_mut().reach(format!("a watcher died {when}"), NAME);
        self.is_dead.set(true);
        pending::<()>().await;
    }
}

/// Returns whether the watcher dies, too.
fn draw_fate(world: &mut World) -> (Fate, bool) {
    if let Some(ambush) = world.repository.ambush.take_if(|ambush| ambush.after == 0) {
        return (ambush.fate, true);
    }
    if let Some(ambush) = &mut world.repository.ambush {
        ambush.after -= 1;
    }
    if !world.strikes(Weather::Unreliable, 5) {
        return (Fate::Answered, false);
    }
    let late = Fate::Late(world.random.i64(1..30));
    (world.random.choice([Fate::Refused, Fate::AnswerLost, Fate::AnswerLost, late]).unwrap(), world.random.bool())
}
