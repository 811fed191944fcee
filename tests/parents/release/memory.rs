//! What is already there, and a journal that is lost, damaged or long.

use serde_json::{Value, json};
use terrace::hook::Route;

use super::{NO_JOBS, claim, deployed, deployment, hook, image, release, with};
use crate::world::{LAST_APPLIED, World};

fn hooks() -> Value {
    json!({"hooks": {"preInstall": [hook("create")], "preUpgrade": [hook("migrate")], "preDowngrade": [hook("revert")]}})
}

#[test]
fn a_claim_that_is_there_is_used_by_name_once_adopt_says_what_it_holds() {
    for (adopt, jobs) in [
        (json!({"image": image("1")}), &NO_JOBS[..]),
        (json!({"image": image("0.9")}), &["preUpgrade/migrate 0.9>1 with 1"]),
        (json!({"image": image("2")}), &["preDowngrade/revert 2>1 with 2"]),
        (json!({"install": true}), &["preInstall/create >1 with 1"]),
    ] {
        let mut world = release(&with(hooks(), &json!({"resources": [deployment("web"), claim("data")]})));
        world.put(claim("data")).golden("claim-already-there").is("Waiting", "Found PersistentVolumeClaim data");
        assert_eq!(world.response["children"], json!([]));
        assert_eq!(world.edit(&json!({"adopt": adopt})).run(), jobs);
        world.is("Deployed", "It uses PersistentVolumeClaim data by name, and applies no edit there");
        // It is read only at the start.
        assert_eq!(
            world.is("Deployed", "").edit(&json!({"adopt": {"install": null, "image": image("0.1")}})).run(),
            NO_JOBS
        );
    }
}

#[test]
fn a_stateful_sets_claim_counts_as_already_there() {
    let set =
        with(deployment("db"), &json!({"kind": "StatefulSet", "spec": {"volumeClaimTemplates": [claim("data")]}}));
    release(&json!({"resources": [set]}))
        .put(claim("data-db-0"))
        .is("Waiting", "Found PersistentVolumeClaim data-db-0");
}

#[test]
fn a_workload_that_is_handed_over_keeps_its_pods() {
    let mut live = deployment("web");
    live["spec"]["template"]["spec"]["containers"][0]["image"] = image("1").into();
    // An earlier Release of this name left it behind.
    let applied = with(live.clone(), &json!({"metadata": {"labels": {"controller-uid": "earlier-uid"}}}));
    let annotations = json!({LAST_APPLIED: applied.to_string(), "terrace.dev/revision": "7@00000000"});
    let mut world = release(&hooks());
    world
        .put(with(live.clone(), &json!({"metadata": {"annotations": annotations}})))
        .is("Waiting", "Found Deployment web");
    world.edit(&json!({"adopt": {"image": image("0.1")}})).is("Waiting", "lower than example.com/shop:1");
    world.edit(&json!({"adopt": {"image": image("1")}})).is("Waiting", "Label it controller-uid=parent-uid");
    world.edit(&json!({"adopt": null})).patch(
        "Deployment",
        "web",
        &json!({"metadata": {"labels": {"controller-uid": "parent-uid"}}}),
    );
    assert_eq!(
        world.is("Waiting", "Found").edit(&json!({"adopt": {"image": image("1")}})).golden("adopting").run(),
        NO_JOBS
    );
    assert_eq!(world.is("Deployed", "revision 1").get("Deployment", "web")["spec"], live["spec"]);
    assert_eq!(world.version("2").run(), ["preUpgrade/migrate 1>2 with 2"]);
    assert_eq!(world.get("Deployment", "web")["spec"]["template"]["metadata"]["labels"]["terrace.dev/release"], "shop");
}

/// From the oldest.
fn entries(world: &World) -> Vec<String> {
    let mut names = world.names("ControllerRevision");
    names.sort_by_key(|name| world.get("ControllerRevision", name)["revision"].as_u64());
    names
}

#[test]
fn a_damaged_journal_keeps_everything_and_repeats_nothing() {
    type Damage = fn(&mut World, &[String]);
    let cases: [(Damage, &str); 4] = [
        (|world, all| _ = world.remove("ControllerRevision", &all[1]), "newer than its last entry"),
        (|world, all| _ = world.remove("ControllerRevision", &all[0]), "is gone"),
        (|world, all| _ = world.patch("ControllerRevision", &all[1], &json!({"data": {"state": 7}})), "data.state"),
        (
            |world, all| _ = world.patch("ControllerRevision", &all[1], &json!({"data": {"version": 2, "state": 7}})),
            "format version 2, and this Terrace reads version 1",
        ),
    ];
    for (damage, words) in cases {
        let mut world = deployed(&hooks());
        let all = entries(&world);
        damage(&mut world, &all);
        let before = world.objects.clone();
        world.version("2").golden("journal-damaged").is("Failed", words);
        assert_eq!(world.objects, before);
    }
}

