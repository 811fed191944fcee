//! Renders a Release's status.

use super::runner_report;
use crate::{
    api::release::{
        CurrentStatus, ReleaseStatus, ResourceStatus, TargetStatus,
        journal::{Failure, State},
        tasks::Cause,
    },
    health,
    job::Job,
    release::{
        decide::decision::{Decision, NextEntry, Wait},
        jobs,
        last_status::{Previous, tells_of_journal},
        observe::View,
        survey,
        verdict::Verdict,
    },
    status::conditions::{Conditions, Report},
    text,
};

pub(super) fn render(view: &View, decision: &Decision, verdicts: &[Verdict], report: &Report) -> ReleaseStatus {
    let awaits_write = awaits_write(view, decision, verdicts);
    let refusal = decision.state.runner.as_ref().and_then(|runner| runner.refusal.as_ref());
    let awaits_confirmation = match decision.wait {
        Wait::Confirmation(_) => true,
        Wait::Refused => refusal.is_some_and(|refusal| refusal.cause == Cause::EarlierData),
        _ => false,
    };
    let status =
        ReleaseStatus { awaits_write, awaits_confirmation, ..of_state(view, &decision.state, verdicts, report) };
    let has_whole_journal = view.journal.head.is_some() && view.journal.state().is_ok();
    if has_whole_journal || matches!(decision.wait, Wait::CleanSlate) || !tells_of_journal(view) {
        return status;
    }
    // The journal is lost or damaged, and the status may be the last sign that there was one. So that part of it stays.
    let ReleaseStatus { current, adopted, target, history, .. } = view.parent.status().unwrap_or_default();
    ReleaseStatus { current, adopted, target, history, ..status }
}

/// Whether the next step is a write of Metacontroller's: a journal's entry, a hook's Job, or a resource.
fn awaits_write(view: &View, decision: &Decision, verdicts: &[Verdict]) -> bool {
    let job = decision.state.target.as_ref().and_then(|target| target.job.as_ref());
    match decision.wait {
        Wait::Entry => true,
        Wait::Job | Wait::Runner if jobs::active(&decision.state).is_none() => decision.entry == NextEntry::Step,
        Wait::Job => job.is_some_and(|job| view.job(&job.name).is_none_or(Job::is_suspended)),
        Wait::Nothing if decision.entry == NextEntry::Step || job.is_some_and(|job| job.uid.is_none()) => true,
        Wait::Nothing | Wait::Prerequisite(_) | Wait::Rollout(_) => verdicts.iter().any(|it| it.awaits_write),
        _ => false,
    }
}

fn of_state(view: &View, state: &State, verdicts: &[Verdict], report: &Report) -> ReleaseStatus {
    let generation = view.parent.metadata.generation;
    let previous: Previous = view.parent.status().unwrap_or_default();
    let mut conditions = Conditions::new(&previous.conditions, generation, view.now).reporting(report);
    runner_report::set_drifted(&mut conditions, view, state);
    let has_journal = view.journal.head.is_some();
    let current = state.current.as_ref().filter(|_| has_journal);
    let has_earlier_data = view.heir.is_some() || state.schema.as_ref().is_some_and(|schema| schema.entry.is_none());
    let checkout = state.runner.as_ref().and_then(|runner| runner.checkout.clone()).unwrap_or_default();
    ReleaseStatus {
        observed_generation: generation,
        handover: String::new(),
        conditions: conditions.finish(),
        current: current.map(|current| CurrentStatus {
            revision: current.number,
            image: current.image.clone(),
            chart: current.chart().map(String::from),
        }),
        adopted: has_journal && has_earlier_data && current.is_none(),
        target: state.target.as_ref().map(|target| TargetStatus {
            revision: target.revision.number,
            image: target.revision.image.clone(),
            chart: target.revision.chart().map(String::from),
            direction: target.revision.direction,
            hook: target.job.as_ref().map(|job| job.hook.clone()),
            job: target.job.as_ref().filter(|_| has_journal).map(|job| job.name.clone()),
        }),
        failed_job: state.failure.as_ref().and_then(|failure| Some(failure.job.as_ref()?.name.clone())),
        failed_job_id: state
            .failure
            .as_ref()
            .filter(|it| it.word_of_success() != it.job.as_ref().map(|job| &*job.name))
            .and_then(Failure::word_of_success)
            .map(String::from),
        changed_secrets: state.runner.as_ref().map(|runner| runner.changed_secrets.clone()).unwrap_or_default(),
        awaits_write: false,
        awaits_confirmation: false,
        next_window: view.closed_until(),
        resources: verdicts.iter().map(resource).collect(),
        endpoints: match survey::of(view, state) {
            Some(survey) => survey.endpoints.clone(),
            None => verdicts.iter().filter_map(|verdict| verdict.object).flat_map(health::endpoints).collect(),
        },
        commits: checkout.commits,
        loaded: checkout.loaded,
        history: if has_journal { state.history.clone() } else { Vec::new() },
        upstream: view.ancestry.paths(),
    }
}

fn resource(verdict: &Verdict) -> ResourceStatus {
    ResourceStatus {
        kind: verdict.id.kind.into(),
        name: verdict.id.name.into(),
        namespace: verdict.namespace.map(String::from),
        health: verdict.health,
        message: text::shorten(&text::printable(&verdict.message), 500),
        rollout: verdict.rollout,
        containers: verdict.containers.clone(),
    }
}
