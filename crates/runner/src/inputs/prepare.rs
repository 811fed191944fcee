//! Runs `spec.runner.prepare`.

use terrace_core::stack::run::{Attempt, Ending};

use crate::{
    engine::Engine,
    pod::{
        Run,
        process::{self, OnStop},
    },
};

/// How much of the end of each stream a failure quotes.
const QUOTED_BYTES: usize = 1000;

pub(super) async fn run(engine: &Engine<'_>, command: &[String]) -> Attempt<()> {
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    let Run { secrets, stop, .. } = engine.run;
    let mut printed = String::new();
    let on_line = |line: &str| {
        secrets.log(line);
        printed.extend([&secrets.scrub(line), "\n"]);
        printed = last_words(&printed).into();
    };
    let ran = process::run(engine.command(program).args(arguments), stop, OnStop::Kill, on_line).await;
    let exit = ran.map_err(|ending| ending.within("spec.runner.prepare"))?;
    let complained = secrets.scrub(exit.stderr.trim());
    if !complained.is_empty() {
        secrets.log(&complained);
    }
    stop.check()?;
    if exit.status.success() {
        return Ok(());
    }
    let said = format!("{}\n{}", printed.trim(), last_words(&complained));
    Err(Ending::failed(match said.trim() {
        "" => format!("spec.runner.prepare failed ({}), and printed nothing", exit.status),
        said => format!("spec.runner.prepare failed ({}): {said}", exit.status),
    }))
}

fn last_words(scrubbed: &str) -> &str {
    &scrubbed[scrubbed.ceil_char_boundary(scrubbed.len().saturating_sub(QUOTED_BYTES))..]
}
