//! What is GitLab's own.

use serde_json::{Value, json};
use terrace_core::{
    api::repository::{CheckState, ForgeKind::GitLab},
    watcher::forge::Forge,
};

use crate::{
    fakes::{
        Fake,
        world::{BOT, OWNER, READER, STRANGER, User, WRITER, commit},
    },
    support::{assert_says, server::Reply, status, time, verdicts},
};

fn system_note(fake: &Fake, by: User, body: &str) -> u64 {
    let mut world = fake.world();
    let note = world.say(by, body);
    note.is_system = true;
    note.id
}

#[tokio::test]
async fn approvals_and_requests_for_changes_are_reviews() {
    let fake = Fake::start(GitLab).await;
    let approved = fake.world().review(WRITER, "approved");
    for by in [BOT, READER, STRANGER] {
        fake.world().review(by, "approved");
    }
    fake.world().review(OWNER, "requested_changes");
    let rejected = system_note(&fake, OWNER, "requested changes");
    let reviews = fake.client().reviews(1).await.unwrap();
    assert_eq!(
        verdicts(&reviews),
        [("owner", false, true), ("reader", true, false), ("stranger", true, false), ("writer", true, true)]
    );
    assert_eq!((reviews[0].at, reviews[3].at, &reviews[0].commit), (time(approved), time(rejected), &None));
}

#[tokio::test]
async fn an_approval_with_no_time_takes_that_of_its_last_system_note() {
    let fake = Fake::start(GitLab).await;
    let (client, words) = (fake.client(), "approved this merge request");
    fake.world().is_old = true;
    fake.world().review(WRITER, "approved");
    fake.world().say(WRITER, words);
    assert_says(&client.reviews(1).await.unwrap_err().message, "gives no time for that of writer");

    system_note(&fake, WRITER, words);
    system_note(&fake, WRITER, "unapproved this merge request");
    let last = system_note(&fake, WRITER, words);
    system_note(&fake, OWNER, words);
    fake.world().say(WRITER, words);
    let reviews = client.reviews(1).await.unwrap();
    assert_eq!((reviews.len(), reviews[0].at), (1, time(last)));
}

#[tokio::test]
async fn a_short_page_is_not_the_last_if_the_header_names_another() {
    let fake = Fake::start(GitLab).await;
    fake.world().open(101);
    let empty = Reply::json(200, &json!([])).with("x-next-page", "2");
    fake.server.interfere(move |request| (request.query("page")? == "1").then(|| empty.clone()));
    assert_eq!(fake.client().open_pull_requests().await.unwrap()[0].number, 101);
}

#[tokio::test]
async fn a_merge_request_with_no_commit_or_no_source_holds_up_no_other() {
    let fake = Fake::start(GitLab).await;
    fake.world().open(2);
    fake.world().pulls[0].head = None;
    fake.world().pulls[1].source = None;
    let open = fake.client().open_pull_requests().await.unwrap();
    assert_eq!((open.len(), open[0].number, open[0].is_fork), (1, 2, true));
    assert_says(&fake.client().pull_request(1).await.unwrap_err().message, "names no commit");
}

#[tokio::test]
async fn a_status_joins_the_merge_requests_own_pipeline() {
    let (fake, head) = (Fake::start(GitLab).await, commit(1));
    for (pipeline, branch, reference, id) in [
        (None, "change-1", "change-1", Value::Null),
        (None, "", &head, Value::Null),
        (Some("change-1"), "change-1", "change-1", json!(77)),
        (Some("refs/merge-requests/1/head"), "change-1", "refs/merge-requests/1/head", json!(77)),
        (Some("another"), "change-1", "change-1", Value::Null),
    ] {
        fake.world().pipeline = pipeline;
        fake.client().set_status(&head, branch, "terrace", &status(CheckState::Success, "")).await.unwrap();
        let sent = fake.server.exchanges().pop().unwrap().0.body;
        assert_eq!((&sent["ref"], &sent["pipeline_id"]), (&json!(reference), &id));
    }
}

#[tokio::test]
async fn a_status_outlasts_a_conflict_and_may_be_pending_twice() {
    let fake = Fake::start(GitLab).await;
    let (client, head, first) = (fake.client(), commit(1), status(CheckState::Pending, "0 of 2"));
    let mut conflict = Some(Reply::refusal(409, "Another update to this commit status is in progress"));
    fake.server.interfere(move |request| conflict.take_if(|_| request.method == "POST"));
    client.set_status(&head, "change-1", "terrace", &first).await.unwrap();
    client.set_status(&head, "change-1", "terrace", &status(CheckState::Pending, "1 of 2")).await.unwrap();
    assert_eq!(client.status(&head, "terrace").await.unwrap(), Some(first.clone()));

    fake.server.interfere(|request| (request.method == "POST").then(|| Reply::refusal(400, "name is too long")));
    assert_says(&client.set_status(&head, "change-1", "terrace", &first).await.unwrap_err().message, "HTTP 400");
}
