//! Which changes of a status are news, and which are the same news again.

use serde_json::{Value, json};
use terrace_notifier::decide::{
    notice::{Kind, Topic},
    notices,
};

use crate::objects::{add_drift, ending, held, object, only_notice, run, sighting};

fn with_history(mut object: Value, history: &[Value]) -> Value {
    object["status"]["history"] = history.into();
    object
}

fn failure_id(object: &Value) -> String {
    let mut failures = sighting(object).notices.into_iter().filter(|notice| notice.topic == Topic::Failed);
    let id = failures.next().unwrap().id;
    assert_eq!(failures.next(), None);
    id
}

#[test]
fn a_held_plan_is_news_once_for_each_id_and_not_once_it_is_approved() {
    let id = only_notice(&held("db", "plan-1", "Held.")).id;
    assert_eq!(only_notice(&held("db", "plan-1", "Held, in other words.")).id, id);
    assert_ne!(only_notice(&held("db", "plan-2", "Held.")).id, id);
    assert_ne!(only_notice(&held("other", "plan-1", "Held.")).id, id);
    let mut approved = held("db", "plan-1", "Held.");
    approved["spec"] = json!({"approvedPlan": "plan-1"});
    assert_eq!(sighting(&approved).notices, []);
}

#[test]
fn a_finished_change_names_its_approver_and_commit_even_after_later_runs() {
    let mut applied = run(2, "Applied", Some("plan-1"));
    for (field, value) in [("changes", "1 to add"), ("commit", "abc123"), ("approvedBy", "ada@example.com")] {
        applied[field] = value.into();
    }
    let history = [run(4, "Cancelled", None), run(3, "Unchanged", None), applied, run(1, "Held", Some("plan-1"))];
    let notice = only_notice(&with_history(object("Stack", "db", "Stalled", "Cancelled", ""), &history));
    assert_eq!(notice.title, "Stack shop/db is applied");
    assert_eq!(notice.text, "The plan was 1 to add. The commit is abc123. Approved by ada@example.com.");
    assert_eq!(notice.facts.approved_by.unwrap(), "ada@example.com");
}

#[test]
fn a_change_that_a_review_approved_names_the_reviewer_and_the_pull_request() {
    let (mut applied, url) = (run(1, "Applied", Some("plan-1")), "https://git.example.com/acme/infra/pulls/7");
    (applied["approvedBy"], applied["approvedIn"]) = ("ada".into(), url.into());
    let notice = only_notice(&with_history(object("Stack", "db", "Ready", "Applied", ""), &[applied]));
    assert_eq!(notice.text, format!("The plan was plan-1. Approved by ada in {url}."));
    assert_eq!(notice.facts.approved_in.unwrap(), url);
}

#[test]
fn a_history_from_before_a_restore_is_no_news() {
    let mut stack = with_history(object("Stack", "db", "Ready", "Applied", ""), &[run(1, "Applied", Some("plan-1"))]);
    assert_eq!(sighting(&stack).notices.len(), 1);
    stack["metadata"]["creationTimestamp"] = "2026-02-01T00:00:00Z".into();
    assert_eq!(sighting(&stack).notices, []);
}

#[test]
fn a_stack_that_keeps_failing_is_news_again_only_after_a_recovery_or_a_new_commit() {
    let failed = |history: &[Value]| with_history(object("Stack", "db", "Stalled", "Failed", "No."), history);
    let good = run(1, "Applied", Some("plan-1"));
    let first = failure_id(&failed(&[run(2, "Failed", None), good.clone()]));
    assert_eq!(failure_id(&failed(&[run(9, "Failed", None), good.clone()])), first);
    assert_eq!(failure_id(&failed(&[run(10, "Executed", None), run(9, "Failed", None), good.clone()])), first);
    assert_ne!(failure_id(&failed(&[run(11, "Failed", None), run(10, "Held", None), good.clone()])), first);
    let mut after_a_clean_check = failed(&[run(11, "Failed", None), good.clone()]);
    after_a_clean_check["status"]["conditions"][0]["lastTransitionTime"] = "2026-02-01T00:00:00Z".into();
    assert_ne!(failure_id(&after_a_clean_check), first);
    let mut on_a_commit = run(9, "Failed", None);
    on_a_commit["commit"] = "abc123".into();
    assert_ne!(failure_id(&failed(&[on_a_commit, good])), first);
    assert_eq!(sighting(&object("Stack", "db", "Reconciling", "Retrying", "No.")).notices, []);
}

