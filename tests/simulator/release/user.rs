//! What the Release's user does.

use std::{collections::BTreeSet, rc::Rc};

use serde_json::{Value, json};
use terrace_core::api::names::{JOURNAL_LABEL, REVISION_ANNOTATION};

use super::{
    database::{Database, Histories},
    draft::{APP, Adopt, Draft, LISTS, Mistake, SETTINGS, Version, identify, image},
    migrations,
    scenario::Scenario,
    windows::{self, Windows},
    witness::{Asked, Inherited, Witness},
};
use crate::model::{
    Kind, Object, World,
    deployments::{self, BROKEN_TAG},
    jobs,
    metacontroller::SELECTOR_LABEL,
    pods, text,
};

const MIGRATED_TO: &str = "terrace.dev/migrated-to";
/// Stands for an earlier journal among the evidence, which is otherwise the names of resources.
const JOURNAL: &str = "the journal";
const LAST_VERSION: Version = 6;

fn is_broken(version: Version) -> bool {
    image(version).ends_with(BROKEN_TAG)
}

impl Scenario {
    pub fn release(&self, world: &World) -> Option<Rc<Object>> {
        world.api.get(Kind::Release, self.name).filter(|release| !release.deleting)
    }

    pub fn install(&self, world: &mut World) {
        (world.release.hooks, world.release.timeout) = (self.hooks.clone(), self.timeout);
        world.release.histories = Histories([Database::default()].into());
        self.write(world, self.first);
    }

    fn write(&self, world: &mut World, draft: Draft) {
        world.log(format!("USER writes {draft:?}"));
        let has_windows = world.release.windows.are_set;
        world.api.put(Kind::Release, self.name, |json| {
            json["spec"] = draft.spec(self);
            if has_windows {
                json["spec"]["windows"] = Windows::spec();
            }
            if draft.retry > 0 {
                json["metadata"]["annotations"]["terrace.dev/run"] = draft.retry.to_string().into();
            }
        });
        let (release, witness) = (world.api.get(Kind::Release, self.name).unwrap(), &mut world.release);
        let essences = draft.content.essences(self);
        witness.uid.clone_from(&release.uid);
        witness.asked.push(Asked { draft, at: world.api.now, generation: release.generation(), essences });

        let Some(inherited) = &mut witness.inherited else { return };
        let (resources, had_evidence) = (draft.content.resources(self, ""), !inherited.evidence.is_empty());
        inherited
            .evidence
            .retain(|name| name == JOURNAL || resources.iter().any(|manifest| identify(manifest).1 == name));
        if had_evidence && inherited.evidence.is_empty() {
            witness.histories.0.insert(Database::default());
        }
    }

    pub fn edit(&self, world: &mut World, change: impl FnOnce(&mut Draft)) {
        let mut draft = world.release.latest();
        change(&mut draft);
        if draft != world.release.latest() && self.release(world).is_some() {
            self.write(world, draft);
        }
    }

    /// One thing that a user might do at any moment.
    pub fn edit_at_random(&self, world: &mut World) {
        let (mut draft, random) = (world.release.latest(), &mut world.random);
        let content = &mut draft.content;
        let higher = content.version % LAST_VERSION + 1;
        let worker = random.choice([None, Some("worker"), Some("mailer")]).unwrap();
        match random.u8(..27) {
            0..=3 => content.version = higher,
            4 | 5 => content.version = random.u8(1..=LAST_VERSION),
            6 | 7 => content.version = (content.version - 1).max(1),
            8 | 9 => (content.version, content.worker) = (higher, worker),
            10 | 11 => (content.version, content.crashes) = (higher, true),
            12 | 13 => {
                let list = *random.choice(&LISTS[2..]).unwrap();
                (content.version, content.failing) = (higher, random.choice(0..self.hooks[list]).map(|at| (list, at)));
            }
            14 => content.setting = 1 - content.setting,
            15 => content.crashes ^= true,
            16 => content.worker = worker,
            17 => content.claim ^= true,
            18 => draft.mistake = random.choice([Mistake::UndeclaredKind, Mistake::Duplicate, Mistake::UnusedImage]),
            19 => draft.suspend = true,
            20 => (draft.denies_downgrade, content.version) = (true, (content.version - 1).max(1)),
            21 => draft.rolls_back ^= true,
            22 => draft.retry += 1,
            // Back to what it was, as a revert in Git would.
            23 => *content = world.release.asked.iter().rev().nth(1).map_or(*content, |asked| asked.draft.content),
            24 => {
                draft.suspend = true;
                edit_by_hand(world);
            }
            _ => return edit_by_hand(world),
        }
        self.edit(world, |latest| *latest = draft);
    }

    pub fn delete(&self, world: &mut World) {
        let Some(deletion) = self.deletion else { return };
        world.reach(format!("deleted: {}", deletion.finalizer.unwrap_or("background")), self.name);
        world.api.delete(Kind::Release, self.name, deletion.finalizer);
    }

