//! The steps of a run that holds its Stack, in order.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, api::DynamicObject};

use super::{
    Attempt, Ending, Run, apply, backend, baseline,
    cluster::{OwnSecret, data_of},
    flux,
    ledger::Ledger,
    leftovers, outputs, planned_outputs,
    planning::{PLAN_FILE, Planned, Planner},
    remarks, rescue, review,
    saved::Inputs,
    second_plan,
    state::State,
    teardown, upstream,
    workspace::Workspace,
};
use crate::{
    api::stack::{
        EngineName, Mode, StackSpec,
        record::{Outcome, Outputs, Record},
    },
    names,
    plan::identity::Key,
    stack::{
        claim,
        judge::{self, Findings, Judgement},
    },
    text,
};

pub const KEY_ROLE: &str = "key";

/// The Stack as it is now, provided that it is still the one that this run was ordered for.
pub async fn live_stack(run: &Run) -> Attempt<DynamicObject> {
    let own = &run.assignment;
    let unchanged = |stack: &DynamicObject| {
        stack.uid().as_ref() == Some(&own.stack_uid) && stack.metadata.generation == Some(own.order.generation)
    };
    run.cluster
        .stack()
        .await?
        .filter(unchanged)
        .ok_or_else(|| Ending::new(Outcome::Withdrawn, "The Stack was changed or deleted."))
}

pub async fn carry_out(run: &Run, ledger: &mut Ledger<'_>) -> Attempt<Ending> {
    let stack = live_stack(run).await?;
    let spec: StackSpec = crate::json::from_value(&stack.data["spec"])
        .map_err(|error| Ending::invalid(error.within("spec").to_string()))?;
    run.stop.arm(&spec);
    rescue::check(run, &spec, ledger).await?;
    let deleted = stack.metadata.deletion_timestamp.is_some();
    let destroying = claim::is_destroying(&spec, deleted);
    if let Some(active) = &mut ledger.record.active {
        active.destroying = destroying;
    }
    if deleted && !destroying {
        return Ok(Ending::new(Outcome::Withdrawn, "The Stack was deleted."));
    }

    ledger.record.emptied &= destroying;
    let saved = if destroying { Inputs::load(run).await? } else { None };
    if deleted && is_onlooker(run, &spec, &ledger.record).await? {
        return leave_as_found(run, &spec, ledger).await;
    }
    let outcome = if ledger.record.emptied || (deleted && saved.is_none() && ledger.record.is_blank()) {
        Ending::new(Outcome::Destroyed, "")
    } else {
        if destroying {
            leftovers::outwait(run, &stack).await?;
        } else if let Some(active) = &mut ledger.record.active {
            // Otherwise an artifact that changed after the order and then changed back would look as if it had been run.
            active.order.artifacts = flux::version(run, &spec).await?;
        }
        let upstreams = if destroying { Vec::new() } else { upstream::read_all(run, &stack, &spec).await? };
        let key = key(run).await?;
        let workspace = Workspace::build(run, &spec, &key, saved, &ledger.record.dead_hosts).await?;
        ledger.record.sources.clone_from(&workspace.inputs.sources);
        ledger.record.state_secret.clone_from(&workspace.location.secret);
        upstream::let_go_first(run, &spec, &upstreams, &mut ledger.record).await?;
        plan_and_apply(&Planner { workspace: &workspace, spec: &spec, key: &key, destroying }, ledger, deleted).await?
    };
    if outcome.outcome == Outcome::Destroyed {
        ledger.record.emptied = true;
        ledger.save().await?;
        teardown::remove_own_objects(run, &ledger.record).await?;
    }
    Ok(outcome)
}

async fn is_onlooker(run: &Run, spec: &StackSpec, record: &Record) -> anyhow::Result<bool> {
    let outputs = names::outputs_secret(&run.assignment.stack);
    Ok(claim::is_onlooker(spec, record) && run.cluster.get::<Secret>(&outputs).await?.is_none())
}

