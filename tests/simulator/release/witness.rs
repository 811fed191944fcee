//! What is true of the Release, and the invariants of its status and its journal.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    database::{Database, Histories, Hooks, Step},
    draft::{CLAIM, Draft, Essence, Version},
    migrations::Run,
    planted::Bug,
    resources::Applied,
    windows::Windows,
};
use crate::{
    model::{Kind, Object, World, items},
    subject::Invariant,
};

/// The highest entry, its successor, and the contents of the target, of what serves, of what was last healthy, of the
/// schema and of a downgrade's source.
const MOST_ENTRIES: usize = 7;
/// Those that are kept, a failed one and the next one.
const MOST_JOBS: usize = 12;

pub struct Asked {
    pub draft: Draft,
    pub at: i64,
    pub generation: i64,
    pub essences: BTreeMap<String, Essence>,
}

/// Drafts are named by their place in `asked`. Which of them the hook acts on cannot be seen, but it never goes back
/// to an earlier one, so each event moves a floor up to the first draft that explains it.
#[derive(Default)]
pub struct Witness {
    pub bug: Option<Bug>,
    pub hooks: Hooks,
    pub timeout: i64,
    /// A chart's schedule keeps its windows here too.
    pub windows: Windows,
    pub uid: String,
    pub asked: Vec<Asked>,
    pub histories: Histories,
    /// When a Job last failed or a Pod last crashed.
    pub troubled_at: Option<i64>,

    pub job_floor: usize,
    /// Every Job that has started.
    pub runs: Vec<Run>,
    /// The steps that succeeded or were finished by hand, in order.
    pub finished: Vec<Step>,
    /// The histories in which the last success went unnoticed, which count if a fault deletes its Job.
    pub unnoticed: Option<Histories>,
    /// Jobs that were created for a Release that was known to be deleted.
    pub barred: BTreeSet<String>,

    pub resource_floor: usize,
    pub has_switched: bool,
    /// The draft at that floor was rolled back, and may not return.
    pub rolled_back: bool,
    /// What Metacontroller last wrote, by name.
    pub applied: BTreeMap<String, Applied>,
    /// The drafts that have been healthy, since the last that was Ready.
    pub proven: BTreeSet<usize>,
    /// Workloads that a healthy draft does without.
    pub retired: BTreeSet<String>,
    /// What an earlier Release left and its user handed over. Unless it is then applied, it stays.
    pub handed_over: BTreeSet<String>,
    /// How much of the claims' history has been checked.
    pub claim_events: usize,

    /// What an earlier Release left: its database, and the objects by which this one must notice it.
    pub inherited: Option<Inherited>,
}

pub struct Inherited {
    pub version: Option<Version>,
    pub evidence: BTreeSet<String>,
}

impl Witness {
    pub fn latest(&self) -> Draft {
        self.asked.last().unwrap().draft
    }

    /// Whether its resources are the ones last written, and each has been healthy.
    pub fn is_served(&self, asked: &Asked) -> bool {
        let is_up = |(name, essence)| self.applied.get(name).is_some_and(|it: &Applied| it.is_healthy_as(essence));
        asked.essences.iter().all(is_up)
    }

    /// The histories that fit an event, given all that may have happened unseen before it.
    pub fn fitting(&self, event: impl Fn(&Database) -> Result<Database, Invariant>) -> Result<Histories, Invariant> {
        let mut histories = self.histories.clone();
        for asked in &self.asked[self.job_floor.max(self.resource_floor)..] {
            histories.drift(&asked.draft, &self.hooks);
        }
        histories.through(event)
    }
}

pub fn narrow(world: &mut World, fitting: Result<Histories, Invariant>, event: &str) {
    match fitting {
        Ok(histories) => world.release.histories = histories,
        Err(invariant) => {
            let detail = format!("{event}, after {:?}", world.release.histories);
            world.require(false, invariant, || detail);
        }
    }
}

pub fn on_response(world: &mut World, parent: &Object, response: &Value) {
    for (kind, most) in [("ControllerRevision", MOST_ENTRIES), ("Job", MOST_JOBS)] {
        let count = items(&response["children"]).iter().filter(|child| child["kind"] == kind).count();
        world.require(count <= most, Invariant::JournalStaysSmall, || format!("{count} of kind {kind}"));
    }
    if parent.uid == world.release.uid && response["status"]["conditions"][0]["status"] == "True" {
        on_ready(world, parent.generation());
    }
}

fn on_ready(world: &mut World, generation: i64) {
    let witness = &world.release;
    // A deletion is a generation too, of the same draft.
    let generation = generation.min(witness.asked.last().unwrap().generation);
    let place = witness.asked.iter().position(|asked| asked.generation == generation).unwrap();
    let draft = witness.asked[place].draft;
    let has_claim = !draft.content.claim || world.api.get(Kind::PersistentVolumeClaim, CLAIM).is_some();
    let is_true = draft.mistake.is_none() && has_claim && witness.is_served(&witness.asked[place]);
    let fitting = witness.fitting(|database| database.deployed(draft.content.version, &witness.hooks));
    if !is_true {
        let detail = format!("Ready for {draft:?} with {:?}", witness.applied);
        world.require(false, Invariant::ReadyIsTrue, || detail);
    }
    narrow(world, fitting, &format!("Ready at version {}", draft.content.version));

    let witness = &mut world.release;
    witness.job_floor = witness.job_floor.max(place);
    witness.resource_floor = witness.resource_floor.max(place);
    (witness.proven, witness.rolled_back, witness.unnoticed) = ([place].into(), false, None);
}
