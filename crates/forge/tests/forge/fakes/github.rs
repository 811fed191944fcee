//! Answers as GitHub Enterprise Server does.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use terrace_core::api::repository::PullState;

use super::{
    github_app,
    world::{APP, BOT, Note, OWNER, Pull, REPOSITORY, Review, Status, TOKEN, USERS, User, WRITER, World, commit, page},
};
use crate::support::{
    server::{Reply, Request},
    time,
};

pub fn answer(world: &mut World, request: &Request) -> Reply {
    assert_eq!(request.header("x-github-api-version"), "2022-11-28");
    assert!(request.header("user-agent").starts_with("terrace/"));
    let path: Vec<_> = request.url.path().strip_prefix("/api/v3/").unwrap().split('/').collect();
    if matches!(path[..], ["app", ..] | [.., "installation"]) {
        return github_app::answer(&mut world.app, request, &path);
    }
    let caller = match request.header("authorization").strip_prefix("Bearer ") {
        Some(TOKEN) => BOT,
        Some(token) if world.app.tokens.iter().any(|it| it == token) => APP,
        _ => return Reply::refusal(401, "Bad credentials"),
    };
    let found = match &path[..] {
        ["user"] if caller == APP => Some(Reply::refusal(403, "Resource not accessible by integration")),
        ["user"] => Some(Reply::json(200, &user(caller))),
        ["repos", "acme", "infra", rest @ ..] if !world.is_hidden => in_repository(world, request, caller, rest),
        _ => None,
    };
    found.unwrap_or_else(|| Reply::refusal(404, "Not Found"))
}

fn in_repository(world: &mut World, request: &Request, caller: User, path: &[&str]) -> Option<Reply> {
    Some(match (request.method.as_str(), path) {
        ("GET", ["pulls"]) => list(request, world.pulls.iter().filter(|it| it.state == PullState::Open).map(pull)),
        ("GET", ["pulls", number]) => Reply::json(200, &pull(world.pull(number)?)),
        ("GET", ["pulls", "1", "reviews"]) => list(request, world.reviews.iter().map(review)),
        ("GET", ["collaborators", name, "permission"]) => {
            let permission = match USERS.into_iter().find(|it| it.name == *name && it.level > 0)? {
                OWNER => "admin",
                WRITER | BOT => "write",
                _ => "read",
            };
            Reply::json(200, &json!({"permission": permission}))
        }
        ("GET", ["issues", "1", "comments"]) => list(request, world.notes.iter().map(comment)),
        ("POST", ["issues", "1", "comments"]) => Reply::json(201, &comment(world.say(caller, &request.text("body")))),
        ("GET", ["issues", "comments", id]) => Reply::json(200, &comment(world.note(id)?)),
        ("PATCH", ["issues", "comments", id]) => Reply::json(200, &comment(world.edit(id, request.text("body"))?)),
        ("GET", ["commits", commit, "statuses"]) => {
            list(request, world.statuses.iter().rev().filter(|it| it.commit == *commit).map(status))
        }
        ("POST", ["statuses", commit]) => {
            Reply::json(201, &status(world.report(commit, request.text("context"), request)))
        }
        _ => return None,
    })
}

/// The tag covers the body and the token, but not the link.
fn list(request: &Request, all: impl Iterator<Item = Value>) -> Reply {
    let (items, next) = page(request, all);
    let etag = format!("W/\"{}\"", hex::encode(Sha256::digest(format!("{items}{}", request.header("authorization")))));
    if request.header("if-none-match") == etag {
        return Reply { status: 304, headers: Vec::new(), body: String::new() };
    }
    let reply = Reply::json(200, &items).with("etag", &etag);
    match next {
        Some(next) => reply.with("link", &format!("<https://github.invalid/repositories/7?page={next}>; rel=\"next\"")),
        None => reply,
    }
}

fn user(user: User) -> Value {
    json!({"id": user.id, "login": user.name})
}

fn pull(pull: &Pull) -> Value {
    let number = pull.number;
    json!({
        "id": number + 9000,
        "number": number,
        "html_url": format!("https://forge.invalid/{number}"),
        "state": if pull.state == PullState::Open { "open" } else { "closed" },
        "user": user(WRITER),
        "base": {"ref": "main", "sha": commit(0), "repo": {"id": REPOSITORY}},
        "head": {"ref": format!("change-{number}"), "sha": pull.head, "repo": pull.source.map(|id| json!({"id": id}))},
        "updated_at": time(number),
        "merged_at": (pull.state == PullState::Merged).then(|| time(number)),
    })
}

fn review(review: &Review) -> Value {
    let mut json = json!({"id": review.id, "user": user(review.by), "state": review.state, "commit_id": commit(1)});
    if review.state != "PENDING" {
        json["submitted_at"] = json!(time(review.id));
    }
    json
}

fn comment(note: &Note) -> Value {
    json!({
        "id": note.id, "user": user(note.by), "body": note.body,
        "created_at": time(note.id), "updated_at": time(note.edited),
    })
}

fn status(status: &Status) -> Value {
    json!({"id": status.id, "context": status.context, "state": status.state, "description": status.description})
}