    /// Once the old Release and its Jobs have ended. Only what Metacontroller `knows` must be noticed.
    pub fn create_again(&self, world: &mut World, knows: impl Fn(&Object) -> bool) {
        let is_busy = world.api.get(Kind::Release, self.name).is_some()
            || !jobs::live_pods(world).is_empty()
            || world.api.list(Kind::Job).iter().any(|job| migrations::is_under_way(world, job))
            || !world.api.owned_by(&world.release.uid).is_empty();
        if is_busy || !self.deletion.is_some_and(|deletion| deletion.returns) {
            return;
        }
        world.reach("created again", self.name);
        let mut old = std::mem::take(&mut world.release);
        let draft = Draft { adopt: None, ..old.latest() };
        let left = [world.api.list(Kind::PersistentVolumeClaim), world.api.list(Kind::Deployment)].concat();
        let mut evidence: BTreeSet<_> = left.iter().filter(|it| knows(it)).map(|it| it.name.clone()).collect();
        let is_lasting = |entry: &Object| entry.json["metadata"]["labels"][JOURNAL_LABEL].is_string();
        let has_journal = world.api.list(Kind::ControllerRevision).iter().any(|it| is_lasting(it) && knows(it));
        if has_journal && old.hooks.values().any(|count| *count > 0) {
            world.reach("found a journal", self.name);
            evidence.insert(JOURNAL.into());
        }
        let inherited = Inherited { version: old.histories.0.last().and_then(|database| database.version), evidence };
        old.applied
            .retain(|name, _| world.api.all().any(|object| object.name == *name && object.kind != Kind::Release));
        world.release = Witness {
            histories: Histories(inherited.evidence.is_empty().then(Database::default).into_iter().collect()),
            inherited: Some(inherited),
            bug: old.bug,
            hooks: old.hooks,
            timeout: old.timeout,
            windows: old.windows,
            applied: old.applied,
            claim_events: old.claim_events,
            ..Witness::default()
        };
        self.write(world, draft);
    }

    /// Does what the status asks of a person, and nothing where it asks nothing.
    pub fn do_as_told(&self, world: &mut World) {
        if let Some(release) = world.api.get(Kind::Release, self.name) {
            windows::open_if_told(world, &release);
        }
        let Some(release) = self.release(world) else { return self.give_up_a_stuck_job(world) };
        let draft = world.release.latest();
        match release.reason() {
            "Suspended" => self.edit(world, |draft| draft.suspend = false),
            "InvalidSpec" => self.edit(world, |draft| draft.mistake = None),
            "Denied" => self.edit(world, |draft| draft.denies_downgrade = false),
            "Failed" | "RolledBack" => self.mend(world, &release),
            "RollingOut" if self.timeout == 0 && has_no_deadline(world) => self.mend(world, &release),
            "Waiting" => {
                let message = text(&release.json["status"]["conditions"][0]["message"]);
                if message.contains(SELECTOR_LABEL) || message.contains("To hand it over") {
                    self.hand_over(world, &release);
                } else if message.contains("is not followed") {
                    forget(world);
                } else if message.contains(MIGRATED_TO) || message.contains("delete the newer workloads") {
                    insist_on_adopt(world, message);
                } else if (message.contains("adopt") || message.contains("terrace confirm")) && draft.adopt.is_none() {
                    self.adopt(world);
                }
            }
            _ => {}
        }
    }

    /// A deleted Release puts nothing back, so a Job whose ConfigMap was deleted by hand can never start.
    fn give_up_a_stuck_job(&self, world: &mut World) {
        let Some(release) = world.api.get(Kind::Release, self.name) else { return };
        let message = text(&release.json["status"]["conditions"][0]["message"]);
        for pod in jobs::live_pods(world) {
            let job = jobs::job_name(&pod);
            let is_stuck = pod.json["status"]["phase"] == "Pending" && !pods::can_start(&world.api, &pod);
            if is_stuck && message.contains(&format!("{job} has ended. Delete the Job to give it up")) {
                world.reach("gave up a stuck Job", job);
                world.api.delete(Kind::Job, job, None);
            }
        }
    }