#[test]
fn a_failure_that_outlasts_clean_checks_is_not_news_at_each() {
    let applied = run(1, "Applied", Some("plan-1"));
    let after = |history: &[Value]| failure_id(&with_history(object("Stack", "db", "Stalled", "Failed", ""), history));
    assert_eq!(after(&[run(5, "Drifted", None), applied.clone()]), after(&[applied]));
}

#[test]
fn a_crash_is_one_failure_and_then_a_held_plan() {
    let interrupted = |last_run: &str, plan: &str, is_used: bool| {
        let mut stack = object("Stack", "db", "Stalled", "Interrupted", "An apply died.");
        stack["status"]["lastRun"] = json!({"result": last_run});
        stack["status"]["plan"] = json!({"id": plan});
        stack["status"]["planUsed"] = is_used.into();
        only_notice(&with_history(stack, &[run(1, last_run, Some(plan))]))
    };
    assert_eq!(interrupted("Held", "plan-1", true).topic, Topic::Failed);
    assert_eq!(interrupted("Held", "plan-1", true).id, interrupted("Crashed", "plan-1", true).id);
    assert_eq!(interrupted("Held", "plan-2", false).topic, Topic::Held);
}

#[test]
fn a_failed_revision_is_one_failure_through_its_rollback() {
    let failure = ending(2, "Upgrade", "Failed", "no such table");
    let says = "The change to revision 2 failed. no such table. Change the spec.";
    let at = |holds, reason, history: &[Value]| with_history(object("Release", "web", holds, reason, says), history);
    let id = failure_id(&at("Reconciling", "RollingOut", std::slice::from_ref(&failure)));
    assert_eq!(failure_id(&at("Stalled", "Failed", std::slice::from_ref(&failure))), id);
    assert_eq!(failure_id(&at("Stalled", "RolledBack", &[ending(3, "Rollback", "Deployed", ""), failure.clone()])), id);

    let refused = with_history(object("Release", "web", "Stalled", "Failed", "Helm says no."), &[failure]);
    assert_eq!(sighting(&refused).notices[1].text, "Helm says no.");
}

#[test]
fn an_ending_waits_until_it_is_recorded() {
    let history = [ending(2, "Upgrade", "Deployed", ""), ending(1, "Install", "Deployed", "")];
    let mut release = with_history(object("Release", "web", "Reconciling", "RollingOut", ""), &history);
    release["status"]["awaitsWrite"] = true.into();
    assert_eq!(only_notice(&release).facts.revision, Some(1));
}

#[test]
fn a_releases_drift_is_news_for_each_revision_and_set_of_edits() {
    let drifted = |revision: u64, edits| {
        let mut release = object("Release", "web", "Ready", "Deployed", "");
        release["status"]["current"] = json!({"revision": revision});
        add_drift(&mut release, edits);
        only_notice(&release).id
    };
    assert_ne!(drifted(1, "replicas"), drifted(2, "replicas"));
    assert_ne!(drifted(1, "replicas"), drifted(1, "image"));
}

#[test]
fn a_proposal_is_news_once_it_has_ended() {
    let topic =
        |holds, reason| sighting(&object("Proposal", "pr-7", holds, reason, "")).notices.pop().map(|it| it.topic);
    assert_eq!(topic("Reconciling", "Running"), None);
    assert_eq!(topic("Ready", "Planned"), Some(Topic::Finished));
    assert_eq!(topic("Stalled", "InvalidSpec"), Some(Topic::Failed));
}

#[test]
fn nothing_but_a_plain_word_gets_into_a_command() {
    assert_eq!(sighting(&held("db", "plan-1; rm -r x", "")).notices, []);
    assert!(notices::read(Kind::Stack, &held("db$(x)", "plan-1", "")).unwrap_err().contains("not legal"));
}
