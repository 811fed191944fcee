//! Implements `terrace exec`, and sends the command of a `state push` in the same way.

use std::path::Path;

use clap::Args;
use terrace_cluster::{
    Cluster, Progress, Stack, Target,
    command::{self, Input, Reply},
};
use terrace_core::{
    api::stack::record::Outcome,
    stack::command::{Command, Operation},
};

use super::{
    flags::{self, Consent},
    review,
    terminal::{self, Interruptions},
};
use crate::cli::{
    input,
    output::{self, Exit},
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    #[command(flatten)]
    consent: Consent,
    /// What would follow `tofu` or `terraform`, such as `state list` or `import ADDRESS ID`.
    #[arg(last = true, required = true, value_name = "ARGS")]
    words: Vec<String>,
}

pub(super) async fn run(Arguments { target, consent, words }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let operation = Command::parse(&words).map(|command| command.action);
    let (is_push, is_import) = (operation == Ok(Operation::Push), matches!(operation, Ok(Operation::Import { .. })));
    let state = if is_push { input::read(Path::new("-"))? } else { String::new() };
    let input = command::input(words, state)?;
    let stack = Stack::read(cluster, &target).await?;
    let reply = match carry_out(&stack, &input, consent).await? {
        Ok(reply) => reply,
        Err(exit) => return Ok(exit),
    };
    terminal::dump(&reply.stdout)?;
    if !reply.stderr.is_empty() {
        terminal::tell(reply.stderr.trim_end());
    }
    if is_import && reply.stderr.contains("does not exist in the configuration") {
        terminal::tell(format!(
            "The Stack would create the resource as soon as the module has its block. So add an `import` block with it, or \
             first run {}.",
            stack.command("suspend", "")
        ));
    }
    if reply.result == Outcome::Cancelled.to_string() {
        terminal::tell(&reply.message);
    }
    tell_of_copy(&stack, &reply);
    Ok(reply.exit_code.and_then(|code| code.try_into().ok()).map_or(Exit::No, Exit::Engine))
}

/// Returns the reply once the engine has run the command. If it has not, the person has been told why.
pub(super) async fn carry_out(stack: &Stack, input: &Input, consent: Consent) -> anyhow::Result<Result<Reply, Exit>> {
    let mut interruptions = Interruptions::catch()?;
    let mut approved = consent.plan;
    loop {
        let reply = send(stack, input, approved.as_deref(), &mut interruptions).await?;
        if reply.exit_code.is_some() {
            return Ok(Ok(reply));
        }
        show_effect(&reply);
        terminal::tell(&reply.message);
        if reply.result == Outcome::Deferred.to_string() {
            terminal::tell(format!("To run it before that, first run {}.", stack.command("open-window", "")));
        }
        tell_of_copy(stack, &reply);
        let Some(id) = command::held_id(&reply) else { return Ok(Err(Exit::No)) };
        if let Some(outdated) = approved {
            terminal::tell(format!(
                "The approval of {outdated} does not cover this: the command or the state differs."
            ));
        }
        if consent.yes || !terminal::can_ask() {
            terminal::tell(format!(
                "To approve it, run the command again with `--yes --plan {id}` after the Stack's name."
            ));
            return Ok(Err(Exit::NeedsApproval));
        }
        if !interruptions.allow(terminal::confirm(&format!("Approve {id}?"))).await? {
            terminal::tell("Nothing was changed.");
            return Ok(Err(Exit::No));
        }
        approved = Some(id.into());
    }
}

/// Ctrl-C takes the command back, or stops it gracefully. A second one only stops the waiting.
async fn send(
    stack: &Stack,
    input: &Input,
    approved: Option<&str>,
    interruptions: &mut Interruptions,
) -> anyhow::Result<Reply> {
    let sent = interruptions.allow(Box::pin(command::send(stack, input, approved, tell_of_wait))).await?;
    let interrupted = match interruptions.allow(async { Ok(Box::pin(sent.reply(tell_of_wait)).await) }).await {
        Ok(reply) => return reply,
        Err(interrupted) => interrupted,
    };
    if !sent.abandon().await? {
        return Err(interrupted.context("the command was taken back"));
    }
    terminal::tell("Waiting for the command to stop.");
    interruptions.allow(Box::pin(sent.reply(tell_of_wait))).await
}

/// Standard output belongs to the command, so this goes to standard error.
#[expect(clippy::needless_pass_by_value, reason = "it is a callback")]
pub(super) fn tell_of_wait(progress: Progress) {
    if let Progress::Changed(standing) = &progress {
        terminal::tell(&standing.message);
    }
}

fn show_effect(reply: &Reply) {
    let Some(effect) = &reply.plan else { return };
    output::note(&output::paint(output::BOLD, "It would change the state, and nothing real:"));
    reply.changes.iter().for_each(|change| terminal::tell(format!("  {}", output::one_line(change))));
    for line in review::objections(effect) {
        output::note(&line);
    }
}

pub(super) fn tell_of_copy(stack: &Stack, reply: &Reply) {
    let Some(copy) = &reply.copy else { return };
    let pull = stack.command("state pull", &format!("--replaced={copy}"));
    terminal::tell(format!("The state from before the command is kept: {pull}."));
}
