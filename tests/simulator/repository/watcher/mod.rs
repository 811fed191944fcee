//! The watchers' processes: the real logic, which gets a few calls in each second and may die before or after any.

mod cluster;
mod forge;
mod git;
mod process;

use std::{
    cell::RefCell,
    fmt,
    pin::Pin,
    rc::Rc,
    task::{Context, Waker},
};

use terrace_core::api::names;

use self::process::Inside;
pub use self::process::{Ambush, Fate};
use super::operator::NAME;
use crate::model::{Caches, Kind, Weather, World};

/// The one that the Deployment keeps, and any that have not ended yet.
#[derive(Default)]
pub struct Watchers(RefCell<Vec<Process>>);

struct Process {
    inside: Rc<Inside>,
    logic: Pin<Box<dyn Future<Output = ()>>>,
    /// Its own watch of the Repository.
    watch: Caches,
    ends_at: Option<i64>,
}

impl fmt::Debug for Watchers {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} running", self.0.borrow().len())
    }
}

impl Watchers {
    pub fn step(&self, world: &mut World) {
        let (all, now) = (&mut *self.0.borrow_mut(), world.api.now);
        let has_pod = world.api.list(Kind::Pod).iter().any(|pod| {
            pod.json["metadata"]["labels"][names::ROLE_LABEL] == "watcher" && pod.json["status"]["phase"] == "Running"
        });
        match all.iter_mut().find(|process| process.ends_at.is_none()) {
            Some(own) if !has_pod => own.ends_at = Some(now + world.random.i64(0..4)),
            // A Pod that was deleted by force, or whose node is cut off, goes on beside its successor.
            Some(own) if world.strikes(Weather::Unreliable, 80) => own.ends_at = Some(now + world.random.i64(5..30)),
            None if has_pod && !world.strikes(Weather::Unreliable, 2) => all.push(Process::start(world)),
            _ => {}
        }
        if all.len() > 1 {
            world.reached.insert("two watchers at once".into());
        }
        all.retain_mut(|process| process.ends_at.is_none_or(|end| now < end) && process.step(world));
    }

    pub fn kill(&self) {
        self.0.borrow_mut().clear();
    }
}

impl Process {
    fn start(world: &mut World) -> Self {
        world.log("a watcher starts");
        let (inside, mut watch) = (Rc::new(Inside::new(world.api.now)), Caches::default());
        watch.relist(&world.api);
        let own = inside.clone();
        Self { inside, logic: Box::pin(async move { own.go_on().await }), watch, ends_at: None }
    }

    /// Returns whether it is still alive.
    fn step(&mut self, world: &mut World) -> bool {
        self.watch.advance(world, &[Kind::Repository]);
        self.inside.latest.replace(self.watch.of(Kind::Repository).get(NAME).cloned());
        self.inside.calls.set(if world.strikes(Weather::Unreliable, 2) { world.random.u32(1..8) } else { 100 });
        std::mem::swap(world, &mut self.inside.world.borrow_mut());
        let _ = self.logic.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        std::mem::swap(world, &mut self.inside.world.borrow_mut());
        !self.inside.is_dead.get()
    }
}
