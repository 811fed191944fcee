//! Lines that scroll, above a spinner if there is a terminal for one.

use std::{io::IsTerminal, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use super::standing::one_line;
use crate::cli::output;

pub const DIM: anstyle::Style = anstyle::Style::new().dimmed();

#[derive(Clone, Default)]
pub struct Screen(Option<ProgressBar>);

impl Screen {
    pub fn with_spinner() -> Self {
        let has_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").ok().filter(|_| has_terminal);
        let spinner = style.map(|style| ProgressBar::new_spinner().with_style(style));
        Self(spinner.inspect(|spinner| spinner.enable_steady_tick(Duration::from_millis(120))))
    }

    fn above_spinner(&self, write: impl FnOnce()) {
        match &self.0 {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    /// The exit code matters more than the lines, so one that cannot be written ends nothing.
    pub fn line(&self, line: &str) {
        self.above_spinner(|| _ = output::print(line));
    }

    pub fn note(&self, note: &str) {
        self.above_spinner(|| output::note(&output::paint(output::BUSY, one_line(note))));
    }

    pub fn spin(&self, message: &str) {
        if let Some(spinner) = &self.0 {
            spinner.set_message(one_line(message));
        }
    }

    pub fn close(&self) {
        if let Some(spinner) = &self.0 {
            spinner.finish_and_clear();
        }
    }
}
