//! Bugs to plant, each of which the invariants must catch. Some change the answer, and others what the hook is told.

use serde_json::{Value, json};

use super::{
    draft::{SETTINGS, identify},
    stories::Story,
};
use crate::{
    model::{Kind, Object, World, items, push},
    subject::Invariant,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    ForgetsSuccesses,
    SkipsPreJobs,
    SkipsPostJobs,
    ReversesHooks,
    DoesNotWaitForJobs,
    EditDropsJobs,
    RetriesUnasked,
    PostJobsIgnoreHealth,
    ReadyIgnoresHealth,
    JobsReadLiveConfig,
    ConfigChangesAtOnce,
    AlwaysRollsBack,
    RemovesAtOnce,
    ClaimHasOneOwner,
    AssumesInstall,
    FinalizesAtOnce,
    KeepsEveryEntry,
    IgnoresHandEdits,
    PutsDateInStatus,
    BlindToWindows,
    TakesAcceptedForBegun,
}

impl Bug {
    pub const CAUGHT_BY: [(Self, Invariant, Story); 21] = [
        (Self::ForgetsSuccesses, Invariant::HooksRunOnce, Story::CrashingUpgrade),
        (Self::SkipsPreJobs, Invariant::NoMigrationIsSkipped, Story::HandEdit),
        (Self::SkipsPostJobs, Invariant::NoMigrationIsSkipped, Story::HandEdit),
        (Self::ReversesHooks, Invariant::HooksRunInOrder, Story::CrashingUpgrade),
        (Self::DoesNotWaitForJobs, Invariant::OneJobAtATime, Story::CrashingUpgrade),
        (Self::EditDropsJobs, Invariant::RunningJobsAreKept, Story::EditDuringJob),
        (Self::RetriesUnasked, Invariant::OnlyWhatWasAsked, Story::FailingJob),
        (Self::PostJobsIgnoreHealth, Invariant::PostJobsFollowHealth, Story::CrashingUpgrade),
        (Self::ReadyIgnoresHealth, Invariant::ReadyIsTrue, Story::CrashingUpdate),
        (Self::JobsReadLiveConfig, Invariant::JobsSeeTheirConfig, Story::CrashingUpgrade),
        (Self::ConfigChangesAtOnce, Invariant::OldPodsKeepTheirConfig, Story::CrashingUpgrade),
        (Self::AlwaysRollsBack, Invariant::NoWayBackButRollback, Story::CrashingUpgrade),
        (Self::RemovesAtOnce, Invariant::WorkloadsOutliveTheirUse, Story::CrashingUpgrade),
        (Self::ClaimHasOneOwner, Invariant::ClaimsAreKept, Story::Replacement),
        (Self::AssumesInstall, Invariant::WaitsForAdopt, Story::Replacement),
        (Self::FinalizesAtOnce, Invariant::DeletionWaitsForJobs, Story::DeletionDuringJob),
        (Self::KeepsEveryEntry, Invariant::JournalStaysSmall, Story::CrashingUpgrade),
        (Self::IgnoresHandEdits, Invariant::Converges, Story::HandEdit),
        (Self::PutsDateInStatus, Invariant::StaysQuiet, Story::HandEdit),
        (Self::BlindToWindows, Invariant::WindowsAreKept, Story::UpdateOutsideWindow),
        (Self::TakesAcceptedForBegun, Invariant::WindowsAreKept, Story::SuspendedPastWindow),
    ];
}

fn children<'a>(request: &'a mut Value, group: &str) -> impl Iterator<Item = &'a mut Value> {
    request["children"][group].as_object_mut().unwrap().values_mut()
}

