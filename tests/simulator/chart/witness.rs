//! What has really been rendered, run and written, and the invariants on what a runner writes and the server says.

use std::collections::BTreeSet;

use serde_json::Value;
use terrace_core::api::{names, release::tasks::Address};

use super::{
    helm::{Inputs, POST_JOB, PRE_JOBS, RENDERING, SECRET},
    jobs::{self, Run},
    planted::Bug,
    user,
};
use crate::{
    model::{Kind, Object, World, deployments, text},
    release::windows,
    subject::Invariant,
};

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Witness {
    /// Whether this schedule is about a chart.
    pub is_played: bool,
    pub bug: Option<Bug>,
    /// By their numbers.
    pub renderings: Vec<Inputs>,
    /// Each spec with its token, and the last second before it was first seen.
    asked: Vec<(Inputs, i64)>,
    pub runs: Vec<Run>,
    /// How often a person has asked for another try, or has confirmed a journal.
    pub retries: usize,
    /// The Release began with plain manifests, and Metacontroller has applied those.
    pub has_moved: bool,
    pub is_orphaned: bool,
    /// The Release was deleted, and created again.
    pub has_returned: bool,
    /// The runner that has last written one of the chart's objects.
    pub writer: Option<String>,
    replaced_writers: BTreeSet<String>,
    applied: BTreeSet<usize>,
    /// The renderings whose Pods have all been ready at some time.
    healthy: BTreeSet<usize>,
    /// The renderings before which the spec had been put back to an older one, which a rollback had brought back.
    put_back_before: BTreeSet<usize>,
}

pub fn rendering_of(object: &Value) -> Option<usize> {
    text(&object["metadata"]["labels"][RENDERING]).parse().ok()
}

pub fn require_no_secret(world: &mut World, text: &str) {
    world.require(!text.contains(SECRET), Invariant::NoSecretLeaks, || text.into());
}

/// A runner writes `next`, or deletes the object.
pub fn on_write(world: &mut World, pod: &str, address: &Address, next: Option<&Value>) {
    if address.kind != "Secret" {
        require_no_secret(world, &next.map(Value::to_string).unwrap_or_default());
    }
    if address.name.ends_with("-terrace-report") {
        return;
    }
    let witness = &mut world.chart;
    let earlier = witness.writer.replace(pod.into()).filter(|earlier| earlier != pod);
    witness.replaced_writers.extend(earlier);
    let is_alone = !witness.replaced_writers.contains(pod);
    world.require(is_alone, Invariant::OneRunAtATime, || format!("{pod} writes {address} after its successor"));
    world.require(address.name != "theirs", Invariant::OthersObjectsAreLeftAlone, || address.to_string());
    match next {
        Some(next) if address.kind == "Deployment" || address.name == "database" => on_apply(world, next),
        Some(_) => {}
        None => on_deletion(world, address),
    }
}

fn on_apply(world: &mut World, next: &Value) {
    let Some(number) = rendering_of(next).filter(|number| !world.chart.applied.contains(number)) else { return };
    let witness = &world.chart;
    let last = witness.applied.last().copied();
    let is_repeated = last.is_some_and(|last| {
        last < number
            && witness.renderings[last..=number].windows(2).all(|pair| pair[0] == pair[1])
            && witness.put_back_before.range(last + 1..=number).next().is_none()
    });
    // A move to a chart runs no Job if the Pods stay as they are, and so keep their version.
    let live = world.api.get(Kind::Deployment, "web");
    let image = live.as_ref().map_or("", |live| text(&live.json["spec"]["template"]["spec"]["containers"][0]["image"]));
    let only_moves = witness.has_moved && last.is_none() && image.ends_with(&witness.renderings[number].version);
    let is_migrated = only_moves || PRE_JOBS.iter().all(|job| jobs::has_succeeded(world, job, number));
    if only_moves && witness.runs.is_empty() {
        world.reach("moved with no Job", "");
    }
    world.require(!is_repeated, Invariant::RenderedOnce, || {
        format!("rendering {number} has the inputs of the one before")
    });
    world.require(is_migrated, Invariant::NoMigrationIsSkipped, || {
        format!("rendering {number} is applied before its Jobs")
    });
    require_window_for(world, number);
    world.chart.applied.insert(number);
}

