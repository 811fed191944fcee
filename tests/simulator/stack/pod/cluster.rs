//! A run's reads and writes in its namespace.

use serde::Deserialize;
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::{
            StackSpec,
            record::{self, Outputs, Record, Run},
        },
    },
    inputs::indexes::{self, Indexes},
    stack::run::{
        LiveStack, Published, RecordVersion, StoredRecord, claim, places::StoredPlaces, precedence::Upstream,
    },
};

use super::Runner;
use crate::{
    model::{Kind, Object, Weather, World, jobs::has_ended, text},
    stack::{cloud::DISK, invariants, planted, witness::facts},
};

impl Runner {
    pub(super) fn read_stack(&self, world: &World) -> Option<LiveStack> {
        let mut stack = world.api.get(Kind::Stack, &self.stack)?.json.clone();
        planted::in_stack(world, &mut stack, &self.run);
        Some(LiveStack::deserialize(&stack).unwrap())
    }

    pub(super) fn read_record(&self, world: &World) -> Option<StoredRecord> {
        let mut stored = stored_record(world, &self.stack)?;
        planted::in_record(world, &mut stored.record);
        Some(stored)
    }

    pub(super) fn write_record(&mut self, world: &mut World, over: Option<&RecordVersion>) -> Option<RecordVersion> {
        let (name, record) = (names::record(&self.stack), &self.machine.record);
        let stored = world.api.get(Kind::ConfigMap, &name);
        if stored.as_deref().map(version_of).as_ref() != over {
            world.reach("lost a race for the record", &self.run.pod);
            return None;
        }
        if let Some(active) = stored.and_then(|map| record_in(&map).active) {
            invariants::on_write_over(world, &self.stack, &self.run, &active);
        }
        world.api.put(Kind::ConfigMap, &name, |map| {
            map["data"] = json!({record::KEY: serde_json::to_string(record).unwrap()});
            map["metadata"]["ownerReferences"] = claim::owner(record).iter().map(|uid| json!({"uid": uid})).collect();
        });
        self.on_write(world);
        self.is_spent = true;
        // The client then tries again, and is told that the record has changed.
        if world.strikes(Weather::Unreliable, 20) {
            world.reach("lost the answer to a write", &self.run.pod);
            return None;
        }
        world.api.get(Kind::ConfigMap, &name).as_deref().map(version_of)
    }

    pub(super) fn own_secrets(&self, world: &World, roles: &[&str]) -> Vec<String> {
        own_secrets(world, &self.stack, roles)
    }

    fn put_secret(&self, world: &mut World, name: &str, role: &str, edit: impl FnOnce(&mut Value)) {
        world.api.put(Kind::Secret, name, |secret| {
            secret["metadata"]["labels"][names::ROLE_LABEL] = role.into();
            secret["metadata"]["annotations"][names::STACK_NAME_ANNOTATION] = self.stack.as_str().into();
            edit(secret);
        });
    }

    /// What an earlier Stack of this name has saved does not count.
    pub(super) fn has_saved_inputs(&self, world: &World) -> bool {
        let saved = world.api.get(Kind::Secret, &names::inputs_secret(&self.stack));
        saved.is_some_and(|saved| saved.json["data"]["stackUid"] == self.run.stack_uid)
    }

    pub(super) fn save_inputs(&self, world: &mut World) {
        let data = json!({"stackUid": self.run.stack_uid});
        self.put_secret(world, &names::inputs_secret(&self.stack), names::INPUTS_ROLE, |secret| secret["data"] = data);
    }

    pub(super) fn publish(&self, world: &mut World) -> Published {
        let name = names::outputs_secret(&self.stack);
        facts(world, &self.stack).has_published = true;
        let value = self.engine.state.resources.get(DISK).cloned().unwrap_or_default();
        self.put_secret(world, &name, names::OUTPUTS_ROLE, |secret| {
            if secret["data"]["value"] != value {
                let index = json!({"version": 1, "outputs": {"value": {"digest": self.run.pod_uid}}});
                secret["metadata"]["annotations"][names::OUTPUTS_ANNOTATION] = index.to_string().into();
                secret["data"] = json!({"value": value});
            }
        });
        let outputs = Outputs { secrets: vec![name], digest: format!("of {value}"), ..Outputs::default() };
        Published { outputs, shortfall: String::new(), warning: None }
    }

    pub(super) fn remove_own_objects(&self, world: &mut World) {
        for name in self.own_secrets(world, &[names::OUTPUTS_ROLE, names::INPUTS_ROLE]) {
            world.api.delete(Kind::Secret, &name, None);
        }
        world.stack.cloud(&self.stack).baseline = None;
        facts(world, &self.stack).has_published = false;
    }

    fn copy_name(&self) -> String {
        names::rescue_secret(&self.stack, self.run.number, 0)
    }

