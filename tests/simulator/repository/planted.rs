//! Bugs to plant, each of which the invariants must catch.

use serde_json::{Value, json};
use terrace_core::{
    api::{names, repository::Review},
    watcher::{forge::PullRequest, world::Page},
};

use crate::{
    model::{World, items},
    subject::Invariant,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    TakesReaderForWriter,
    HearsTheAuthor,
    RenewsReviews,
    BlindToEdits,
    IgnoresPolicy,
    ForgetsShowings,
    FindsNoComment,
    FindsNoStatus,
    TrustsForks,
    DropsStacks,
    GivesNoSecondOwner,
    IgnoresFolderDigest,
    DropsNeeds,
    LoadsEverything,
    MissesSharedModule,
    EndsCommentEarly,
    RewritesAtStart,
    PutsClockInStatus,
}

impl Bug {
    /// Each with the invariant that catches it, and a seed at which that has.
    pub const OF_APPROVALS: [(Self, Invariant, u64); 5] = [
        (Self::TakesReaderForWriter, Invariant::OnlyReviewedPlansAreApplied, 0),
        (Self::HearsTheAuthor, Invariant::OnlyReviewedPlansAreApplied, 1),
        (Self::RenewsReviews, Invariant::OnlyReviewedPlansAreApplied, 2),
        (Self::BlindToEdits, Invariant::OnlyReviewedPlansAreApplied, 3),
        (Self::ForgetsShowings, Invariant::NoApprovalIsLost, 13),
    ];

    pub const OTHERS: [(Self, Invariant, u64); 13] = [
        (Self::IgnoresPolicy, Invariant::DeniedIsNeverApplied, 4),
        (Self::FindsNoComment, Invariant::OneCommentEach, 0),
        (Self::FindsNoStatus, Invariant::NothingIsPostedTwice, 3),
        (Self::TrustsForks, Invariant::ForksAreNotPlanned, 1),
        (Self::DropsStacks, Invariant::NoStackGoesUnasked, 8),
        (Self::GivesNoSecondOwner, Invariant::NoStackGoesUnasked, 2),
        (Self::IgnoresFolderDigest, Invariant::VariablesAreOfTheCommit, 14),
        (Self::DropsNeeds, Invariant::UpstreamsGoFirst, 0),
        (Self::LoadsEverything, Invariant::OnlyAffectedStacksRun, 0),
        (Self::MissesSharedModule, Invariant::ReadyIsTrue, 2),
        (Self::EndsCommentEarly, Invariant::CommentsAreTrue, 0),
        (Self::RewritesAtStart, Invariant::StaysQuiet, 0),
        (Self::PutsClockInStatus, Invariant::Converges, 0),
    ];
}

pub fn in_response(world: &World, body: String) -> String {
    let Some(bug) = world.repository.bug else { return body };
    let mut response: Value = serde_json::from_str(&body).unwrap();
    let has_problems = !items(&response["status"]["problems"]).is_empty();
    let children = response["children"].as_array_mut().unwrap();
    children.retain(|child| !(bug == Bug::DropsStacks && has_problems && child["kind"] == "Stack"));
    for stack in children.iter_mut().filter(|child| child["kind"] == "Stack") {
        let (map, key) = match bug {
            Bug::GivesNoSecondOwner => ("/metadata", "ownerReferences"),
            Bug::IgnoresFolderDigest => ("/metadata/annotations", names::FOLDER_ANNOTATION),
            Bug::DropsNeeds => ("/spec", "needs"),
            Bug::IgnoresPolicy => ("/spec", "policy"),
            _ => break,
        };
        stack.pointer_mut(map).and_then(Value::as_object_mut).map(|fields| fields.remove(key));
    }
    match (bug, &mut response["status"]) {
        (Bug::PutsClockInStatus, status) => status["checkedAt"] = world.api.now.into(),
        (Bug::EndsCommentEarly, status) => {
            let reports = status.get_mut("pullRequests").and_then(Value::as_array_mut).into_iter().flatten();
            let parts = reports.filter_map(|report| report.get_mut("parts")?.as_array_mut()).flatten();
            parts.filter(|part| part["state"] == "Running").for_each(|part| part["state"] = "Unchanged".into());
        }
        _ => {}
    }
    response.to_string()
}

/// `is_first` says whether a new watcher reads it.
pub fn in_page(world: &World, page: Page, is_first: bool, text: &str) -> String {
    match (world.repository.bug, page) {
        (Some(Bug::ForgetsShowings), Page::Pulls) if is_first => text.replace("\"showings\"", "\"forgotten\""),
        (Some(Bug::RewritesAtStart), Page::Index) if is_first => {
            let mut index: Value = serde_json::from_str(text).unwrap();
            index["secretName"] = json!("unknown");
            index.to_string()
        }
        _ => text.into(),
    }
}

pub fn in_review(world: &World, request: &PullRequest, review: Review) -> Review {
    match world.repository.bug {
        Some(Bug::TakesReaderForWriter) => Review { is_writer: true, ..review },
        Some(Bug::HearsTheAuthor) => Review { by: format!("@{}", review.by), ..review },
        Some(Bug::RenewsReviews) => Review { at: request.merged_at.unwrap_or(review.at), commit: None, ..review },
        _ => review,
    }
}

pub fn in_loaded(world: &World, mut loaded: Vec<String>) -> Vec<String> {
    match world.repository.bug {
        Some(Bug::LoadsEverything) => loaded.clear(),
        Some(Bug::MissesSharedModule) => loaded.truncate(1),
        _ => {}
    }
    loaded
}
