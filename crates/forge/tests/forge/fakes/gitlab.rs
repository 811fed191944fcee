//! Answers as GitLab does, for a project in a subgroup.

use serde_json::{Value, json};
use terrace_core::api::repository::PullState;

use super::world::{BOT, Note, Pull, REPOSITORY, Review, Status, TOKEN, USERS, User, WRITER, World, page};
use crate::support::{
    server::{Reply, Request},
    time,
};

pub fn answer(world: &mut World, request: &Request) -> Reply {
    if request.header("authorization").strip_prefix("Bearer ") != Some(TOKEN) {
        return Reply::refusal(401, "401 Unauthorized");
    }
    let path: Vec<_> = request.url.path().strip_prefix("/api/v4/").unwrap().split('/').collect();
    match &path[..] {
        ["user"] => Reply::json(200, &user(BOT)),
        ["projects", "acme%2Fplatform%2Finfra", rest @ ..] if !world.is_hidden => {
            in_project(world, request, rest).unwrap_or_else(|| Reply::refusal(404, "404 Not found"))
        }
        _ => Reply::refusal(404, "404 Project Not Found"),
    }
}

fn in_project(world: &mut World, request: &Request, path: &[&str]) -> Option<Reply> {
    Some(match (request.method.as_str(), path) {
        ("GET", ["merge_requests"]) => {
            let is_wanted = |it: &&Pull| it.state == PullState::Open || request.query("state").is_none();
            list(request, world.pulls.iter().filter(is_wanted).map(merge_request).collect())
        }
        ("GET", ["merge_requests", number]) => Reply::json(200, &merge_request(world.pull(number)?)),
        ("GET", ["merge_requests", "1", "approvals"]) => {
            let approvals = world.reviews.iter().filter(|it| it.state == "approved");
            Reply::json(200, &json!({"approved_by": approvals.map(|it| approval(world, it)).collect::<Value>()}))
        }
        ("GET", ["merge_requests", "1", "reviewers"]) => {
            let reviewer = |it: &Review| json!({"user": user(it.by), "state": it.state, "created_at": time(0)});
            Reply::json(200, &world.reviews.iter().map(reviewer).collect())
        }
        ("GET", ["members", "all", id]) => {
            let member = USERS.into_iter().find(|it| it.id.to_string() == *id && it.level > 0)?;
            Reply::json(200, &json!({"id": member.id, "access_level": member.level}))
        }
        ("GET", ["merge_requests", "1", "notes"]) => list(request, world.notes.iter().map(note).collect()),
        ("POST", ["merge_requests", "1", "notes"]) => Reply::json(201, &note(world.say(BOT, &request.text("body")))),
        ("GET", ["merge_requests", "1", "notes", id]) => Reply::json(200, &note(world.note(id)?)),
        ("PUT", ["merge_requests", "1", "notes", id]) => Reply::json(200, &note(world.edit(id, request.text("body"))?)),
        ("GET", ["repository", "commits", commit]) => {
            let pipeline = world.pipeline.map(|name| json!({"id": 77, "ref": name}));
            Reply::json(200, &json!({"id": commit, "last_pipeline": pipeline}))
        }
        ("GET", ["repository", "commits", commit, "statuses"]) => {
            let is_wanted =
                |it: &&Status| it.commit == *commit && request.query("name").is_none_or(|n| n == it.context);
            list(request, world.statuses.iter().filter(is_wanted).map(status).collect())
        }
        ("POST", ["statuses", commit]) => set_status(world, request, commit),
        _ => return None,
    })
}

fn set_status(world: &mut World, request: &Request, commit: &str) -> Reply {
    let name = request.text("name");
    let last = world.statuses.iter().rfind(|it| it.commit == commit && it.context == name);
    if last.is_some_and(|it| it.state == "pending") && request.body["state"] == "pending" {
        return Reply::refusal(400, "Cannot transition status via :enqueue from :pending");
    }
    Reply::json(201, &status(world.report(commit, name, request)))
}

/// The newest come first, unless that is turned round.
fn list(request: &Request, mut all: Vec<Value>) -> Reply {
    if request.query("sort").is_none_or(|order| order != "asc") {
        all.reverse();
    }
    let (items, next) = page(request, all.into_iter());
    Reply::json(200, &items).with("x-next-page", &next.map(|next| next.to_string()).unwrap_or_default())
}

fn user(user: User) -> Value {
    json!({"id": user.id, "username": user.name, "name": "A Full Name"})
}

fn merge_request(pull: &Pull) -> Value {
    let number = pull.number;
    json!({
        "id": number + 9000,
        "iid": number,
        "web_url": format!("https://forge.invalid/{number}"),
        "state": match pull.state {
            PullState::Open => "opened",
            PullState::Merged => "merged",
            PullState::Closed => "closed",
        },
        "author": user(WRITER),
        "target_branch": "main",
        "source_branch": format!("change-{number}"),
        "sha": pull.head,
        "source_project_id": pull.source,
        "target_project_id": REPOSITORY,
        "updated_at": time(number),
        "merged_at": (pull.state == PullState::Merged).then(|| time(number)),
    })
}

fn approval(world: &World, review: &Review) -> Value {
    let by = user(review.by);
    if world.is_old { json!({"user": by}) } else { json!({"user": by, "approved_at": time(review.id)}) }
}

fn note(note: &Note) -> Value {
    json!({
        "id": note.id, "author": user(note.by), "body": note.body, "system": note.is_system,
        "created_at": time(note.id), "updated_at": time(note.edited),
    })
}

fn status(status: &Status) -> Value {
    json!({"id": status.id, "name": status.context, "status": status.state, "description": status.description})
}
