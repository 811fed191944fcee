//! Implements `terrace test`, which answers the request of each golden file and compares that with its response.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::Args;
use jiff::Timestamp;
use serde_json::Value;
use similar::TextDiff;
use terrace_core::{api::settings::Settings, hook, text::plural};
use walkdir::WalkDir;

use super::request::route_of;
use crate::{
    cli::{
        documents, input,
        output::{self, BAD, BOLD, Exit, GOOD, paint, safe},
        settings::SettingsArgs,
    },
    console::Case,
};

/// 2026-01-01T00:00:00Z.
const DEFAULT_NOW: Timestamp = Timestamp::constant(1_767_225_600, 0);

#[derive(Args)]
pub(crate) struct Arguments {
    /// Each folder under it with a request.json is a case.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write each response.json that differs or is missing.
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    settings: SettingsArgs,
}

/// The time at which a golden file is answered.
pub(crate) fn time_of(request: &Path) -> anyhow::Result<Timestamp> {
    let file = request.with_file_name("now");
    let parse = |text: String| {
        text.trim().parse().ok().with_context(|| format!("{}: expected a time such as {DEFAULT_NOW}", file.display()))
    };
    if file.is_file() { input::read(&file).and_then(parse) } else { Ok(DEFAULT_NOW) }
}

/// The golden file or the capture that has this request, as the console replays it.
pub(crate) fn read_case(request: &Path) -> anyhow::Result<Case> {
    let (body, response) = (documents::json_text(request)?, request.with_file_name("response.json"));
    let recorded = response.is_file().then(|| read_response(&response));
    Ok(Case { route: route_of(&body), request: body, now: time_of(request)?, recorded })
}

fn read_response(file: &Path) -> anyhow::Result<Value> {
    serde_json::from_str(&documents::json_text(file)?).with_context(|| file.display().to_string())
}

pub(super) fn run(Arguments { folder, update, settings }: Arguments) -> anyhow::Result<Exit> {
    let settings = Settings::from(settings);
    let (mut same, mut updated, mut failed) = (0, 0, 0);
    for entry in WalkDir::new(&folder).follow_links(true).sort_by_file_name() {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if entry.file_name() != "request.json" {
            continue;
        }
        let case = entry.path().parent().unwrap_or(&folder).display().to_string();
        let (count, word, detail) = match check(entry.path(), update, &settings) {
            Ok(None) => {
                same += 1;
                continue;
            }
            Ok(Some(diff)) if update => (&mut updated, paint(BOLD, "updated"), diff),
            Ok(Some(diff)) => (&mut failed, paint(BAD, "differs"), diff),
            Err(error) => (&mut failed, paint(BAD, "fails"), safe(format!("{error:#}"))),
        };
        *count += 1;
        output::print(&format!("{} {word}\n{detail}\n", safe(case)))?;
    }
    let total = same + updated + failed;
    ensure!(total > 0, "there is no request.json under {}", folder.display());
    let advice = if failed > 0 && !update { " If the new answers are right, run again with --update." } else { "" };
    output::print(&format!("{}: {same} passed, {updated} updated, {failed} failed.{advice}", plural(total, "case")))?;
    Ok(Exit::done_if(failed == 0))
}

/// The difference from the expected response, if there is one.
fn check(request: &Path, update: bool, settings: &Settings) -> anyhow::Result<Option<String>> {
    let body = documents::json_text(request)?;
    let answer = hook::answer(route_of(&body), body.as_bytes(), settings, time_of(request)?)?;
    let found: Value = serde_json::from_str(&answer.body)?;
    let file = request.with_file_name("response.json");
    let expected = match read_response(&file) {
        Ok(expected) if expected == found => return Ok(None),
        Ok(expected) => format!("{expected:#}\n"),
        Err(_) if update => String::new(),
        Err(error) => return Err(error),
    };
    let found = format!("{found:#}\n");
    if update {
        fs::write(&file, &found).with_context(|| format!("cannot write {}", file.display()))?;
    }
    let diff = TextDiff::from_lines(&expected, &found).unified_diff().header("expected", "answered").to_string();
    let colour = |line: &str| match line.chars().next() {
        Some('-') => paint(BAD, line),
        Some('+') => paint(GOOD, line),
        _ => safe(line),
    };
    Ok(Some(diff.lines().map(colour).collect::<Vec<_>>().join("\n")))
}
