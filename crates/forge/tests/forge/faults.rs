//! Every call on every forge meets every fault, and none may pass for an empty answer.

use std::future::ready;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use terrace_core::{
    api::repository::{CheckState, ForgeKind},
    watcher::forge::{Forge, ForgeError},
};
use terrace_forge::{Access, Client};

use crate::{
    fakes::{Fake, world::TOKEN},
    support::{
        MARKER, access, assert_says,
        server::{Reply, Server},
        status,
    },
};

async fn every_call_fails(client: &Client) -> [ForgeError; 9] {
    [
        client.open_pull_requests().await.unwrap_err(),
        client.pull_request(1).await.unwrap_err(),
        client.reviews(1).await.unwrap_err(),
        client.find_comment(1, MARKER).await.unwrap_err(),
        client.comment(1, 1).await.unwrap_err(),
        client.create_comment(1, MARKER).await.unwrap_err(),
        client.edit_comment(1, 1, MARKER).await.unwrap_err(),
        client.status("abc", "terrace").await.unwrap_err(),
        client.set_status("abc", "main", "terrace", &status(CheckState::Pending, "")).await.unwrap_err(),
    ]
}

/// The forge behind `server` must have pull request 1, and more than a page of them.
pub async fn withstand(server: &Server, access: &Access) {
    let client = Client::new(access).unwrap();
    let open = client.open_pull_requests().await.unwrap();
    // Once the bot is known, each call gets as far as its own request.
    client.find_comment(1, MARKER).await.unwrap();
    outages(server, access, &client).await;
    rate_limits(server, &client).await;

    for fault in [Reply::html(200), Reply::refusal(404, "Not Found"), Reply::html(502), Reply::HANG_UP] {
        server.interfere(move |request| (request.query("page")? == "2").then(|| fault.clone()));
        assert!(client.open_pull_requests().await.is_err());
    }
    // A gateway has lost its route for a moment.
    let mut once = Some(Reply::refusal(404, "no Route matched with those values"));
    server.interfere(move |_| once.take());
    assert!(client.pull_request(1).await.unwrap().is_some());

    server.mend();
    assert_eq!(client.open_pull_requests().await.unwrap().len(), open.len());
}

async fn outages(server: &Server, access: &Access, client: &Client) {
    let token = String::from_utf8_lossy(&access.secret["token"]).into_owned();
    let elsewhere = Server::start(None, |_| Box::pin(ready(Reply::json(200, &json!([]))))).await;
    let faults = [
        (Reply::HANG_UP, "without an answer"),
        (Reply::html(200), "not the JSON that was expected"),
        (Reply::json(200, &json!({})), "not the JSON that was expected"),
        (Reply::json(200, &json!([{}])), "not the JSON that was expected"),
        (Reply::json(200, &json!(null)), "not the JSON that was expected"),
        (Reply { body: "[".into(), ..Reply::html(200) }, "not the JSON that was expected"),
        (Reply::html(204), "not the JSON that was expected"),
        (Reply::html(301).with("location", &elsewhere.origin), "If the repository has moved"),
        (Reply::html(307).with("location", &elsewhere.origin), "Redirects are not followed"),
        (Reply::refusal(401, &format!("{token} expired, request 8f3a")), "Secret the-bot is wrong, expired"),
        (Reply::refusal(403, "Forbidden").with("x-ratelimit-remaining", "9"), "Secret the-bot needs"),
        (Reply::html(403), "no proxy answers in its place"),
        (Reply::html(404), "no proxy answers in its place"),
        (Reply::refusal(404, "Not Found"), "gives no access"),
        (Reply::refusal(500, "request 8f3a"), "seems to be down"),
        (Reply::html(503), "seems to be down"),
    ];
    let comments = || server.count("POST", "/comments") + server.count("POST", "/notes");
    for (fault, words) in faults {
        server.interfere(move |_| Some(fault.clone()));
        let before = comments();
        for ForgeError { message, retry_at } in every_call_fails(client).await {
            assert_says(&message, words);
            assert!(![&token, "8f3a", "127.0.0.1"].iter().any(|varying| message.contains(varying)), "{message}");
            assert_eq!(retry_at, None);
        }
        assert_eq!(comments(), before + 1);
    }
    assert!(elsewhere.exchanges().is_empty());
}

async fn rate_limits(server: &Server, client: &Client) {
    // The forge's clock is years behind ours. By that clock, `reset` is in five minutes.
    let (date, reset) = ("Tue, 14 Nov 2023 22:13:20 GMT", "1700000300");
    let limited = |status| Reply::refusal(status, "No").with("date", date);
    let quota = |reply: Reply, left| reply.with("x-ratelimit-remaining", left).with("x-ratelimit-reset", reset);
    for (fault, seconds) in [
        (quota(limited(403), "0").with("retry-after", "120"), 120),
        (quota(limited(403), "0"), 300),
        (quota(Reply::refusal(403, "You have exceeded a secondary rate limit").with("date", date), "4000"), 60),
        (limited(429).with("ratelimit-reset", reset), 300),
        (limited(429).with("ratelimit-reset", "200"), 200),
        (limited(429).with("retry-after", "Tue, 14 Nov 2023 22:23:20 GMT"), 600),
        (limited(429).with("retry-after", "99999999999"), 3600),
        (Reply::html(429).with("retry-after", "soon"), 60),
        (Reply::html(503).with("retry-after", "30"), 30),
    ] {
        server.interfere(move |_| Some(fault.clone()));
        let (wait, before) = (SignedDuration::from_secs(seconds), Timestamp::now());
        for error in every_call_fails(client).await {
            assert!((before + wait..=Timestamp::now() + wait).contains(&error.retry_at.unwrap()), "{seconds}");
        }
    }
}

#[tokio::test]
async fn github_and_gitlab_withstand_them() {
    for kind in [ForgeKind::GitHub, ForgeKind::GitLab] {
        let fake = Fake::start(kind).await;
        fake.world().open(101);
        withstand(&fake.server, &fake.access(&[("token", TOKEN)])).await;
    }
}

#[tokio::test]
async fn an_answer_or_a_list_without_end_is_given_up() {
    let server = Server::start(None, |_| Box::pin(ready(Reply::json(200, &json!([])).with("x-next-page", "2")))).await;
    let client = Client::new(&access(ForgeKind::GitLab, &format!("{}/a/b", server.origin), &[("token", "t")])).unwrap();
    assert_says(&client.open_pull_requests().await.unwrap_err().message, "more than 200 pages");

    server.interfere(|_| Some(Reply { body: format!("[{}]", " ".repeat(8 << 20)), ..Reply::html(200) }));
    assert_says(&client.open_pull_requests().await.unwrap_err().message, "larger than 8 MiB");
}
