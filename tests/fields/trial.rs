//! Has Releases make the changes, many at a time, and sees what comes of each.

use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    api::{Kind, call, get},
    changes::Change,
    compare,
};

pub const BATCH: usize = 150;
/// How long no object may arrive before the rest count as stuck. A whole batch takes each step before any takes the next.
const PATIENCE: Duration = Duration::from_mins(2);

/// Who made the object that is changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Applied,
    Adopted,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Adopted => "adopted",
        }
    }
}

#[derive(Clone)]
pub enum Outcome {
    Worked,
    /// The Release was `InvalidSpec`, and named this field.
    Refused(String),
    Wrong(String),
}

pub fn run(kind: &Kind, origin: Origin, changes: &[Change]) -> impl Iterator<Item = Outcome> {
    let batches = changes.chunks(BATCH).enumerate();
    batches.flat_map(move |(number, changes)| Batch::new(kind, number, changes).run(origin))
}

struct Batch<'a> {
    kind: &'a Kind,
    name: String,
    /// Each with a name of its own.
    changes: Vec<Change>,
}

impl<'a> Batch<'a> {
    fn new(kind: &'a Kind, number: usize, changes: &[Change]) -> Self {
        let name = format!("batch{number}");
        // The API server allocates from the lowest node ports and addresses last.
        let (mut ports, mut addresses) = (30000.., 2..);
        let own = |(index, change): (usize, &Change)| {
            let mut text = json!([change.from, change.to, change.fresh]).to_string();
            let asks_for = |value: &&str| [&change.from, &change.to].iter().any(|it| it.to_string().contains(value));
            for port in [":32001", ":32002"].into_iter().filter(asks_for) {
                text = text.replace(port, &format!(":{}", ports.next().unwrap()));
            }
            for address in ["10.96.200.1", "10.96.200.2"].into_iter().filter(asks_for) {
                text = text.replace(address, &format!("10.96.0.{}", addresses.next().unwrap()));
            }
            let [mut from, mut to, fresh]: [Value; 3] = serde_json::from_str(&text).unwrap();
            for manifest in [&mut from, &mut to] {
                manifest["metadata"]["name"] = format!("{name}-{index}").into();
            }
            Change { title: change.title.clone(), from, to, fresh }
        };
        Self { kind, changes: changes.iter().enumerate().map(own).collect(), name }
    }

    fn releases(&self) -> String {
        format!("/apis/terrace.dev/v1alpha1/namespaces/{}/releases", self.kind.namespace)
    }

    fn release(&self) -> String {
        format!("{}/{}", self.releases(), self.name)
    }