/// Ends a Stack that has only ever planned. Of states, it removes only the empty one that its own `init` made.
async fn leave_as_found(run: &Run, spec: &StackSpec, ledger: &mut Ledger<'_>) -> Attempt<Ending> {
    run.secrets.log("This Stack has only ever planned, so nothing is destroyed.");
    let own_state = backend::state_secret(&spec.workspace, &names::state_suffix(&run.assignment.stack));
    ledger.record.state_secret.take_if(|name| *name != own_state);
    teardown::remove_own_objects(run, &ledger.record).await?;
    Ok(Ending::new(Outcome::Destroyed, ""))
}

async fn plan_and_apply(planner: &Planner<'_>, ledger: &mut Ledger<'_>, deleted: bool) -> Attempt<Ending> {
    let workspace = planner.workspace;
    let run = workspace.engine.run;
    let mut made =
        planner.plan(ledger, PLAN_FILE).await.map_err(|failure| match remarks::about_stand_ins(workspace) {
            Some(remark) => Ending { message: format!("{} {remark}", failure.message), ..failure },
            None => failure,
        })?;
    let is_known = judge::doubt_in(ledger.record.state.as_ref(), &made.identity).is_none();
    let judgement = judge_and_keep(planner, ledger, &made, deleted).await?;
    if judge::has_settled(&ledger.record, &made.inputs, &made.identity) && !planner.destroying {
        settle(planner, &mut ledger.record, &mut made).await?;
    }
    match judgement {
        Judgement::Apply => {
            let applied = apply::apply(planner, ledger, &made).await?;
            if planner.destroying {
                return end_destroy(&applied.state);
            }
            let ending = publish(planner, ledger, &applied.state, Outcome::Applied).await?;
            second_plan::learn_habits(planner, ledger, &made, applied).await?;
            Ok(ending)
        }
        Judgement::End(Outcome::Unchanged) => {
            ledger.record.saved_inputs = Some(workspace.inputs.save(run).await?);
            publish(planner, ledger, &made.state, Outcome::Unchanged).await
        }
        Judgement::End(outcome @ Outcome::Drifted) => publish(planner, ledger, &made.state, outcome).await,
        Judgement::End(outcome) => {
            if outcome == Outcome::Planned {
                planned_outputs::publish(run, &made.document()?).await?;
                if !made.has_changes {
                    ledger.record.saved_inputs = Some(workspace.inputs.save(run).await?);
                }
            }
            restore_outputs(planner, ledger, &made.state, is_known).await?;
            Ok(Ending::new(outcome, ""))
        }
    }
}

fn end_destroy(state: &State) -> Attempt<Ending> {
    match state.resource_count() {
        0 => Ok(Ending::new(Outcome::Destroyed, "")),
        left => Err(Ending::invalid(format!(
            "The destroy left {} in the state. Look for -target or -exclude in spec.runner.env.",
            text::plural(left, "resource")
        ))),
    }
}

/// Notes that the real world has all that the module asks for, so that later plans are held against how it is now.
async fn settle(planner: &Planner<'_>, record: &mut Record, made: &mut Planned) -> Attempt<()> {
    let Planner { workspace, key, .. } = *planner;
    // A trial may be of a branch that is never merged, so it adopts neither its providers nor its hand edits.
    if planner.spec.mode == Mode::Plan {
        return Ok(());
    }
    record.providers = remarks::providers(workspace);
    let (plan, mut accepted) = (made.document()?, made.baseline.clone());
    accepted.accept(&plan, key);
    if !made.is_partial {
        accepted.forget_absent(&plan);
    }
    if accepted != made.baseline {
        baseline::save(workspace.engine.run, baseline::basis(key, &made.identity, record.applies), &accepted).await;
        made.baseline = accepted;
    }
    Ok(())
}

