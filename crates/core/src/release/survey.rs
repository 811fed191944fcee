//! Judges the objects that a runner has applied: the workloads as they are now, and the rest as the runner last saw them.

use super::{
    observe::View,
    verdict::{Bearing, Verdict},
};
use crate::{
    api::{
        names,
        release::{
            journal::State,
            report::{SeenWorkload, Sighting, Survey},
        },
        stack::DriftMode,
    },
    health::{self, Health},
    wire::{id::Id, observed::Object},
};

/// How soon the runner should look again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Urgency {
    None,
    /// Something that only the runner can see is not healthy.
    Again,
    /// Something has changed since it looked, or what it saw is lost.
    Soon,
}

/// The survey of the revision that serves.
pub(super) fn of<'a>(view: &'a View, state: &State) -> Option<&'a Survey> {
    let survey = view.report.as_ref()?.survey.as_ref()?;
    (survey.revision == state.serving.as_ref()?.number).then_some(survey)
}

/// Stands for the images of a workload.
pub(crate) fn digest_of_images(workload: &Object) -> String {
    names::digest(health::containers(workload).iter().map(|container| &container.image), 16)
}

/// How a workload in view compares with the one that the runner saw.
enum Since<'a> {
    Gone,
    /// The view is older than the survey.
    Behind(&'a Object<'a>),
    Unchanged(&'a Object<'a>),
    Edited(&'a Object<'a>),
}

fn id_of(sighting: &Sighting) -> Id<'_> {
    Id { api_version: &sighting.address.api_version, kind: &sighting.address.kind, name: &sighting.address.name }
}

fn since<'a>(view: &'a View, id: Id, seen: &SeenWorkload) -> Since<'a> {
    let Some(live) = id.among(view.related) else { return Since::Gone };
    let has_other_spec = match &seen.images {
        Some(images) => *images != digest_of_images(live),
        None => live.metadata.generation > seen.generation,
    };
    if live.metadata.uid != *seen.uid {
        Since::Edited(live)
    } else if live.metadata.generation < seen.generation {
        Since::Behind(live)
    } else if has_other_spec {
        Since::Edited(live)
    } else {
        Since::Unchanged(live)
    }
}

/// What the runner saw of a workload that the server can see too. An operator may have left its kind undeclared.
fn watched<'a>(view: &View, sighting: &'a Sighting) -> Option<&'a SeenWorkload> {
    sighting.workload.as_ref().filter(|_| view.kinds.has(&sighting.address.api_version, &sighting.address.kind))
}

pub(super) fn urgency(view: &View, state: &State, drift: DriftMode) -> Urgency {
    let Some(survey) = of(view, state) else { return Urgency::Soon };
    // `drift` has just been changed.
    if drift == DriftMode::Correct && !survey.edits.is_empty() && !survey.are_edits_corrected {
        return Urgency::Soon;
    }
    let of_object = |sighting: &Sighting| match watched(view, sighting).map(|seen| since(view, id_of(sighting), seen)) {
        Some(Since::Gone | Since::Edited(_)) => Urgency::Soon,
        None if bearing(id_of(sighting), sighting.health) != Bearing::None => Urgency::Again,
        _ => Urgency::None,
    };
    survey.objects.iter().map(of_object).max().unwrap_or(Urgency::None)
}

/// Whether a workload has been edited or deleted since the runner looked.
pub(super) fn is_outdated(view: &View, survey: &Survey) -> bool {
    let since_then = |sighting| watched(view, sighting).map(|seen| since(view, id_of(sighting), seen));
    survey.objects.iter().filter_map(since_then).any(|it| matches!(it, Since::Gone | Since::Edited(_)))
}

pub(super) fn judge_all<'a>(view: &'a View, state: &State) -> Vec<Verdict<'a>> {
    of(view, state).iter().flat_map(|survey| &survey.objects).map(|sighting| judge(view, sighting)).collect()
}

fn judge<'a>(view: &'a View, sighting: &'a Sighting) -> Verdict<'a> {
    let id = id_of(sighting);
    let as_seen = (sighting.health, sighting.message.clone());
    let (object, (health, message)) = match watched(view, sighting).map(|seen| since(view, id, seen)) {
        None => (None, as_seen),
        Some(Since::Behind(live)) => (Some(live), as_seen),
        Some(Since::Gone) => (None, (Health::Progressing, "it is gone, and the runner will look at that".into())),
        Some(Since::Edited(live)) => {
            (Some(live), (Health::Progressing, "it has been edited, and the runner will look at that".into()))
        }
        Some(Since::Unchanged(live)) => match health::assess_for_runner(live) {
            // Only the runner sees the Pods, which say more.
            now if now.health == sighting.health && sighting.message.starts_with(&now.message) => (Some(live), as_seen),
            now => (Some(live), (now.health, now.message)),
        },
    };
    let namespace = &sighting.address.namespace;
    Verdict {
        id,
        namespace: Some(namespace.as_str()).filter(|own| !own.is_empty() && *own != view.namespace()),
        object,
        health,
        message,
        rollout: object.and_then(|live| health::assess(live).rollout),
        containers: object.map(health::containers).unwrap_or_default(),
        is_prerequisite: false,
        is_silent: false,
        awaits_write: false,
        bearing: bearing(id, health),
    }
}

fn bearing(id: Id, health: Health) -> Bearing {
    if health::holds_up_rollout(id.kind, health) { Bearing::Blocks } else { Bearing::None }
}
