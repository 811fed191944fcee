//! What is GitHub's own.

use std::future::ready;

use serde_json::Value;
use terrace_core::{
    api::repository::{CheckState, ForgeKind::GitHub},
    watcher::forge::Forge,
};
use terrace_forge::Client;

use crate::{
    fakes::{
        Fake,
        world::{BOT, OWNER, READER, STRANGER, WRITER, commit},
    },
    support::{
        access,
        description::Description,
        server::{Reply, Server},
        status, time, verdicts,
    },
};

#[tokio::test]
async fn only_the_pages_that_have_changed_cost_quota() {
    let fake = Fake::start(GitHub).await;
    let client = fake.client();
    fake.world().open(150);
    let first = client.open_pull_requests().await.unwrap();
    assert_eq!(client.open_pull_requests().await.unwrap(), first);
    fake.world().pulls[120].head = Some(commit(999));
    assert_eq!(client.open_pull_requests().await.unwrap()[120].head, commit(999));
    let statuses: Vec<_> = fake.server.exchanges().iter().map(|(_, reply)| reply.status).collect();
    assert_eq!(statuses, [200, 200, 304, 304, 304, 200]);
}

#[tokio::test]
async fn each_persons_last_verdict_stands_unless_it_is_dismissed() {
    let fake = Fake::start(GitHub).await;
    let client = fake.client();
    fake.world().review(WRITER, "CHANGES_REQUESTED");
    for _ in 0..100 {
        fake.world().review(READER, "COMMENTED");
    }
    let approved = fake.world().review(WRITER, "APPROVED");
    for (by, state) in [(WRITER, "COMMENTED"), (WRITER, "PENDING"), (OWNER, "APPROVED"), (OWNER, "DISMISSED")] {
        fake.world().review(by, state);
    }
    for by in [BOT, READER, STRANGER] {
        fake.world().review(by, "APPROVED");
    }
    let reviews = client.reviews(1).await.unwrap();
    assert_eq!(verdicts(&reviews), [("reader", true, false), ("stranger", true, false), ("writer", true, true)]);
    assert_eq!((reviews[0].at, reviews[0].commit.clone()), (time(approved), Some(commit(1))));

    fake.world().review(OWNER, "CHANGES_REQUESTED");
    assert_eq!(verdicts(&client.reviews(1).await.unwrap())[0], ("owner", false, true));
    // If the right of one who objects is not known, the objection must not be lost.
    fake.server.interfere(|request| request.url.path().ends_with("/permission").then(|| Reply::html(404)));
    assert!(client.reviews(1).await.is_err());
}

/// GitHub sends this, although its description does not allow it. So the model cannot.
#[tokio::test]
async fn a_fork_that_is_deleted_is_still_a_fork() {
    let fake = Fake::start(GitHub).await;
    fake.world().open(1);
    assert!(!fake.client().pull_request(1).await.unwrap().unwrap().is_fork);
    let mut pull: Value = serde_json::from_str(&fake.server.exchanges()[0].1.body).unwrap();
    (pull["head"]["repo"], pull["user"]) = (Value::Null, Value::Null);
    fake.server.interfere(move |_| Some(Reply::json(200, &pull)));
    assert!(fake.client().pull_request(1).await.unwrap().unwrap().is_fork);
}

/// The model's answers have only the fields that are used. These are whole, and GitHub wrote them.
#[tokio::test]
async fn the_examples_in_the_description_are_understood() {
    for description in Description::of(GitHub) {
        let server = Server::start(None, |request| Box::pin(ready(description.example(&request)))).await;
        let client = Client::new(&access(GitHub, &format!("{}/a/b", server.origin), &[("token", "t")])).unwrap();
        assert_eq!(client.open_pull_requests().await.unwrap()[0].number, 1347);
        assert_eq!(client.pull_request(1347).await.unwrap().unwrap().branch, "new-topic");
        let comment = client.create_comment(1347, "Me too").await.unwrap();
        assert_eq!(client.find_comment(1347, "Me").await.unwrap().as_ref(), Some(&comment));
        assert_eq!(client.comment(1347, 1).await.unwrap().as_ref(), Some(&comment));
        assert_eq!(client.edit_comment(1347, 1, "Me too").await.unwrap(), comment);
        let built = status(CheckState::Success, "Build has completed successfully");
        client.set_status("6dcb", "", "any", &built).await.unwrap();
        assert_eq!(client.status("6dcb", "continuous-integration/jenkins").await.unwrap(), Some(built));

        // Everyone in the examples is the same user, whose review would be left out as the bot's.
        let client = Client::new(&access(GitHub, &format!("{}/a/b", server.origin), &[("token", "t")])).unwrap();
        let other = Reply::json(200, &serde_json::json!({"id": 2, "login": "bot"}));
        server.interfere(move |request| request.url.path().ends_with("/user").then(|| other.clone()));
        assert_eq!(verdicts(&client.reviews(1347).await.unwrap()), [("octocat", true, true)]);
    }
}
