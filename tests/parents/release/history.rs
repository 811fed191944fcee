//! The history says what each revision changed, and which hooks it ran.

use serde_json::json;

use super::{config_map, deployed, deployment, hook, image};
use crate::world::{World, text};

impl World {
    /// The `changes` and the `hooks` of the latest revision that has ended.
    pub(super) fn last_account(&mut self) -> [&str; 2] {
        let ending = &self.settle().status()["history"][0];
        [text(&ending["changes"]), text(&ending["hooks"])]
    }
}

#[test]
fn versions_objects_and_hooks_are_named_and_no_value_is() {
    let hooks = json!({"preUpgrade": [hook("migrate")], "postUpgrade": [hook("clean")]});
    let mut world = deployed(&json!({"hooks": hooks, "resources": [deployment("web"), config_map("old", "")]}));
    assert_eq!(world.last_account(), ["Added Deployment web, ConfigMap old.", ""]);
    world
        .edit(&json!({"image": image("2"), "resources": [deployment("web"), config_map("new", "private-setting")]}))
        .run();
    assert_eq!(
        world.golden("history-of-changes").last_account(),
        [
            "From 1 to 2. Added ConfigMap new. Changed Deployment web. Removed ConfigMap old.",
            "Ran preUpgrade/migrate, postUpgrade/clean."
        ]
    );
    world.edit(&json!({"hooks": null})).run();
    assert_eq!(world.last_account(), ["No object changed.", ""]);
}

#[test]
fn a_job_that_was_counted_as_done_is_told_from_those_that_ran() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("a"), hook("b"), hook("c")]}}));
    world.version("2").end_job("Complete");
    let job = world.running_job().unwrap();
    world.remove("Job", &job).is("Failed", "run `terrace retry release/shop -n prod` with --succeeded");
    assert_eq!(world.last_account(), ["From 1 to 2. Changed Deployment web.", "Ran preUpgrade/a."]);
    world.wait(35).annotate("terrace.dev/succeeded", &job).run();
    assert_eq!(world.last_account()[1], "Counted preUpgrade/b as done. Ran preUpgrade/c.");
}

#[test]
fn a_rollback_is_compared_with_what_it_takes_back() {
    let mut world = deployed(&json!({"onFailure": "Rollback"}));
    world.edit(&json!({"image": image("2"), "resources": [deployment("web"), config_map("new", "")]}));
    world.exceed_deadline().run();
    assert_eq!(world.last_account()[0], "From 2 to 1. Changed Deployment web. Removed ConfigMap new.");
}

#[test]
fn a_large_change_takes_a_few_words() {
    let maps = |stem: &str| {
        (0..40).map(|it| config_map(&format!("{stem}{it}"), "")).chain([deployment("web")]).collect::<Vec<_>>()
    };
    let hooks: Vec<_> = (0..5).map(|it| hook(&format!("h{it}"))).collect();
    let mut world = deployed(&json!({"resources": maps("m"), "hooks": {"preInstall": hooks}}));
    assert_eq!(
        world.last_account(),
        [
            "Added ConfigMap m0, ConfigMap m1, ConfigMap m2 and 38 more.",
            "Ran preInstall/h0, preInstall/h1, preInstall/h2 and 2 more."
        ]
    );
    world.edit(&json!({"resources": maps(&"long".repeat(60))})).run();
    assert!((300..410).contains(&world.last_account()[0].len()));
}
