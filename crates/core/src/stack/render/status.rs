//! Renders a Stack's status from its record.

use super::drift;
use crate::{
    api::{
        duration::Duration,
        names,
        reason::Reason,
        stack::{FailedApplyStatus, LastRun, RetryStatus, StackStatus, record::Ended},
    },
    stack::{
        decide::{
            decision::{Decision, Step},
            hooks::Hooks,
            retry,
        },
        observe::View,
    },
    status::conditions::{Conditions, Report},
};

pub(super) fn render(view: &View, hooks: &Hooks, decision: &Decision, report: &Report) -> StackStatus {
    let generation = view.parent.metadata.generation;
    let mut conditions = Conditions::new(&view.previous.conditions, generation, view.now).reporting(report);
    let record = &view.record;
    drift::set_condition(view, &mut conditions);
    let (ended, next_at) = match &decision.step {
        Step::Rest(ended) => (Some(&**ended), decision.wake_at),
        _ => (view.last(), None),
    };
    let counted = ended.filter(|ended| ended.run.order.has_same_inputs(&view.inputs));
    StackStatus {
        observed_generation: generation,
        handover: String::new(),
        conditions: conditions.finish(),
        plan: view.plan().map(|plan| plan.summary.clone()),
        plan_used: view.plan().is_some_and(|plan| plan.applied),
        outputs: record.outputs.as_ref().map(|outputs| outputs.values.clone()).unwrap_or_default(),
        outputs_secret: record.outputs.as_ref().map(|_| names::outputs_secret(view.parent.name())),
        outputs_version: record.outputs.as_ref().map(|outputs| outputs.version.clone()).unwrap_or_default(),
        resource_count: view.resource_count(),
        last_run: ended.map(last_run),
        history: record.history.clone(),
        replan: record.replan.as_ref().map(|replan| replan.options.to_string()).unwrap_or_default(),
        next_window: view.closed_until(),
        queue: decision.queue.clone(),
        failed_apply: record.failed_apply.as_ref().map(|failed| FailedApplyStatus {
            job: failed.job.clone(),
            message: failed.message.clone(),
            partial: failed.partial,
        }),
        retry: counted
            .map(retry::failures_after)
            .filter(|count| *count > 0)
            .map(|count| RetryStatus { count, next_at }),
        postponed_until: decision.postponed_until,
        sources: record.sources.clone(),
        loaded: record.loaded.clone(),
        saved_inputs: record.saved_inputs,
        untracked: record.crash.as_ref().map(|crash| crash.untracked.listed.clone()).unwrap_or_default(),
        gate: hooks.gate.clone(),
        succeeded_hooks: hooks.succeeded.clone(),
        awaits_record: view.awaits_record(),
        awaits_write: report.reason == Reason::Running
            && (hooks.is_starting || matches!(decision.step, Step::Start { .. })),
        upstream: view.ancestry.paths(),
    }
}

fn last_run(ended: &Ended) -> LastRun {
    let (started_at, finished_at) = (ended.run.started_at, ended.finished_at);
    LastRun {
        job: ended.run.job.clone(),
        result: ended.outcome.to_string(),
        started_at,
        finished_at,
        duration: Duration::seconds((finished_at.as_second() - started_at.as_second()).max(0)),
    }
}