async fn judge_and_keep(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    made: &Planned,
    deleted: bool,
) -> Attempt<Judgement> {
    let Planner { workspace, spec, .. } = *planner;
    let approved = ledger.record.plan.clone().filter(|earlier| earlier.is_named(&spec.approved_plan));
    let findings = Findings {
        has_changes: made.has_changes,
        summary: &made.summary,
        origins: &made.origins,
        id: &made.naming.id,
        former_id: made.former_naming.as_ref().map(|former| former.id.as_str()),
        parts: &made.naming.parts,
        state: &made.identity,
        inputs: &made.inputs,
        deleted,
    };
    let judgement = judge::judge(&mut ledger.record, spec, &findings);
    let Some(mut plan) = ledger.record.plan.clone() else { return Ok(judgement) };
    plan.summary.partial = made.is_partial;
    made.warnings.note_in(&mut plan.summary);
    remarks::note_origin(&mut plan.summary, workspace, &ledger.record.providers);
    if !plan.summary.id.is_empty() {
        // An approval that has been used is merely left over. One that has not was given for a plan that is gone.
        let unused = approved.filter(|earlier| !earlier.applied && !plan.is_named(&spec.approved_plan));
        if let Some(approved) = unused.filter(|_| matches!(judgement, Judgement::End(Outcome::Held | Outcome::Drifted)))
        {
            plan.outdated = Some(review::explain(planner, ledger, &approved, made).await?);
        }
        plan.summary.secret = Some(review::keep(planner, made).await?);
    }
    ledger.record.plan = Some(plan);
    Ok(judgement)
}

async fn publish(planner: &Planner<'_>, ledger: &mut Ledger<'_>, state: &State, outcome: Outcome) -> Attempt<Ending> {
    let Planner { workspace, spec, key, .. } = *planner;
    let run = workspace.engine.run;
    let published = outputs::publish(run, spec, key, state, &workspace.module).await?;
    let digest = key.digest(state.outputs.iter().flat_map(|(name, output)| [name.as_str(), output.value.get()]));
    let version = match ledger.record.outputs.take() {
        Some(earlier) if earlier.digest == digest => earlier.version,
        _ => key.digest([&digest, &run.assignment.pod_uid]),
    };
    ledger.record.outputs = Some(Outputs { digest, version, ..published.outputs });
    ledger.record.warning = warning(workspace, spec, state);
    Ok(Ending::new(outcome, published.shortfall))
}

/// A plan that is not applied changes no output, but a Secret that was deleted still comes back.
async fn restore_outputs(planner: &Planner<'_>, ledger: &mut Ledger<'_>, state: &State, is_known: bool) -> Attempt<()> {
    let cluster = &planner.workspace.engine.run.cluster;
    let mut present = Vec::new();
    let Some(outputs) = &mut ledger.record.outputs else { return Ok(()) };
    for name in &outputs.secrets {
        present.extend(cluster.get::<Secret>(name).await?.map(|_| name.clone()));
    }
    if present.len() < outputs.secrets.len() && is_known {
        return publish(planner, ledger, state, Outcome::Unchanged).await.map(drop);
    }
    // The outputs of a state in doubt are not handed out, and the hook must stop asking for them.
    outputs.secrets = present;
    Ok(())
}

fn warning(workspace: &Workspace, spec: &StackSpec, state: &State) -> Option<String> {
    let in_one_secret = workspace.location.secret.is_some() && spec.engine.name == EngineName::OpenTofu;
    if let Some(size) = state.large.filter(|_| in_one_secret) {
        return Some(format!(
            "Warning: the state takes {} KiB of the 1024 KiB that its Secret can hold. Move it to another backend, or split the Stack.",
            size / 1024
        ));
    }
    let module = &workspace.module;
    let unknown: Vec<&String> =
        spec.vars.keys().filter(|name| module.is_whole && !module.variables.contains_key(*name)).collect();
    (!unknown.is_empty()).then(|| {
        format!(
            "Warning: the module declares no variable {}, which spec.vars sets.",
            text::first_few(&unknown, unknown.len())
        )
    })
}

/// The key of the Stack's digests, made at random by its first run.
async fn key(run: &Run) -> anyhow::Result<Key> {
    let name = names::key_secret(&run.assignment.stack);
    let stored = run.cluster.own_secret(&name).await?;
    if let Some(key) = stored.and_then(|secret| Key::new(data_of(&secret).get("key")?)) {
        return Ok(key);
    }
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).ok().context("no source of randomness")?;
    let data = [("key".into(), bytes.into())].into();
    run.cluster.put(OwnSecret { name: &name, role: KEY_ROLE, data, annotations: BTreeMap::new() }).await?;
    Key::new(&bytes).context("the key is too short")
}
