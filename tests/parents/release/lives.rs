//! A Release that comes after another of its name, a status that is all that is left, and old values of `terrace.dev/run`.

use serde_json::{Value, json};

use super::{NO_JOBS, claim, deployed, deployment, hook, image, release, with};
use crate::world::World;

const RUN: &str = "terrace.dev/run";

fn hooks() -> Value {
    json!({"hooks": {"preInstall": [hook("create")], "preUpgrade": [hook("migrate"), hook("index")]}})
}

impl World {
    /// Puts a new Release with the same spec in its place, and leaves what `stays` as it would be without its owner.
    fn succeed(&mut self, stays: impl Fn(&Value) -> bool) -> &mut Self {
        self.objects.retain(|(kind, _), object| kind == "Namespace" || stays(object));
        for object in self.objects.values_mut() {
            object["metadata"]["ownerReferences"] = json!([]);
        }
        let uid = format!("{}-next", self.parent["metadata"]["uid"].as_str().unwrap());
        self.parent = with(
            self.parent.clone(),
            &json!({"metadata": {"uid": uid, "generation": 1, "deletionTimestamp": null}, "status": null}),
        );
        self
    }

    /// As `kubectl replace --force`: the garbage collector spares what has a second owner.
    pub(super) fn replace(&mut self) -> &mut Self {
        self.succeed(|object| object["metadata"]["ownerReferences"][0]["kind"] == "Namespace")
    }

    fn restore(&mut self) -> &mut Self {
        self.succeed(|object| object["kind"] != "Job")
    }

    fn hand_over(&mut self, kind: &str, name: &str) -> &mut Self {
        let uid = self.parent["metadata"]["uid"].clone();
        self.patch(kind, name, &json!({"metadata": {"labels": {"controller-uid": uid}}}))
    }

    /// As `terrace confirm`.
    pub(super) fn confirm(&mut self) -> &mut Self {
        for (kind, name) in self.objects.keys().filter(|(kind, _)| kind != "Namespace").cloned().collect::<Vec<_>>() {
            self.hand_over(&kind, &name);
        }
        self
    }

    fn forget(&mut self) -> &mut Self {
        self.objects.retain(|(kind, _), _| kind != "ControllerRevision");
        self
    }
}

#[test]
fn a_replaced_release_runs_nothing_until_a_person_says_what_became_of_the_data() {
    let replaced = || {
        let mut world = deployed(&hooks());
        world.replace().version("2").golden("earlier-journal").is("Waiting", "with the data at example.com/shop:1.");
        assert_eq!(world.response["children"], json!([]));
        world
    };
    let upgrade = ["preUpgrade/migrate 1>2 with 2", "preUpgrade/index 1>2 with 2"];
    assert_eq!(replaced().confirm().golden("journal-handed-over").run(), upgrade);
    assert_eq!(replaced().edit(&json!({"adopt": {"image": image("1")}})).run(), upgrade);
    // This could be left from before a downgrade.
    replaced().edit(&json!({"adopt": {"image": image("2")}})).is("Waiting", "could repeat or skip a migration");
    assert_eq!(replaced().forget().run(), ["preInstall/create >2 with 2"]);
}

#[test]
fn a_release_that_has_only_taken_on_earlier_data_does_not_install_when_its_journal_is_lost() {
    for is_heir in [false, true] {
        let mut world = release(&with(hooks(), &json!({"image": image("2"), "adopt": {"image": image("1")}})));
        // The change is in the journal, and no Job of it ever appears.
        world.refused = vec!["Job"];
        world.settle().edit(&json!({"adopt": null, "suspend": true})).settle();
        if is_heir {
            world.replace().confirm().settle();
        }
        world.refused.clear();
        // The entries go one by one, so the journal is damaged before it is gone.
        let first = world.names("ControllerRevision").remove(0);
        world.remove("ControllerRevision", &first).is("Failed", "is gone");
        world.forget().settle().edit(&json!({"suspend": null}));
        assert_eq!(world.is("Waiting", "journal is gone").run(), NO_JOBS);
        let upgrade = ["preUpgrade/migrate 1>2 with 2", "preUpgrade/index 1>2 with 2"];
        assert_eq!(world.edit(&json!({"adopt": {"image": image("1")}})).run(), upgrade);
    }
}

