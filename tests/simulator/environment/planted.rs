//! Bugs to plant, each of which the invariants must catch: in the cluster, in what the hook is told, or in its answer.

use serde_json::{Value, json};
use terrace_core::api::names::ENVIRONMENT_LABEL;

use super::stories::Story;
use crate::{
    model::{Kind, NAMESPACE, World, admission::Policy, metacontroller::SELECTOR_LABEL},
    subject::Invariant,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    NoAdmissionPolicy,
    CollectsByAnOldStatus,
    StacksHoldNothing,
    /// Both the hook and the namespace's policy do.
    OverlooksStates,
    DefaultsToOrphan,
    AlwaysDestroys,
    SkipsBadEntries,
    ExpiresEarly,
    TrustsStaleOwners,
    OverlooksReleases,
    StartsReleasesUnseen,
    OverlooksNeeds,
    DoesNotWaitForDestroys,
    OverlooksOthersStacks,
    AdoptsTheNamespace,
    NeedsNoLabel,
    ForgetsExpiry,
    OverlooksHealth,
    NeverLetsGo,
    LetsGoEarly,
    PutsDateInStatus,
}

impl Bug {
    pub const CAUGHT_BY: [(Self, Invariant, Story); 24] = [
        (Self::StacksHoldNothing, Invariant::RunsHaveWhatTheyNeed, Story::StackSeenLate),
        (Self::StacksHoldNothing, Invariant::RunsHaveWhatTheyNeed, Story::TheirStackComesLate),
        (Self::CollectsByAnOldStatus, Invariant::RunsHaveWhatTheyNeed, Story::PutBackAfterRemoval),
        (Self::CollectsByAnOldStatus, Invariant::RunsHaveWhatTheyNeed, Story::PutBackBeforeRemoval),
        (Self::NoAdmissionPolicy, Invariant::ReleasesGoFirst, Story::Foreground),
        (Self::NoAdmissionPolicy, Invariant::NamespaceGoesLast, Story::ForegroundWithOrphan),
        (Self::OverlooksStates, Invariant::NoStateIsLost, Story::BackgroundWithOrphan),
        (Self::DefaultsToOrphan, Invariant::NothingLeaks, Story::Expiry),
        (Self::AlwaysDestroys, Invariant::OrphansAreNotDestroyed, Story::BackgroundWithOrphan),
        (Self::SkipsBadEntries, Invariant::OnlyWhatIsDroppedGoes, Story::BadEntry),
        (Self::ExpiresEarly, Invariant::OnlyWhatIsDroppedGoes, Story::Expiry),
        (Self::TrustsStaleOwners, Invariant::OrphaningRemovesNothing, Story::OrphaningSeenLate),
        (Self::OverlooksReleases, Invariant::ReleasesGoFirst, Story::Background),
        (Self::StartsReleasesUnseen, Invariant::ReleasesGoFirst, Story::ReleaseSeenLate),
        (Self::OverlooksNeeds, Invariant::DependantsGoFirst, Story::Background),
        (Self::DoesNotWaitForDestroys, Invariant::RunsHaveWhatTheyNeed, Story::Expiry),
        (Self::OverlooksOthersStacks, Invariant::RunsHaveWhatTheyNeed, Story::BorrowedNamespace),
        (Self::AdoptsTheNamespace, Invariant::OthersNamespaceIsLeftAlone, Story::BorrowedNamespace),
        (Self::NeedsNoLabel, Invariant::OthersNamespaceIsLeftAlone, Story::ForeignNamespace),
        (Self::ForgetsExpiry, Invariant::ExpiredStays, Story::Expiry),
        (Self::OverlooksHealth, Invariant::AvailableIsTrue, Story::BadEntry),
        (Self::NeverLetsGo, Invariant::Converges, Story::BackgroundWithOrphan),
        (Self::LetsGoEarly, Invariant::Converges, Story::ForegroundWithUnseenChild),
        (Self::PutsDateInStatus, Invariant::StaysQuiet, Story::BadEntry),
    ];
}

const STACKS: &str = "Stack.terrace.dev/v1alpha1";

