//! When a Repository is news, which for one that retries depends on the time.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use terrace_notifier::decide::{
    answer::Answer,
    machine::{Action, Machine, Written},
    notice::Kind,
};

use crate::objects::{config, noon, object, only_notice, sighting};

fn minute(number: i64) -> Timestamp {
    noon() + SignedDuration::from_mins(number)
}

fn repository(holds: &str, reason: &str, since: i64) -> Value {
    let mut repository = object("Repository", "infra", holds, reason, "Git cannot fetch.");
    for condition in repository["status"]["conditions"].as_array_mut().unwrap() {
        condition["lastTransitionTime"] = json!(minute(since));
    }
    repository
}

fn started() -> Machine {
    let mut machine = Machine::new(config("{}"), "writer", BTreeMap::new(), noon());
    machine.list_begins(Kind::Repository);
    machine.list_ends(Kind::Repository, noon());
    machine
}

/// Drives the machine as far as `until`, only at the times that it asks for, and returns the titles that it sends.
fn told(machine: &mut Machine, until: Timestamp) -> Vec<String> {
    let mut titles = Vec::new();
    while let Some(now) = machine.wake_at().filter(|at| *at <= until) {
        loop {
            let actions = machine.actions(now);
            if actions.is_empty() {
                break;
            }
            for action in actions {
                match action {
                    Action::Write { page, .. } => machine.written(page, Written::Done("1".into()), now).unwrap(),
                    Action::Send { receiver, notice, .. } => {
                        titles.push(notice.title);
                        machine.answered(&receiver, &Answer::Delivered, now);
                    }
                    Action::GiveUp { cause, .. } => panic!("{cause}"),
                }
            }
        }
    }
    titles
}

#[test]
fn retrying_is_told_once_after_ten_minutes_although_the_status_stands_still() {
    let (mut machine, retrying) = (started(), sighting(&repository("Reconciling", "Retrying", 0)));
    machine.seen(&retrying, minute(0));
    assert_eq!(told(&mut machine, minute(9)), [""; 0]);
    assert_eq!(told(&mut machine, minute(11)), ["Repository shop/infra keeps failing"]);
    machine.seen(&retrying, minute(12));
    assert_eq!(told(&mut machine, minute(30)), [""; 0]);
    machine.seen(&sighting(&repository("Reconciling", "Retrying", 40)), minute(40));
    assert_eq!(told(&mut machine, minute(60)).len(), 1, "another outage is news again");
}

#[test]
fn retrying_is_not_told_of_a_repository_that_has_recovered_or_gone() {
    let retrying = sighting(&repository("Reconciling", "Retrying", 0));
    let after = |event: &dyn Fn(&mut Machine)| {
        let mut machine = started();
        machine.seen(&retrying, minute(0));
        event(&mut machine);
        told(&mut machine, minute(60))
    };
    assert_eq!(after(&|it| it.seen(&sighting(&repository("Ready", "Watching", 5)), minute(5))), [""; 0]);
    assert_eq!(after(&|it| it.deleted(&retrying, minute(5))), ["Repository shop/infra is deleted"]);
    let listed_without_it = |it: &mut Machine| {
        it.list_begins(Kind::Repository);
        it.list_ends(Kind::Repository, minute(5));
    };
    assert_eq!(after(&listed_without_it), [""; 0]);
}

#[test]
fn a_failure_is_news_again_for_another_folder_or_after_a_recovery() {
    let id = |since, folder: &str, message: &str| {
        let mut failed = repository("Stalled", "Failed", since);
        failed["status"]["problems"] = json!([{"folder": folder, "message": message}]);
        only_notice(&failed).id
    };
    assert_eq!(id(0, "envs/db", "Wrong."), id(0, "envs/db", "Wrong in another way."));
    assert_ne!(id(0, "envs/db", "Wrong."), id(0, "envs/net", "Wrong."));
    assert_ne!(id(0, "envs/db", "Wrong."), id(5, "envs/db", "Wrong."));
}
