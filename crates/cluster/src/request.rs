//! Writes a request for a one-off run onto a Stack, and waits for a run to take it.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use kube::{ResourceExt, api::Patch};
use serde_json::{Value, json};
use terrace_core::api::{
    names,
    reason::Reason,
    signature::Deed,
    stack::{
        Request,
        record::{Order, Record},
    },
};

use crate::{
    cluster::{our_patch, plain},
    objects::jobs::{self, JobEnd},
    parent::{Parent, Standing},
    progress::Progress,
    signing,
    stack::Stack,
    target::Kind,
};

pub(crate) const POLL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wish {
    Replan,
    Command,
}

impl Wish {
    pub(crate) fn annotation(self) -> &'static str {
        match self {
            Self::Replan => names::REPLAN_ANNOTATION,
            Self::Command => names::COMMAND_ANNOTATION,
        }
    }

    fn deed(self) -> Deed {
        match self {
            Self::Replan => Deed::Replan,
            Self::Command => Deed::Command,
        }
    }

    fn taken_in(self, record: &Record) -> u64 {
        match self {
            Self::Replan => record.replans,
            Self::Command => record.commands,
        }
    }
}

/// A Stack, and its record as it was a moment later.
pub(crate) struct Sight {
    pub(crate) stack: Stack,
    pub(crate) record: Record,
    /// It is empty if there is no record.
    pub(crate) record_uid: String,
}

impl Sight {
    pub(crate) async fn of(stack: &Stack) -> anyhow::Result<Self> {
        let now = Stack::read(&stack.cluster, &stack.target).await?;
        ensure!(now.object.uid() == stack.object.uid(), "{} was deleted, and made again", stack.target);
        let (record, record_uid) = now.record_with_uid().await?;
        Ok(Self { stack: now, record, record_uid })
    }

    /// The request that waits for a run.
    pub(crate) fn open(&self, wish: Wish) -> Option<Request> {
        Request::open_in(
            self.stack.object.annotations(),
            wish.annotation(),
            &self.record_uid,
            wish.taken_in(&self.record),
        )
    }

    /// Writes `request` with the next number, together with `more`. Returns nothing if the Stack has changed since this
    /// sight, as it has if someone else has taken that number.
    pub(crate) async fn write(&self, wish: Wish, request: &Request, more: &Value) -> anyhow::Result<Option<Request>> {
        let Stack { cluster, target, object, .. } = &self.stack;
        let number = wish.taken_in(&self.record) + 1;
        let request = Request { record: self.record_uid.clone(), number, ..request.clone() };
        let mut patch = signing::patch(object, wish.deed(), &request.subject(), &cluster.user().await?);
        patch["metadata"]["resourceVersion"] = json!(object.resource_version());
        let annotations = &mut patch["metadata"]["annotations"];
        annotations[wish.annotation()] = json!(request).to_string().into();
        for (key, value) in more["metadata"]["annotations"].as_object().into_iter().flatten() {
            annotations[key] = value.clone();
        }
        match cluster.parents(Kind::Stack).patch(&target.name, &our_patch(), &Patch::Merge(patch)).await {
            Ok(_) => Ok(Some(request)),
            Err(kube::Error::Api(status)) if status.code == 409 => Ok(None),
            Err(error) => Err(plain(error)).with_context(|| format!("cannot change {target}")),
        }
    }
}

/// Asks the run in `job` to stop gracefully.
pub(crate) async fn stop(stack: &Stack, job: &str) -> anyhow::Result<()> {
    let patch = signing::patch(&stack.object, Deed::Cancellation, job, &stack.cluster.user().await?);
    stack.cluster.edit(&stack.target, &patch).await.map(drop)
}

pub(crate) fn new_id() -> anyhow::Result<String> {
    let mut bytes = [0; 6];
    getrandom::fill(&mut bytes).ok().context("no source of randomness")?;
    Ok(hex::encode(bytes))
}

/// Fails if no run could start, however long a person waited.
pub(crate) fn require_valid_spec(stack: &Stack) -> anyhow::Result<()> {
    ensure!(
        Parent::of(&stack.object).reason() != Some(Reason::InvalidSpec),
        "no run of {} can start. {}",
        stack.target,
        stack.excuse()
    );
    Ok(())
}

/// Reports what the Stack waits for, until a run has taken `request`. Returns the sight that shows that.
pub(crate) async fn await_run(
    stack: &Stack,
    wish: Wish,
    request: &Request,
    report: &(impl Fn(Progress) + Sync),
) -> anyhow::Result<Sight> {
    let mut reported = None;
    loop {
        // The Jobs come first. One that has failed by then cannot take the request after the record was read.
        let failed_job = failed_job(stack, request).await?;
        let sight = Sight::of(stack).await?;
        if wish.taken_in(&sight.record) >= request.number {
            return Ok(sight);
        }
        ensure!(
            sight.open(wish).as_ref() == Some(request),
            "the request was taken back or replaced before it could run"
        );
        require_valid_spec(&sight.stack)?;
        if let Some(job) = failed_job {
            bail!(
                "Job {job} failed before it could start the run: see {}",
                stack.command("logs", &format!("--job {job}"))
            );
        }
        let waiting = what_it_waits_for(&sight.stack);
        if let Some(standing) = waiting.filter(|standing| reported.as_ref() != Some(standing)) {
            reported = Some(standing.clone());
            report(Progress::Changed(standing));
        }
        tokio::time::sleep(POLL).await;
    }
}

fn what_it_waits_for(stack: &Stack) -> Option<Standing> {
    let parent = Parent::of(&stack.object);
    if parent.reason() == Some(Reason::Waiting) {
        return Some(parent.standing());
    }
    // The conditions of a Stack at rest say nothing of a command that waits in its queue.
    stack.status.queue.as_ref().filter(|queue| queue.admitted_at.is_none()).map(|_| Standing {
        state: Reason::Waiting.to_string(),
        message: "Waiting for a place in the queue.".into(),
        mood: crate::Mood::Busy,
    })
}

async fn failed_job(stack: &Stack, request: &Request) -> anyhow::Result<Option<String>> {
    let jobs = jobs::of(&stack.cluster, &stack.target, &stack.object).await?;
    let failed = jobs.iter().find(|job| {
        let order = job.annotations().get(names::ORDER_ANNOTATION).and_then(|order| serde_json::from_str(order).ok());
        order.is_some_and(|order: Order| order.request == request.id)
            && matches!(jobs::end(job), Some(JobEnd::Failed(_)))
    });
    Ok(failed.map(ResourceExt::name_any))
}
