//! Turns a decision into the Proposal's Job and status.

use super::{
    decide::Decision,
    job,
    observe::View,
    subject::{Obstacle, Planned},
};
use crate::{
    api::{
        decision::DecisionName,
        proposal::{ProposalResult, ProposalStatus},
        reason::Reason,
        stack::{PlanStatus, Verdict},
    },
    manifest,
    stack::counts,
    status::conditions::{Conditions, Report, Standing},
    text::{json::FieldError, sentence},
    wire::child::{Child, Desired},
};

pub(super) fn render(view: &View, decision: &Decision) -> Result<Desired<ProposalStatus>, FieldError> {
    let child = match (decision, &view.job) {
        (Decision::Start(subject, order), _) => Some(job::render(view, subject, order)?),
        (_, Some((job, _))) => Some(Child::new(&manifest::kept_job(job.object))?),
        (_, None) => None,
    };
    let (name, report) = report(view, decision);
    let generation = view.parent.metadata.generation;
    let result = if let Decision::Rest(result) = decision { Some(result) } else { None };
    let status = ProposalStatus {
        observed_generation: generation,
        conditions: Conditions::new(&view.previous.conditions, generation, view.now).reporting(&report).finish(),
        plan: result.and_then(|result| result.plan.clone()),
        jobs: result.map(|result| result.jobs.clone()).unwrap_or_default(),
        planned_at: result.filter(|result| result.plan.is_some()).map(|result| result.finished_at),
    };
    Ok(Desired {
        status,
        children: child.into_iter().collect(),
        wake_at: if let Decision::Follow { wake_at, .. } = decision { *wake_at } else { None },
        // It owns all that it has made, and nothing must end first.
        finalized: true,
        reason: report.reason,
        decision: name,
    })
}

/// How the last sentence of a failure's message begins.
pub const HOW_TO_RETRY: &str = "To plan again, run";

fn report(view: &View, decision: &Decision) -> (DecisionName, Report) {
    let command =
        |verb| format!("`terrace {verb} proposal/{} -n {}`", view.parent.name(), view.parent.metadata.namespace);
    let failed =
        |cause: &str| Report::stalled(Reason::Failed, cause).and(&format!("{HOW_TO_RETRY} {}.", command("retry")));
    let waiting = |message: String| Report::reconciling(Reason::Waiting, message);
    match decision {
        Decision::Blocked(Obstacle::Invalid(error)) => {
            (DecisionName::Invalid, Report::stalled(Reason::InvalidSpec, error.to_string()))
        }
        Decision::Blocked(Obstacle::Wait(cause)) => (DecisionName::Wait, waiting(cause.clone())),
        Decision::AwaitApply(subject) => {
            let doing = match subject.planned {
                Planned::Stack(_) => format!("Stack {} is applying", subject.name),
                Planned::Release(_) => format!("Release {} is rolling out a revision", subject.name),
            };
            (DecisionName::Wait, waiting(format!("{doing}. This is planned again after that.")))
        }
        Decision::Start(_, order) => {
            let message =
                format!("Starting Job {}{}. If it does not appear, the Events say why.", view.prefix, order.number);
            (DecisionName::Start, Report::reconciling(Reason::Running, message))
        }
        Decision::Follow { job, obstacle: Some(obstacle), .. } => {
            (DecisionName::Follow, waiting(format!("Job {} cannot run: {}", job.name(), sentence(obstacle))))
        }
        Decision::Follow { job, .. } => {
            (DecisionName::Follow, Report::reconciling(Reason::Running, format!("Job {} is planning.", job.name())))
        }
        Decision::Died(job) => {
            (DecisionName::Stop, failed(&format!("Job {} left no result: {}", job.name(), job.failure(view.related))))
        }
        Decision::Rest(ProposalResult { plan: None, failure, .. }) => (DecisionName::Rest, failed(failure)),
        Decision::Rest(ProposalResult { plan: Some(plan), .. }) => {
            (DecisionName::Rest, Report::new(Reason::Planned, Standing::Ready, describe(plan)))
        }
    }
}

fn describe(plan: &PlanStatus) -> String {
    let (counts, held_by) = (counts(plan), &plan.held_by);
    match plan.verdict {
        _ if plan.id.is_empty() => "No changes.".into(),
        Verdict::Allow => format!("The plan ({counts}) would be allowed."),
        Verdict::Ask => format!("The plan ({counts}) would be held by {held_by}."),
        Verdict::Deny => format!("The plan ({counts}) would be denied by {held_by}."),
    }
}
