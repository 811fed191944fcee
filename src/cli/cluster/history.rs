//! Implements `terrace history`, which lists a Release's revisions or a Stack's runs.

use clap::Args;
use jiff::SignedDuration;
use terrace_cluster::{
    Cluster, Target,
    history::{self, History, Run, people},
};
use terrace_core::{api::release::Ending, text};

use crate::cli::output::{self, Exit, Output, one_line};

#[derive(Args)]
pub(crate) struct Arguments {
    /// stack/NAME or release/NAME. A bare name is a Stack's.
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub(super) async fn run(Arguments { target, output }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    match history::read(cluster, &target).await? {
        History::Revisions(revisions) => {
            let has_chart = revisions.iter().any(|ending| ending.chart.is_some());
            let version = if has_chart { "CHART" } else { "IMAGE" };
            let header = ["REVISION", version, "DIRECTION", "RESULT", "ENDED", "MESSAGE"];
            output.print(&revisions, || output::table(header, revisions.iter().map(row_of_revision)))?;
        }
        History::Runs(runs) => {
            let header = ["RUN", "RESULT", "STARTED", "TOOK", "COMMIT", "CHANGES", "NOTES"];
            output.print(&runs, || output::table(header, runs.iter().map(row_of_run)))?;
            if runs.first().is_some_and(|latest| latest.number > runs.len() as u64) {
                output::note("The other runs found nothing to do, repeated a result, or are too old to be kept.");
            }
        }
    }
    Ok(Exit::Done)
}

fn row_of_revision(ending: &Ending) -> [String; 6] {
    let Ending { revision, image, chart, direction, result, finished_at, message, changes, hooks, .. } = ending;
    let person = &ending.window_opened_by;
    let opened = if person.is_empty() { String::new() } else { format!("Window opened by {person}.") };
    [
        revision.to_string(),
        match chart {
            // Without `spec.image`, the version only repeats the chart's.
            Some(chart) if image.replacen(':', "-", 1).replace('_', "+") == chart.replace('_', "+") => chart.clone(),
            Some(chart) => format!("{chart} ({image})"),
            None => image.clone(),
        },
        direction.to_string(),
        result.to_string(),
        finished_at.to_string(),
        one_line(&format!("{} {changes} {hooks} {opened}", brief(message))),
    ]
}

fn row_of_run(Run { number, result, started_at, finished_at, message, account, repeats, .. }: &Run) -> [String; 7] {
    let took =
        finished_at.map(|at| format!("{:#}", SignedDuration::from_secs(at.as_second() - started_at.as_second())));
    let is_hash = account.commit.len() >= 40 && account.commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    let commit = if is_hash { account.commit[..10].into() } else { account.commit.clone() };
    let repeats = repeats.map(|count| format!("Also in {} before it.", text::plural(count, "run"))).unwrap_or_default();
    let notes = one_line(&format!("{} {repeats} {}", people(account), brief(message)));
    let (started, took) = (format!("{started_at:.0}"), took.unwrap_or_default().replace(' ', ""));
    [number.to_string(), result.to_string(), started, took, commit, account.changes.clone(), notes]
}

fn brief(message: &str) -> String {
    text::shorten(&one_line(message), 200)
}
