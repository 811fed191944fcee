//! Shows the Events and the logs of an object's descendants, from the time when its present work began.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt, api::DynamicObject};

use super::lineage::Lineage;
use crate::cli::cluster::inspect::{
    events::{Event, Subject},
    screen::Screen,
    standing::{Standing, created_at, text},
    tails::{Tail, Tails},
};

pub struct Surroundings {
    since: Timestamp,
    lineage: Lineage,
    /// By UID. These wait until their owners are known, which another watch may say later.
    events: HashMap<String, Event>,
    pods: HashMap<String, Pod>,
    shown: HashSet<(Subject, String, String)>,
    pub tails: Tails,
}

impl Surroundings {
    pub fn of(kind: &str, object: &DynamicObject) -> Self {
        let mut lineage = Lineage::of(&object.uid().unwrap_or_default());
        lineage.learn(kind, object);
        Self {
            since: Standing(object).busy_since(),
            lineage,
            events: HashMap::new(),
            pods: HashMap::new(),
            shown: HashSet::new(),
            tails: Tails::default(),
        }
    }

    pub fn see(&mut self, kind: &str, object: DynamicObject) {
        let uid = object.uid().unwrap_or_default();
        if kind == "Event" {
            let event = Event::read(&object);
            self.lineage.learn_from(&event);
            if event.at >= self.since {
                self.events.insert(uid, event);
            }
            return;
        }
        self.lineage.learn(kind, &object);
        let is_recent = created_at(&object) >= self.since || text(&object.data["status"]["phase"]) == "Running";
        if kind == "Pod" && is_recent && object.owner_references().iter().any(|owner| owner.kind == "Job") {
            self.pods.extend(object.try_parse().ok().map(|pod| (uid, pod)));
        }
    }

    pub fn forget(&mut self, object: &DynamicObject) {
        let uid = object.uid().unwrap_or_default();
        self.events.remove(&uid);
        self.pods.remove(&uid);
    }

    pub fn show(&mut self, client: &Client, screen: &Screen) {
        let mut due: Vec<_> = self.events.extract_if(|_, event| self.lineage.includes(&event.subject)).collect();
        due.sort_by_key(|(_, event)| (event.at.as_second(), event.order));
        for (_, event) in due {
            let line = event.line();
            if self.shown.insert((event.subject, event.reason, event.message)) {
                screen.line(&line);
            }
        }
        for pod in self.pods.values() {
            if let Some(job) = pod.owner_references().iter().find(|owner| self.lineage.is_own_job(&owner.uid)) {
                self.tails.follow(Tail::all(client, pod, Some(&job.name)), screen);
            }
        }
    }
}
