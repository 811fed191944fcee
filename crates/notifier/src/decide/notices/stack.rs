//! Reads a Stack's notices. Finished changes come from its history, and the rest from how it stands now.

use terrace_core::api::names;

use super::{
    draft::{Draft, command},
    object::{Condition, Entry, Object},
};
use crate::decide::notice::{Facts, Kind, Topic};

pub(super) fn drafts(stack: &Object) -> Vec<Draft> {
    let oldest_first = stack.status.history.iter().rev().filter(|run| stack.has_lived_through(run));
    let mut drafts: Vec<Draft> = oldest_first.filter_map(|run| finished(stack, run)).collect();
    drafts.extend(drifted(stack));
    match stack.holding("Stalled") {
        Some(stalled) if is_held(stack, stalled) => drafts.extend(held(stack, stalled)),
        Some(stalled) if stalled.reason != "Cancelled" => drafts.push(failed(stack, stalled)),
        _ => {}
    }
    drafts
}

fn terrace(verb: &str, stack: &Object) -> String {
    command(&format!("terrace {verb}"), Kind::Stack, stack)
}

fn finished(stack: &Object, run: &Entry) -> Option<Draft> {
    let predicate = match run.result.as_str() {
        "Applied" => "is applied",
        "Destroyed" => "is destroyed",
        _ => return None,
    };
    // A run with no plan has changed nothing, like a second destroy.
    let plan = run.plan.as_ref()?;
    let review = run.approved_in.as_ref().map(|url| format!(" in {url}")).unwrap_or_default();
    let sentences = [
        Some(format!("The plan was {}.", run.changes.as_deref().unwrap_or(plan))),
        run.commit.as_ref().map(|commit| format!("The commit is {commit}.")),
        run.request.as_ref().map(|request| format!("The request was: {request}.")),
        run.requested_by.as_ref().map(|person| format!("Requested by {person}.")),
        run.approved_by.as_ref().map(|person| format!("Approved by {person}{review}.")),
        run.approved_through.as_ref().map(|tool| format!("Approved through {tool}.")),
    ];
    let text = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut draft = Draft::new(Topic::Finished, &run.result, plan.clone(), predicate, &text)
        .then("Nothing needs doing. To see its runs:", terrace("history", stack));
    draft.at = run.finished_at;
    draft.facts = Facts {
        plan: Some(plan.clone()),
        commit: run.commit.clone(),
        approved_by: run.approved_by.clone(),
        approved_in: run.approved_in.clone(),
        ..Facts::default()
    };
    Some(draft)
}

/// Drift whose plan is held instead of reported is told as a held plan.
fn drifted(stack: &Object) -> Option<Draft> {
    let edits = stack.holding("Drifted")?;
    // Only then is the status's plan the one that would undo the drift.
    stack.holding("Ready").filter(|_| stack.status.last_run.result == "Drifted")?;
    let mut draft = Draft::new(Topic::Drifted, "Drifted", stack.status.plan.id.clone(), "has drifted", &edits.message)
        .then("Put the change into the module, or approve the plan that undoes it. To see it:", terrace("plan", stack));
    draft.facts = about_plan(stack);
    Some(draft)
}

/// Just after a crash, the status still has the last run and the plan from before it.
fn is_held(stack: &Object, stalled: &Condition) -> bool {
    let follows_a_crash = stalled.reason == "Interrupted" && stack.status.last_run.result == "Held";
    stalled.reason == "AwaitingApproval" || (follows_a_crash && !stack.status.plan_used)
}

fn held(stack: &Object, stalled: &Condition) -> Option<Draft> {
    let id = &stack.status.plan.id;
    // The id goes into a command that people paste, so it must be a plain word.
    if !names::is_dns_label(id) || *id == stack.spec.approved_plan {
        return None;
    }
    let mut draft = Draft::new(Topic::Held, "AwaitingApproval", id.clone(), "has a plan to approve", &stalled.message)
        .then("To read the plan and approve it:", format!("{} --plan {id}", terrace("approve", stack)));
    draft.facts = about_plan(stack);
    Some(draft)
}

fn failed(stack: &Object, stalled: &Condition) -> Draft {
    let plan = &stack.status.plan.id;
    let draft = Draft::stalled(stalled, &episode(stack, stalled));
    let mut draft = match stalled.reason.as_str() {
        "InvalidSpec" => return draft.then("Correct the spec:", command("kubectl edit", Kind::Stack, stack)),
        "Denied" => draft.then("Change the module or the policy. To see the plan:", terrace("plan", stack)),
        "Interrupted" => draft.then("Look for what it may have left behind. To read its log:", terrace("logs", stack)),
        _ => {
            let mut draft = draft.then("Mend the cause. To read the last run's log:", terrace("logs", stack));
            draft.facts.commit = stack.status.history.first().and_then(|run| run.commit.clone());
            return draft;
        }
    };
    if !plan.is_empty() {
        draft = draft.keyed(format!("{}/{plan}", stalled.reason));
    }
    draft.facts = about_plan(stack);
    draft
}

/// Stays the same while a Stack keeps failing, and differs once it has recovered or has a new commit to fail on.
fn episode(stack: &Object, stalled: &Condition) -> String {
    let history = &stack.status.history;
    let job_of_last = |results: &[&str]| {
        history.iter().find(|run| results.contains(&run.result.as_str())).map_or("", |run| run.job.as_str())
    };
    if stalled.reason == "InvalidSpec" {
        return String::new();
    }
    // A run that finds nothing to do leaves no entry, so only this time shows that the Stack was Ready in between.
    let since = stack.ready().and_then(|ready| ready.last_transition_time).unwrap_or_default();
    let newest = history.iter().find(|run| !["Executed", "Cancelled", "Deferred"].contains(&run.result.as_str()));
    match newest {
        Some(run) if ["Failed", "Invalid", "Crashed", "Rescued"].contains(&run.result.as_str()) => {
            let sound = job_of_last(&["Applied", "Destroyed", "Unchanged", "Drifted", "Planned", "Held", "Denied"]);
            format!("{since}/{sound}/{}", run.commit.as_deref().unwrap_or_default())
        }
        // The runs succeed, and something after them fails, such as a hook. Each check has a new Job, but no new apply.
        _ => format!("{since}/{}", job_of_last(&["Applied", "Destroyed"])),
    }
}

fn about_plan(stack: &Object) -> Facts {
    let plan = &stack.status.plan;
    Facts { plan: Some(plan.id.clone()), commit: plan.commit.clone(), ..Facts::default() }
}
