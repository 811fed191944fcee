//! A Stack that follows a Repository: which pushes run it, and which reviews approve its plans.

use serde_json::{Value, json};
use terrace::names;
use terrace_core::api::repository::{Folder, Merge, Review, Showing};

use super::{
    other_stack,
    runner::{Twist, cloud::DATABASE},
    stack,
};
use crate::world::{World, merge, text, with};

fn in_folder(path: &str) -> Value {
    json!({"sources": [{"repository": {"name": "infra"}}], "path": path})
}

fn following(patch: &Value) -> World {
    let mut world = stack(&with(in_folder("envs/db"), patch));
    world.see_push(&[]).finish_run().is("Applied", "");
    world
}

/// A Stack that holds the replacement of its database, with the evidence of a review of that very plan.
fn held() -> (World, Merge) {
    let mut world = following(&json!({}));
    world
        .push(&json!({DATABASE: {"engine": "17"}}))
        .see_push(&["envs/db/main.tf"])
        .finish_run()
        .is("AwaitingApproval", "");
    let at = |second: i64| jiff::Timestamp::from_second(second).unwrap();
    let plan = text(&world.status()["plan"]["id"]).into();
    let merge = Merge {
        number: 7,
        url: "https://git.example.com/acme/infra/pulls/7".into(),
        author: "ada".into(),
        head: "reviewed".into(),
        merged_at: at(30),
        showings: vec![Showing { stack: "database".into(), plan, from: at(10), until: Some(at(25)) }],
        reviews: vec![Review {
            by: "grace".into(),
            approves: true,
            at: at(20),
            commit: Some("reviewed".into()),
            is_writer: true,
        }],
    };
    (world, merge)
}

#[test]
fn only_a_push_that_changes_what_it_loads_starts_a_run() {
    let mut world = stack(&in_folder("envs/db"));
    world.golden("customize-following").golden("no-index").is("Waiting", "Repository infra does not exist");
    world.see_push(&[]).finish_run().is("Applied", "");
    world.see_push(&["README.md", "envs/db2/main.tf"]).golden("push-elsewhere").is("Applied", "").has_jobs(&["1"]);
    world.see_push(&["modules/rds/main.tf"]).golden("pushed").has_jobs(&["1", "2"]).finish_run().is("Applied", "");

    // A folder stands for all that is in it.
    world.see_push(&["envs"]).is("Running", "").finish_run();
    world
        .see_push(&["README.md"])
        .edit_index(|index| index.refs.values_mut().for_each(|it| drop(it.pushes.drain(..it.pushes.len() - 1))));
    world.golden("push-forgotten").is("Running", "").finish_run().is("Applied", "");
    world.remove("ConfigMap", &names::index("infra")).golden("index-lost").is("Applied", "");
}

#[test]
fn any_push_may_mend_a_plan_that_has_failed() {
    let mut world = following(&json!({}));
    world.see_push(&["envs/db/main.tf"]).finish_run_with(Twist::InvalidModule).is("Failed", "");
    world.see_push(&["elsewhere/missing.tf"]).is("Running", "").finish_run().is("Applied", "");
}

#[test]
fn an_upstream_goes_first_and_runs_only_if_the_push_changes_it() {
    let mut world = stack(&with(in_folder("envs/db"), &json!({"needs": [{"stack": "network"}]})));
    world.see_push(&[]).put(other_stack("network", &in_folder("envs/network")));
    world.turn_to("network").finish_run().turn_to("database").finish_run().is("Applied", "");
    world.see_push(&["envs/db/main.tf"]).finish_run().is("Applied", "");
    world.turn_to("network").has_jobs(&["1"]).turn_to("database");

    world
        .see_push(&["modules/tags.tf"])
        .golden("upstream-behind-push")
        .is("Waiting", "Stack network to run the push first");
    world.turn_to("network").finish_run().turn_to("database").finish_run().is("Applied", "");
}

#[test]
fn a_run_that_finds_a_later_push_than_the_server_saw_lets_the_upstream_go_first() {
    let mut world = stack(&with(in_folder("envs/db"), &json!({"needs": [{"stack": "network"}]})));
    world.see_push(&[]).put(other_stack("network", &in_folder("envs/network")));
    world.turn_to("network").finish_run().turn_to("database").is("Running", "");
    world.see_push(&["modules/tags.tf"]).finish_run().is("Waiting", "Waiting for Stack network to finish.");
}

