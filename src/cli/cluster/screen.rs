//! Shows progress as lines that scroll, above a spinner if there is a terminal for one.

use std::{
    io::{self, IsTerminal},
    sync::{Arc, OnceLock},
    time::Duration,
};

use anstyle::Style;
use indicatif::{ProgressBar, ProgressStyle};
use terrace_cluster::{Event, Mood, Progress, Standing, Subject, Target};

use crate::cli::output::{self, BAD, BUSY, DIM, GOOD, one_line, paint};

pub(super) fn style_of(mood: Mood) -> Style {
    match mood {
        Mood::Good => GOOD,
        Mood::Busy => BUSY,
        Mood::Bad => BAD,
    }
}

#[derive(Clone)]
pub(super) struct Screen {
    target: Target,
    spinner: Arc<OnceLock<ProgressBar>>,
}

impl Screen {
    pub(super) fn about(target: &Target) -> Self {
        Self { target: target.clone(), spinner: Arc::default() }
    }

    /// The callback that shows progress on this screen.
    pub(super) fn listener(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let screen = self.clone();
        move |progress| screen.show(progress)
    }

    fn show(&self, progress: Progress) {
        let target = &self.target;
        match progress {
            Progress::Waiting => self.start_spinner(),
            Progress::Changed(Standing { state, message, mood }) => {
                let state = one_line(&state);
                if let Some(spinner) = self.spinner.get() {
                    spinner.set_message(format!("{target} is {state}"));
                }
                self.line(&format!("{target} is {}: {}", paint(style_of(mood), state), one_line(&message)));
            }
            Progress::Gone => self.line(&format!("{target} is gone.")),
            Progress::Event(event) => self.line(&describe(&event)),
            Progress::Log { source: None, line } => self.line(&output::safe(line)),
            Progress::Log { source: Some(source), line } => {
                self.line(&format!("{}{}", paint(DIM, format!("  {source} | ")), output::safe(line)));
            }
            Progress::LogUnreadable { pod, container, cause } => {
                self.note(&format!("cannot read the log of Pod {pod}, container {container}: {cause}"));
            }
            Progress::PartlyHidden { cause } => self.note(&format!("Some Events or logs may be missing: {cause}")),
            Progress::ConnectionLost { cause } => {
                self.note(&format!("The connection is lost ({cause}). Trying again."));
            }
            Progress::ConnectionBack => self.note("The connection is back."),
        }
    }

    fn start_spinner(&self) {
        let has_terminal = io::stdout().is_terminal() && io::stderr().is_terminal();
        if has_terminal && let Ok(style) = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}") {
            let spinner = self.spinner.get_or_init(|| ProgressBar::new_spinner().with_style(style));
            spinner.enable_steady_tick(Duration::from_millis(120));
        }
    }

    fn above_spinner(&self, write: impl FnOnce()) {
        match self.spinner.get() {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    /// The exit code matters more than the lines, so one that cannot be written ends nothing.
    fn line(&self, line: &str) {
        self.above_spinner(|| _ = output::print(line));
    }

    pub(super) fn note(&self, note: &str) {
        self.above_spinner(|| output::note(&paint(BUSY, one_line(note))));
    }

    pub(super) fn close(&self) {
        if let Some(spinner) = self.spinner.get() {
            spinner.finish_and_clear();
        }
    }
}

fn describe(event: &Event) -> String {
    let Event { subject: Subject { kind, name, .. }, reason, message, .. } = event;
    let (style, level) = if event.is_warning { (BUSY, "Warning") } else { (DIM, "Event") };
    let source = match (&*event.component, &*event.host) {
        ("", "") => String::new(),
        (only, "") | ("", only) => format!(" ({only})"),
        (component, host) => format!(" ({component} on {host})"),
    };
    format!("  {}", paint(style, one_line(&format!("{level} {kind} {name}: {reason}: {message}{source}"))))
}
