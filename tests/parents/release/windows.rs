//! `windows`. Every story begins at midnight UTC, in a window that closes an hour later and opens again the next night.

use serde_json::{Value, json};
use terrace_core::api::signature::{Deed, Signature};

use super::{
    NO_JOBS, config_map, deployed, deployment, hook, image,
    needs::{outputs, parent},
    release,
};
use crate::world::{NAMESPACE, World, core, text, with};

pub(super) const OPENS: &str = "2026-01-02T00:00:00Z";
pub(super) const HELD: &str = "waits for a window, which opens at 2026-01-02T00:00:00Z. To begin it before that, run \
                               `terrace open-window release/shop -n prod`.";
const UPGRADE: [&str; 2] = ["preUpgrade/migrate 1>2 with 2", "postUpgrade/clean 1>2 with 2"];

pub(super) fn at_night(more: &Value) -> Value {
    with(json!({"windows": [{"start": "01:00", "end": "02:00", "timeZone": "Europe/Berlin"}]}), more)
}

fn with_hooks(more: &Value) -> Value {
    at_night(&with(json!({"hooks": {"preUpgrade": [hook("migrate")], "postUpgrade": [hook("clean")]}}), more))
}

impl World {
    fn at(&mut self, time: &str) -> &mut Self {
        self.now = time.parse().unwrap();
        self
    }

    pub(super) fn just_before_closing(&mut self) -> &mut Self {
        self.at("2026-01-01T00:59:59Z")
    }

    pub(super) fn after_closing(&mut self) -> &mut Self {
        self.at("2026-01-01T01:00:00Z")
    }

    pub(super) fn next_night(&mut self) -> &mut Self {
        self.at(OPENS)
    }

    /// As `terrace open-window`, for ten minutes.
    pub(super) fn open_window_as(&mut self, name: &str) -> &mut Self {
        let until = self.now + jiff::SignedDuration::from_mins(10);
        let signature = Signature { subject: until.to_string(), name: name.into() };
        let value = signature.value(text(&self.parent["metadata"]["uid"]));
        self.annotate(Deed::OpenWindow.annotation(), &value)
    }

    fn wakes_in(&mut self) -> f64 {
        self.settle().response["resyncAfterSeconds"].as_f64().unwrap().round()
    }
}

#[test]
fn an_install_waits_for_the_window_and_writes_nothing_before() {
    let mut world = release(&at_night(&json!({"resources": [deployment("web"), config_map("settings", "a")]})));
    world.after_closing().golden("install-outside-a-window").is("Waiting", HELD);
    assert_eq!((world.objects.len(), &world.status()["nextWindow"]), (1, &json!(OPENS)));
    assert!((world.wakes_in() - 23.0 * 3600.0).abs() <= 1.0);
    world.next_night().run();
    assert_eq!(world.is("Deployed", "").status()["nextWindow"], Value::Null);
    assert!((world.wakes_in() - 3600.0).abs() <= 1.0);
    assert_eq!(world.after_closing().is("Deployed", "").status()["nextWindow"], OPENS);
}

#[test]
fn an_upgrade_waits_while_what_runs_is_looked_after_and_can_be_taken_back() {
    let mut world = deployed(&with_hooks(&json!({})));
    assert_eq!(world.after_closing().version("2").golden("upgrade-outside-a-window").run(), NO_JOBS);
    assert_eq!(world.remove("Deployment", "web").is("Waiting", HELD).web_image(), image("1"));
    world.version("1").roll_out().is("Deployed", "revision 1");
    assert_eq!(world.version("2").settle().next_night().golden("window-opens").run(), UPGRADE);
    assert_eq!(world.is("Deployed", "revision 2").status()["history"][0]["windowOpenedBy"], Value::Null);
}

#[test]
fn an_edit_of_the_windows_alone_is_no_change() {
    let mut world = deployed(&with_hooks(&json!({"windows": null})));
    let before = world.objects.clone();
    world.after_closing().edit(&at_night(&json!({}))).is("Deployed", "revision 1");
    assert_eq!((&world.objects, &world.status()["nextWindow"]), (&before, &json!(OPENS)));
}

#[test]
fn a_person_opens_a_window_for_a_while_and_the_history_names_them() {
    let mut world = deployed(&with_hooks(&json!({})));
    world.after_closing().version("2").settle().open_window_as("ada").golden("window-opened-by-a-person").settle();
    assert_eq!(world.wait(600).run(), UPGRADE);
    assert_eq!(world.is("Deployed", "").status()["history"][0]["windowOpenedBy"], "ada");
    world.version("3").is("Waiting", HELD);
}

#[test]
fn a_change_that_has_begun_is_seen_through_and_a_later_edit_waits() {
    let mut world = deployed(&with_hooks(&json!({"resources": [deployment("web"), config_map("old", "")]})));
    world.just_before_closing().edit(&json!({"image": image("2"), "resources": [deployment("web")]})).settle();
    assert_eq!(world.after_closing().version("3").golden("edited-after-the-window-during-a-job").run(), UPGRADE);
    assert_eq!(world.is("Waiting", HELD).web_image(), image("2"));
    assert!(!world.has("ConfigMap", "old") && world.status()["history"][0]["result"] == "Deployed");
}

