//! Has a run of a Stack carry out one of the engine's own commands, and fetches its reply.

use anyhow::{Context, anyhow, bail};
use kube::ResourceExt;
use serde_json::{Value, json};
pub use terrace_core::stack::command::{Input, Reply};
use terrace_core::{
    api::{
        signature::Deed,
        stack::{
            Request,
            record::{Outcome, Purpose},
        },
    },
    stack::command::{self, Command},
};
use terrace_runner::store::parcel::Parcel;

use crate::{
    cluster::plain,
    parent::{Mood, Standing},
    progress::Progress,
    request::{self, POLL, Sight, Wish},
    signing,
    stack::Stack,
};

/// A command that has been written onto its Stack.
pub struct Sent {
    stack: Stack,
    uid: String,
    request: Request,
}

/// `arguments` are what would follow `tofu`, and `state` is what a `state push` is to write.
pub fn input(arguments: Vec<String>, state: String) -> anyhow::Result<Input> {
    Command::parse(&arguments).map_err(|cause| anyhow!(cause))?;
    Ok(Input { version: command::FORMAT_VERSION, arguments, state })
}

/// With `approved`, the user approves the command if its effect has that id. It waits behind another's command.
pub async fn send(
    stack: &Stack,
    input: &Input,
    approved: Option<&str>,
    report: impl Fn(Progress) + Send + Sync,
) -> anyhow::Result<Sent> {
    request::require_valid_spec(stack)?;
    let approval = match approved {
        Some(id) => signing::patch(&stack.object, Deed::CommandApproval, id, &stack.cluster.user().await?),
        // An approval that an earlier command has left unused is not for this one.
        None => json!({"metadata": {"annotations": {Deed::CommandApproval.annotation(): null}}}),
    };
    let request = Request { id: request::new_id()?, ..Request::default() };
    let mut sent = Sent { stack: stack.clone(), uid: stack.object.uid().unwrap_or_default(), request };
    let mut has_said_so = false;
    while Sight::of(stack).await?.open(Wish::Command).is_some() {
        if !std::mem::replace(&mut has_said_so, true) {
            let message = format!("Another command is first. {} takes that back.", stack.command("cancel", ""));
            report(Progress::Changed(Standing { state: "Waiting".into(), message, mood: Mood::Busy }));
        }
        tokio::time::sleep(POLL).await;
    }
    let parcel = sent.parcel(command::INPUT_ROLE);
    parcel
        .send(&Parcel::pack(input)?)
        .await
        .map_err(plain)
        .context("cannot create the Secret that carries the command")?;
    match sent.write(&approval).await {
        Ok(request) => sent.request = request,
        Err(error) => {
            let _ = parcel.delete().await;
            return Err(error);
        }
    }
    Ok(sent)
}

/// Sends a command that needs no approval, and fails unless it succeeds.
pub(crate) async fn run(
    stack: &Stack,
    arguments: &[&str],
    report: impl Fn(Progress) + Send + Sync,
) -> anyhow::Result<Reply> {
    let input = input(arguments.iter().map(|word| (*word).into()).collect(), String::new())?;
    let reply = send(stack, &input, None, &report).await?.reply(&report).await?;
    require_success(&reply)?;
    Ok(reply)
}

pub fn require_success(reply: &Reply) -> anyhow::Result<()> {
    match reply.exit_code {
        Some(0) => Ok(()),
        Some(_) => bail!("the engine has failed: {}", reply.stderr.trim()),
        None => bail!("{}", reply.message),
    }
}

/// The id with which a command that the policy has held can be sent again.
pub fn held_id(reply: &Reply) -> Option<&str> {
    reply.plan.as_ref().filter(|_| reply.result == Outcome::Held.to_string()).map(|plan| plan.id.as_str())
}

/// Takes back a command that no run has taken. Without its Secret, it does nothing even if one takes it now.
pub(crate) async fn take_back(stack: &Stack, request: Request) -> anyhow::Result<()> {
    let sent = Sent { stack: stack.clone(), uid: stack.object.uid().unwrap_or_default(), request };
    sent.parcel(command::INPUT_ROLE).delete().await.map_err(plain).context("cannot delete the command's Secret")?;
    if Sight::of(stack).await?.open(Wish::Command) == Some(sent.request) {
        let removal = json!({"metadata": {"uid": sent.uid, "annotations": {Wish::Command.annotation(): null}}});
        stack.cluster.edit(&stack.target, &removal).await?;
    }
    Ok(())
}

impl Sent {
    fn parcel(&self, role: &'static str) -> Parcel<'_> {
        let Stack { cluster, target, .. } = &self.stack;
        Parcel { api: cluster.api(), stack: &target.name, stack_uid: &self.uid, role, request: &self.request.id }
    }

    async fn write(&self, approval: &Value) -> anyhow::Result<Request> {
        loop {
            let sight = Sight::of(&self.stack).await?;
            if sight.open(Wish::Command).is_some() {
                tokio::time::sleep(POLL).await;
            } else if let Some(request) = sight.write(Wish::Command, &self.request, approval).await? {
                return Ok(request);
            }
        }
    }

    /// Waits for the run to end. The reply's Secrets are deleted once they are read.
    pub async fn reply(&self, report: impl Fn(Progress) + Send + Sync) -> anyhow::Result<Reply> {
        if let Err(error) = request::await_run(&self.stack, Wish::Command, &self.request, &report).await {
            let _ = take_back(&self.stack, self.request.clone()).await;
            return Err(error);
        }
        // The record comes first, since a reply is sent before the run's end is written.
        while self.job().await?.is_some() {
            tokio::time::sleep(POLL).await;
        }
        let parcel = self.parcel(command::REPLY_ROLE);
        let parts = parcel.parts().await.map_err(plain).context("cannot read the Secret with the command's output")?;
        if parts.is_empty() {
            let history = self.stack.record().await?.history;
            let entry = history.iter().find(|entry| entry.purpose == Purpose::Command.to_string());
            let said = entry.map(|entry| format!(" Run {} ended as {}: {}", entry.run, entry.result, entry.message));
            bail!("the run has left no reply, so the command may or may not have run.{}", said.unwrap_or_default());
        }
        // Otherwise the runner deletes it.
        let _ = parcel.delete().await;
        Parcel::unpack(&parts).context("cannot read the command's output")
    }

    /// The Job that is carrying it out.
    async fn job(&self) -> anyhow::Result<Option<String>> {
        let active = self.stack.record().await?.active;
        Ok(active.filter(|run| run.order.request == self.request.id).map(|run| run.job))
    }

    /// Keeps it from starting, or else stops it gracefully. Returns whether there will still be a reply.
    pub async fn abandon(&self) -> anyhow::Result<bool> {
        take_back(&self.stack, self.request.clone()).await?;
        if let Some(job) = self.job().await? {
            request::stop(&self.stack, &job).await?;
        }
        Ok(self.stack.record().await?.commands >= self.request.number)
    }
}
