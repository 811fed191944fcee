//! `terrace retry`, `suspend` and `resume`.

use jiff::Timestamp;
use serde_json::json;

use crate::cli::{
    cluster::{
        Connection,
        target::{Kind, Target},
    },
    output::{self, Exit},
};

pub async fn retry(target: &Target, cluster: &Connection) -> anyhow::Result<Exit> {
    cluster.edit(target, &json!({"metadata": {"annotations": {"terrace.dev/run": Timestamp::now()}}})).await?;
    output::print(&format!("{target} is asked to try again."))?;
    Ok(Exit::Done)
}

pub async fn suspend(target: &Target, suspend: bool, cluster: &Connection) -> anyhow::Result<Exit> {
    anyhow::ensure!(
        target.kind != Kind::Environment,
        "an Environment cannot be suspended; its Stacks and Releases can"
    );
    cluster.edit(target, &json!({"spec": {"suspend": suspend.then_some(true)}})).await?;
    output::print(&format!("{target} is {}.", if suspend { "suspended" } else { "resumed" }))?;
    Ok(Exit::Done)
}
