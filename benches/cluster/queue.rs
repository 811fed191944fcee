//! Many Stacks in one queue, against the time that their runs would take with no gap between them.

use std::{collections::BTreeMap, pin::pin, time::Instant};

use anyhow::{Context, Result, ensure};
use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    api::{self, Cluster, PATIENCE, is_ready, text},
    figures::{at_most, real, spread},
    manifests::{self, MODULE},
};

const NAMESPACE: &str = "default";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u8).range(1..))]
    stacks: u8,
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    limit: u8,
    /// How many seconds each apply waits, as it would for a cloud
    #[arg(long, default_value_t = 10)]
    wait: u8,
}

/// In seconds since the Stacks were applied.
#[derive(Default)]
struct Times {
    pod_started: Option<f64>,
    ready: Option<f64>,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let stacks: Vec<Value> = (0..options.stacks).map(|index| stack(&format!("queued-{index}"), options)).collect();
    let (parents, pods) = (cluster.objects("Stack", NAMESPACE).watch(), cluster.objects("Pod", NAMESPACE).watch());
    let mut changes = pin!(futures_util::stream::select(parents, pods));
    let list = json!({"apiVersion": "v1", "kind": "List", "items": stacks}).to_string();
    let start = Instant::now();
    let applying = api::run("kubectl", &["apply", "--namespace", NAMESPACE, "--filename", "-"], &list);
    let watching = async {
        let mut runs = BTreeMap::<String, Times>::new();
        while runs.values().filter(|times| times.ready.is_some()).count() < stacks.len() {
            let object = timeout(PATIENCE, changes.next()).await.ok().flatten().context("the queue has stalled")?;
            note(&object, start.elapsed().as_secs_f64(), &mut runs)?;
        }
        Ok(runs)
    };
    let (_, runs) = tokio::try_join!(applying, watching)?;

    let spans: Option<Vec<(f64, f64)>> = runs.values().map(|times| times.pod_started.zip(times.ready)).collect();
    let spans = spans.context("a Stack was Ready without a Pod")?;
    let lengths: Vec<f64> = spans.iter().map(|(from, to)| to - from).collect();
    let (whole, total) = (spans.iter().map(|span| span.1).fold(0.0, f64::max), lengths.iter().sum::<f64>());
    let at_once = |moment: f64| spans.iter().filter(|(from, to)| (*from..*to).contains(&moment)).count();
    println!("A run, from its Pod's creation to Ready: {}", spread(&lengths));
    println!("All of them: {whole:.1} s. Their total over the limit: {:.1} s", total / f64::from(options.limit));
    let most = spans.iter().map(|span| at_once(span.0)).max().unwrap_or(0);
    at_most("Runs at once", real(most), f64::from(options.limit));
    at_most("All of them, over their total over the limit", whole / (total / f64::from(options.limit)), 1.25);
    Ok(())
}

fn stack(name: &str, options: &Options) -> Value {
    let mut stack =
        manifests::stack(name, json!({"interval": "0s", "queue": {"name": "cloud", "limit": options.limit}}));
    let waiting = format!(
        "resource \"terraform_data\" \"cloud\" {{\n  provisioner \"local-exec\" {{ command = \"sleep {}\" }}\n}}",
        options.wait
    );
    stack["spec"]["sources"][0]["files"]["main.tf"] = format!("{MODULE}{waiting}").into();
    stack
}

fn note(object: &Value, now: f64, runs: &mut BTreeMap<String, Times>) -> Result<()> {
    if let Some(stack) = object["metadata"]["labels"]["terrace.dev/stack"].as_str() {
        runs.entry(stack.into()).or_default().pod_started.get_or_insert(now);
    } else if is_ready(object) && object["kind"] == "Stack" {
        let (name, status) = (text(&object["metadata"]["name"]), &object["status"]);
        ensure!(status["history"][0]["run"] == 1, "Stack {name} was not applied by its first run: {status}");
        runs.entry(name.into()).or_default().ready.get_or_insert(now);
    }
    Ok(())
}