#[test]
fn a_stack_of_a_folder_never_runs_a_commit_with_the_spec_of_another() {
    let folder = |settings: &str| Folder { settings: settings.into(), ..Folder::default() };
    let made_from =
        |world: &mut World, settings: &str| _ = world.annotate(names::FOLDER_ANNOTATION, &folder(settings).digest());
    let mut world = stack(&in_folder("envs/db"));
    merge(
        &mut world.parent["metadata"],
        &json!({"labels": {"controller-uid": "other", names::REPOSITORY_LABEL: "infra"}}),
    );
    made_from(&mut world, "first");
    world.push_folder("envs/db", Some("first")).is("Running", "");

    world.push_folder("envs/db", Some("second")).finish_run().is("Waiting", "to update this Stack");
    assert!(world.cloud().real.is_empty());
    world.wait(60).golden("spec-behind-folder").is("Waiting", "to update this Stack");
    made_from(&mut world, "second");
    world.finish_run().is("Applied", "");

    world.push_folder("envs/legacy", Some("metadata: {name: database}")).push_folder("envs/db", Some("second"));
    world.is("Waiting", "Folder envs/legacy has this Stack's name too").push_folder("envs/legacy", None);
    world.push_folder("envs/db", None).golden("folder-gone").is("Waiting", "Folder envs/db is gone");
    merge(&mut world.parent["metadata"], &json!({"labels": {"controller-uid": null}}));
    world.is("Running", "");
}

#[test]
fn a_review_approves_its_plan_once_even_if_it_arrives_late() {
    let (mut world, merge) = held();
    world
        .edit_index(|index| index.merges.push(merge))
        .wait_until_due()
        .golden("reviewed")
        .finish_run()
        .is("Applied", "");
    world.has_entry(&json!({"approvedBy": "grace", "approvedIn": "https://git.example.com/acme/infra/pulls/7"}));

    for engine in ["16", "17"] {
        world
            .push(&json!({DATABASE: {"engine": engine}}))
            .see_push(&["envs/db"])
            .finish_run()
            .is("AwaitingApproval", "");
        world.approve().finish_run();
    }
}

#[test]
fn no_other_review_approves() {
    let spoilers: [fn(&mut Merge); 10] = [
        |merge| merge.reviews[0].is_writer = false,
        |merge| merge.reviews[0].by = "Ada".into(),
        |merge| merge.reviews[0].approves = false,
        |merge| merge.reviews.push(Review { by: "alan".into(), approves: false, ..merge.reviews[0].clone() }),
        |merge| merge.reviews[0].commit = Some("earlier".into()),
        |merge| merge.reviews[0].at = merge.showings[0].from,
        |merge| merge.reviews[0].at = merge.showings[0].until.unwrap(),
        |merge| merge.merged_at = merge.showings[0].from,
        |merge| merge.showings[0].plan = "plan-other".into(),
        |merge| merge.showings[0].stack = "other".into(),
    ];
    for spoil in spoilers {
        let (mut world, mut merge) = held();
        spoil(&mut merge);
        world.edit_index(|index| index.merges.push(merge)).ask_for_run().finish_run().is("AwaitingApproval", "");
    }
}

#[test]
fn the_last_pull_request_that_showed_a_plan_has_the_say() {
    let (mut world, merge) = held();
    let unreviewed = Merge { number: 9, reviews: Vec::new(), ..merge.clone() };
    world.edit_index(|index| index.merges = vec![merge, unreviewed]);
    world.ask_for_run().finish_run().is("AwaitingApproval", "");
}

#[test]
fn a_review_approves_no_denied_plan_and_counts_only_in_the_watchers_index() {
    let (mut world, merge) = held();
    world.edit_index(|index| index.merges.push(merge));
    world.edit(&json!({"policy": {"rules": [{"then": "Deny"}]}})).finish_run().is("Denied", "");
    world.patch("ConfigMap", &names::index("infra"), &json!({"metadata": {"labels": {names::ROLE_LABEL: null}}}));
    world.edit(&json!({"policy": null})).is("Waiting", "has not been read yet");
}
