//! Operators' accidents, which take a Stack's memory away: a lost record, a restore, and a Stack that is made again.

use std::rc::Rc;

use serde_json::{Value, json};
use terrace_core::{api::names, plan::baseline::StoredBaseline};

use super::{
    cloud::{SERVER, State},
    faults, invariants,
    scenario::{Accident, NETWORK},
    simulation::Simulation,
    witness::facts,
};
use crate::model::{Kind, Object, World, jobs};

/// What a backup has of the namespace. Velero leaves out the status, and Terrace has it leave out the Jobs.
pub struct Backup {
    objects: Vec<Rc<Object>>,
    state: State,
    baseline: Option<StoredBaseline>,
}

impl Simulation {
    pub fn back_up(&mut self) -> Backup {
        self.world.log("user takes a backup");
        let objects = [Kind::Stack, Kind::ConfigMap, Kind::Secret].map(|kind| self.world.api.list(kind)).concat();
        let cloud = self.world.stack.cloud(NETWORK);
        Backup { objects, state: cloud.backend.state.clone(), baseline: cloud.baseline.clone() }
    }

    pub fn suffer(&mut self, accident: Accident, backup: &Backup) {
        match accident {
            Accident::LostRecord => lose_record(&mut self.world),
            Accident::LostRecordAndState => {
                lose_record(&mut self.world);
                faults::lose_state(&mut self.world, NETWORK);
            }
            Accident::Restore { with_state } => self.restore(backup, with_state),
            // The deletion is the scenario's own, and the user makes the Stack again once it is gone.
            Accident::Recreation => {}
        }
    }

    /// The namespace is lost with all that runs in it, and comes back under new UIDs.
    fn restore(&mut self, backup: &Backup, with_state: bool) {
        let world = &mut self.world;
        world.reach("restored from a backup", if with_state { "with its state" } else { "beside its state" });
        for pod in jobs::live_pods(world) {
            self.kubernetes.end(world, &pod, 137);
        }
        for kind in [Kind::Stack, Kind::Job, Kind::Pod, Kind::ControllerRevision, Kind::ConfigMap, Kind::Secret] {
            for object in world.api.list(kind) {
                world.api.delete(kind, &object.name, None);
                world.api.update(kind, &object.name, |json| json["metadata"]["finalizers"] = json!([]));
            }
        }
        // The docs ask for the Stacks to come last.
        for object in backup.objects.iter().rev() {
            let mut copy = object.json.clone();
            let (labels, annotations) = (copy["metadata"]["labels"].take(), copy["metadata"]["annotations"].take());
            copy["metadata"] = json!({"labels": labels, "annotations": annotations});
            copy["metadata"]["labels"][names::RESTORED_LABEL] = "yesterday".into();
            copy.as_object_mut().unwrap().remove("status");
            world.api.create(object.kind, &object.name, copy);
        }
        let has_record = world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some();
        let backend = &mut world.stack.cloud(NETWORK).backend;
        let goes_back = with_state && backend.state != backup.state;
        if with_state {
            (backend.state, backend.holder) = (backup.state.clone(), None);
        }
        // A baseline from before the server cannot show an edit of it that is in the state too, as docs/backup.md says.
        if !backup.state.resources.contains_key(SERVER) {
            let in_state = backend.state.resources.get(SERVER).cloned();
            facts(world, NETWORK).hidden_edit = in_state;
        }
        world.stack.cloud(NETWORK).baseline.clone_from(&backup.baseline);
        facts(world, NETWORK).is_restored_blank = backup.state.resources.is_empty();
        invariants::on_restore(world, NETWORK, has_record, goes_back);
    }
}

pub fn lose_record(world: &mut World) {
    if world.api.get(Kind::ConfigMap, &names::record(NETWORK)).is_some() {
        world.reach("lost record", NETWORK);
        world.api.delete(Kind::ConfigMap, &names::record(NETWORK), None);
        invariants::on_lost_record(world, NETWORK);
    }
}

/// Makes a Stack again as it was when it went, as a GitOps tool would.
pub fn recreate(world: &mut World, name: &str) {
    let Some(last) = world.api.history(Kind::Stack).iter().rfind(|event| event.object.name == name) else { return };
    let was: &Value = &last.object.json;
    let stack = json!({"metadata": {"annotations": was["metadata"]["annotations"]}, "spec": was["spec"]});
    world.reach("recreated", name);
    world.api.create(Kind::Stack, name, stack);
    invariants::on_recreation(world, name);
}
