//! Runs a command, reads all that it prints, and passes a stop on in the way that suits it.

use std::{
    io::Write,
    os::unix::process::ExitStatusExt,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use terrace_core::stack::run::{Attempt, Ending};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::{Child, ChildStdout, Command},
    time::{sleep, timeout},
};

use super::stop::Stop;

/// A process that the command left behind may hold its pipes open for ever.
const DRAIN: Duration = Duration::from_secs(1);
const SAVING_LIMIT: Duration = Duration::from_mins(2);
const KEPT_ERROR_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnStop {
    /// It holds nothing that could be lost.
    Kill,
    /// One signal, to the engine alone: a signal to its group would kill the providers in mid-call.
    Interrupt,
    /// It saves what a stopped run has done, so it goes on.
    Finish,
}

pub(crate) struct Exit {
    pub status: ExitStatus,
    pub stderr: String,
    /// Whether it had to be told twice, which makes the engine drop the calls in flight.
    pub forced: bool,
}

impl Exit {
    /// Why it ended without putting its affairs in order, if it did.
    pub(crate) fn abrupt_end(&self) -> Option<String> {
        match self.status.signal() {
            _ if self.forced => Some("it did not stop within the grace period, and was forced to".into()),
            Some(9) => Some("it was killed (SIGKILL), most likely for lack of memory".into()),
            Some(signal) => Some(format!("it was killed by signal {signal}")),
            None => {
                self.status.code().filter(|code| *code > 2).map(|code| format!("it crashed, with exit code {code}"))
            }
        }
    }
}

/// Hands over each line of the standard output as it comes.
pub(crate) async fn run(
    command: &mut Command,
    stop: &Stop,
    on_stop: OnStop,
    on_line: impl FnMut(&str),
) -> Attempt<Exit> {
    run_reading(command, stop, on_stop, async |out| read_lines(out, on_line).await).await
}

/// Returns the standard output as it was printed, which may not end with a line feed.
pub(crate) async fn run_whole(command: &mut Command, stop: &Stop, on_stop: OnStop) -> Attempt<(Exit, String)> {
    let mut printed = Vec::new();
    let read = async |out: Option<ChildStdout>| {
        if let Some(mut out) = out {
            let _ = out.read_to_end(&mut printed).await;
        }
    };
    let exit = run_reading(command, stop, on_stop, read).await?;
    Ok((exit, String::from_utf8_lossy(&printed).into_owned()))
}

/// A standard input that has `input`. A pipe holds little, so it is filled while the command runs.
pub(crate) fn piped(input: &str) -> std::io::Result<Stdio> {
    let (reader, mut writer) = std::io::pipe()?;
    let input = input.to_string();
    // The write ends when the command does.
    std::thread::spawn(move || writeln!(writer, "{input}"));
    Ok(reader.into())
}

async fn run_reading(
    command: &mut Command,
    stop: &Stop,
    on_stop: OnStop,
    read: impl AsyncFnOnce(Option<ChildStdout>),
) -> Attempt<Exit> {
    if on_stop != OnStop::Finish {
        stop.check()?;
    }
    let program = command.as_std().get_program().to_string_lossy().into_owned();
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => {
            Ending::invalid(format!("The image has no `{program}` on its PATH. Check spec.engine."))
        }
        _ => Ending::failed(format!("Cannot start `{program}`: {error}")),
    })?;
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let mut stderr = String::new();
    let (status, forced) = {
        let keep = |line: &str| {
            if stderr.len() < KEPT_ERROR_BYTES {
                stderr.extend([line, "\n"]);
            }
        };
        let mut reading = std::pin::pin!(async { tokio::join!(read(out), read_lines(err, keep)) });
        let mut ending = std::pin::pin!(supervise(&mut child, stop, on_stop));
        tokio::select! {
            _ = &mut reading => ending.await?,
            ended = &mut ending => {
                let _ = timeout(DRAIN, reading).await;
                ended?
            }
        }
    };
    Ok(Exit { status, stderr, forced })
}

async fn read_lines(pipe: Option<impl AsyncRead + Unpin>, mut on_line: impl FnMut(&str)) {
    let Some(pipe) = pipe else { return };
    let mut lines = BufReader::with_capacity(64 * 1024, pipe).split(b'\n');
    while let Ok(Some(line)) = lines.next_segment().await {
        on_line(&String::from_utf8_lossy(&line));
    }
}

async fn supervise(child: &mut Child, stop: &Stop, on_stop: OnStop) -> std::io::Result<(ExitStatus, bool)> {
    let pid = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let kill_all = || pid.map(|pid| kill_process_group(pid, Signal::KILL));
    let interrupt = || pid.map(|pid| kill_process(pid, Signal::INT));
    let mut forced = false;
    let escalate = async {
        match on_stop {
            OnStop::Kill => stop.requested().await,
            OnStop::Finish => sleep(SAVING_LIMIT).await,
            OnStop::Interrupt => {
                stop.requested().await;
                interrupt();
                stop.grace_is_over().await;
                forced = true;
                interrupt();
                sleep(Duration::from_secs(5)).await;
            }
        }
        kill_all();
        std::future::pending::<()>().await;
    };
    let status = tokio::select! {
        status = child.wait() => status?,
        () = escalate => unreachable!("it ends in a wait without end"),
    };
    if on_stop == OnStop::Interrupt {
        // Providers and provisioners outlive a killed engine, and would go on changing things.
        kill_all();
    }
    Ok((status, forced))
}