#[test]
fn a_lost_journal_needs_the_running_version_and_ignores_an_old_adopt() {
    let mut world = deployed(&with(hooks(), &json!({"adopt": {"image": image("1")}})));
    world.version("2").run();
    world.objects.retain(|(kind, _), _| kind != "ControllerRevision");
    assert_eq!(world.golden("journal-lost").is("Waiting", "journal is gone").run(), NO_JOBS);
    assert_eq!(world.edit(&json!({"adopt": {"image": image("2")}})).run(), NO_JOBS);
    assert_eq!(world.is("Deployed", "revision 3").version("3").run(), ["preUpgrade/migrate 2>3 with 3"]);
}

#[test]
fn a_long_life_leaves_little_behind() {
    let mut world = deployed(&hooks());
    for version in 2..15 {
        assert_eq!(world.version(&version.to_string()).run().len(), 1);
    }
    let history = world.status()["history"].as_array().unwrap();
    assert_eq!((entries(&world).len(), world.names("Job").len(), history.len()), (2, 10, 10));
}

#[test]
fn an_older_spec_in_a_stale_view_is_not_pinned() {
    let mut world = deployed(&hooks());
    let stale = world.parent.clone();
    world.version("2").run();
    world.parent = stale;
    assert_eq!((world.run(), world.web_image()), (vec![], &*image("2")));
}

#[test]
fn a_journal_that_begins_anew_can_run_jobs_before_its_switch() {
    for (adopted, jobs) in [("1", &["preUpgrade/migrate 1>2 with 2"][..]), ("2", &NO_JOBS)] {
        let mut world = deployed(&hooks());
        world.objects.retain(|(kind, _), _| kind != "ControllerRevision");
        assert_eq!(world.edit(&json!({"image": image("2"), "adopt": {"image": image(adopted)}})).run(), jobs);
        world.is("Deployed", "revision 2");
    }
}

#[test]
fn a_claim_tells_the_next_release_that_its_adopt_is_out_of_date() {
    let spec = with(hooks(), &json!({"adopt": {"image": image("1")}, "resources": [deployment("web"), claim("data")]}));
    let mut first = deployed(&spec);
    first.version("3").run();
    let left = with(
        first.get("PersistentVolumeClaim", "data").clone(),
        &json!({"metadata": {"labels": null, "ownerReferences": null}}),
    );
    let mut second = release(&spec);
    assert_eq!(second.put(left).version("3").is("Waiting", "lower than example.com/shop:3").run(), NO_JOBS);
}

#[test]
fn what_is_handed_over_is_checked_and_protected_before_any_job() {
    let mut world = deployed(&hooks());
    let ours = json!({"metadata": {"labels": {"controller-uid": "parent-uid"}}});
    world.put(with(deployment("more"), &json!({"spec": {"selector": {"matchLabels": {"a": "b"}}}}))).put(claim("data"));
    world
        .version("2")
        .edit(&json!({"resources": [deployment("web"), deployment("more"), claim("data")]}))
        .is("Waiting", "Label it");
    world.patch("Deployment", "more", &ours).patch("PersistentVolumeClaim", "data", &ours);
    assert_eq!(world.is("InvalidSpec", "spec.resources[1].spec.selector").run(), NO_JOBS);
    assert_eq!(world.get("PersistentVolumeClaim", "data")["metadata"]["ownerReferences"][0]["kind"], "Namespace");
}

#[test]
fn an_orphaning_deletion_waits_for_the_running_job_too() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let job = world.version("2").running_job().unwrap();
    let mut request = world.patch("Job", &job, &json!({"status": {"active": 1}})).delete_parent().wait(600).request();
    request["children"] = json!({});
    assert_eq!(world.answer(Route::Finalize, &request)["finalized"], false);
}

#[test]
fn a_foreground_deletion_that_is_not_yet_in_view_runs_no_install_again() {
    let mut world = release(&json!({"hooks": {"preInstall": [hook("create")]}}));
    let new = world.parent.clone();
    assert_eq!(world.run().len(), 1);
    for stale in [world.parent.clone(), new] {
        world.objects.clear();
        for _ in 0..10 {
            world.parent = stale.clone();
            world.sync();
        }
        assert!(world.names("Job").iter().all(|job| world.get("Job", job)["spec"]["suspend"] == true));
    }
}

#[test]
fn ready_waits_for_an_entry_that_a_spec_which_has_come_and_gone_may_have_made() {
    let mut world = deployed(&hooks());
    let before = world.objects.clone();
    let made = world.version("2").sync().names("ControllerRevision").pop().unwrap();
    // The cache has not seen that entry, and the spec is back at what is deployed.
    world.objects = before;
    world.refused = vec!["ControllerRevision"];
    world.version("1").is("Waiting", &format!("Recording a step in ControllerRevision {made}"));
    world.refused.clear();
    world.is("Deployed", "Running revision 1");
}
