//! From `kubectl apply` to Ready, against a Job that only runs the engine.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    api::{self, Cluster, has_condition, is_ready, text},
    figures::{at_most, median, spread},
    manifests::{self, MODULE, object},
};

const NAMESPACE: &str = "default";
const ENGINES: [(&str, &str); 2] = [("OpenTofu", "tofu"), ("Terraform", "terraform")];

#[derive(clap::Args)]
pub struct Options {
    /// For each engine, after one that is not counted
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    for (engine, program) in ENGINES {
        let (mut bare, mut ready, mut complete) = (Vec::new(), Vec::new(), Vec::new());
        for round in 0..=options.rounds {
            let name = format!("{program}-{round}");
            let (job, stack) =
                (time_job(cluster, &name, engine, program).await?, time_stack(cluster, &name, engine).await?);
            if round > 0 {
                bare.push(job);
                ready.push(stack.0);
                complete.push(stack.1);
            }
        }
        println!("{engine}, bare Job to Complete: {}", spread(&bare));
        println!("{engine}, Stack to Ready: {}", spread(&ready));
        println!("{engine}, Stack to its Job's Complete: {}", spread(&complete));
        println!("{engine}, Complete over the bare Job: {:.3}", median(&complete) / median(&bare));
        at_most(&format!("{engine}, Ready over the bare Job"), median(&ready) / median(&bare), 1.3);
    }
    Ok(())
}

async fn apply(items: &[Value]) -> Result<Instant> {
    // The kubelet and the Job controller work in steps of a second, with which the rounds must not keep time.
    tokio::time::sleep(Duration::from_millis(fastrand::u64(2000..3000))).await;
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    let start = Instant::now();
    api::run("kubectl", &["apply", "--namespace", NAMESPACE, "--filename", "-"], &list).await?;
    Ok(start)
}

async fn completion(cluster: &Cluster, name: &str, start: Instant) -> Result<f64> {
    let has_ended = |job: &Value| has_condition(job, "Complete") || has_condition(job, "Failed");
    let job = cluster.objects("Job", NAMESPACE).until(name, has_ended).await?;
    ensure!(has_condition(&job, "Complete"), "Job {name} failed");
    Ok(start.elapsed().as_secs_f64())
}

async fn time_job(cluster: &Cluster, name: &str, engine: &str, program: &str) -> Result<f64> {
    let suffix = format!("{name}-bare");
    let backend = json!({"secret_suffix": suffix, "namespace": NAMESPACE, "in_cluster_config": true});
    let backend = json!({"terraform": {"backend": {"kubernetes": backend}}}).to_string();
    let container = json!({
        "name": "run",
        "image": format!("localhost/{}:test", engine.to_lowercase()),
        "command": ["sh", "-ec", format!("cp /module/* .; {program} init -input=false; {program} apply -auto-approve")],
        "env": [{"name": "CHECKPOINT_DISABLE", "value": "1"}],
        "workingDir": "/work",
        "volumeMounts": [{"name": "module", "mountPath": "/module"}],
    });
    let pod = json!({
        "restartPolicy": "Never",
        "serviceAccountName": "terrace-runner",
        "containers": [container],
        "volumes": [{"name": "module", "configMap": {"name": name}}],
    });
    let start = apply(&[
        object("v1", "ConfigMap", name, json!({"data": {"main.tf": MODULE, "backend.tf.json": backend}})),
        object("batch/v1", "Job", name, json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}})),
    ])
    .await?;
    let seconds = completion(cluster, name, start).await?;
    let state = cluster.objects("Secret", NAMESPACE).get(&format!("tfstate-default-{suffix}")).await?;
    ensure!(state.is_some(), "Job {name} left no state");
    Ok(seconds)
}

/// The seconds until it is Ready, and until its Job is complete.
async fn time_stack(cluster: &Cluster, name: &str, engine: &str) -> Result<(f64, f64)> {
    let start = apply(&[manifests::stack(name, json!({"engine": {"name": engine}, "interval": "0s"}))]).await?;
    let has_ended = |stack: &Value| !stack["status"]["lastRun"].is_null();
    let stack = cluster.objects("Stack", NAMESPACE).until(name, has_ended).await?;
    let (ready, status) = (start.elapsed().as_secs_f64(), &stack["status"]);
    ensure!(is_ready(&stack) && status["resourceCount"] == 2, "Stack {name} was not applied: {status}");
    Ok((ready, completion(cluster, text(&status["lastRun"]["job"]), start).await?))
}
