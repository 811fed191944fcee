//! Puts reviews together from approvals, reviewers' states and system notes, since GitLab has no record of one.

use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{api::repository::Review, watcher::forge::ForgeResult};

use crate::{
    api::Api,
    pages,
    records::{Note, User},
};

const DEVELOPER: u32 = 30;
/// GitLab stores these notes in English, whatever the user's language.
const APPROVED: &str = "approved this merge request";
const REJECTED: &str = "requested changes";

#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Approval>,
}

#[derive(Deserialize)]
struct Approval {
    user: User,
    approved_at: Option<Timestamp>,
}

#[derive(Clone, Deserialize)]
struct Reviewer {
    user: User,
    state: String,
    /// When the user became a reviewer.
    created_at: Timestamp,
}

#[derive(Clone)]
struct Event {
    user: i64,
    approves: bool,
    at: Timestamp,
}

pub(crate) async fn standing(api: &Api, number: &str) -> ForgeResult<Vec<Review>> {
    let bot = api.bot().await?;
    let call = api.get("list the reviewers", &["merge_requests", number, "reviewers"]);
    let mut rejections: Vec<Reviewer> = api.ask(&call).await?;
    rejections.retain(|it| it.state == "requested_changes" && !bot.is(&it.user));
    let call = api.get("list the approvals", &["merge_requests", number, "approvals"]);
    let mut approvals = api.ask::<Approvals>(&call).await?.approved_by;
    approvals.retain(|it| !bot.is(&it.user) && rejections.iter().all(|other| other.user.id != it.user.id));

    let lacks_a_time = !rejections.is_empty() || approvals.iter().any(|it| it.approved_at.is_none());
    let events = if lacks_a_time { events(api, number).await? } else { Vec::new() };
    let noted = |user: &User, approves| {
        events.iter().filter(|it| it.user == user.id && it.approves == approves).map(|it| it.at).max()
    };

    let mut reviews = Vec::new();
    for Approval { user, approved_at } in approvals {
        let Some(at) = approved_at.or_else(|| noted(&user, true)) else {
            let cause = format!("it gives no time for that of {}. Upgrade GitLab, or approve again", user.name());
            return Err(api.http.failure(&call, &cause));
        };
        reviews.push(review(api, &user, true, at).await?);
    }
    for Reviewer { user, created_at, .. } in rejections {
        reviews.push(review(api, &user, false, noted(&user, false).unwrap_or(created_at)).await?);
    }
    Ok(reviews)
}

/// Nobody can write or edit a system note, and each approval makes one. So the latest is never later than the approval.
async fn events(api: &Api, number: &str) -> ForgeResult<Vec<Event>> {
    let call = api.get("list the comments", &["merge_requests", number, "notes"]).with("sort", "asc");
    let keep = |note: Note| match note.body.as_str() {
        APPROVED | REJECTED if note.system => {
            Some(Event { user: note.user?.id, approves: note.body == APPROVED, at: note.created_at })
        }
        _ => None,
    };
    pages::list(api, &call, keep).await
}

async fn review(api: &Api, user: &User, approves: bool, at: Timestamp) -> ForgeResult<Review> {
    #[derive(Deserialize)]
    struct Member {
        access_level: u32,
    }
    let call = api.get("check a reviewer", &["members", "all", &user.id.to_string()]);
    let is_writer = api.find(&call).await?.is_some_and(|member: Member| member.access_level >= DEVELOPER);
    Ok(Review { by: user.name().into(), approves, at, commit: None, is_writer })
}
