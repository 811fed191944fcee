//! Pull requests, access and webhooks.

use std::time::Duration;

use serde_json::json;
use terrace_core::{api::repository::PullState, watcher::forge::Forge};
use terrace_forge::Client;
use tokio::time::{sleep, timeout};

use super::repository::Repository;
use crate::{
    faults,
    support::{MARKER, assert_says},
    webhook::Listener,
};

#[tokio::test]
async fn more_than_a_page_is_listed_and_faults_are_withstood() {
    let Some(repository) = Repository::create("many").await else { return };
    // Each pair of branches can have a pull request, and a commit is the slowest thing to make.
    for index in 0..8 {
        repository.push("root", "main", &format!("b{index}"), &format!("f{index}")).await;
    }
    let pairs = (0..8).flat_map(|head| (0..8).map(move |base| (head, base)));
    for (head, base) in pairs.filter(|(head, base)| head != base).take(52) {
        repository.propose("root", &format!("b{head}"), &format!("b{base}")).await;
    }
    let numbers: Vec<_> = repository.client().open_pull_requests().await.unwrap().iter().map(|it| it.number).collect();
    assert_eq!(numbers, (1..=52).collect::<Vec<_>>());
    faults::withstand(&repository.proxy, &repository.access()).await;
}

#[tokio::test]
async fn a_merged_pull_request_keeps_the_commit_that_was_merged() {
    let Some(repository) = Repository::create("merged").await else { return };
    let (client, head) = (repository.client(), repository.open().await);
    let open = client.pull_request(1).await.unwrap().unwrap();
    assert_eq!([&open.author, &open.base, &open.branch, &open.head], ["root", "main", "change", &head]);
    assert_eq!((open.state, open.is_fork, open.merged_at), (PullState::Open, false, None));
    assert_eq!(open.url, "https://git.invalid/forge/root/merged/pulls/1");
    assert_eq!(client.open_pull_requests().await.unwrap(), [open]);
    assert_eq!(client.pull_request(2).await.unwrap(), None);

    // It refuses until it has looked for conflicts.
    let merge = async {
        while let Err(refusal) =
            repository.try_call("root", "root", "POST /pulls/1/merge", json!({"Do": "squash"})).await
        {
            assert_says(&refusal, "405");
            sleep(Duration::from_millis(200)).await;
        }
    };
    timeout(Duration::from_mins(3), merge).await.unwrap();
    let later = repository.push("root", "change", "change", "b").await;
    // This is the trap: by now Gitea names a commit that was never merged.
    assert_eq!(repository.call("root", "GET /pulls/1", json!({})).await["head"]["sha"], later);
    let merged = client.pull_request(1).await.unwrap().unwrap();
    assert_eq!((merged.state, &merged.head, merged.merged_at.is_some()), (PullState::Merged, &head, true));

    repository.call("root", "DELETE /branches/change", json!({})).await;
    assert_eq!(client.pull_request(1).await.unwrap().unwrap().head, head);
    assert_eq!(client.open_pull_requests().await.unwrap(), []);
}

#[tokio::test]
async fn a_fork_is_one_also_when_it_is_deleted() {
    let Some(repository) = Repository::create("forked").await else { return };
    let client = repository.client();
    repository.call("reader", "POST /forks", json!({})).await;
    let head = repository.push("reader", "main", "main", "a").await;
    repository.propose("reader", "reader:main", "main").await;
    let listed = client.open_pull_requests().await.unwrap().remove(0);
    assert_eq!((listed.is_fork, listed.author.as_str(), listed.head), (true, "reader", head));

    repository.try_call("reader", "reader", "DELETE ", json!({})).await.unwrap();
    repository.call("root", "PATCH /pulls/1", json!({"state": "closed"})).await;
    let closed = client.pull_request(1).await.unwrap().unwrap();
    assert_eq!((closed.is_fork, closed.state), (true, PullState::Closed));
}

#[tokio::test]
async fn a_bad_token_a_lost_right_and_a_new_name_are_told_apart() {
    let Some(repository) = Repository::create("closed").await else { return };
    repository.open().await;
    let with = |token: String| {
        let mut access = repository.access();
        access.secret.insert("token".into(), token.into());
        Client::new(&access).unwrap()
    };
    assert_says(&with("0".repeat(40)).open_pull_requests().await.unwrap_err().message, "wrong, expired or revoked");
    let narrow = with(repository.token("read:repository").await);
    assert_says(&narrow.find_comment(1, MARKER).await.unwrap_err().message, "needs the scopes");

    let client = repository.client();
    let id = client.create_comment(1, MARKER).await.unwrap().id;
    repository.call("root", "PATCH ", json!({"has_pull_requests": false})).await;
    assert_says(&client.pull_request(1).await.unwrap_err().message, "gives no access");
    repository.call("root", "PATCH ", json!({"has_pull_requests": true})).await;

    repository.call("root", "DELETE /collaborators/bot", json!({})).await;
    assert_says(&client.open_pull_requests().await.unwrap_err().message, "gives no access");
    assert_says(&client.pull_request(1).await.unwrap_err().message, "gives no access");
    assert_says(&client.comment(1, id).await.unwrap_err().message, "gives no access");

    repository.call("root", "PUT /collaborators/bot", json!({"permission": "write"})).await;
    repository.call("root", "PATCH ", json!({"name": "renamed"})).await;
    assert_says(&client.pull_request(1).await.unwrap_err().message, "If the repository has moved");
}

#[tokio::test]
async fn its_signed_webhook_hurries() {
    let Some(repository) = Repository::create("hooked").await else { return };
    let listener = Listener::start("shared secret\n").await;
    let config =
        json!({"url": format!("http://{}/", listener.address), "content_type": "json", "secret": "shared secret"});
    let hook = json!({"type": "gitea", "active": true, "events": ["pull_request"], "config": config});
    repository.call("root", "POST /hooks", hook).await;
    repository.open().await;
    assert!(timeout(Duration::from_mins(3), listener.hurry.notified()).await.is_ok());
}
