//! `terrace destroy`.
//!
//! The destroy is the Stack's deletion with `deletionPolicy: Destroy`, so the policy rules on it as on any other. A
//! deletion cannot be taken back, so what it would do is found out first.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::Args;
use kube::{
    ResourceExt,
    api::{DeleteParams, Preconditions},
};
use serde_json::{Value, json};
use terrace_core::{
    api::stack::{StackSpec, Verdict, record::Phase},
    plan::{summary::Summary, verdict},
    stack::run::claim,
    text::plural,
};
use terrace_runner::pod::tree::gunzip;

use super::{
    approve,
    backend::{self, Place},
    dependants, owners,
    plan::Review,
    stack::{self, Stack},
    state_file::StateFile,
    terminal::{self, Interruptions},
};
use crate::cli::{
    cluster::{
        Connection,
        connection::plain,
        inspect::watch::{self, Follow},
        target::Target,
    },
    output::{self, Exit},
};

#[derive(Args)]
pub struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = stack::name)]
    target: Target,
    /// Do not ask. A rule or a doubt that asks for approval still holds the destroy.
    #[arg(short, long)]
    yes: bool,
    /// Destroy it even though an Environment or a GitOps tool may make it again.
    #[arg(long)]
    force: bool,
    /// Stop following after this long, such as 90s or 10m. The destroy goes on.
    #[arg(long, value_name = "DURATION", value_parser = crate::cli::cluster::timeout)]
    timeout: Option<Duration>,
}

pub async fn run(Arguments { target, yes, force, timeout }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let spec = stack.spec()?;
    let finish =
        approve::see_through(cluster, &target, Follow { timeout, until_gone: true }, !yes && terminal::can_ask());
    if stack.is_deleted() {
        let destroys = stack.object.data["spec"]["deletionPolicy"] == "Destroy";
        ensure!(destroys, "{target} is already being deleted, and its deletionPolicy leaves the infrastructure");
        terminal::tell(format!("{target} is already being destroyed."));
        return finish.await;
    }
    if let Some(keeper) = owners::keeper(&stack.object).filter(|_| !force) {
        bail!("{target} comes from {keeper}, which would make it again. Remove it there, or add --force");
    }
    ensure!(!spec.suspend, "{target} is suspended, so no destroy can start. Run {} first", stack.command("resume", ""));
    if let Some(wait) = dependants::of(&stack).await? {
        terminal::warn(wait);
    }

    let known = known_deletions(&stack, &spec).await?;
    let question = if let Some(summary) = &known {
        list(&stack, &spec, summary)?
    } else {
        let count = stack.status.resource_count.map_or("resources".into(), |count| plural(count, "resource"));
        terminal::say(format!("{target} has {count} in a state that only a run can list."))?;
        "Put it in `mode: Destroy` to get a plan? You are asked again before anything is destroyed.".into()
    };
    if !yes {
        ensure!(terminal::can_ask(), "there is no terminal to ask on. Add --yes to destroy {target}");
        if !terminal::confirm(&question).await? {
            return Ok(declined());
        }
    }
    if let Some(shown) = known {
        let now = Stack::read(cluster, &target).await?;
        let is_same = known_deletions(&now, &now.spec()?).await?.is_some_and(|now| now.changes == shown.changes);
        ensure!(is_same, "the resources of {target} have changed since they were listed, so nothing was destroyed");
        delete(&stack).await?;
        return finish.await;
    }
    let mut interruptions = Interruptions::catch()?;
    match delete_after_plan(&stack, yes, timeout, &mut interruptions).await? {
        Exit::Done => interruptions.allow(finish).await,
        other => Ok(other),
    }
}

fn declined() -> Exit {
    terminal::tell("Nothing was destroyed.");
    Exit::No
}

/// What a destroy would delete, if the state that it would work from can be read from here.
async fn known_deletions(stack: &Stack<'_>, spec: &StackSpec) -> anyhow::Result<Option<Summary>> {
    let record = stack.record().await?;
    if let Some(run) = record.active.as_ref().filter(|run| run.phase != Phase::Planning) {
        let advice = stack.command("watch", "");
        ensure!(
            stack.live_run(&run.pod).await?.is_none(),
            "Job {} is applying a plan. Wait for it with {advice}",
            run.job
        );
    }
    if record.is_blank() && stack.status.resource_count.unwrap_or(0) == 0 && record.state.is_none() {
        return Ok(Some(Summary::default()));
    }
    let Ok(Place::Cluster(store)) = backend::locate(stack, spec, &record).await else { return Ok(None) };
    let json = store.read().await.ok().and_then(|packed| gunzip(&packed).ok());
    let state = json.and_then(|json| StateFile::parse(&json).ok()).filter(|state| !state.is_encrypted());
    // A destroy works from the backend of the last apply, which the spec may have left since.
    let state = state.filter(|state| record.state.is_some_and(|known| known.lineage == state.lineage));
    Ok(state.map(|state| Summary { changes: state.deletions(), ..Summary::default() }))
}

