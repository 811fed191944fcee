//! The ledger's format and size, and the cases in which a notice is given up.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use terrace_notifier::decide::{
    answer::Answer,
    config::Config,
    ledger::{OUTBOX_BYTES, PAGES, Page, page_of},
    machine::{Action, Machine, PATIENCE, Stored, Written},
    notice::{Kind, Notice},
};

use crate::objects::{config, ending, held, noon, object, run, sighting};

const ONE_RECEIVER: &str = "{receivers: [{name: ops, format: Slack}], routes: [{to: [ops]}]}";

/// A machine whose writes all succeed.
struct Desk {
    machine: Machine,
    now: Timestamp,
    pages: BTreeMap<usize, String>,
    delivered: Vec<(String, Notice)>,
    losses: Vec<String>,
}

impl Desk {
    fn new(config: Config, pages: BTreeMap<usize, String>) -> Self {
        let stored = |text: &String| Stored { page: Page::read(text).unwrap(), version: "1".into() };
        let stored = pages.iter().map(|(page, text)| (*page, stored(text))).collect();
        let mut machine = Machine::new(config, "writer", stored, noon());
        machine.kind_is_absent(Kind::Stack, noon());
        Self { machine, now: noon(), pages, delivered: Vec::new(), losses: Vec::new() }
    }

    fn see(&mut self, object: &Value) {
        self.machine.seen(&sighting(object), self.now);
    }

    /// `answer` is that of the receiver `ops`.
    fn run_for(&mut self, time: SignedDuration, answer: impl Fn(&Notice) -> Answer) {
        let end = self.now + time;
        loop {
            let actions = self.machine.actions(self.now);
            if actions.is_empty() {
                let Some(next) = self.machine.wake_at().filter(|next| *next <= end) else { return };
                self.now = next;
            }
            for action in actions {
                match action {
                    Action::Write { page, text, .. } => {
                        self.pages.insert(page, text);
                        self.machine.written(page, Written::Done("1".into()), self.now).unwrap();
                    }
                    Action::Send { receiver, notice, .. } => {
                        let answer = if receiver == "ops" { answer(&notice) } else { Answer::Delivered };
                        self.machine.answered(&receiver, &answer, self.now);
                        if answer == Answer::Delivered {
                            self.delivered.push((receiver, *notice));
                        }
                    }
                    Action::GiveUp { receiver, notice, cause } => {
                        self.losses.push(format!("{receiver} {}: {cause}", notice.facts.plan.unwrap()));
                    }
                }
            }
        }
    }

    fn texts(&self, receiver: &str) -> Vec<&str> {
        self.delivered.iter().filter(|(to, _)| to == receiver).map(|(_, notice)| notice.text.as_str()).collect()
    }
}

const MINUTE: SignedDuration = SignedDuration::from_mins(1);

/// `ledger-1.json` is never renewed. It also pins the ids: if they changed, an upgrade would repeat every notice.
fn stored_sample() -> BTreeMap<usize, String> {
    [(page_of("uid-db"), include_str!("ledger-1.json").into())].into()
}

#[test]
fn a_page_of_version_1_is_delivered_after_its_wait_and_its_marks_still_count() {
    assert_eq!(page_of("uid-db"), 62);
    let mut desk = Desk::new(config(ONE_RECEIVER), stored_sample());
    desk.see(&held("db", "plan-1", "Held again."));
    desk.run_for(MINUTE, |_| Answer::Delivered);
    assert_eq!(desk.delivered, []);
    desk.run_for(MINUTE * 10, |_| Answer::Delivered);
    assert_eq!((desk.texts("ops"), desk.delivered.len()), (vec!["Held."], 1));
}

#[test]
fn a_first_start_in_the_middle_of_an_upgrade_does_not_tell_of_the_revision_before() {
    let mut desk = Desk::new(config(ONE_RECEIVER), BTreeMap::new());
    let mut release = object("Release", "web", "Reconciling", "RollingOut", "");
    let [first, second] = [1, 2].map(|revision| ending(revision, "Upgrade", "Deployed", ""));
    release["status"]["history"] = json!([first]);
    release["status"]["awaitsWrite"] = true.into();
    desk.machine.list_begins(Kind::Release);
    desk.see(&release);
    desk.machine.list_ends(Kind::Release, noon());
    release["status"] = json!({"history": [second, first]});
    desk.see(&release);
    desk.run_for(MINUTE, |_| Answer::Delivered);
    assert_eq!(desk.texts("ops"), ["Upgrade to revision 2 (shop:2)."]);
}

