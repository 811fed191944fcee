//! A Stack plans at any time, and applies only in a window.

use jiff::{SignedDuration, Timestamp};

use super::{Backend, account, log_groups, own_name};
use crate::{
    cli_change::terrace,
    releases::windows::closed,
    support::{modules::*, *},
};

fn a_window_is_opened(backend: Backend) {
    let (space, aws, spec) = account("window", backend);
    let more = json!({"windows": closed(), "deletionPolicy": "Destroy"});
    let stack = space.stack("app", with(with(inline(&log_groups(&[("main", 7)])), spec), more));
    let status = stack.says("Waiting", "terrace open-window");
    assert!(status.message().contains(status["nextWindow"].as_str().unwrap()), "{}", *status);
    assert_eq!((&status["plan"]["add"], aws.retention("main")), (&json!(1), Value::Null));

    terrace(&space, "open-window app").ends(0, "may start changes until");
    assert_eq!(stack.is("Applied")["history"][0]["windowOpenedBy"], own_name());
    terrace(&space, "open-window app --for 0s").ends(0, "keeps to its windows again");

    stack.delete("background").says("Waiting", "terrace open-window");
    assert_eq!(aws.retention("main"), json!(7));
    terrace(&space, "open-window app").ends(0, "");
    stack.is_gone();
    assert_eq!(aws.retention("main"), Value::Null);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_person_opens_a_window_and_the_history_says_so_on_s3() {
    a_window_is_opened(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_person_opens_a_window_and_the_history_says_so_in_a_secret() {
    a_window_is_opened(Backend::Default);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_is_applied_when_its_window_opens() {
    let space = Space::new("window-opens");
    let unreadable = json!([{"start": "00:00", "end": "23:59", "timeZone": "Europe/Berlim"}]);
    let stack = space.stack("app", with(inline(VALUE), json!({"windows": unreadable})));
    stack.says("InvalidSpec", "spec.windows[0].timeZone");

    let opens = Timestamp::from_second((Timestamp::now().as_second() + 90) / 60 * 60).unwrap();
    let time = |at: Timestamp| at.in_tz("Asia/Kathmandu").unwrap().strftime("%H:%M").to_string();
    let window =
        json!({"start": time(opens), "end": time(opens + SignedDuration::from_hours(1)), "timeZone": "Asia/Kathmandu"});
    assert_eq!(stack.edit(json!({"windows": [window]})).says("Waiting", "window")["nextWindow"], json!(opens));
    let started: Timestamp = serde_json::from_value(stack.is("Applied")["history"][0]["startedAt"].clone()).unwrap();
    assert!(started >= opens, "{started}");
}

#[test]
#[ignore = "needs the test cluster"]
fn an_approval_that_waits_for_a_window_is_shown_and_can_be_withdrawn() {
    let space = Space::new("window-approval");
    let asking = json!({"windows": closed(), "policy": {"rules": [{"actions": ["create"], "then": "Ask"}]}});
    let stack = space.stack("app", with(inline(VALUE), asking));
    let held = stack.is("AwaitingApproval");
    terrace(&space, &format!("approve app --yes --plan {}", held.plan_id())).ends(0, "in the next window");
    stack.says("Waiting", "terrace open-window");
    stack.jobs_have_ended();
    terrace(&space, "plan app").ends(0, "It is approved, and waits for the window");
    terrace(&space, "approve app").ends(0, "is already approved");

    terrace(&space, "cancel app").ends(0, &format!("The approval of {} is withdrawn.", held.plan_id()));
    terrace(&space, "open-window app").ends(0, "");
    assert_eq!(stack.run_again("AwaitingApproval")["resourceCount"], 0);
}