/// Prints what would go, and returns the question to ask about it.
fn list(stack: &Stack, spec: &StackSpec, summary: &Summary) -> anyhow::Result<String> {
    let target = stack.target;
    if summary.changes.is_empty() {
        terminal::say(format!("{target} has no resources."))?;
        return Ok(format!("Delete {target}?"));
    }
    for change in &summary.changes {
        output::print(&output::paint(output::BAD, format!("  delete {}", change.address.replace('\n', " "))))?;
    }
    let ruling = verdict::rule_on(&spec.policy, summary, true);
    ensure!(ruling.verdict != Verdict::Deny, "the destroy is denied by {}. {target} is left as it was", ruling.held_by);
    Ok(format!("Destroy {} and delete {target}?", plural(summary.changes.len() as u64, "resource")))
}

/// Whether the Stack has only ever planned, so that its deletion would destroy nothing for as long as it keeps its mode.
async fn is_onlooker(stack: &Stack<'_>) -> anyhow::Result<bool> {
    Ok(claim::is_onlooker(&stack.spec()?, &stack.record().await?))
}

async fn delete(stack: &Stack<'_>) -> anyhow::Result<()> {
    let (cluster, target) = (stack.cluster, stack.target);
    let mut edit = json!({"deletionPolicy": "Destroy"});
    if is_onlooker(stack).await? {
        edit["mode"] = "Destroy".into();
    }
    let edited = stack.edit(edit).await?;
    let same = Preconditions { uid: edited.uid(), resource_version: None };
    let deleted =
        cluster.parents(target.kind).delete(&target.name, &DeleteParams::background().preconditions(same)).await;
    if let Err(error) = deleted {
        // Otherwise a later, ordinary deletion would destroy.
        let before = &stack.object.data["spec"];
        stack.edit(json!({"deletionPolicy": before["deletionPolicy"], "mode": before["mode"]})).await?;
        return Err(plain(error)).with_context(|| format!("cannot delete {target}"));
    }
    Ok(())
}

/// Has a run plan the destroy, held by a `maxDestroy` of 0, and puts the spec back however that ends.
async fn delete_after_plan(
    stack: &Stack<'_>,
    yes: bool,
    timeout: Option<Duration>,
    interruptions: &mut Interruptions,
) -> anyhow::Result<Exit> {
    let (cluster, target, before) = (stack.cluster, stack.target, &stack.object.data["spec"]);
    let was_onlooker = is_onlooker(stack).await?;
    stack.edit(json!({"mode": "Destroy", "policy": {"maxDestroy": 0}, "approvedPlan": null})).await?;
    let consent = interruptions.allow(async {
        let ended = Box::pin(watch::follow(cluster, target, Follow { timeout, until_gone: false })).await?;
        let planned = Stack::of(cluster, target, ended.object.with_context(|| format!("{target} is gone"))?)?;
        match ended.exit {
            Exit::NeedsApproval => {
                let mut review = Review::summary(&planned).await?;
                approve::show(&planned, &mut review).await?;
                let agreed = yes || terminal::confirm(&format!("Destroy all this and delete {target}?")).await?;
                // Only a person who has read the plan answers the rules that ask.
                Ok(if agreed { Ok((!yes).then_some(review.plan.id)) } else { Err(declined()) })
            }
            Exit::Done
                if yes || terminal::confirm(&format!("Nothing is left to destroy. Delete {target}?")).await? =>
            {
                Ok(Ok(None))
            }
            Exit::Done => Ok(Err(declined())),
            other => Ok(Err(other)),
        }
    });
    let (approved, outcome) = match consent.await {
        Ok(Ok(id)) => {
            let deleted = delete(stack).await;
            (id.filter(|_| deleted.is_ok()), deleted.map(|()| Exit::Done))
        }
        Ok(Err(exit)) => (None, Ok(exit)),
        Err(error) => (None, Err(error)),
    };
    // A rule that someone has added meanwhile stays.
    let is_only_ours =
        cluster.get(target).await.is_ok_and(|now| now.data["spec"]["policy"] == json!({"maxDestroy": 0}));
    let policy = (before.get("policy").is_some() || !is_only_ours)
        .then(|| json!({"maxDestroy": before["policy"]["maxDestroy"]}));
    // While that holds, only the plan that was shown can be applied.
    let policy = if approved.is_some() { Some(json!({"maxDestroy": 0})) } else { policy };
    let approved = approved.map_or_else(|| before["approvedPlan"].clone(), Value::from);
    let is_deleted = matches!(outcome, Ok(Exit::Done));
    let mode = if was_onlooker && is_deleted { json!("Destroy") } else { before["mode"].clone() };
    let restoration = json!({"mode": mode, "policy": policy, "approvedPlan": approved});
    if let Err(error) = stack.edit(restoration.clone()).await {
        let is_gone = cluster.parents(target.kind).get_opt(&target.name).await.is_ok_and(|found| found.is_none());
        ensure!(is_gone, "{error:#}. It is left in `mode: Destroy`: merge {restoration} into its spec");
    }
    outcome
}
