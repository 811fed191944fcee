//! Turns a decision into the Release's children and status.

mod children;
mod entry;
mod report;
mod runner_report;
mod status;
mod words;

use super::{
    damage::Damage,
    decide::decision::{Decision, Wait},
    observe::View,
    readiness,
    runner_job::{self, Staffing},
    verdict::Verdict,
};
use crate::{
    api::release::ReleaseStatus,
    text::json::FieldError,
    windows::Opening,
    wire::child::{Child, Desired},
};

pub(super) fn render(view: &View, decision: &Decision) -> Result<Desired<ReleaseStatus>, Damage> {
    let verdicts = readiness::judge_all(view, &decision.state)?;
    let staffing = runner_job::staff(view, view.recorded()?);
    Ok(with_status(view, decision, &verdicts, &staffing, children::render(view, decision, &staffing)?))
}

/// The answer where the journal cannot be followed, in which every child stays as it is.
pub(crate) fn keeping_all(view: &View, decision: &Decision) -> Result<Desired<ReleaseStatus>, FieldError> {
    Ok(with_status(view, decision, &[], &Staffing::default(), children::all_kept(view)?))
}

fn with_status(
    view: &View,
    decision: &Decision,
    verdicts: &[Verdict],
    staffing: &Staffing,
    children: Vec<Child>,
) -> Desired<ReleaseStatus> {
    let report = report::report(view, decision, verdicts).and(staffing.trouble.as_deref().unwrap_or_default());
    let edge_of_window = view.opening.as_ref().ok().and_then(Opening::changes_at);
    Desired {
        status: status::render(view, decision, verdicts, &report),
        children,
        wake_at: decision.wake_at.into_iter().chain(staffing.wake_at).chain(edge_of_window).min(),
        finalized: matches!(decision.wait, Wait::Leaving(None)),
        reason: report.reason,
        decision: decision.wait.name(),
    }
}
