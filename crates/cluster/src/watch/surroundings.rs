//! Reports the Events and the logs of an object's descendants, from the time when its present work began.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt, api::DynamicObject};

use super::lineage::Lineage;
use crate::{
    objects::{
        created_at,
        events::{Event, Subject},
    },
    parent::Parent,
    progress::{Listener, Progress},
    tails::{Tail, Tails},
};

pub(super) struct Surroundings {
    since: Timestamp,
    lineage: Lineage,
    /// By UID. These wait until their owners are known, which another watch may say later.
    events: HashMap<String, Event>,
    pods: HashMap<String, Pod>,
    reported: HashSet<(Subject, String, String)>,
    pub(super) tails: Tails,
}

impl Surroundings {
    pub(super) fn of(kind: &str, object: &DynamicObject) -> Self {
        let mut lineage = Lineage::of(&object.uid().unwrap_or_default());
        lineage.learn(kind, object);
        Self {
            since: Parent::of(object).busy_since(),
            lineage,
            events: HashMap::new(),
            pods: HashMap::new(),
            reported: HashSet::new(),
            tails: Tails::default(),
        }
    }

    pub(super) fn see(&mut self, kind: &str, object: DynamicObject) {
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
        let is_recent = created_at(&object) >= self.since || object.data["status"]["phase"] == "Running";
        if kind == "Pod" && is_recent && object.owner_references().iter().any(|owner| owner.kind == "Job") {
            self.pods.extend(object.try_parse().ok().map(|pod| (uid, pod)));
        }
    }

    pub(super) fn forget(&mut self, object: &DynamicObject) {
        let uid = object.uid().unwrap_or_default();
        self.events.remove(&uid);
        self.pods.remove(&uid);
    }

    pub(super) fn report(&mut self, client: &Client, listener: &Listener) {
        let mut due: Vec<_> = self.events.extract_if(|_, event| self.lineage.includes(&event.subject)).collect();
        due.sort_by_key(|(_, event)| (event.at.as_second(), event.order));
        for (_, event) in due {
            if self.reported.insert((event.subject.clone(), event.reason.clone(), event.message.clone())) {
                listener(Progress::Event(event));
            }
        }
        for pod in self.pods.values() {
            if let Some(job) = pod.owner_references().iter().find(|owner| self.lineage.is_own_job(&owner.uid)) {
                self.tails.follow(Tail::all(client, pod, Some(&job.name)), listener);
            }
        }
    }
}
