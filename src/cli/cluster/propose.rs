//! Implements `terrace plan --from` and `--ref`, which make a Proposal, follow it, print its plan, and delete it.

use std::{path::PathBuf, time::Duration};

use clap::Args;
use terrace_cluster::{
    Cluster, End, Kind, Progress, Stack, Standing, Target,
    proposal::{self, Proposed},
    watch::{self, Options},
};
use terrace_core::{api::stack::Verdict, proposal::HOW_TO_RETRY};

use super::{
    apply, flags,
    review::render,
    terminal::{self, Interruptions},
};
use crate::cli::output::{Exit, Output};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("proposed").args(["from", "reference"]).conflicts_with("run"))]
pub(super) struct Proposing {
    /// Show what the Stack would do with the module in this folder. Nothing of the Stack's is changed.
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Show what it, or a Release, would do with this branch, tag or commit.
    #[arg(long = "ref", value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reference: Option<String>,
    /// With --from, also send this file or folder, which the module or a check reads. It may be repeated.
    #[arg(long, value_name = "PATH", requires = "from", conflicts_with = "reference")]
    include: Vec<PathBuf>,
    /// Keep the Proposal, which is then planned again whenever the Stack's state moves on.
    #[arg(long, requires = "proposed")]
    keep: bool,
    /// Give up waiting for the Proposal after this long, such as 90s or 10m. The default, and 0s, is never.
    #[arg(long, value_name = "DURATION", value_parser = flags::timeout, requires = "proposed")]
    timeout: Option<Duration>,
}

impl Proposing {
    pub(super) fn proposed(&self) -> Option<Proposed> {
        let folder = self.from.clone().map(|folder| Proposed::Folder { folder, include: self.include.clone() });
        folder.or_else(|| self.reference.clone().map(Proposed::Ref))
    }

    pub(super) async fn run(
        &self,
        subject: &Target,
        proposed: Proposed,
        output: Output,
        cluster: &Cluster,
    ) -> anyhow::Result<Exit> {
        let mut interruptions = Interruptions::catch()?;
        let created = match (subject.kind, proposed) {
            (Kind::Release, Proposed::Ref(reference)) => {
                proposal::create_for_release(cluster, subject, reference).await?
            }
            (Kind::Release, Proposed::Folder { .. }) => {
                anyhow::bail!("--from is for a Stack. For a Release, give --ref")
            }
            (_, proposed) => {
                let stack = Stack::read(cluster, subject).await?;
                if stack.is_made_from_folder() {
                    terminal::warn(
                        "This plan leaves out any change of terrace.yaml. A pull request's has its variables.",
                    );
                }
                proposal::create(&stack, proposed).await?
            }
        };
        let target = &created.target;
        apply::warn_of_files(&created.losses);
        let exit = interruptions.allow(self.follow(target, output, cluster)).await;
        if self.keep {
            terminal::tell(format!(
                "{target} is kept. `kubectl delete proposal {} -n {}` removes it.",
                target.name,
                cluster.namespace()
            ));
        } else if let Err(error) = proposal::delete(cluster, target).await {
            terminal::warn(format!("{error:#}"));
        }
        exit
    }

    /// Standard output is for the plan alone, so the progress goes to standard error.
    async fn follow(&self, target: &Target, output: Output, cluster: &Cluster) -> anyhow::Result<Exit> {
        let keep = self.keep;
        let report = move |progress| match progress {
            Progress::Changed(Standing { state, message, .. }) if state != "Planned" => {
                // A Proposal that is about to be deleted cannot be retried.
                let advice = message.find(HOW_TO_RETRY).filter(|_| !keep);
                terminal::tell(&message[..advice.unwrap_or(message.len())]);
            }
            Progress::Log { line, .. } if !line.starts_with("Result: ") => terminal::tell(format!("  {line}")),
            _ => {}
        };
        let options = Options { timeout: self.timeout, until_gone: false };
        match Box::pin(watch::follow(cluster, target, options, report)).await?.end {
            End::Ready => {
                let verdict = show(target, output, cluster).await?;
                Ok(Exit::done_if(verdict != Verdict::Deny))
            }
            End::TimedOut => {
                terminal::tell(format!("Gave up waiting for {target}: the time is up."));
                Ok(Exit::TimedOut)
            }
            _ => Ok(Exit::No),
        }
    }
}

pub(super) async fn show(target: &Target, output: Output, cluster: &Cluster) -> anyhow::Result<Verdict> {
    let (review, unread) = proposal::review(cluster, target).await?;
    if let Some(error) = unread {
        terminal::warn(format!("Only the plan's summary is shown: {error:#}"));
    }
    output.print(&review, || render(&review))?;
    Ok(review.plan.verdict)
}
