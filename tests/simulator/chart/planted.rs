//! Bugs to plant, each of which the invariants must catch. They change what the server or the runner is told.

use serde_json::{Value, json};
use terrace_core::{api::names, deploy::Write};

use crate::{model::World, subject::Invariant};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    ForgetsSuccesses,
    SkipsHooks,
    RendersAgain,
    IgnoresHolder,
    IgnoresOwners,
    MissesOrphaning,
    DoesNotScrub,
    SkipsDryRun,
    IgnoresHealth,
    LosesInventory,
    BlindToWindows,
}

impl Bug {
    pub const CAUGHT_BY: [(Self, Invariant); 11] = [
        (Self::ForgetsSuccesses, Invariant::HooksRunOnce),
        (Self::SkipsHooks, Invariant::NoMigrationIsSkipped),
        (Self::RendersAgain, Invariant::RenderedOnce),
        (Self::IgnoresHolder, Invariant::OneRunAtATime),
        (Self::IgnoresOwners, Invariant::OthersObjectsAreLeftAlone),
        (Self::MissesOrphaning, Invariant::OrphaningRemovesNothing),
        (Self::DoesNotScrub, Invariant::NoSecretLeaks),
        (Self::SkipsDryRun, Invariant::RefusedBeforeJobs),
        (Self::IgnoresHealth, Invariant::ReadyIsTrue),
        (Self::LosesInventory, Invariant::NothingLeaks),
        (Self::BlindToWindows, Invariant::WindowsAreKept),
    ];
}

/// Makes an object look as if no orphaning deletion had touched it.
fn unorphan(world: &World, object: &mut Value) {
    let Some(release) = world.api.list(crate::model::Kind::Release).pop() else { return };
    if let Some(finalizers) = object["metadata"].get_mut("finalizers").and_then(Value::as_array_mut) {
        finalizers.retain(|finalizer| finalizer != "orphan");
    }
    if object["metadata"]["ownerReferences"] == json!([]) {
        object["metadata"]["ownerReferences"] = json!([{"uid": release.uid}]);
    }
}

pub fn in_request(world: &World, request: String) -> String {
    match world.chart.bug {
        Some(Bug::SkipsHooks) => request.replace(r#"\"pre-upgrade\","#, ""),
        Some(Bug::BlindToWindows) => request.replace(r#""windows":"#, r#""unseen":"#),
        Some(Bug::IgnoresHealth) => {
            request.replace(r#""terrace.dev/owner":"#, r#""terrace.dev/ready-when":"Exists","terrace.dev/owner":"#)
        }
        Some(Bug::MissesOrphaning) => {
            let mut request: Value = serde_json::from_str(&request).unwrap();
            unorphan(world, &mut request["parent"]);
            let kinds = request["related"].as_object_mut().into_iter().flat_map(|kinds| kinds.values_mut());
            kinds
                .filter_map(Value::as_object_mut)
                .flat_map(|objects| objects.values_mut())
                .for_each(|it| unorphan(world, it));
            request.to_string()
        }
        _ => request,
    }
}

pub fn in_read(world: &World, mut object: Value) -> Option<Value> {
    let Some(bug) = world.chart.bug else { return Some(object) };
    let (kind, name) = (object["kind"].as_str()?.to_string(), object["metadata"]["name"].as_str()?.to_string());
    match (bug, kind.as_str()) {
        (Bug::ForgetsSuccesses, "ControllerRevision") => {
            drop(object.pointer_mut("/data/state/runner")?.as_object_mut()?.remove("succeeded"));
        }
        (Bug::RendersAgain, "ControllerRevision") => {
            drop(object.pointer_mut("/data/state/runner")?.as_object_mut()?.remove("latest"));
        }
        (Bug::IgnoresHolder, "Pod") => return None,
        (Bug::IgnoresOwners, "ConfigMap") if name == "theirs" => return None,
        (Bug::RendersAgain | Bug::LosesInventory, "ConfigMap") if name == names::inventory(super::user::NAME) => {
            return None;
        }
        (Bug::MissesOrphaning, _) => unorphan(world, &mut object),
        (Bug::IgnoresHealth, "Deployment") => {
            object["metadata"]["annotations"]["terrace.dev/ready-when"] = "Exists".into();
        }
        _ => {}
    }
    Some(object)
}

/// Whether the API server refuses an invalid object.
pub fn is_refused(world: &World, write: Write) -> bool {
    write == Write::Real || world.chart.bug != Some(Bug::SkipsDryRun)
}