pub fn in_request(world: &World, text: String) -> String {
    let Some(bug) = world.release.bug else { return text };
    let mut request: Value = serde_json::from_str(&text).unwrap();
    let has_failed = request["parent"]["status"]["conditions"][0]["reason"] == "Failed";
    let spec = &mut request["parent"]["spec"];
    match bug {
        Bug::SkipsPreJobs => spec["hooks"]["preInstall"] = json!([]),
        Bug::SkipsPostJobs => spec["hooks"]["postInstall"] = json!([]),
        Bug::ReversesHooks => spec["hooks"]["preUpgrade"].as_array_mut().unwrap().reverse(),
        Bug::AlwaysRollsBack => spec["onFailure"] = "Rollback".into(),
        Bug::BlindToWindows => spec["windows"] = json!([]),
        Bug::TakesAcceptedForBegun => {
            for entry in children(&mut request, "ControllerRevision.apps/v1") {
                if let Some(headway) = entry.pointer_mut("/data/state/target/headway") {
                    *headway = "Committed".into();
                }
            }
        }
        Bug::AssumesInstall => {
            spec["adopt"] = json!({"install": true});
            request["related"]["ControllerRevision.apps/v1"] = json!({});
            for claim in request["related"]["PersistentVolumeClaim.v1"].as_object_mut().unwrap().values_mut() {
                claim["metadata"]["annotations"] = json!({});
            }
        }
        Bug::RetriesUnasked if has_failed => {
            request["parent"]["metadata"]["annotations"]["terrace.dev/run"] = world.api.now.to_string().into();
        }
        Bug::DoesNotWaitForJobs => {
            for job in children(&mut request, "Job.batch/v1") {
                let is_first = job["metadata"]["annotations"]["terrace.dev/hook"] == "preUpgrade/step-0";
                if is_first && job["spec"]["suspend"] != true {
                    job["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
                }
            }
        }
        Bug::PostJobsIgnoreHealth | Bug::ReadyIgnoresHealth => {
            for deployment in children(&mut request, "Deployment.apps/v1") {
                let (generation, count) = (&deployment["metadata"]["generation"], &deployment["spec"]["replicas"]);
                deployment["status"] = json!({
                    "observedGeneration": generation, "replicas": count, "updatedReplicas": count, "availableReplicas": count,
                });
            }
        }
        _ => return text,
    }
    request.to_string()
}

pub fn in_response(world: &World, parent: &Object, body: String) -> String {
    let Some(bug) = world.release.bug else { return body };
    let mut response: Value = serde_json::from_str(&body).unwrap();
    let resources = items(&parent.json["spec"]["resources"]);
    let children = response["children"].as_array_mut().unwrap();
    match bug {
        Bug::EditDropsJobs if world.release.asked.len() > world.release.job_floor + 1 => {
            children.retain(|child| child["kind"] != "Job" || child["spec"]["suspend"] == true);
        }
        Bug::RemovesAtOnce => children.retain(|child| {
            child["kind"] != "Deployment" || resources.iter().any(|wanted| identify(wanted) == identify(child))
        }),
        Bug::FinalizesAtOnce if parent.deleting => response["finalized"] = true.into(),
        Bug::KeepsEveryEntry => {
            for entry in world.api.list(Kind::ControllerRevision) {
                if items(&response["children"]).iter().all(|child| child["metadata"]["name"] != entry.name) {
                    push(&mut response["children"], entry.json.clone());
                }
            }
        }
        Bug::PutsDateInStatus => response["status"]["day"] = (world.api.now / 86_400).into(),
        _ => children.iter_mut().for_each(|child| in_child(world, bug, resources, child)),
    }
    response.to_string()
}

fn in_child(world: &World, bug: Bug, resources: &[Value], child: &mut Value) {
    let (kind, is_settings) = (identify(child).0, identify(child).1 == SETTINGS);
    match (bug, kind) {
        (Bug::ForgetsSuccesses, Kind::ControllerRevision) => {
            if let Some(succeeded) = child.pointer_mut("/data/state/changes/0/succeeded") {
                *succeeded = json!([]);
            }
        }
        (Bug::JobsReadLiveConfig, Kind::Job) => {
            if let Some(name) = child.pointer_mut("/spec/template/spec/containers/0/envFrom/0/configMapRef/name") {
                *name = SETTINGS.into();
            }
        }
        (Bug::ConfigChangesAtOnce, _) if is_settings => child["data"] = resources[0]["data"].clone(),
        (Bug::IgnoresHandEdits, _) if is_settings => {
            if let Some(live) = world.api.get(kind, SETTINGS) {
                child["data"]["mode"] = live.json["data"]["mode"].clone();
            }
        }
        (Bug::ClaimHasOneOwner, Kind::PersistentVolumeClaim) => child["metadata"]["ownerReferences"] = json!([]),
        _ => {}
    }
}
