//! Prints what the commands have to say, and defines their exit codes.
//!
//! Colour is dropped unless the stream is a terminal. Text from a cluster or a file goes through [`safe`] or [`paint`].

use std::{
    io::{self, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use clap::{Args, ValueEnum};
use serde::Serialize;
use tabwriter::TabWriter;
use terrace_core::text;

use super::{json, yaml};

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BUSY: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();

/// A command's answer. An error is 1 too, and a wrong use of the command line is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// It is stalled, invalid, denied, declined or different.
    No,
    NeedsApproval,
    TimedOut,
    /// The engine's own code, which `terrace exec` passes on.
    Engine(u8),
}

impl Exit {
    pub(crate) fn done_if(holds: bool) -> Self {
        if holds { Self::Done } else { Self::No }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::No => 1,
            Exit::NeedsApproval => 3,
            Exit::TimedOut => 4,
            Exit::Engine(code) => code,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Json,
    Yaml,
}

#[derive(Args, Clone, Copy)]
pub(super) struct Output {
    /// Print data for a script instead of text for a person.
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Output {
    /// Prints `data` in the format that was asked for, or else what `for_people` gives.
    pub(super) fn print(self, data: &impl Serialize, for_people: impl FnOnce() -> String) -> anyhow::Result<()> {
        let text = match self.format {
            None => for_people(),
            Some(Format::Json) => json::write(data)?,
            Some(Format::Yaml) => yaml::write(data)?,
        };
        Ok(print(text.strip_suffix('\n').unwrap_or(&text))?)
    }
}

/// Someone else's text, without what a terminal would take as a command.
pub(super) fn safe(text: impl AsRef<str>) -> String {
    text::printable(text.as_ref())
}

/// Someone else's text on one line, so that it cannot pass for a line of ours.
pub(crate) fn one_line(text: &str) -> String {
    safe(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub(crate) fn paint(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", safe(text))
}

/// Aligned columns. The cells are made safe, and kept to one line.
pub(super) fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| cells.map(|cell| safe(cell).replace(['\n', '\t'], " ")).join("\t") + "\n";
    let text: String = [header.map(String::from)].into_iter().chain(rows).map(line).collect();
    let mut writer = TabWriter::new(Vec::new()).padding(3);
    let aligned = writer.write_all(text.as_bytes()).ok().and_then(|()| writer.into_inner().ok());
    let aligned = aligned.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text);
    aligned.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// Prints a line. A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(line: &str) -> io::Result<()> {
    match writeln!(anstream::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints a line to standard error, where it does not mix with the result.
pub(super) fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