pub fn in_cluster(world: &mut World) {
    match world.environment.bug {
        Some(Bug::NoAdmissionPolicy) => world.admission.policies.clear(),
        Some(Bug::CollectsByAnOldStatus) => world.admission.overlooks_collector = true,
        Some(Bug::StacksHoldNothing) => world.admission.policies.retain(|it| *it != Policy::EnvironmentInUse),
        Some(Bug::OverlooksStates) => world.admission.policies.retain(|it| *it != Policy::NamespaceHoldsState),
        Some(Bug::AdoptsTheNamespace) => {
            let uid = world.api.get(Kind::Environment, NAMESPACE).unwrap().uid.clone();
            world.api.update(Kind::Namespace, NAMESPACE, |it| it["metadata"]["labels"][SELECTOR_LABEL] = uid.into());
        }
        _ => {}
    }
}

fn group<'a>(request: &'a mut Value, section: &str, kind: &str) -> impl Iterator<Item = &'a mut Value> {
    request[section][kind].as_object_mut().into_iter().flat_map(|group| group.values_mut())
}

pub fn in_request(world: &World, text: String) -> String {
    let Some(bug) = world.environment.bug else { return text };
    let mut request: Value = serde_json::from_str(&text).unwrap();
    let parent = &mut request["parent"];
    let is_deleted = parent["metadata"]["deletionTimestamp"].is_string();
    let reason = parent["status"]["conditions"][0]["reason"].clone();
    match bug {
        Bug::SkipsBadEntries if world.environment.draft().is_invalid => parent["spec"]["resources"] = json!([]),
        Bug::ExpiresEarly => parent["spec"]["ttl"] = "15s".into(),
        Bug::ForgetsExpiry if reason == "Expired" => parent["spec"]["ttl"] = Value::Null,
        Bug::AlwaysDestroys => parent["spec"]["resources"][1]["spec"]["deletionPolicy"] = "Destroy".into(),
        Bug::DefaultsToOrphan => parent["spec"]["resources"][1]["spec"]["deletionPolicy"] = "Orphan".into(),
        Bug::OverlooksStates if is_deleted => {
            (request["related"]["Secret.v1"], request["related"]["ConfigMap.v1"]) = (json!({}), json!({}));
        }
        Bug::OverlooksReleases if is_deleted => request["children"]["Release.terrace.dev/v1alpha1"] = json!({}),
        Bug::OverlooksOthersStacks => request["related"][STACKS] = json!({}),
        Bug::OverlooksNeeds if is_deleted => {
            group(&mut request, "children", STACKS).for_each(|stack| stack["spec"]["needs"] = json!([]));
        }
        Bug::DoesNotWaitForDestroys if world.api.list(Kind::Stack).iter().any(|stack| stack.deleting) => {
            (request["children"][STACKS], request["related"]) = (json!({}), json!({}));
        }
        Bug::NeedsNoLabel => {
            for namespace in group(&mut request, "related", "Namespace.v1") {
                namespace["metadata"]["labels"][ENVIRONMENT_LABEL] = NAMESPACE.into();
            }
        }
        Bug::OverlooksHealth => {
            for stack in group(&mut request, "children", STACKS) {
                let ready = json!({"type": "Ready", "status": "True", "reason": "Applied"});
                stack["status"] = json!({"observedGeneration": stack["metadata"]["generation"], "conditions": [ready]});
            }
        }
        _ => return text,
    }
    request.to_string()
}

pub fn in_response(world: &World, body: String) -> String {
    let Some(bug) = world.environment.bug else { return body };
    let mut response: Value = serde_json::from_str(&body).unwrap();
    match bug {
        Bug::NeverLetsGo => response["finalized"] = false.into(),
        Bug::LetsGoEarly if response["children"] == json!([]) => response["finalized"] = true.into(),
        Bug::PutsDateInStatus => response["status"]["day"] = (world.api.now / 86_400).into(),
        Bug::StartsReleasesUnseen => {
            let children = response["children"].as_array_mut().unwrap().iter_mut();
            children.filter(|child| child["kind"] == "Release").for_each(|it| it["spec"]["suspend"] = false.into());
        }
        Bug::TrustsStaleOwners if response["status"]["released"][0] == "Stack/net" => {
            response["children"].as_array_mut().unwrap().retain(|child| child["kind"] != "Stack");
        }
        _ => return body,
    }
    response.to_string()
}
