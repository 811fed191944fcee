//! What the commands print, and how they end.
//!
//! Colour is dropped unless the stream is a terminal. Text from a cluster or a file goes through [`safe`] or [`paint`].

use std::{
    fmt::Write as _,
    io::{self, Write},
    process::ExitCode,
};

use anstyle::{AnsiColor, Style};
use clap::{Args, ValueEnum};
use serde::Serialize;
use tabwriter::TabWriter;
use terrace_core::text;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const BOLD: Style = Style::new().bold();

/// A command's answer. An error is 1 too, and a wrong use of the command line is 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// It is stalled, invalid, denied, declined or different.
    No = 1,
    NeedsApproval = 3,
    TimedOut = 4,
}

impl Exit {
    pub fn done_if(holds: bool) -> Self {
        if holds { Self::Done } else { Self::No }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// Print data for a script instead of text for a person.
    #[arg(short = 'o', long = "output", value_name = "FORMAT")]
    pub format: Option<Format>,
}

impl Output {
    /// Prints `data` in the format that was asked for, or else what `for_people` gives.
    pub fn print(self, data: &impl Serialize, for_people: impl FnOnce() -> String) -> anyhow::Result<()> {
        let text = match self.format {
            None => for_people(),
            Some(Format::Json) => json(data)?,
            Some(Format::Yaml) => yaml(data)?,
        };
        Ok(print(text.strip_suffix('\n').unwrap_or(&text))?)
    }
}

pub fn json(data: &impl Serialize) -> anyhow::Result<String> {
    Ok(escape_controls(&serde_json::to_string_pretty(data)?))
}

/// JSON, and YAML in double quotes, may hold as they are the controls beyond ASCII's, which a terminal obeys too.
pub fn escape_controls(data: &str) -> String {
    let mut escaped = String::with_capacity(data.len());
    for c in data.chars() {
        if c >= '\u{7f}' && text::is_unprintable(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

pub fn yaml(data: &impl Serialize) -> anyhow::Result<String> {
    super::yaml::write(&serde_json::to_value(data)?)
}

/// Someone else's text, without what a terminal would take as a command.
pub fn safe(text: impl AsRef<str>) -> String {
    text::printable(text.as_ref())
}

pub fn paint(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", safe(text))
}

/// Aligned columns. The cells are made safe, and kept to one line.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let line = |cells: [String; N]| cells.map(|cell| safe(cell).replace(['\n', '\t'], " ")).join("\t") + "\n";
    let text: String = [header.map(String::from)].into_iter().chain(rows).map(line).collect();
    let mut writer = TabWriter::new(Vec::new()).padding(3);
    let aligned = writer.write_all(text.as_bytes()).ok().and_then(|()| writer.into_inner().ok());
    let aligned = aligned.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or(text);
    aligned.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// Prints a line. A reader that has seen enough, such as `head`, is no error.
pub fn print(line: &str) -> io::Result<()> {
    match writeln!(anstream::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints a line to standard error, where it does not mix with the result.
pub fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{line}");
}