#[test]
fn a_restored_release_that_is_seen_before_its_journal_runs_nothing() {
    for hooks in [hooks(), json!({"hooks": {"postInstall": [hook("seed")]}})] {
        let mut world = deployed(&hooks);
        world.restore().remove("Deployment", "web");
        let restored = world.objects.clone();
        let entries = world.names("ControllerRevision");
        world.forget().sync();
        assert_eq!(world.names("ControllerRevision").len(), 1);
        // One cache holds all entries, in order, so the restored ones are in view once the new one is.
        world.objects.extend(restored);
        world.golden("false-start").is("Waiting", "An earlier Release of this name has left a journal");
        assert_eq!(world.names("ControllerRevision"), entries);
        assert!(world.names("Job").is_empty() && !world.has("Deployment", "web"));
        assert_eq!(world.confirm().run(), NO_JOBS);
        world.is("Deployed", "");
    }
}

#[test]
fn a_journal_is_carried_on_through_any_number_of_lives_and_generations_begin_again() {
    let mut world = deployed(&with(hooks(), &json!({"hooks": {"preDowngrade": [hook("revert")]}})));
    for version in 2..5 {
        world.edit(&json!({"timeout": "1m"})).edit(&json!({"timeout": "2m"})).version(&version.to_string()).run();
        assert_eq!(world.restore().is("Waiting", "terrace confirm release/shop -n prod").confirm().run(), NO_JOBS);
        world.is("Deployed", &format!("revision {version} "));
    }
    assert_eq!(world.version("3").run(), ["preDowngrade/revert 4>3 with 4"]);
}

#[test]
fn the_latest_of_several_journals_counts() {
    let mut world = deployed(&hooks());
    for version in 2..6 {
        world.replace().edit(&json!({"adopt": {"image": image(&(version - 1).to_string())}}));
        assert_eq!(world.version(&version.to_string()).run().len(), 2);
    }
    world.replace().is("Waiting", "with the data at example.com/shop:5.");
}

#[test]
fn a_journal_that_is_handed_over_only_in_part_is_not_followed() {
    for first in 0..2 {
        let mut world = deployed(&hooks());
        world.version("2").run();
        let entries = world.restore().names("ControllerRevision");
        let before = world.hand_over("ControllerRevision", &entries[first]).objects.clone();
        assert_eq!(world.golden("journal-half-handed-over").is("Waiting", &entries[1 - first]).objects, before);
        assert_eq!(world.confirm().run(), NO_JOBS);
        world.is("Deployed", "revision 2");
    }
}

#[test]
fn an_adopt_that_was_left_in_the_spec_repeats_nothing() {
    // Tags like these have no order.
    for (adopt, next) in
        [(json!({"install": true}), "2"), (json!({"image": image("1")}), "2"), (json!({"image": image("1")}), "f00d")]
    {
        for end in ["Complete", "Failed"] {
            let mut world = deployed(&with(hooks(), &json!({"adopt": adopt})));
            world.version(next).end_job(end);
            world.run();
            assert_eq!(world.replace().is("Waiting", "is not followed").run(), NO_JOBS);
        }
    }
}

#[test]
fn a_claim_that_was_migrated_is_not_installed_over() {
    let migrated =
        with(claim("data"), &json!({"metadata": {"annotations": {"terrace.dev/migrated-to": image("f00d")}}}));
    for (adopt, words) in [
        (json!({"install": true}), "the annotation terrace.dev/migrated-to of PersistentVolumeClaim data"),
        (json!({"image": image("beef")}), "is not example.com/shop:f00d"),
    ] {
        let mut world =
            release(&with(hooks(), &json!({"adopt": adopt, "resources": [deployment("web"), claim("data")]})));
        assert_eq!(world.put(migrated.clone()).golden("install-over-migrated").is("Waiting", words).run(), NO_JOBS);
    }
}

#[test]
fn a_release_without_hooks_has_nothing_to_repeat_and_need_not_wait() {
    let mut world = deployed(&json!({}));
    world.replace().version("2").run();
    world.is("Deployed", "shop:2").replace().version("1").is("Waiting", "with the data at example.com/shop:2");
}

