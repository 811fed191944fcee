//! Asks a Stack for one plan with options, follows the run that makes it, and withdraws it.

use anyhow::{anyhow, bail, ensure};
use serde_json::Value;
pub use terrace_core::api::stack::PlanOptions;
use terrace_core::{
    api::stack::{Mode, PastRun, Request},
    stack::run::interventions::check_options,
};

use crate::{
    logs,
    origin::Origin,
    parent::Parent,
    progress::Progress,
    request::{self, POLL, Sight, Wish},
    stack::Stack,
};

/// A replan that has been written onto its Stack.
pub struct Asked {
    stack: Stack,
    request: Request,
}

/// It takes the place of any earlier replan.
pub async fn ask(stack: &Stack, options: PlanOptions) -> anyhow::Result<Asked> {
    check_options(&options).map_err(|cause| anyhow!(cause))?;
    request::require_valid_spec(stack)?;
    let (parent, target) = (Parent::of(&stack.object), &stack.target);
    ensure!(!parent.spec.suspend, "{target} is suspended, and makes no plan until {}", stack.command("resume", ""));
    ensure!(
        !parent.is_deleted() && parent.spec.mode != Mode::Destroy,
        "{target} is being destroyed, which takes no options"
    );
    if let Origin::Gone { repository, folder } = Origin::of(&stack.cluster, &stack.object).await {
        bail!("{target} makes no plan, since folder {folder} is gone or Repository {repository} no longer selects it");
    }
    ensure!(
        stack.status.last_run.is_some(),
        "{target} has not finished its first run. Wait for that with {}",
        stack.command("watch", "")
    );
    write(stack, Request { options, ..Request::default() }).await
}

/// No run that starts after this has the options of an earlier replan.
pub async fn withdraw(stack: &Stack) -> anyhow::Result<()> {
    loop {
        let Asked { request, .. } = write(stack, Request { withdraw: true, ..Request::default() }).await?;
        // A run may have taken the replan that this was to replace, and its number with it.
        let sight = Sight::of(stack).await?;
        if sight.open(Wish::Replan) == Some(request) || sight.record.replan.is_none() {
            return Ok(());
        }
    }
}

async fn write(stack: &Stack, request: Request) -> anyhow::Result<Asked> {
    let request = Request { id: request::new_id()?, ..request };
    loop {
        if let Some(request) = Sight::of(stack).await?.write(Wish::Replan, &request, &Value::Null).await? {
            return Ok(Asked { stack: stack.clone(), request });
        }
    }
}

/// How things stand once the run that took a replan has ended.
pub enum Planned {
    /// The Stack's plans have its options. The status says whether there is one to approve.
    Pending,
    /// It is over without an apply, and this entry of the history says why.
    Dropped(Box<PastRun>),
}

impl Asked {
    /// Reports the run's log, and returns once the Stack's status shows how that run has ended.
    pub async fn planned(&self, report: impl Fn(Progress) + Send + Sync + 'static) -> anyhow::Result<Planned> {
        let Stack { cluster, target, .. } = &self.stack;
        let Sight { record, .. } = request::await_run(&self.stack, Wish::Replan, &self.request, &report).await?;
        let run = record.active.or(record.last.map(|last| last.run)).unwrap_or_default();
        // The log is only for the person's comfort, and they may not be allowed to read it.
        let _ = logs::read(cluster, target, &logs::Options { run: Some(run.number), follow: true, job: None }, report)
            .await;
        loop {
            let Sight { stack, record, .. } = Sight::of(&self.stack).await?;
            if stack.status.last_run.as_ref().is_none_or(|last| last.started_at < run.started_at) {
                tokio::time::sleep(POLL).await;
                continue;
            }
            if let Some(pending) = &record.replan {
                ensure!(pending.id == self.request.id, "someone else's replan has taken the place of this one");
                return Ok(Planned::Pending);
            }
            let entry = record.history.into_iter().find(|entry| !entry.account.request.is_empty());
            return Ok(Planned::Dropped(Box::new(entry.ok_or_else(|| anyhow!("the replan was withdrawn"))?)));
        }
    }
}
