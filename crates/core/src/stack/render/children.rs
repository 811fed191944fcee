//! Lists the children that a Stack keeps or gets. Metacontroller deletes any child that is left out.

use crate::{
    job::Job,
    manifest,
    stack::{
        decide::{
            decision::{Decision, Step},
            hooks::Hooks,
        },
        observe::View,
        queue, run_job,
    },
    text::json::FieldError,
    wire::{child::Child, observed::Object},
};

/// Finished runs whose Jobs stay for their logs, beside that of the last apply.
const KEPT_RUNS: usize = 2;

pub(super) fn render(view: &View, hooks: Hooks, decision: &Decision) -> Result<Vec<Child>, FieldError> {
    let mut children = hooks.changes.sent;
    let in_queue = queue::wanted(view, &decision.tickets)?;
    for object in view.request.children.iter() {
        let name = object.name();
        let replaced =
            children.iter().any(|child| child.header.metadata.name == name && object.kind == *child.header.kind);
        if replaced
            || hooks.changes.dropped.iter().any(|dropped| dropped == name)
            || (queue::is_own_child(object) && !queue::stays(view, object, &decision.tickets, &in_queue))
            || (hooks.damage.is_none() && is_spent(view, object)?)
        {
            continue;
        }
        children.push(if object.kind == "Job" {
            manifest::kept_job_child(object)?
        } else {
            Child::new(&manifest::stub(object))?
        });
    }
    children.extend(in_queue.into_iter().filter(|wanted| wanted.id().among(&view.request.children).is_none()));
    if let (Step::Start { number, order }, Ok(spec)) = (&decision.step, &view.spec) {
        children.push(run_job::render(view, spec, *number, order)?);
    }
    children.sort_by(|a, b| a.header.metadata.name.cmp(&b.header.metadata.name));
    Ok(children)
}

fn is_spent(view: &View, child: &Object) -> Result<bool, FieldError> {
    let Some(number) = view.run_of(child) else { return Ok(false) };
    let record = &view.record;
    let recorded = record.active.iter().chain(record.last.iter().map(|last| &last.run)).any(|run| run.number == number);
    if recorded || record.last_apply == Some(number) || view.record_error.is_some() {
        return Ok(false);
    }
    let fenced = number < record.sequence;
    if child.kind == "Job" && Job::read(child)?.end.is_none() {
        // A later run has claimed the Stack, so this one can never start. A hook's Job is always seen through.
        return Ok(fenced && child.name() == view.job_name(number));
    }
    let later = view.runs.iter().filter(|run| run.number > number && run.job.end.is_some()).count();
    Ok(later >= KEPT_RUNS)
}