#[test]
fn each_job_that_a_restored_change_still_owes_waits_for_a_word() {
    let mut world = deployed(&with(hooks(), &json!({"hooks": {"postUpgrade": [hook("tidy")]}})));
    world.version("2").running_job().unwrap();
    world.restore().confirm().golden("restored-in-mid-change");
    for hook in ["preUpgrade/migrate", "preUpgrade/index"] {
        assert_eq!(world.wait(60).run(), NO_JOBS);
        let job = world.is("Failed", hook).status()["target"]["job"].as_str().unwrap().to_string();
        world.annotate("terrace.dev/succeeded", &job);
    }
    assert_eq!(world.wait(60).run(), NO_JOBS);
    world.is("Failed", "postUpgrade/tidy was not started").annotate(RUN, "again").wait(60);
    assert_eq!(world.run(), ["postUpgrade/tidy 1>2 with 2"]);
}

#[test]
fn a_hook_that_had_failed_in_the_backup_runs_again_for_a_retry_but_not_for_a_mended_spec() {
    let restored = || {
        let mut world = deployed(&hooks());
        world.version("2").end_job("Failed");
        world.is("Failed", "").restore().confirm().is("Failed", "");
        world
    };
    let mended = with(hook("migrate"), &json!({"job": {"backoffLimit": 1}}));
    let mut world = restored();
    assert_eq!(world.edit(&json!({"hooks": {"preUpgrade": [mended]}})).run(), NO_JOBS);
    world.is("Failed", "preUpgrade/migrate was not started");

    let mut world = restored();
    assert_eq!(world.annotate(RUN, "again").run(), ["preUpgrade/migrate 1>2 with 2"]);
    world.is("Failed", "preUpgrade/index was not started");
}

#[test]
fn a_journal_that_was_carried_on_and_is_then_lost_leaves_its_job_waited_for() {
    let mut world = deployed(&hooks());
    let job = world.restore().confirm().is("Deployed", "").version("2").running_job().unwrap();
    world.forget().edit(&json!({"adopt": {"image": image("1")}})).is("Waiting", &format!("Job {job} to end"));
}

#[test]
fn a_claim_contradicts_an_old_adopt_after_the_journal_is_lost_too() {
    let more = json!({"adopt": {"image": image("1")}, "resources": [deployment("web"), claim("data")]});
    let mut world = deployed(&with(with(hooks(), &more), &json!({"onFailure": "Rollback"})));
    world.version("2").end_job("Complete");
    world.end_job("Complete");
    world.exceed_deadline().roll_out().is("RolledBack", "");
    assert_eq!(world.forget().is("Waiting", "is lower than example.com/shop:2").run(), NO_JOBS);
}

#[test]
fn a_job_contradicts_an_old_adopt_although_the_workloads_still_run_that_version() {
    let mut world = deployed(&with(hooks(), &json!({"adopt": {"image": image("1")}})));
    world.version("2").end_job("Complete");
    world.end_job("Failed");
    assert_eq!(world.is("Failed", "").forget().is("Waiting", "has begun to take the data on").run(), NO_JOBS);
    world.objects.retain(|(kind, _), _| kind != "Job");
    assert_eq!(world.run().len(), 2);
}

#[test]
fn a_journal_that_is_overruled_for_one_release_still_stops_the_next() {
    let mut world = deployed(&hooks());
    let needs = json!({"image": image("2"), "adopt": {"image": image("2")}, "needs": [{"secret": "late"}]});
    world.replace().edit(&needs).is("Waiting", "is not followed");
    let overruled = json!({"metadata": {"annotations": {"terrace.dev/confirmed": world.parent["metadata"]["uid"]}}});
    for entry in world.names("ControllerRevision") {
        world.patch("ControllerRevision", &entry, &overruled);
    }
    world.is("Waiting", "Secret late").succeed(|_| true).is("Waiting", "is not followed");
}

#[test]
fn a_journal_from_before_they_outlived_their_release_gets_an_entry_that_does() {
    let mut world = deployed(&hooks());
    for entry in world.names("ControllerRevision") {
        let passing = json!({"metadata": {"labels": {"terrace.dev/journal": null}, "ownerReferences": null}});
        world.patch("ControllerRevision", &entry, &passing);
    }
    let ready = world.status()["conditions"].clone();
    assert_eq!(world.golden("journal-not-lasting").sync().status()["conditions"], ready);
    world.settle().replace().is("Waiting", "with --image");
    assert_eq!(world.edit(&json!({"adopt": {"image": image("1")}})).run(), NO_JOBS);
    world.is("Deployed", "");
}

