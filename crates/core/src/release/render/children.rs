//! Lists the children that a Release is to have. Metacontroller deletes any child that is left out.

use std::collections::BTreeSet;

use serde_json::Value;

use super::entry;
use crate::{
    api::{names, release::journal::State},
    job::once::{self, Turn},
    manifest,
    release::{
        annotations,
        damage::Damage,
        decide::decision::{Decision, NextEntry, Wait},
        jobs, journal,
        observe::View,
        resources,
        runner_job::Staffing,
        succession,
    },
    text::json::FieldError,
    wire::{child::Child, id::Id, observed::Object},
};

/// Finished Jobs that stay for their logs.
const KEPT_JOBS: usize = 10;

/// They follow the recorded state. Of the decided one there is only the entry that proposes it.
pub(super) fn render(view: &View, decision: &Decision, staffing: &Staffing) -> Result<Vec<Child>, Damage> {
    let state = view.recorded()?;
    let mut children = Vec::new();
    let plan = resources::plan(view, state)?;
    let stands_still = view.is_leaving || view.is_suspended();
    if !stands_still {
        for planned in &plan {
            if let Some(manifest) = resources::render(view, state, planned) {
                children.push(Child::new(&manifest));
            }
        }
    }
    let mut send = |manifest: Value| children.push(Child::new(&manifest));
    if let Some((target, named)) = jobs::active(state) {
        let turn = once::turn(view.job(&named.name), named.uid.as_deref());
        if let Turn::Run(job) = turn {
            send(once::started(job));
        }
        if !view.is_leaving {
            let prepared = jobs::prepare(view, state, target, named)?;
            prepared.copies.into_iter().for_each(&mut send);
            if matches!(turn, Turn::Create) {
                send(prepared.job);
            }
        }
    }
    staffing.job.iter().cloned().for_each(&mut send);
    if decision.entry != NextEntry::None {
        send(entry::next_entry(view, &decision.state, decision.content.clone()));
    }

    // The order is part of the answer, and of two manifests for one object the later counts.
    let mut children = children.into_iter().rev().collect::<Result<Vec<_>, _>>()?;
    sort(&mut children);
    children.dedup_by(|a, b| a.id() == b.id());

    let planned: BTreeSet<Id> = plan.iter().map(|planned| planned.id).collect();
    let prunes = state.target.is_none() && !stands_still && matches!(decision.wait, Wait::Nothing | Wait::Window(_));
    let mut present: BTreeSet<Id> = children.iter().map(Child::id).collect();
    let mut kept = Vec::new();
    for child in view.children.iter() {
        let id = Id::observed(child);
        let is_removed = || {
            !planned.contains(&id)
                && if prunes {
                    resources::is_removable(view, state, child)
                } else {
                    !stands_still && succession::is_in_the_way(view, state, &plan, child)
                }
        };
        let is_spent_runner = child.kind == "Job" && staffing.spent.iter().any(|name| name == child.name());
        if !present.contains(&id) && !is_spent(view, state, child) && !is_spent_runner && !is_removed() {
            present.insert(id);
            kept.push(keep(view, child)?);
        }
    }
    children.append(&mut kept);
    sort(&mut children);
    Ok(children)
}

pub(crate) fn all_kept(view: &View) -> Result<Vec<Child>, FieldError> {
    view.children.iter().map(|child| keep(view, child)).collect()
}

fn keep(view: &View, child: &Object) -> Result<Child, FieldError> {
    let mut manifest = match &*child.kind {
        "ControllerRevision" => manifest::stub(child),
        "Job" => return manifest::kept_job_child(child),
        _ if view.is_suspended() => manifest::left_alone(child),
        _ => manifest::kept(child),
    };
    // One that has just been handed over has the Release as its only owner.
    if annotations::outlives_release(&manifest)
        && let Some(keeper) = view.keeper()
    {
        manifest["metadata"]["ownerReferences"] = keeper;
    }
    Child::new(&manifest)
}

fn sort(children: &mut [Child]) {
    fn key(child: &Child) -> [&str; 3] {
        let id = child.id();
        [id.kind, id.name, id.api_version]
    }
    children.sort_by(|a, b| key(a).cmp(&key(b)));
}

/// Whether a Job, an entry or a Job's copy of a ConfigMap has served its purpose.
fn is_spent(view: &View, state: &State, child: &Object) -> bool {
    // Without a journal, the Jobs are the only sign that there was one.
    if !child.name().starts_with(&view.prefix) || view.journal.head.is_none() {
        return false;
    }
    let number = names::number_after(&view.prefix, child.name());
    let active = jobs::active(state).map(|(_, job)| job);
    match (&*child.kind, view.job(child.name())) {
        ("ControllerRevision", _) => {
            number.is_some_and(|it| Some(it) != view.journal.head && !journal::is_kept(state, it))
        }
        ("ConfigMap", _) => active.is_none_or(|job| !child.name().starts_with(&jobs::copy_prefix(job))),
        ("Job", Some(job)) if job.end.is_none() => {
            let is_named = active.is_some_and(|it| it.name == job.name() && !once::is_copy(job, it.uid.as_deref()));
            job.is_suspended() && !is_named
        }
        ("Job", Some(_)) => view.jobs.iter().filter(|(other, _)| Some(*other) > number).count() >= KEPT_JOBS,
        _ => false,
    }
}