    fn mend(&self, world: &mut World, release: &Object) {
        let content = world.release.latest().content;
        let is_vouched = |job: &str| release.json["metadata"]["annotations"]["terrace.dev/succeeded"] == job;
        let message = text(&release.json["status"]["conditions"][0]["message"]);
        let ended = world.release.runs.last().filter(|run| run.succeeded.is_some()).cloned();
        let blamed = ended.filter(|run| message.contains(&run.job) && !is_vouched(&run.job));
        // A downgrade's hook cannot be mended from here, and work that is done must not be retried.
        let is_beyond_retry = |run: &migrations::Run| {
            run.succeeded == Some(true) || (run.is_doomed && run.step.change.direction() == "Downgrade")
        };
        if let Some(run) = blamed.filter(|run| is_beyond_retry(run) || world.random.u8(..4) == 0) {
            world.reach("finished by hand", &run.job);
            let annotate = |json: &mut Value| json["metadata"]["annotations"]["terrace.dev/succeeded"] = run.job.into();
            world.api.update(Kind::Release, self.name, annotate);
            let witness = &mut world.release;
            witness.finished.extend((run.succeeded == Some(false)).then_some(run.step));
            let finished = witness.histories.through(|database| database.after(run.step, &witness.hooks));
            witness.histories.0.extend(finished.unwrap_or_default().0);
        } else if content.crashes || content.failing.is_some() {
            self.edit(world, |draft| (draft.content.crashes, draft.content.failing) = (false, None));
        } else if is_broken(content.version) {
            let version = if world.random.bool() { content.version + 1 } else { content.version - 1 };
            self.edit(world, |draft| draft.content.version = version);
        } else {
            world.reach("retried", self.name);
            self.edit(world, |draft| draft.retry += 1);
        }
    }

    fn adopt(&self, world: &mut World) {
        let Some(version) = world.release.inherited.as_ref().map(|inherited| inherited.version) else { return };
        world.reach("said what is there", &format!("{version:?}"));
        world.release.histories.0.insert(Database::adopted(version));
        self.edit(world, |draft| draft.adopt = Some(Adopt(version)));
    }

    fn hand_over(&self, world: &mut World, release: &Object) {
        for manifest in world.release.latest().content.resources(self, "") {
            let (kind, name) = identify(&manifest);
            if kind != Kind::PersistentVolumeClaim
                && world.api.get(kind, name).is_some_and(|it| it.controller.is_none())
            {
                world.release.handed_over.insert(name.into());
                world.log(format!("USER hands over {name}"));
                world.api.update(kind, name, |json| {
                    json["metadata"]["labels"][SELECTOR_LABEL] = release.uid.as_str().into();
                });
            }
        }
    }
}

/// As `terrace forget`. The user knows what the database is at, and a journal whose last Job failed does not.
fn forget(world: &mut World) {
    world.reach("forgot a journal", "");
    let is_free = |object: &Rc<Object>| object.controller.is_none();
    for entry in world.api.list(Kind::ControllerRevision).into_iter().filter(is_free) {
        world.api.delete(entry.kind, &entry.name, None);
    }
    let left = [world.api.list(Kind::PersistentVolumeClaim), world.api.list(Kind::Deployment)].concat();
    for object in left.into_iter().filter(is_free) {
        world.api.update(object.kind, &object.name, |json| {
            let annotations = json["metadata"]["annotations"].as_object_mut().unwrap();
            annotations.retain(|key, _| key != MIGRATED_TO && key != REVISION_ANNOTATION);
        });
    }
}

/// A Deployment that crashes, but was complete while it was scaled to nothing. Its controller never gives up on it, and
/// `timeout: 0s` asks the Release not to either.
fn has_no_deadline(world: &World) -> bool {
    world.api.list(Kind::Deployment).iter().any(|it| {
        deployments::crashes(&it.json["spec"]["template"]["spec"])
            && it.json["status"]["observedGeneration"] == it.generation()
            && it.json["status"]["conditions"][0]["reason"] == "NewReplicaSetAvailable"
    })
}

/// After a downgrade that was cut short, what is left can look newer than the database.
fn insist_on_adopt(world: &mut World, message: &str) {
    world.reach("insisted on adopt", "");
    for claim in world.api.list(Kind::PersistentVolumeClaim) {
        world.api.update(claim.kind, &claim.name, |json| {
            json["metadata"]["annotations"].as_object_mut().unwrap().remove(MIGRATED_TO);
        });
    }
    for workload in world.api.list(Kind::Deployment) {
        if message.contains(&format!("Deployment {}", workload.name)) {
            world.api.delete(workload.kind, &workload.name, None);
        }
    }
}

fn edit_by_hand(world: &mut World) {
    let (kind, name, pointer, value) = match world.random.u8(..5) {
        0 => (Kind::ConfigMap, SETTINGS, "/data/mode", json!("edited")),
        1 => (Kind::Deployment, APP, "/spec/replicas", json!(world.random.choice([0, 3]))),
        2 => (Kind::Deployment, APP, "/spec/template/spec/containers/0/image", json!(image(world.random.u8(1..=3)))),
        choice => {
            let (kind, name) = if choice == 3 { (Kind::Deployment, APP) } else { (Kind::ConfigMap, SETTINGS) };
            world.reach("deleted by hand", name);
            return world.api.delete(kind, name, None);
        }
    };
    world.reach("edited by hand", &format!("{name} {pointer} = {value}"));
    world.api.update(kind, name, |json| *json.pointer_mut(pointer).unwrap() = value);
}