    pub(super) fn copy_unsaved(&mut self, world: &mut World) -> Option<Vec<String>> {
        self.engine.has_tried_copy = true;
        if world.strikes(Weather::Destructive, 4) {
            world.reach("could not copy an unsaved state", &self.run.job);
            return None;
        }
        let state = json!(self.engine.unsaved());
        self.put_secret(world, &self.copy_name(), names::RESCUE_ROLE, |secret| secret["data"]["state"] = state);
        Some(vec![self.copy_name()])
    }

    pub(super) fn remove_copy(&mut self, world: &mut World) {
        invariants::on_removal_of_copy(world, &self.stack, &self.engine.take_unsaved());
        world.api.delete(Kind::Secret, &self.copy_name(), None);
        world.reach("saved a state late", &self.run.job);
    }
}

pub fn own_secrets(world: &World, stack: &str, roles: &[&str]) -> Vec<String> {
    let is_wanted = |metadata: &Value| {
        metadata["annotations"][names::STACK_NAME_ANNOTATION] == stack
            && roles.contains(&text(&metadata["labels"][names::ROLE_LABEL]))
    };
    let secrets = world.api.list(Kind::Secret);
    secrets.iter().filter(|secret| is_wanted(&secret.json["metadata"])).map(|secret| secret.name.clone()).collect()
}

pub fn read_indexes(world: &World, spec: &StackSpec) -> Indexes {
    let mut all = Indexes::default();
    for name in indexes::repositories(&spec.sources) {
        all.add_config_map(name, world.api.get(Kind::ConfigMap, &names::index(name)).as_ref().map(|map| &map.json));
    }
    all
}

pub fn places(world: &World, queue: &str) -> StoredPlaces {
    let Some(lease) = world.api.get(Kind::Lease, queue) else { return StoredPlaces::default() };
    let places = serde_json::from_value(lease.json["places"].clone()).unwrap();
    StoredPlaces { places, version: Some(version_of(&lease).resource_version) }
}

pub fn write_places(world: &mut World, queue: &str, stored: &StoredPlaces) -> bool {
    if places(world, queue).version != stored.version {
        world.reach("lost a race for a place", queue);
        return false;
    }
    if stored.places.holders.is_empty() {
        world.api.delete(Kind::Lease, queue, None);
    } else {
        world.api.put(Kind::Lease, queue, |lease| lease["places"] = json!(stored.places));
    }
    // The answer may be lost, as for the record.
    !world.strikes(Weather::Unreliable, 20)
}

pub fn find_secrets(world: &World, mut names: Vec<String>) -> Vec<String> {
    names.retain(|name| world.api.get(Kind::Secret, name).is_some());
    names
}

pub fn death_of(world: &mut World, other: &Run) -> Option<String> {
    let pod = world.api.get(Kind::Pod, &other.pod).filter(|pod| pod.uid == other.pod_uid);
    if pod.is_some_and(|pod| !has_ended(&pod)) {
        world.reached.insert("waited for a live run".into());
        return None;
    }
    world.reach("closed a dead run", &other.job);
    Some("Its Pod died.".into())
}

pub fn upstreams(world: &World, wanted: &[(String, bool)]) -> Vec<Upstream> {
    let read = |(name, is_direct): &(String, bool)| {
        let (stack, map) = (world.api.get(Kind::Stack, name)?, world.api.get(Kind::ConfigMap, &names::record(name))?);
        Some(Upstream {
            name: name.clone(),
            is_direct: *is_direct,
            generation: stack.generation(),
            spec: serde_json::from_value(stack.json["spec"].clone()).unwrap(),
            record: record_in(&map),
        })
    };
    wanted.iter().filter_map(read).collect()
}

pub fn ask_for_run(world: &mut World, stack: &str, number: Option<u64>) -> Option<u64> {
    let map = world.api.get(Kind::ConfigMap, &names::record(stack))?;
    let number = number.unwrap_or(record_in(&map).sequence + 1);
    world.api.update(map.kind, &map.name, |map| {
        map["metadata"]["annotations"][names::WANTED_RUN_ANNOTATION] = number.to_string().into();
    });
    world.reach("asked an upstream to run", stack);
    Some(number)
}

pub fn stored_record(world: &World, stack: &str) -> Option<StoredRecord> {
    let map = world.api.get(Kind::ConfigMap, &names::record(stack))?;
    let confirmed = map.json["metadata"]["annotations"][names::CONFIRMED_ANNOTATION].as_str().map(String::from);
    Some(StoredRecord { record: record_in(&map), version: version_of(&map), confirmed })
}

pub fn record_in(map: &Object) -> Record {
    Record::parse(text(&map.json["data"][record::KEY])).unwrap()
}

fn version_of(map: &Object) -> RecordVersion {
    RecordVersion { uid: map.uid.clone(), resource_version: text(&map.json["metadata"]["resourceVersion"]).into() }
}
