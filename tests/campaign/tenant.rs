//! A namespace with a Stack and a Release, and what their person has last asked of them.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::Child,
    time::Instant,
};

use crate::{
    api::{self, is_deleted, text},
    manifests,
    support::{ENGINES, Space, Value, json, manifests::parent, with},
    witness::Witness,
};

pub const RUN: &str = "terrace.dev/run";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Stack,
    Release,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Stack, Self::Release];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stack => "db",
            Self::Release => "app",
        }
    }

    pub fn resource(self) -> &'static str {
        match self {
            Self::Stack => "stacks",
            Self::Release => "releases",
        }
    }
}

/// What is kept about one of the two parents.
#[derive(Default)]
pub struct Parent {
    /// The Stack's edition, or the Release's version.
    pub version: u32,
    /// The highest value of `terrace.dev/run`.
    pub tries: u32,
    /// The values that it has had while it was Ready, since its journal was last lost. Terrace cannot know any other.
    pub old_runs: BTreeSet<String>,
    /// A `kubectl replace --force` that has not ended.
    pub replacement: Option<Child>,
    /// The last message that its person has answered.
    pub answered: Option<(String, Instant)>,
    pub last_seen: String,
}

#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Tenant {
    pub space: Space,
    pub witness: Witness,
    pub random: fastrand::Rng,
    /// Whether the Stack's deletion destroys. If it does not, the Release needs the Stack.
    pub destroys: bool,
    engine: &'static str,
    pub parents: BTreeMap<Kind, Parent>,
    /// Whether the Release's manifest still has the `adopt.install` of its first day.
    pub has_leftover: bool,
    /// Whether the namespace has come back from a backup, and is yet to be confirmed.
    pub is_restored: bool,
    /// Whether entries of the journal were deleted by hand, and none has been seen since.
    pub has_lost_journal: bool,
}

impl Tenant {
    pub fn move_in(number: u64, random: fastrand::Rng) -> Self {
        let space = api::while_up(|| Space::with_world(&format!("tenant-{number}")));
        let mut tenant = Self {
            witness: Witness::open(&space),
            space,
            random,
            destroys: number % 2 == 1,
            engine: ENGINES[usize::from(number % 4 >= 2)],
            parents: Kind::ALL.map(|kind| (kind, Parent { version: 1, ..Parent::default() })).into(),
            has_leftover: false,
            is_restored: false,
            has_lost_journal: false,
        };
        for kind in Kind::ALL {
            tenant.create(kind);
        }
        tenant
    }

    pub fn move_out(mut self) {
        for mut replacement in self.parents.values_mut().filter_map(|parent| parent.replacement.take()) {
            replacement.kill().unwrap();
            replacement.wait().unwrap();
        }
        api::while_up(|| drop(self));
    }

    pub fn of(&mut self, kind: Kind) -> &mut Parent {
        self.parents.get_mut(&kind).unwrap()
    }

    pub fn collection(&self, resource: &str) -> String {
        self.space.path(resource)
    }

    pub fn path(&self, resource: &str, name: &str) -> String {
        format!("{}/{name}", self.collection(resource))
    }

    pub fn path_of(&self, kind: Kind) -> String {
        self.path(kind.resource(), kind.name())
    }

    /// The parent, unless it is gone, or on its way out.
    pub fn living(&self, kind: Kind) -> Option<Value> {
        api::get(&self.path_of(kind)).filter(|it| !is_deleted(it) && self.parents[&kind].replacement.is_none())
    }

    /// The Pods of its Jobs that have not ended.
    pub fn busy_pods(&self, kind: Kind) -> Vec<Value> {
        let prefix = format!("{kind:?}-").to_lowercase();
        let mut pods = api::list(&self.collection("pods"));
        pods.retain(|pod| {
            api::name(pod).starts_with(&prefix) && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
        });
        pods
    }

    /// The names of the entries of the Release's journals.
    pub fn journal(&self) -> Vec<String> {
        let entries = api::list(&self.collection("controllerrevisions"));
        entries.iter().map(api::name).filter(|name| name.starts_with("release-")).map(String::from).collect()
    }

    pub fn state_secret() -> String {
        format!("tfstate-default-{}", terrace::names::state_suffix(Kind::Stack.name()))
    }

    pub fn manifest(&self, kind: Kind) -> Value {
        let Parent { version, tries, .. } = self.parents[&kind];
        let mut spec = match kind {
            Kind::Stack => with(manifests::stack(&self.space, version), json!({"engine": {"name": self.engine}})),
            Kind::Release => manifests::release(&self.space, version),
        };
        match (kind, self.destroys) {
            (Kind::Stack, true) => spec["deletionPolicy"] = "Destroy".into(),
            (Kind::Stack, false) => spec["hooks"] = manifests::gate(&self.space),
            (Kind::Release, true) => {}
            (Kind::Release, false) => spec["needs"] = json!([{"stack": Kind::Stack.name()}]),
        }
        if kind == Kind::Release && self.has_leftover {
            spec["adopt"] = json!({"install": true});
        }
        let metadata = json!({"metadata": {"annotations": {RUN: tries.to_string()}}});
        with(parent(&format!("{kind:?}"), kind.name(), spec), metadata)
    }

    pub fn create(&mut self, kind: Kind) {
        self.note_what_is_wanted(kind);
        api::post(&self.collection(kind.resource()), &self.manifest(kind));
    }

    /// Asks for the next edition or version, with a new `terrace.dev/run`, so that there are old values to put back.
    pub fn edit(&mut self, kind: Kind) {
        if self.living(kind).is_some() {
            self.of(kind).version += 1;
            self.of(kind).tries += 1;
            self.note_what_is_wanted(kind);
            assert!(api::patch(&self.path_of(kind), &self.manifest(kind)));
        }
    }

    pub fn note_what_is_wanted(&mut self, kind: Kind) {
        let version = self.of(kind).version;
        self.witness.write(&match kind {
            Kind::Stack => format!("want {}", manifests::names(version).join(" ")),
            Kind::Release => format!("note the Release is to have version {version}"),
        });
    }

    pub fn note_deletion(&mut self, kind: Kind) {
        if kind == Kind::Stack && self.destroys {
            self.witness.write("want");
        }
    }

    pub fn annotate(&self, kind: Kind, key: &str, value: &str) -> bool {
        api::patch(&self.path_of(kind), &json!({"metadata": {"annotations": {key: value}}}))
    }

    pub fn try_again(&mut self, kind: Kind) {
        self.of(kind).tries += 1;
        self.annotate(kind, RUN, &self.parents[&kind].tries.to_string());
    }
}
