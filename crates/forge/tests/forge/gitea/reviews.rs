//! Whose review stands, and since when.

use jiff::Timestamp;
use serde_json::{Value, json};
use terrace_core::watcher::forge::Forge;

use super::repository::{Repository, next_second};
use crate::support::verdicts;

async fn review(repository: &Repository, user: &str, event: &str) -> Value {
    repository.call(user, "POST /pulls/1/reviews", json!({"event": event, "body": "Seen."})).await
}

#[tokio::test]
async fn each_persons_last_verdict_stands_unless_it_is_dismissed() {
    let Some(repository) = Repository::create("reviewed").await else { return };
    let (client, head) = (repository.client(), repository.open().await);
    // Gitea hides this from the bot but counts it, so the first page is short.
    review(&repository, "second", "PENDING").await;
    review(&repository, "writer", "REQUEST_CHANGES").await;
    for _ in 0..8 {
        review(&repository, "reader", "COMMENT").await;
    }
    assert_eq!(verdicts(&client.reviews(1).await.unwrap()), [("writer", false, true)]);

    for (user, event) in [("writer", "APPROVED"), ("writer", "COMMENT"), ("reader", "APPROVED"), ("bot", "APPROVED")] {
        review(&repository, user, event).await;
    }
    let reviews = client.reviews(1).await.unwrap();
    assert_eq!(verdicts(&reviews), [("reader", true, false), ("writer", true, true)]);
    assert_eq!(reviews[0].commit, Some(head));

    let last = review(&repository, "writer", "APPROVED").await;
    repository
        .call("root", &format!("POST /pulls/1/reviews/{}/dismissals", last["id"]), json!({"message": "No."}))
        .await;
    assert_eq!(verdicts(&client.reviews(1).await.unwrap()), [("reader", true, false)]);
}

#[tokio::test]
async fn a_review_that_was_pending_has_the_time_at_which_it_was_begun() {
    let Some(repository) = Repository::create("pending").await else { return };
    let client = repository.client();
    repository.open().await;
    let begun = review(&repository, "writer", "PENDING").await;
    assert_eq!(client.reviews(1).await.unwrap(), []);
    next_second().await;
    let route = format!("POST /pulls/1/reviews/{}", begun["id"]);
    repository.call("writer", &route, json!({"event": "APPROVED", "body": "Good."})).await;
    let begun: Timestamp = begun["submitted_at"].as_str().unwrap().parse().unwrap();
    assert_eq!(client.reviews(1).await.unwrap()[0].at, begun);
}

#[tokio::test]
async fn asking_for_a_new_review_voids_an_approval_but_no_objection() {
    let Some(repository) = Repository::create("asked").await else { return };
    repository.open().await;
    for (user, event) in [("writer", "APPROVED"), ("second", "REQUEST_CHANGES"), ("reader", "REQUEST_CHANGES")] {
        review(&repository, user, event).await;
        repository.call("root", "POST /pulls/1/requested_reviewers", json!({"reviewers": [user]})).await;
    }
    let reviews = repository.client().reviews(1).await.unwrap();
    assert_eq!(verdicts(&reviews), [("reader", false, false), ("second", false, true), ("writer", true, false)]);
}
