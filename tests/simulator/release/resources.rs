//! The invariants of workloads, ConfigMaps and claims.

use serde_json::Value;
use terrace_core::api::names::REVISION_ANNOTATION;

use super::{
    draft::Essence,
    windows,
    witness::{Witness, narrow},
};
use crate::{
    model::{Kind, Object, World, apply::LAST_APPLIED, deployments, text},
    subject::Invariant,
};

#[derive(Debug)]
pub struct Applied {
    essence: Essence,
    was_healthy: bool,
}

impl Applied {
    pub fn is_healthy_as(&self, essence: &Essence) -> bool {
        self.was_healthy && self.essence == *essence
    }
}

/// Whether a rollback was asked for, and anything can have failed.
fn may_roll_back(witness: &Witness, now: i64) -> bool {
    let since = &witness.asked[witness.resource_floor..];
    let may_have_timed_out = witness.timeout > 0 && now - since[0].at >= witness.timeout;
    since.iter().any(|asked| asked.draft.rolls_back) && (witness.troubled_at >= Some(since[0].at) || may_have_timed_out)
}

pub fn on_write(world: &mut World, parent: &Object, kind: Kind, wanted: &Value) {
    let name = text(&wanted["metadata"]["name"]);
    let Some(essence) = Essence::of(kind, wanted).filter(|_| parent.uid == world.release.uid) else { return };
    if world.release.applied.get(name).is_some_and(|applied| applied.essence == essence) {
        // A draft that only leaves out a workload is rolled out by writes that change nothing else.
        return note_what_is_served(world);
    }
    // A suspended Release sends a hand edit back as it is, which changes nothing.
    let object = world.api.get(kind, name);
    let live = object.as_ref().and_then(|live| Essence::of(kind, &live.json));
    let is_echo =
        parent.json["spec"]["suspend"] == true || object.is_some_and(|live| is_only_kept(&live, wanted, &essence));
    if is_echo && live.as_ref() == Some(&essence) {
        return;
    }
    // A ConfigMap is a prerequisite while there are no Pods, or if it is missing before the first switch.
    // Before that switch, nothing brings back a workload that was deleted by hand.
    let stays = |other: &str| world.release.has_switched || world.api.get(Kind::Deployment, other).is_some();
    let has_pods = world.release.applied.keys().any(|other| other != name && stays(other));
    if kind == Kind::Deployment || (has_pods && (live.is_some() || world.release.has_switched)) {
        world.release.has_switched = true;
        on_switch(world, kind, name, &essence);
    }
    world.release.retired.remove(name);
    world.release.applied.insert(name.into(), Applied { essence, was_healthy: kind == Kind::ConfigMap });
    note_what_is_served(world);
}

/// Whether `wanted` repeats what was last applied, under the same mark. A Release with no revision yet has nothing else to send.
fn is_only_kept(live: &Object, wanted: &Value, essence: &Essence) -> bool {
    let mark = |json: &Value| json["metadata"]["annotations"][REVISION_ANNOTATION].clone();
    let applied: Value =
        serde_json::from_str(text(&live.json["metadata"]["annotations"][LAST_APPLIED])).unwrap_or_default();
    !applied.is_null() && mark(&applied) == mark(wanted) && Essence::of(live.kind, &applied).as_ref() == Some(essence)
}

fn on_switch(world: &mut World, kind: Kind, name: &str, essence: &Essence) {
    let event = format!("{name} becomes {essence:?}");
    world.log(format!("SWITCH {event}"));
    let witness = &world.release;
    let has_it = |place: &usize| witness.asked[*place].essences.get(name) == Some(essence);
    let onwards = witness.resource_floor + usize::from(witness.rolled_back)..witness.asked.len();
    let target = onwards.filter(has_it).find(|place| witness.asked[*place].draft.is_active());
    let early =
        if kind == Kind::ConfigMap { Invariant::OldPodsKeepTheirConfig } else { Invariant::NoMigrationIsSkipped };
    let migrated = witness.fitting(|database| database.serving(essence.version).ok_or(early));

    if may_roll_back(witness, world.api.now) && witness.proven.iter().any(has_it) {
        // Where a new target would explain it as well, nothing is learnt.
        if target.is_none() || migrated.is_err() {
            world.release.rolled_back = true;
            world.reach("rolled back", name);
        }
    } else if let Some(place) = target {
        narrow(world, migrated, &event);
        windows::require_one_since(world, world.release.asked[place].at, &event);
        (world.release.resource_floor, world.release.rolled_back) = (place, false);
    } else if (0..=witness.resource_floor).any(|place| has_it(&place)) {
        world.require(false, Invariant::NoWayBackButRollback, || event);
    } else {
        world.require(false, Invariant::OnlyWhatWasAsked, || event);
    }
}

fn note_what_is_served(world: &mut World) {
    let witness = &mut world.release;
    let may_roll_back = may_roll_back(witness, world.api.now);
    for (place, asked) in witness.asked.iter().enumerate() {
        let counts = place >= witness.resource_floor || (may_roll_back && witness.proven.contains(&place));
        if counts && witness.is_served(asked) {
            witness.proven.insert(place);
            witness.retired.extend(witness.applied.keys().filter(|name| !asked.essences.contains_key(*name)).cloned());
        }
    }
}

pub fn on_omission(world: &mut World, parent: &Object, child: &Object) {
    if parent.uid != world.release.uid || Essence::of(child.kind, &child.json).is_none() {
        return;
    }
    note_what_is_served(world);
    let may_go = parent.deleting || world.release.retired.contains(&child.name);
    world.require(may_go, Invariant::WorkloadsOutliveTheirUse, || child.name.clone());
    world.release.applied.remove(&child.name);
}

pub fn observe(world: &mut World) {
    for deployment in world.api.list(Kind::Deployment) {
        if deployments::crashes(&deployment.json["spec"]["template"]["spec"]) {
            world.release.troubled_at = Some(world.api.now);
        }
        let waiting = world.release.applied.get_mut(&deployment.name).filter(|applied| !applied.was_healthy);
        if let Some(applied) = waiting
            && deployments::is_complete(&deployment)
            && Essence::of(Kind::Deployment, &deployment.json).as_ref() == Some(&applied.essence)
        {
            applied.was_healthy = true;
            world.log(format!("HEALTHY {}", deployment.name));
            note_what_is_served(world);
        }
    }
    let events = world.api.history(Kind::PersistentVolumeClaim);
    let is_deleted = events[world.release.claim_events..].iter().any(|event| event.object.deleting);
    world.release.claim_events = events.len();
    world.require(!is_deleted, Invariant::ClaimsAreKept, || "the claim was deleted".into());
}
