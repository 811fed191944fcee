//! Models Stacks and Releases. Each thing that really happens gets a number, which the status carries in its text.

use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::{add_drift, ending, noon, object, run};

/// Something that is worth telling once.
pub struct Happening {
    pub parent: usize,
    pub is_finish: bool,
}

/// An object as the API server holds it at one moment, with the numbers of the happenings that it shows.
#[derive(Clone)]
pub struct Version {
    pub object: Value,
    pub shows: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Sound,
    Held(usize),
    Drifted(usize),
    Failed(usize),
}

pub struct Parent {
    index: usize,
    pub is_deleted: bool,
    state: State,
    /// The number of the last run or revision.
    count: u64,
    last_run: Value,
    /// The last run after which it was Ready.
    ready_until: u64,
    /// Newest first, each with the happening that it tells of.
    history: Vec<(Value, Option<usize>)>,
    /// That the present revision has been unhealthy, which is news only the first time.
    sickness: Option<usize>,
    /// Oldest first.
    pub versions: Vec<Version>,
}

/// The number in a notice's text.
pub fn number_in(text: &str) -> usize {
    text.split('#').nth(1).unwrap().parse().unwrap()
}

impl Parent {
    pub fn new(index: usize) -> Self {
        let mut parent = Self {
            index,
            is_deleted: false,
            state: State::Sound,
            count: 0,
            last_run: Value::Null,
            ready_until: 0,
            history: Vec::new(),
            sickness: None,
            versions: Vec::new(),
        };
        parent.publish(false);
        parent
    }

    pub fn is_stack(&self) -> bool {
        self.index.is_multiple_of(2)
    }

    pub fn is_in_prod(&self) -> bool {
        self.index.is_multiple_of(3)
    }

    pub fn current(&self) -> &Version {
        self.versions.last().unwrap()
    }

    /// Changes the parent, and adds the versions that a watch would show.
    pub fn change(&mut self, rng: &mut Rng, happenings: &mut Vec<Happening>) {
        if rng.u8(..5) == 0 {
            // A late write moves the status backwards, and the next sync mends it.
            let stale = self.versions[self.versions.len().saturating_sub(rng.usize(2..5))].clone();
            self.versions.push(stale);
        } else {
            self.publish(true);
            let parent = self.index;
            let mut happen = |is_finish| {
                happenings.push(Happening { parent, is_finish });
                happenings.len() - 1
            };
            if self.is_stack() { self.run_stack(rng, &mut happen) } else { self.change_release(rng, &mut happen) }
        }
        self.publish(false);
    }

    fn run_stack(&mut self, rng: &mut Rng, happen: &mut impl FnMut(bool) -> usize) {
        self.count += 1;
        let mut applied = None;
        self.state = match (rng.u8(..7), self.state) {
            (0, _) => State::Held(happen(false)),
            (1, _) => State::Drifted(happen(false)),
            (2, State::Sound | State::Held(_) | State::Drifted(_)) => State::Failed(happen(false)),
            (3, _) => State::Sound,
            (4, _) => {
                applied = Some(happen(true));
                State::Sound
            }
            // A check or a retry ends as the last run did.
            (_, same) => same,
        };
        let (result, plan) = match (applied, self.state) {
            (Some(number), _) => ("Applied", Some(number)),
            (_, State::Held(number)) => ("Held", Some(number)),
            (_, State::Drifted(number)) => ("Drifted", Some(number)),
            (_, State::Failed(_)) => ("Failed", None),
            (_, State::Sound) => ("Unchanged", None),
        };
        let mut entry = run(self.count, result, plan.map(|number| format!("plan-{number}")).as_deref());
        entry["changes"] = json!(applied.map(|number| format!("#{number}#")));
        self.last_run = entry.clone();
        if result == "Unchanged" {
            return;
        }
        if self.history.first().is_some_and(|(last, _)| last["result"] == result && last["plan"] == entry["plan"]) {
            self.history.remove(0);
        }
        self.history.insert(0, (entry, applied));
        self.history.truncate(20);
    }

    fn change_release(&mut self, rng: &mut Rng, happen: &mut impl FnMut(bool) -> usize) {
        match (rng.u8(..4), self.state) {
            (0, _) => self.end_revision("Upgrade", "Deployed", happen(true)),
            (1, _) => {
                self.end_revision("Upgrade", "Failed", happen(false));
                self.end_revision("Rollback", "Deployed", happen(true));
            }
            (_, State::Sound) => self.state = State::Failed(*self.sickness.get_or_insert_with(|| happen(false))),
            _ => self.state = State::Sound,
        }
    }

    fn end_revision(&mut self, direction: &str, result: &str, number: usize) {
        self.count += 1;
        let mut entry = ending(self.count, direction, result, "It broke.");
        entry["image"] = format!("#{number}#").into();
        self.history.insert(0, (entry, Some(number)));
        self.history.truncate(10);
        (self.state, self.sickness) = (State::Sound, None);
    }

    fn publish(&mut self, is_running: bool) {
        let (kind, name) = (if self.is_stack() { "Stack" } else { "Release" }, format!("p{}", self.index));
        let (holds, reason, standing) = match self.state {
            _ if is_running => ("Reconciling", "Running", None),
            State::Sound => ("Ready", "Applied", None),
            State::Drifted(number) => ("Ready", "Applied", Some(number)),
            State::Held(number) => ("Stalled", "AwaitingApproval", Some(number)),
            State::Failed(number) => ("Stalled", "Failed", Some(number)),
        };
        let message = standing.map(|number| format!("#{number}# at {}", self.count)).unwrap_or_default();
        let mut object = object(kind, &name, holds, reason, &message);
        object["metadata"]["namespace"] = if self.is_in_prod() { "prod" } else { "dev" }.into();
        object["status"]["history"] = self.history.iter().map(|(entry, _)| entry.clone()).collect();
        object["status"]["current"] = json!({"revision": self.count});
        object["status"]["lastRun"] = json!({"result": self.last_run["result"].as_str().unwrap_or_default()});
        object["status"]["plan"] = json!({"id": self.last_run["plan"].as_str().unwrap_or_default()});
        if holds == "Ready" {
            self.ready_until = self.count;
        }
        let since = noon() + Duration::from_secs(self.ready_until);
        object["status"]["conditions"][0]["lastTransitionTime"] = json!(since);
        if matches!(self.state, State::Drifted(_)) {
            add_drift(&mut object, &message);
        }
        let shows = self.history.iter().filter_map(|(_, number)| *number).chain(standing).collect();
        self.versions.push(Version { object, shows });
    }
}
