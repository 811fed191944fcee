//! The Stacks that a Repository makes of folders.

use serde_json::json;
use terrace_core::api::repository::Folder;

use super::watching;
use crate::world::{NAMESPACE, World, text};

fn problems(world: &mut World) -> String {
    world.settle().status()["problems"].to_string()
}

/// A few lines whose aliases stand for 100,000 values.
fn laughs() -> String {
    let level = |at: u8| format!("    v{at}: &v{at} [{}]\n", format!("*v{}, ", at - 1).repeat(10));
    format!("spec:\n  vars:\n    v0: &v0 a\n{}", (1..=5).map(level).collect::<String>())
}

#[test]
fn a_folders_file_is_laid_over_the_template() {
    let mut world = watching(&json!({}), &[]);
    let settings = "metadata:\n  labels: {team: data}\nspec:\n  vars: {from: '{{ folder }}'}\n  backend: {config: {region: eu-west-1}}\n";
    world.push_folder("envs/My_DB", Some(settings)).golden("folder-found").has_stacks(&["envs-my-db"]);
    let stack = world.get("Stack", "envs-my-db");
    let spec = json!({
        "sources": [{"repository": {"name": "infra"}}],
        "path": "envs/My_DB",
        "vars": {"from": "envs/My_DB"},
        "backend": {"type": "s3", "config": {"key": "envs-my-db.tfstate", "region": "eu-west-1"}},
    });
    assert_eq!((&stack["spec"], &stack["metadata"]["labels"]["team"]), (&spec, &json!("data")));
    assert_eq!(stack["metadata"]["ownerReferences"][0]["kind"], "Namespace");

    world
        .patch("Stack", "envs-my-db", &json!({"spec": {"approvedPlan": "plan-1"}}))
        .push_folder("envs/My_DB", Some("# Nothing yet.\n"));
    let spec = &world.settle().get("Stack", "envs-my-db")["spec"];
    assert!(spec["vars"].is_null() && spec["approvedPlan"] == "plan-1", "{spec}");
}

#[test]
fn no_stack_is_made_that_would_go_with_the_repository() {
    watching(&json!({}), &[]).remove("Namespace", NAMESPACE).push_folder("envs/db", Some("")).has_stacks(&[]);
}

#[test]
fn a_file_that_is_wrong_or_goes_too_far_changes_nothing_and_stops_no_other_folder() {
    for (settings, words) in [
        ("spec: {approvedPlan: plan-1}", "spec.approvedPlan: not allowed"),
        ("spec: {policy: null}", "`allow: [policy]`"),
        ("spec: {deletionPolicy: Destroy}", "`allow: [deletionPolicy]`"),
        ("spec: {mode: Destroy}", "`allow: [deletionPolicy]`"),
        (&laughs(), "aliases that expand"),
        ("spec: {runner: {}}", "`allow: [runner]`"),
        ("spec: {proposals: {}}", "`allow: [runner]`"),
        ("spec: {hooks: {}}", "`allow: [runner]`"),
        ("spec: {sources: []}", "only the template can add sources"),
        ("spec: {path: envs/other}", "it is the folder"),
        ("metadata: {annotations: {terrace.dev/approved-by: x}}", "it is Terrace's own"),
        ("metadata: {labels: {controller-uid: x}}", "not allowed"),
        ("metadata: {namespace: other}", "only name, labels and annotations"),
        ("metadata: {name: Bad Name}", "no legal name"),
        ("vars: {a: 1}", "a Stack's fields go under `spec`"),
        ("spec: {var: {a: 1}}", "spec.var: unknown field"),
        ("spec: {timeout: 0s}", "spec.timeout"),
        ("spec: {vars: {a: 1, a: 2}}", "malformed YAML"),
        ("spec: {}\n---\nspec: {}", "several documents"),
        ("- a list", "expected the keys metadata and spec"),
    ] {
        let mut world = watching(&json!({}), &["db"]);
        let before = world.get("Stack", "envs-db")["spec"].clone();
        world.push_folder("envs/db", Some(settings)).push_folder("envs/web", Some(""));
        world.golden("folder-invalid").is("Failed", words).has_stacks(&["envs-db", "envs-web"]);
        assert_eq!(world.get("Stack", "envs-db")["spec"], before, "{settings}");
    }
}

#[test]
fn an_entry_can_allow_what_is_guarded() {
    let mut world = watching(&json!({"stacks": [{"folders": ["envs/*"], "allow": ["policy"]}]}), &["db"]);
    world.push_folder("envs/db", Some("spec: {policy: {maxDestroy: 0}}")).is("Watching", "");
    assert_eq!(world.get("Stack", "envs-db")["spec"]["policy"], json!({"maxDestroy": 0}));
}