/// Nothing of a rendering runs or is applied unless a window has been open since it was asked for.
pub fn require_window_for(world: &mut World, rendering: usize) {
    let witness = &world.chart;
    // A spec and a token that were each replaced within a second may never have been seen together.
    if let Some((_, since)) = witness.asked.iter().find(|(inputs, _)| *inputs == witness.renderings[rendering]) {
        windows::require_one_since(world, *since, &format!("rendering {rendering} goes ahead"));
    }
}

/// Nothing is removed, and no deletion hook runs, unless a window has been open since the Release was deleted.
pub fn require_window_for_removal(world: &mut World) {
    if let Some(release) = world.api.get(Kind::Release, user::NAME).filter(|release| release.deleting) {
        windows::require_one_since_its(world, &release, "deletionTimestamp");
    }
}

fn on_deletion(world: &mut World, address: &Address) {
    world.reach(format!("the runner removed a {}", address.kind), &address.name);
    world.require(address.kind != "PersistentVolumeClaim", Invariant::ClaimsAreKept, || address.to_string());
    if !["web", "database", "settings"].contains(&address.name.as_str()) {
        return;
    }
    let is_deleted = world.api.list(Kind::Release).iter().any(|release| release.deleting);
    let is_orphaned = world.chart.is_orphaned;
    world.require(!is_orphaned, Invariant::OrphaningRemovesNothing, || address.to_string());
    world.require(is_deleted, Invariant::WorkloadsOutliveTheirUse, || address.to_string());
    require_window_for_removal(world);
}

pub fn observe(world: &mut World) {
    if let Some(inputs) = user::asked(world).filter(|inputs| world.chart.asked.iter().all(|(known, _)| known != inputs))
    {
        world.chart.asked.push((inputs, world.api.now - 1));
    }
    let web = world.api.get(Kind::Deployment, "web").filter(|web| deployments::is_complete(web));
    let Some(number) = web.and_then(|web| rendering_of(&web.json)) else { return };
    world.chart.healthy.insert(number);
    let next = world.chart.renderings.len();
    let is_rolled_back = world.chart.applied.last().is_some_and(|last| number < *last);
    if is_rolled_back
        && user::asked(world).as_ref() == Some(&world.chart.renderings[number])
        && world.chart.put_back_before.insert(next)
    {
        world.reach("put back after a rollback", "");
    }
}

/// Ready says that this very spec has been applied, has been healthy, and has had its post hook.
pub fn on_response(world: &mut World, parent: &Object, body: &str, response: &Value) {
    require_no_secret(world, body);
    let chart = &parent.json["spec"]["chart"];
    if response["status"]["conditions"][0]["status"] != "True" || chart.is_null() {
        return;
    }
    let witness = &world.chart;
    let is_done = |number: &usize| {
        let Inputs { version, values } = &witness.renderings[*number];
        let is_of_spec = chart["version"] == *version
            && chart["values"]["setting"] == values.setting
            && chart["values"]["has_worker"] == values.has_worker;
        let has_only_moved = witness.has_moved && witness.applied.first() == Some(number);
        is_of_spec && (has_only_moved || jobs::has_succeeded(world, POST_JOB, *number))
    };
    let is_true = witness.healthy.iter().any(is_done);
    world.require(is_true, Invariant::ReadyIsTrue, || format!("generation {} is Ready", parent.generation()));
}

/// What a runner has applied and not removed, or keeps for its work.
pub fn leftovers(world: &World) -> Vec<String> {
    let is_left = |object: &&std::rc::Rc<Object>| {
        let is_marked = !object.json["metadata"]["annotations"][names::OWNER_ANNOTATION].is_null();
        (is_marked && object.kind != Kind::PersistentVolumeClaim) || object.name.ends_with("-terrace-report")
    };
    world.api.all().filter(is_left).map(|object| object.name.clone()).collect()
}
