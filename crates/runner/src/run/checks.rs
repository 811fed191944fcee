//! Runs one of `spec.policy.checks`.

use terrace_core::{
    api::stack::Check,
    stack::run::{Attempt, Ending},
};

use crate::{
    engine::Engine,
    pod::{
        Run,
        process::{self, OnStop},
    },
};

/// Returns what the check has printed, without secrets, if it objects to the plan `json`.
pub(crate) async fn run(engine: &Engine<'_>, check: &Check, json: &str) -> Attempt<Option<String>> {
    let (Run { secrets, stop, .. }, place) = (engine.run, format!("The check {}", check.name));
    let (program, arguments) =
        check.command.split_first().ok_or_else(|| Ending::invalid(format!("{place} is empty")))?;
    secrets.log(&format!("Running the check {}.", check.name));
    let mut command = engine.command(program);
    command.args(arguments).env("NO_COLOR", "1").stdin(process::piped(json)?);
    let (exit, stdout) = process::run_whole(&mut command, stop, OnStop::Kill).await.map_err(|it| it.within(&place))?;
    // Colours go first, since one in the middle of a secret would hide it from the scrubber.
    let printed = anstream::adapter::strip_str(&format!("{}\n{}", stdout.trim(), exit.stderr.trim())).to_string();
    let printed = secrets.scrub(printed.trim());
    if !printed.is_empty() {
        secrets.log(&printed);
    }
    stop.check()?;
    match exit.status.code() {
        Some(0) => Ok(None),
        // A shell says so of a program that it cannot run, or that a signal has ended. Neither has judged anything.
        None | Some(126..) => Err(Ending::failed(format!("{place} did not finish ({}). {printed}", exit.status))),
        Some(code) if printed.is_empty() => Ok(Some(format!("It exited with {code}, and printed nothing."))),
        Some(_) => Ok(Some(printed)),
    }
}