#[test]
fn a_stack_outlives_its_folder_and_follows_it_only_by_its_name() {
    let mut world = watching(&json!({}), &["db"]);
    world
        .push_folder("envs/db", None)
        .golden("folder-removed")
        .is("Failed", "Stack envs-db stays, and changes nothing");
    world.patch("Stack", "envs-db", &json!({"spec": {"backend": {"type": "gcs"}}})).settle();
    assert_eq!(world.get("Stack", "envs-db")["spec"]["backend"]["type"], "gcs");

    world
        .push_folder("envs/moved", Some(""))
        .golden("folder-maybe-moved")
        .is("Failed", "It may be folder envs/db, moved");
    world.has_stacks(&["envs-db"]).push_folder("envs/moved", Some("metadata: {name: envs-db}"));
    world.golden("folder-moved").is("Watching", "").has_stacks(&["envs-db"]);
    let spec = &world.get("Stack", "envs-db")["spec"];
    assert_eq!([&spec["path"], &spec["backend"]["config"]["key"]], ["envs/moved", "envs-db.tfstate"]);

    world
        .edit(&json!({"stacks": null}))
        .look()
        .golden("narrowed")
        .is("Failed", "no longer selected")
        .has_stacks(&["envs-db"]);
    world.remove("Stack", "envs-db").is("Watching", "").has_stacks(&[]);
}

#[test]
fn no_folder_takes_anothers_state_or_gets_a_second_one() {
    let mut world = watching(&json!({}), &["db"]);
    world.push_folder("envs/copy", Some("metadata: {name: envs-db}")).golden("name-taken");
    world.is("Failed", "that of the Stack of folder envs/db");
    assert_eq!(world.get("Stack", "envs-db")["spec"]["path"], "envs/db");

    world.push_folder("envs/copy", None).push_folder("envs/db", Some("metadata: {name: renamed}"));
    world.is("Failed", "would create its resources again").has_stacks(&["envs-db"]);

    world.push_folder("envs/db", Some("")).push_folder("envs/a_b", Some("")).push_folder("envs/a-b", Some(""));
    world.is("Failed", "the name envs-a-b too").has_stacks(&["envs-db"]);
}

#[test]
fn a_replacement_takes_the_stacks_over_only_when_a_person_says_so() {
    let mut world = watching(&json!({}), &["db"]);
    let hand_to = |world: &mut World, uid: &str| {
        _ = world.patch("Stack", "envs-db", &json!({"metadata": {"labels": {"controller-uid": uid}}}))
    };
    hand_to(&mut world, "an-earlier-one");
    world
        .golden("replaced")
        .is("Failed", "-l terrace.dev/repository=infra -n prod --overwrite controller-uid=parent-uid");
    hand_to(&mut world, "parent-uid");
    world.is("Watching", "It has made 1 Stack.");
}

#[test]
fn a_unit_needs_the_stacks_of_its_dependencies() {
    let mut world = watching(&json!({}), &["vpc"]);
    let unit =
        Folder { dependencies: vec!["envs/dns".into(), "envs/vpc".into(), "elsewhere".into()], ..Folder::default() };
    world.push_folder("envs/dns", Some("broken")).put_folder("envs/app", Some(unit));
    assert!(problems(&mut world).contains("It depends on folder envs/dns, which has no Stack yet."));
    world.push_folder("envs/dns", Some("metadata: {name: dns}")).golden("units").is("Watching", "");
    let needs = world.get("Stack", "envs-app")["spec"]["needs"].as_array().unwrap();
    assert_eq!(needs.iter().map(|need| text(&need["stack"])).collect::<Vec<_>>(), ["dns", "envs-vpc"]);

    let unknown = Folder { unknown_dependencies: "root.hcl calls run_cmd()".into(), ..Folder::default() };
    world.put_folder("envs/app", Some(unknown.clone())).is("Failed", "run_cmd(). List their Stacks as spec.needs");
    world.put_folder("envs/app", Some(Folder { settings: "spec: {needs: []}".into(), ..unknown })).is("Watching", "");
}

#[test]
fn a_folder_carries_a_state_on_only_if_it_says_that_very_name() {
    let mut world = watching(&json!({}), &["db"]);
    world.push_folder("envs/db", None).push_folder("envs/DB", Some(""));
    world.is("Failed", "It would take the state of Stack envs-db, whose folder was envs/db on main");
    world
        .push_folder("envs/DB", Some("metadata: {name: 'x-{{name}}'}"))
        .is("Failed", "It may be folder envs/db, moved");
    assert_eq!(world.has_stacks(&["envs-db"]).get("Stack", "envs-db")["spec"]["path"], "envs/db");

    // Neither a first apply that is under way nor a replaced Repository hides the Stack.
    world.run_stack("envs-db", "Running", &json!({"resourceCount": 0})).has_stacks(&["envs-db"]);
    world.patch("Stack", "envs-db", &json!({"metadata": {"labels": {"controller-uid": "an-earlier-one"}}}));
    world.has_stacks(&["envs-db"]).report("Stack", "envs-db", "Waiting", "").has_stacks(&["envs-db", "x-envs-db"]);
}

#[test]
fn a_folder_can_be_moved_and_its_place_taken_once_both_have_names() {
    let mut world = watching(&json!({}), &["db"]);
    world.push_folder("envs/legacy", Some("metadata: {name: envs-db}"));
    assert!(problems(&mut world).contains("so the Stack waits"));
    world.push_folder("envs/db", Some("metadata: {name: next}")).is("Watching", "").has_stacks(&["envs-db", "next"]);
    assert_eq!(world.get("Stack", "envs-db")["spec"]["path"], "envs/legacy");
}