    /// A Release needs one container that has its image.
    fn spec(&self, version: u32, resources: impl Iterator<Item = &'a Value>) -> Value {
        let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.com/version"}]});
        let carrier = json!({
            "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": self.name},
            "spec": {"schedule": "@yearly", "jobTemplate": {"spec": {"template": {"spec": pod}}}},
        });
        let resources: Vec<Value> = resources.cloned().chain([carrier]).collect();
        json!({"image": format!("example.com/version:{version}"), "timeout": "0s", "resources": resources})
    }

    fn run(&'a self, origin: Origin) -> Vec<Outcome> {
        self.install(origin);
        let mut outcomes = vec![None; self.changes.len()];
        while let Some((index, field)) = self.first_refusal(&outcomes) {
            outcomes[index] = Some(Outcome::Refused(field));
        }
        let tried = self.changes.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_none());
        let live = self.await_objects(tried.map(|(change, _)| change), |object| has_revision(object, 2));
        let judge = |change: &Change| match live.get(name_of(&change.to)) {
            Some(live) => {
                compare::difference(live, &change.fresh, &change.to, origin).map_or(Outcome::Worked, Outcome::Wrong)
            }
            None => Outcome::Wrong(format!("it was not updated: {}", self.refusal_by_server(change))),
        };
        let outcomes = self.changes.iter().zip(outcomes).map(|(change, known)| known.unwrap_or_else(|| judge(change)));
        let outcomes = outcomes.collect();
        self.remove();
        outcomes
    }

    fn install(&'a self, origin: Origin) {
        let own = self.changes.iter().map(|change| &change.from).filter(|_| origin == Origin::Applied);
        let release = json!({
            "apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": {"name": self.name},
            "spec": self.spec(1, own),
        });
        let uid = call("POST", &self.releases(), &release).unwrap()["metadata"]["uid"].take();
        if origin == Origin::Adopted {
            self.await_status(|ready| ready["reason"] == "Deployed");
            for change in &self.changes {
                let mut manifest = change.from.clone();
                manifest["metadata"]["labels"]["controller-uid"] = uid.clone();
                call("POST", &format!("{}?fieldManager=helm", self.kind.path), &manifest).unwrap();
            }
        }
        let is_there = |object: &Value| match origin {
            Origin::Applied => has_revision(object, 1),
            Origin::Adopted => object["metadata"]["ownerReferences"].is_array(),
        };
        let count = self.await_objects(self.changes.iter(), is_there).len();
        assert_eq!(count, self.changes.len(), "{}", get(&self.release())["status"]["conditions"][0]);
    }

    /// Asks for every change that has not been refused yet.
    fn first_refusal(&'a self, outcomes: &[Option<Outcome>]) -> Option<(usize, String)> {
        let open: Vec<usize> = (0..outcomes.len()).filter(|index| outcomes[*index].is_none()).collect();
        let spec = self.spec(2, open.iter().map(|index| &self.changes[*index].to));
        call("PATCH", &self.release(), &json!({"spec": spec})).unwrap();
        let ready = self.await_status(|_| true);
        let message = ready["message"].as_str().filter(|_| ready["reason"] == "InvalidSpec")?;
        let (index, rest) =
            message.strip_prefix("spec.resources[").and_then(|rest| rest.split_once("].")).expect(message);
        Some((open[index.parse::<usize>().unwrap()], rest.split_once(": ").unwrap().0.into()))
    }

    /// The condition `Ready`, once it is of the latest spec.
    fn await_status(&self, holds: impl Fn(&Value) -> bool) -> Value {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let release = get(&self.release());
            let ready = &release["status"]["conditions"][0];
            if release["status"]["observedGeneration"] == release["metadata"]["generation"] && holds(ready) {
                return ready.clone();
            }
            assert!(Instant::now() < deadline, "gave up waiting for the Release: {ready}");
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// The objects that have arrived, by name, once all have or no more do.
    fn await_objects<'c>(
        &self,
        changes: impl Iterator<Item = &'c Change>,
        has_arrived: impl Fn(&Value) -> bool,
    ) -> BTreeMap<String, Value> {
        let names: Vec<&str> = changes.map(|change| name_of(&change.to)).collect();
        let (mut most, mut since) = (0, Instant::now());
        loop {
            let Value::Array(items) = get(&self.kind.path)["items"].take() else { panic!("not a list") };
            let arrived = items.into_iter().filter(|object| names.contains(&name_of(object)) && has_arrived(object));
            let arrived: BTreeMap<_, _> = arrived.map(|object| (name_of(&object).to_string(), object)).collect();
            if arrived.len() > most {
                (most, since) = (arrived.len(), Instant::now());
            }
            if arrived.len() == names.len() || since.elapsed() > PATIENCE {
                return arrived;
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// What the API server told Metacontroller, which only its log has in full.
    fn refusal_by_server(&self, change: &Change) -> String {
        let file = format!("{}/logs/metacontroller.log", std::env::var("CLUSTER_DIR").unwrap());
        let log = std::fs::read_to_string(file).unwrap();
        let subject = format!("{}\\\" is invalid", name_of(&change.to));
        let line = log.lines().rev().find(|line| line.contains(&self.kind.namespace) && line.contains(&subject));
        line.and_then(|line| line.split(&subject).nth(1)).unwrap_or_default().chars().take(300).collect()
    }

    /// No garbage collector runs here.
    fn remove(&self) {
        call("DELETE", &self.release(), &Value::Null).unwrap();
        while call("GET", &self.release(), &Value::Null).is_ok() {
            thread::sleep(Duration::from_millis(200));
        }
        call("DELETE", &self.kind.path, &Value::Null).unwrap();
    }
}

fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn has_revision(object: &Value, revision: u32) -> bool {
    let mark = object["metadata"]["annotations"]["terrace.dev/revision"].as_str().unwrap_or_default();
    mark.starts_with(&format!("{revision}@")) && !mark.ends_with("/early")
}
