//! A runner's process: the real logic, which is given a few calls in each second.

use std::{
    cell::{Cell, RefCell},
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker},
};

use jiff::Timestamp;
use serde_json::Value;
use terrace_core::deploy::{self, Host, Site};

use super::{planted::Bug, witness};
use crate::{
    model::{NAMESPACE, Object, Weather, World, items, jobs, text},
    subject::Process,
};

/// What the runner's logic sees of the world.
pub struct Inside {
    /// The simulation's own world is swapped in here while the logic runs.
    pub world: RefCell<World>,
    pub pod: String,
    /// The calls that are left in this second.
    calls: Cell<u32>,
    hidden: RefCell<Vec<String>>,
    /// The chart's version, once it is fetched.
    pub fetched: RefCell<String>,
}

impl Inside {
    /// Lets the rest of the world go first, if this second's calls are used up.
    pub async fn turn(&self) {
        std::future::poll_fn(|_| if self.calls.get() == 0 { Poll::Pending } else { Poll::Ready(()) }).await;
        self.calls.set(self.calls.get() - 1);
    }
}

impl Host for Inside {
    fn now(&self) -> Timestamp {
        self.world.borrow().api.time()
    }

    async fn pause(&self, _: u64) {
        self.calls.set(0);
        self.turn().await;
    }

    fn log(&self, line: &str) {
        let (line, world) = (self.scrub(line), &mut self.world.borrow_mut());
        witness::require_no_secret(world, &line);
        world.log(format!("    {}: {line}", self.pod));
    }

    fn hide(&self, _: &str, value: &Value) {
        match value {
            Value::String(text) => self.hidden.borrow_mut().push(text.clone()),
            other => other.as_object().into_iter().flatten().for_each(|(key, inner)| self.hide(key, inner)),
        }
    }

    fn show_words(&self, _: &str) {}

    fn scrub(&self, text: &str) -> String {
        if self.world.borrow().chart.bug == Some(Bug::DoesNotScrub) {
            return text.into();
        }
        self.hidden.borrow().iter().fold(text.into(), |text: String, secret| text.replace(secret, "***"))
    }
}

pub struct RunnerId {
    inside: Rc<Inside>,
    logic: Pin<Box<dyn Future<Output = Result<(), String>>>>,
}

pub fn start(pod: &Object) -> RunnerId {
    let told = |name: &str| {
        let variables = items(&pod.json["spec"]["containers"][0]["env"]);
        text(&variables.iter().find(|variable| variable["name"] == name).unwrap()["value"]).to_string()
    };
    let (name, uid) = (told("TERRACE_RELEASE"), told("TERRACE_RELEASE_UID"));
    let runner = deploy::RunnerId {
        pod: pod.name.clone(),
        pod_uid: pod.uid.clone(),
        job: jobs::job_name(pod).into(),
        journal: told("TERRACE_JOURNAL"),
    };
    let inside = Rc::new(Inside {
        world: World::new(0).into(),
        pod: pod.name.clone(),
        calls: 0.into(),
        hidden: RefCell::default(),
        fetched: RefCell::default(),
    });
    let world = inside.clone();
    let logic = async move {
        deploy::serve(&Site { world: &*world, namespace: NAMESPACE, name: &name, uid: &uid }, &runner).await
    };
    RunnerId { inside, logic: Box::pin(logic) }
}

impl Process for RunnerId {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        // Its SIGTERM may take a while to arrive.
        if pod.deleting && !world.strikes(Weather::Unreliable, 2) {
            return Some(false);
        }
        self.inside.calls.set(if world.strikes(Weather::Unreliable, 2) { world.random.u32(1..8) } else { 60 });
        std::mem::swap(world, &mut self.inside.world.borrow_mut());
        let polled = self.logic.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        std::mem::swap(world, &mut self.inside.world.borrow_mut());
        match polled {
            Poll::Pending => None,
            Poll::Ready(result) => {
                world.log(format!("    {} ends: {result:?}", pod.name));
                Some(result.is_ok())
            }
        }
    }
}
