//! Talks to the person at the terminal: questions, warnings and signals. Data for a pipe goes through byte for byte.

use std::io::{self, IsTerminal, Write};

use anyhow::ensure;
use terrace_cluster::Rivals;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::cli::output;

pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Only `y` or `yes` is a yes.
pub(super) async fn confirm(question: &str) -> anyhow::Result<bool> {
    write!(anstream::stderr(), "{} [y/N] ", output::paint(output::BOLD, question))?;
    let read = tokio::task::spawn_blocking(|| {
        let mut line = String::new();
        io::stdin().read_line(&mut line).map(|_| line)
    });
    let answer = read.await??;
    if !answer.ends_with('\n') {
        output::note("");
    }
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

/// Whether to make the changes that were just shown. It asks, unless `--yes` has answered.
pub(super) async fn may_change(question: &str, yes: bool) -> anyhow::Result<bool> {
    if yes {
        return Ok(true);
    }
    ensure!(can_ask(), "there is no terminal to ask on. Add --yes to go on");
    let agreed = confirm(question).await?;
    if !agreed {
        say("Nothing was changed.")?;
    }
    Ok(agreed)
}

/// Prints a line of the result.
pub(super) fn say(text: impl AsRef<str>) -> io::Result<()> {
    output::print(&output::safe(text))
}

/// Prints a remark, apart from the result.
pub(super) fn tell(text: impl AsRef<str>) {
    output::note(&output::safe(text));
}

pub(super) fn warn(text: impl AsRef<str>) {
    output::note(&format!("{} {}", output::paint(output::BUSY, "Warning:"), output::safe(text)));
}

pub(super) fn warn_of(Rivals { field, writers }: &Rivals) {
    for writer in writers {
        warn(format!("spec.{field} is also set by {writer}, which will put its own value back. Change it there too."));
    }
}

/// Prints `data` as it is, except to a terminal.
pub(super) fn dump(data: &str) -> io::Result<()> {
    let mut stdout = io::stdout();
    if stdout.is_terminal() {
        return say(data.strip_suffix('\n').unwrap_or(data));
    }
    match stdout.write_all(data.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Once this is made, Ctrl-C, SIGTERM and a closed terminal no longer end the program.
pub(super) struct Interruptions([Signal; 3]);

impl Interruptions {
    pub(super) fn catch() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?]))
    }

    /// Gives up `work` at the first of them.
    pub(super) async fn allow<T>(&mut self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            biased;
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            done = work => return done,
        }
        anyhow::bail!("interrupted")
    }
}
