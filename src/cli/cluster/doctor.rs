//! Implements `terrace doctor`, which prints what each check of the installation has found.

use clap::Args;
use terrace_cluster::{
    Cluster,
    doctor::{self, Check, Finding, Verdict},
};

use crate::cli::output::{self, Exit, Output, one_line};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    output: Output,
}

pub(super) async fn run(Arguments { output }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let checks = doctor::examine(cluster).await;
    output.print(&checks, || checks.iter().map(describe).collect())?;
    Ok(Exit::done_if(checks.iter().all(|check| check.finding.result != Verdict::Fail)))
}

fn describe(Check { check, finding: Finding { result, message, fix } }: &Check) -> String {
    let style = match result {
        Verdict::Pass => output::GOOD,
        Verdict::Warn => output::BUSY,
        Verdict::Fail => output::BAD,
        Verdict::Unknown => output::DIM,
    };
    let fix = if fix.is_empty() { String::new() } else { format!("{:33}{}\n", "", one_line(fix)) };
    format!("{} {check:23} {}\n{fix}", output::paint(style, format!("{result:8}")), one_line(message))
}
