//! `terrace history`.

use clap::Args;

use crate::{
    api::release::{Ending, ReleaseStatus},
    cli::{
        cluster::{Connection, target::Target},
        output::{self, Exit, Output},
    },
};

#[derive(Args)]
pub struct Arguments {
    /// KIND/NAME.
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Arguments { target, output }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let status: ReleaseStatus = crate::json::from_value(&cluster.get(&target).await?.data["status"])?;
    let row = |ending: &Ending| {
        let Ending { revision, image, direction, result, finished_at, message, .. } = ending;
        [
            revision.to_string(),
            image.clone(),
            format!("{direction:?}"),
            format!("{result:?}"),
            finished_at.to_string(),
            message.clone(),
        ]
    };
    let header = ["REVISION", "IMAGE", "DIRECTION", "RESULT", "ENDED", "MESSAGE"];
    output.print(&status.history, || output::table(header, status.history.iter().map(row)))?;
    Ok(Exit::Done)
}
