//! What must hold alike on the models of GitHub and GitLab.

use terrace_core::{
    api::repository::{CheckState, ForgeKind, PullState},
    watcher::forge::{Forge, PullRequest},
};

use crate::{
    fakes::{
        Fake,
        world::{BOT, STRANGER, commit},
    },
    support::{MARKER, assert_says, status, time},
};

const KINDS: [ForgeKind; 2] = [ForgeKind::GitHub, ForgeKind::GitLab];

#[tokio::test]
async fn every_page_of_pull_requests_is_read() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        let client = fake.client();
        for (more, total) in [(0, 0), (100, 100), (1, 101), (149, 250)] {
            fake.world().open(more);
            let numbers: Vec<_> = client.open_pull_requests().await.unwrap().iter().map(|it| it.number).collect();
            assert_eq!(numbers, (1..=total).collect::<Vec<_>>(), "{kind}");
        }
    }
}

#[tokio::test]
async fn a_pull_request_has_its_state_and_its_origin() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        let client = fake.client();
        fake.world().open(5);
        fake.world().pulls[1].state = PullState::Merged;
        fake.world().pulls[2].state = PullState::Closed;
        fake.world().pulls[3].source = Some(99);
        let merged = PullRequest {
            number: 2,
            url: "https://forge.invalid/2".into(),
            state: PullState::Merged,
            author: "writer".into(),
            base: "main".into(),
            branch: "change-2".into(),
            head: commit(2),
            is_fork: false,
            updated_at: time(2),
            merged_at: Some(time(2)),
        };
        assert_eq!(client.pull_request(2).await.unwrap(), Some(merged));
        assert_eq!(client.pull_request(3).await.unwrap().unwrap().state, PullState::Closed);
        assert_eq!(client.pull_request(6).await.unwrap(), None);
        let open: Vec<_> =
            client.open_pull_requests().await.unwrap().iter().map(|it| (it.number, it.is_fork)).collect();
        assert_eq!(open, [(1, false), (4, true), (5, false)]);
    }
}

#[tokio::test]
async fn the_bots_oldest_marked_comment_is_found_edited_and_missed() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        let client = fake.client();
        fake.world().say(BOT, &format!("> {MARKER}"));
        for _ in 0..120 {
            fake.world().say(STRANGER, MARKER);
        }
        assert_eq!(client.find_comment(1, MARKER).await.unwrap(), None);

        let first = client.create_comment(1, &format!("{MARKER} première")).await.unwrap();
        client.create_comment(1, &format!("{MARKER} second")).await.unwrap();
        assert_eq!(client.find_comment(1, MARKER).await.unwrap().as_ref(), Some(&first));

        let edited = client.edit_comment(1, first.id, "changed").await.unwrap();
        assert!(edited.body == "changed" && edited.updated_at > first.updated_at);
        assert_eq!(client.comment(1, first.id).await.unwrap(), Some(edited));

        fake.world().notes.retain(|note| note.id != first.id);
        assert_eq!(client.comment(1, first.id).await.unwrap(), None);
        assert_says(&client.edit_comment(1, first.id, "again").await.unwrap_err().message, "HTTP 404");
        assert_eq!(fake.server.count("GET", "/user"), 1);
    }
}

#[tokio::test]
async fn comments_that_overflow_a_page_are_read_in_smaller_ones() {
    let fake = Fake::start(ForgeKind::GitLab).await;
    for _ in 0..20 {
        fake.world().say(STRANGER, &"x".repeat(450_000));
    }
    let ours = fake.world().say(BOT, MARKER).id;
    assert_eq!(fake.client().find_comment(1, MARKER).await.unwrap().unwrap().id, ours);
}

#[tokio::test]
async fn the_latest_status_of_a_name_is_read_back() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        let (client, head, name) = (fake.client(), commit(1), "terrace/a b&c");
        client.set_status(&head, "change-1", "other", &status(CheckState::Success, "theirs")).await.unwrap();
        assert_eq!(client.status(&head, name).await.unwrap(), None);
        for state in [CheckState::Pending, CheckState::Failure, CheckState::Pending, CheckState::Success] {
            let wanted = status(state, &format!("is {state}"));
            client.set_status(&head, "change-1", name, &wanted).await.unwrap();
            assert_eq!(client.status(&head, name).await.unwrap(), Some(wanted));
        }
        assert_eq!(client.status(&commit(2), name).await.unwrap(), None);
    }
}

#[tokio::test]
async fn lost_access_is_not_taken_for_absence() {
    for kind in KINDS {
        let fake = Fake::start(kind).await;
        let client = fake.client();
        fake.world().is_hidden = true;
        assert_says(&client.open_pull_requests().await.unwrap_err().message, "the Secret the-bot gives no access");
        assert!(client.pull_request(1).await.is_err());
        assert!(client.comment(1, 1).await.is_err());
        assert!(client.find_comment(1, MARKER).await.is_err());
    }
}
