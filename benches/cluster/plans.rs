//! What the runner itself spends on a plan, and on one ten times as large.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    api::Cluster,
    figures::{at_most, median},
    jobs::{NAMESPACE, end_of_run},
    manifests::object,
    runner_process::{self, Usage},
};

const MODULE: &str = r#"
variable "size" { type = number }
resource "terraform_data" "main" {
  count = var.size
  input = { name = "item-${count.index}", tags = { team = "shop", tier = count.index % 3 }, ports = [80, 443] }
}
"#;

#[derive(clap::Args)]
pub struct Options {
    /// The resources in the smaller plan
    #[arg(long, default_value_t = 1000)]
    size: usize,
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let sizes = [options.size, 10 * options.size];
    let mut usages = [Vec::new(), Vec::new()];
    for round in 0..options.rounds {
        for (size, usages) in sizes.iter().zip(&mut usages) {
            usages.push(apply(cluster, &format!("size-{size}-{round}"), *size).await?);
        }
    }
    let compare = |what: &str, figure: fn(&Usage) -> f64| {
        let [small, large] = [0, 1].map(|index| median(&usages[index].iter().map(figure).collect::<Vec<_>>()));
        at_most(&format!("The runner's {what}, {large:.2} over {small:.2}"), large / small, 11.0);
    };
    compare("own seconds of processor time", |usage| usage.seconds);
    compare("own memory in MiB", |usage| usage.own_mebibytes);
    Ok(())
}

async fn apply(cluster: &Cluster, name: &str, size: usize) -> Result<Usage> {
    let spec = json!({"sources": [{"files": {"main.tf": MODULE}}], "vars": {"size": size}, "interval": "0s"});
    cluster.create(NAMESPACE, object("terrace.dev/v1alpha1", "Stack", name, json!({"spec": spec}))).await?;
    let (status, usage) = tokio::try_join!(end_of_run(cluster, name, true), runner_process::follow())?;
    ensure!(status["resourceCount"] == size, "Stack {name} was not applied: {status}");
    Ok(usage)
}