#[test]
fn a_status_or_the_label_of_a_restore_is_sign_enough() {
    let mut world = deployed(&with(hooks(), &json!({"adopt": {"install": true}})));
    world.objects.retain(|(kind, _), _| kind == "Namespace");
    assert_eq!(world.edit(&json!({"suspend": true})).golden("only-status-left").run(), NO_JOBS);
    assert_eq!(world.edit(&json!({"suspend": false})).run(), NO_JOBS);
    assert_eq!(world.is("Waiting", "journal is gone").status()["current"]["image"], image("1"));
    assert_eq!(world.edit(&json!({"adopt": {"install": null, "image": image("1")}})).run(), NO_JOBS);
    world.is("Deployed", "");

    let mut world = release(&hooks());
    world.parent["metadata"]["labels"]["velero.io/restore-name"] = "nightly".into();
    assert_eq!(world.is("Waiting", "restored without its journal").run(), NO_JOBS);
}

#[test]
fn only_a_value_that_the_annotation_has_never_had_is_a_retry() {
    let mut world = deployed(&hooks());
    // This one is seen only while nothing has failed.
    world.annotate(RUN, "one").is("Deployed", "").annotate(RUN, "two").version("2").end_job("Failed");
    world.is("Failed", "").annotate(RUN, "three").end_job("Failed");
    for value in ["one", "two", "three", "one"] {
        assert_eq!(world.is("Failed", "").annotate(RUN, value).golden("run-reverted").run(), NO_JOBS);
    }
    assert_eq!(world.restore().confirm().annotate(RUN, "two").run(), NO_JOBS);
    // One that comes while the Release is suspended is not used up.
    world.edit(&json!({"suspend": true})).annotate(RUN, "four").is("Suspended", "");
    assert_eq!(world.edit(&json!({"suspend": null})).run(), ["preUpgrade/migrate 1>2 with 2"]);
}

#[test]
fn a_new_journal_knows_the_values_that_the_earlier_one_has_seen() {
    let mut world = deployed(&hooks());
    world.annotate(RUN, "one").is("Deployed", "").annotate(RUN, "two").is("Deployed", "");
    world.replace().edit(&json!({"adopt": {"image": image("1")}})).run();
    world.version("2").end_job("Failed");
    assert_eq!(world.is("Failed", "").annotate(RUN, "one").run(), NO_JOBS);
    assert_eq!(world.annotate(RUN, "three").run().len(), 2);
}

#[test]
fn a_word_of_success_that_was_left_behind_is_not_about_a_later_job_of_that_name() {
    let name = deployed(&hooks()).version("2").running_job().unwrap();
    let mut world = deployed(&hooks());
    world.annotate("terrace.dev/succeeded", &name).version("2").end_job("Failed");
    assert_eq!(world.is("Failed", "preUpgrade/migrate").run(), NO_JOBS);
    assert!(!world.has("Job", &name));
}

#[test]
fn the_next_release_knows_how_the_job_ended_that_a_deletion_has_waited_for() {
    let deleted = |condition: &str| {
        let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
        let job = world.version("2").running_job().unwrap();
        world.patch("Job", &job, &json!({"status": {"active": 1}})).delete_parent().wait(600).end_job(condition);
        assert_eq!(world.golden("deleted-after-job").sync().response["finalized"], false);
        assert_eq!(world.sync().response["finalized"], true);
        world.parent["metadata"]["deletionTimestamp"] = Value::Null;
        world.replace();
        world
    };
    assert_eq!(deleted("Complete").is("Waiting", "with the data at example.com/shop:2").confirm().run(), NO_JOBS);
    deleted("Failed").confirm().is("Failed", "of the hook preUpgrade/migrate failed");
}

#[test]
fn a_deletion_does_not_wait_for_ever_for_an_entry_that_cannot_be_written() {
    let mut world = deployed(&hooks());
    let job = world.version("2").running_job().unwrap();
    world.patch("Job", &job, &json!({"status": {"active": 1}})).delete_parent().end_job("Complete");
    world.refused = vec!["ControllerRevision"];
    assert_eq!(world.wait(29).sync().response["finalized"], false);
    assert_eq!(world.wait(1).sync().response["finalized"], true);
}

#[test]
fn what_a_later_terrace_has_put_into_the_state_is_written_back() {
    let mut world = deployed(&hooks());
    for entry in world.names("ControllerRevision") {
        world.patch("ControllerRevision", &entry, &json!({"data": {"state": {"addedLater": 1}}}));
    }
    world.version("2").run();
    let entries = world.names("ControllerRevision");
    assert!(entries.iter().all(|entry| world.get("ControllerRevision", entry)["data"]["state"]["addedLater"] == 1));
}