#[test]
fn a_notifier_that_has_been_replaced_sends_nothing_that_is_due() {
    let mut desk = Desk::new(config(ONE_RECEIVER), stored_sample());
    desk.run_for(MINUTE, |_| Answer::Delivered);
    let due = noon() + MINUTE * 10;
    let [Action::Write { page, .. }] = desk.machine.actions(due)[..] else { panic!("it must first claim the notice") };
    let rivals = Stored { page: Page::read(&stored_sample()[&page]).unwrap(), version: "2".into() };
    assert!(desk.machine.written(page, Written::Conflict(Some(rivals)), due).is_err());
}

#[test]
fn a_page_that_cannot_be_read_says_what_to_do() {
    assert!(Page::read(r#"{"version": 2, "marks": 7}"#).unwrap_err().contains("it has version 2"));
    for damaged in ["", "{}", r#"{"version": 1}"#] {
        assert!(Page::read(damaged).unwrap_err().contains("Delete it"), "{damaged}");
    }
}

#[test]
fn a_receiver_that_is_taken_out_of_the_configuration_loses_its_notices() {
    let mut desk = Desk::new(Config::default(), stored_sample());
    desk.run_for(MINUTE, |_| Answer::Delivered);
    assert_eq!(desk.losses, ["ops plan-1: it is no longer configured"]);
    assert!(desk.pages[&page_of("uid-db")].contains(r#""outbox":[]"#));
}

#[test]
fn a_refused_notice_makes_way_for_the_next_and_an_event_says_so() {
    let mut desk = Desk::new(config(ONE_RECEIVER), BTreeMap::new());
    desk.see(&held("db", "plan-1", "Bad."));
    desk.see(&held("db", "plan-2", "Good."));
    desk.run_for(MINUTE, |notice| Answer::of_http(if notice.text == "Bad." { 400 } else { 200 }, None, noon()));
    assert_eq!(desk.texts("ops"), ["Good."]);
    assert_eq!(desk.losses, ["ops plan-1: it answered with HTTP 400"]);
    let warning =
        "The receiver ops was not told that Stack shop/db has a plan to approve, because it answered with HTTP 400.";
    assert_eq!(desk.texts("Events"), ["Bad.", "Good.", warning]);
}

#[test]
fn a_revoked_url_is_tried_until_patience_ends() {
    let mut desk = Desk::new(config(ONE_RECEIVER), BTreeMap::new());
    desk.see(&held("db", "plan-1", "Held."));
    desk.run_for(PATIENCE - MINUTE, |_| Answer::of_http(404, None, noon()));
    assert_eq!(desk.losses.len(), 0);
    desk.run_for(MINUTE * 11, |_| Answer::of_http(404, None, noon()));
    assert_eq!(desk.losses, ["ops plan-1: it answered with HTTP 404, so its URL may be wrong or revoked"]);
}

#[test]
fn a_full_page_drops_its_oldest_notices() {
    let mut desk = Desk::new(config(&ONE_RECEIVER.replacen('{', "{events: false, ", 1)), BTreeMap::new());
    for number in 0..150 {
        desk.see(&held("db", &format!("plan-{number}"), &"\"".repeat(2000)));
    }
    desk.run_for(MINUTE, |_| Answer::away("down"));
    assert!(desk.pages[&page_of("uid-db")].len() < OUTBOX_BYTES + 2000);
    assert_eq!(desk.losses[0], "ops plan-0: the ledger is full of newer notices");
    desk.run_for(MINUTE * 10, |_| Answer::Delivered);
    assert_eq!(desk.delivered.len() + desk.losses.len(), 150);
    assert_eq!(desk.delivered.last().unwrap().1.facts.plan.as_deref(), Some("plan-149"));
}

#[test]
fn twice_ten_thousand_objects_with_long_histories_fit_beside_a_full_outbox() {
    let uids: Vec<String> = (0..20_000).map(|number| format!("{number:036}")).collect();
    let mut counts = [0; PAGES];
    for uid in &uids {
        counts[page_of(uid)] += 1;
    }
    let fullest = (0..PAGES).max_by_key(|page| counts[*page]).unwrap();
    let mut desk = Desk::new(config("events: false"), BTreeMap::new());
    for uid in uids.iter().filter(|uid| page_of(uid) == fullest) {
        let mut stack = object("Stack", "db", "Ready", "Applied", "");
        stack["metadata"]["uid"] = uid.as_str().into();
        for first in [0, 20, 40, 60] {
            let runs = (first..first + 20).map(|number| run(number, "Applied", Some(&format!("plan-{number}"))));
            stack["status"]["history"] = runs.collect();
            desk.see(&stack);
        }
    }
    desk.run_for(MINUTE, |_| Answer::Delivered);
    let bytes = desk.pages[&fullest].len();
    assert!((250_000..300_000).contains(&bytes) && bytes + OUTBOX_BYTES < 1 << 20, "{bytes}");
}
