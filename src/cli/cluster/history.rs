//! Implements `terrace history`, which lists a Release's revisions or a Stack's runs.

use clap::Args;
use terrace_cluster::{
    Cluster, Target,
    history::{self, History, Run},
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
            let header =
                ["REVISION", if has_chart { "CHART" } else { "IMAGE" }, "DIRECTION", "RESULT", "ENDED", "MESSAGE"];
            output.print(&revisions, || output::table(header, revisions.iter().map(row_of_revision)))?;
        }
        History::Runs(runs) => {
            let header = ["RUN", "JOB", "PURPOSE", "RESULT", "STARTED", "ENDED", "MESSAGE"];
            output.print(&runs, || output::table(header, runs.iter().map(row_of_run)))?;
            if runs.first().is_some_and(|latest| latest.number > runs.len() as u64) {
                output::note("The other runs are no longer on record.");
            }
        }
    }
    Ok(Exit::Done)
}

fn row_of_revision(
    Ending { revision, image, chart, direction, result, finished_at, message, .. }: &Ending,
) -> [String; 6] {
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
        brief(message),
    ]
}

fn row_of_run(Run { number, job, purpose, result, started_at, finished_at, message, .. }: &Run) -> [String; 7] {
    let (started, ended) = (format!("{started_at:.0}"), finished_at.map(|at| format!("{at:.0}")).unwrap_or_default());
    [number.to_string(), job.clone(), purpose.to_string(), result.to_string(), started, ended, brief(message)]
}

fn brief(message: &str) -> String {
    text::shorten(&one_line(message), 200)
}
