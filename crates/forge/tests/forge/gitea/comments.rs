//! Comments and statuses.

use serde_json::json;
use terrace_core::{api::repository::CheckState, watcher::forge::Forge};

use super::repository::{Repository, next_second};
use crate::support::{MARKER, status};

#[tokio::test]
async fn only_an_edit_moves_the_time_of_the_bots_comment() {
    let Some(repository) = Repository::create("commented").await else { return };
    let client = repository.client();
    repository.open().await;
    for _ in 0..11 {
        repository.call("writer", "POST /issues/1/comments", json!({"body": MARKER})).await;
    }
    assert_eq!(client.find_comment(1, MARKER).await.unwrap(), None);
    let ours = client.create_comment(1, &format!("{MARKER}\npremière\n")).await.unwrap();
    client.create_comment(1, MARKER).await.unwrap();
    let route = |method: &str, rest: &str| format!("{method} /issues/comments/{}{rest}", ours.id);

    next_second().await;
    repository.call("reader", &route("POST", "/reactions"), json!({"content": "+1"})).await;
    assert_eq!(client.find_comment(1, MARKER).await.unwrap().as_ref(), Some(&ours));

    // A writer changes it and changes it back, which only the time shows.
    repository.call("writer", &route("PATCH", ""), json!({"body": "No changes."})).await;
    repository.call("writer", &route("PATCH", ""), json!({"body": ours.body})).await;
    let restored = client.comment(1, ours.id).await.unwrap().unwrap();
    assert!(restored.body == ours.body && restored.updated_at > ours.updated_at);

    next_second().await;
    assert_eq!(client.edit_comment(1, ours.id, &ours.body).await.unwrap(), restored);
    let edited = client.edit_comment(1, ours.id, "new").await.unwrap();
    assert!(edited.body == "new" && edited.updated_at > restored.updated_at);
    assert_eq!(client.comment(1, ours.id).await.unwrap(), Some(edited));

    repository.call("writer", &route("DELETE", ""), json!({})).await;
    assert_eq!(client.comment(1, ours.id).await.unwrap(), None);
    assert!(client.edit_comment(1, ours.id, "again").await.is_err());
}

#[tokio::test]
async fn the_latest_status_is_found_among_many() {
    let Some(repository) = Repository::create("checked").await else { return };
    let (client, head, name) = (repository.client(), repository.open().await, "terrace/a b");
    assert_eq!(client.status(&head, name).await.unwrap(), None);
    for state in [CheckState::Pending, CheckState::Failure, CheckState::Pending, CheckState::Success] {
        let wanted = status(state, &format!("is {state}"));
        client.set_status(&head, "change", name, &wanted).await.unwrap();
        assert_eq!(client.status(&head, name).await.unwrap(), Some(wanted));
    }
    for _ in 0..10 {
        client.set_status(&head, "change", "other", &status(CheckState::Failure, "")).await.unwrap();
    }
    assert_eq!(client.status(&head, name).await.unwrap(), Some(status(CheckState::Success, "is Success")));
}