#[test]
fn a_change_that_was_only_accepted_in_a_window_waits_for_the_next() {
    let mut world = deployed(&with_hooks(&json!({})));
    world.edit(&json!({"image": image("2"), "needs": [{"secret": "tls"}]})).is("Waiting", "Secret tls");
    assert_eq!(world.after_closing().put(core("Secret", "tls")).golden("needs-met-after-the-window").run(), NO_JOBS);
    assert_eq!(world.is("Waiting", HELD).next_night().run(), UPGRADE);

    let mut world = deployed(&with_hooks(&json!({})));
    world.version("2").sync().edit(&json!({"suspend": true})).is("Suspended", "");
    assert_eq!(world.after_closing().edit(&json!({"suspend": false})).run(), NO_JOBS);
    assert_eq!(world.is("Waiting", HELD).next_night().run(), UPGRADE);
}

#[test]
fn a_first_job_that_has_not_started_when_the_window_closes_is_given_up() {
    let mut world = deployed(&with_hooks(&json!({})));
    assert_eq!(world.just_before_closing().version("2").sync().sync().names("Job").len(), 1);
    world.after_closing().golden("window-closes-before-the-first-job").is("Waiting", HELD);
    assert_eq!(world.names("Job"), NO_JOBS);
    assert_eq!(world.next_night().run(), UPGRADE);
}

#[test]
fn a_retry_waits_and_the_failure_stays_in_sight() {
    let mut world = deployed(&with_hooks(&json!({})));
    world.version("2").end_job("Failed");
    world.settle().after_closing().is("Failed", "").annotate("terrace.dev/run", "1").golden("retry-outside-a-window");
    assert_eq!(world.is("Waiting", HELD).is("Waiting", "preUpgrade/migrate failed").run(), NO_JOBS);
    assert_eq!(world.next_night().run(), UPGRADE);
}

#[test]
fn a_rollback_belongs_to_its_change_unless_it_is_asked_for_afterwards() {
    let mut world = deployed(&at_night(&json!({"onFailure": "Rollback"})));
    world.just_before_closing().version("2").exceed_deadline().run();
    assert_eq!(world.is("RolledBack", "").web_image(), image("1"));

    let mut world = deployed(&at_night(&json!({})));
    world.just_before_closing().version("2").exceed_deadline().is("Failed", "");
    assert_eq!(world.edit(&json!({"onFailure": "Rollback"})).is("Waiting", HELD).web_image(), image("2"));
    world.open_window_as("ada").run();
    assert_eq!(world.is("RolledBack", "").status()["history"][0]["windowOpenedBy"], "ada");
}

#[test]
fn new_outputs_restart_no_pod_outside_a_window() {
    let mut world = release(&at_night(&json!({"needs": [{"stack": "db"}]})));
    world.put(parent("Stack", "db", "Applied")).put(outputs("a")).run();
    let before = world.get("Deployment", "web").clone();
    assert_eq!(*world.after_closing().put(outputs("b")).is("Waiting", HELD).get("Deployment", "web"), before);
    world.next_night().run();
    assert_ne!(world.is("Deployed", "revision 2").get("Deployment", "web")["spec"], before["spec"]);
}

#[test]
fn a_deletion_waits_unless_it_takes_nothing_or_cannot_be_held() {
    let deleted = || {
        let mut world = deployed(&at_night(&json!({})));
        world.after_closing().delete_parent();
        world
    };
    let is_let_go = |world: &mut World| world.settle().response["finalized"] == true;
    let mut world = deleted();
    assert!(!is_let_go(world.golden("deleted-outside-a-window").is("Waiting", HELD)) && world.has("Deployment", "web"));
    assert!(is_let_go(world.next_night()));

    let going = json!({"metadata": {"deletionTimestamp": "2026-01-01T01:00:00Z"}});
    assert!(is_let_go(deleted().patch("Namespace", NAMESPACE, &going)));
    for finalizer in ["orphan", "foregroundDeletion"] {
        let mut world = deleted();
        world.parent["metadata"]["finalizers"] = json!([finalizer]);
        assert!(is_let_go(&mut world));
    }
    assert!(is_let_go(release(&at_night(&json!({}))).after_closing().settle().delete_parent()));
}

#[test]
fn a_window_that_cannot_be_read_is_never_open() {
    let mut world = deployed(&with_hooks(&json!({})));
    let misspelt = json!([{"start": "00:00", "end": "24:00", "timeZone": "Europe/Berln"}]);
    world.edit(&json!({"image": image("2"), "windows": misspelt})).golden("invalid-window");
    assert_eq!(world.is("InvalidSpec", "spec.windows[0].timeZone").run(), NO_JOBS);
    assert_eq!(world.delete_parent().is("InvalidSpec", "spec.windows[0].timeZone").response["finalized"], false);
    world.edit(&at_night(&json!({"image": "not an image"}))).after_closing().is("Waiting", HELD);
}

#[test]
fn a_window_goes_by_the_clock_on_the_wall_when_that_changes() {
    // On 29 March 2026, Berlin's clocks go from 02:00 to 03:00, at 01:00 UTC.
    let mut world = deployed(&json!({"windows": [{"start": "01:00", "end": "04:00", "timeZone": "Europe/Berlin"}]}));
    world.at("2026-03-29T02:00:00Z").version("2").is("Waiting", "opens at 2026-03-29T23:00:00Z");
    world.at("2026-03-29T23:00:00Z").is("RollingOut", "revision 2");
}
