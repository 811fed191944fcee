//! A Stack's Job against a bare Job that only runs the engine, for an apply and for a clean check.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{
    api::{self, Cluster, has_condition, is_ready, text},
    engine_calls::{Call, Calls, Engine},
    figures::{at_most, median, real, spread},
    manifests::{object, push},
    material::Material,
    runner_process::{self, Usage},
};

pub const NAMESPACE: &str = "default";

#[derive(clap::Args)]
pub struct Options {
    /// Thirty resources of the real AWS provider, in place of two small ones
    #[arg(long)]
    aws: bool,
    /// With --aws, a root module in place of the benchmark's own. It gets the variable `name`
    #[arg(long, requires = "aws")]
    module: Option<PathBuf>,
    #[arg(long, value_delimiter = ',', default_value = "tofu,terraform")]
    engines: Vec<Engine>,
    /// The Stacks' `drift`. Under `Correct`, no second plan follows an apply
    #[arg(long, default_value = "Report")]
    drift: String,
    /// For each engine, after one that is not counted
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

/// One Job, from the command that causes it.
struct Timed {
    /// Until it is complete.
    seconds: f64,
    /// Until its Stack is Ready, which does not wait for the kubelet to notice the Pod's end.
    seconds_to_ready: Option<f64>,
    calls: Vec<Call>,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let material = if options.aws { Material::aws(options.module.as_deref()).await? } else { Material::small() };
    let target = if options.aws { 1.15 } else { 1.25 };
    for &engine in &options.engines {
        let race = Race { cluster, material: &material, engine, calls: Calls::set_up(engine)? };
        let mut times = BTreeMap::<&str, (Vec<Timed>, Vec<Timed>)>::new();
        let mut most_memory = 0.0_f64;
        for round in 0..=options.rounds {
            let name = format!("{}-{round}", engine.program());
            for (what, is_new) in [("an apply", true), ("a clean check", false)] {
                let bare = race.bare_job(&name, is_new).await?;
                let (run, usage) = race.run(&name, &options.drift, is_new).await?;
                most_memory = most_memory.max(usage.own_mebibytes);
                if round > 0 {
                    let (bare_jobs, runs) = times.entry(what).or_default();
                    bare_jobs.push(bare);
                    runs.push(run);
                }
            }
        }
        for (what, (bare_jobs, runs)) in times {
            let bare = tell(&format!("{engine:?}, {what}, the bare Job"), &bare_jobs);
            let run = tell(&format!("{engine:?}, {what}, the Stack's Job"), &runs);
            at_most(&format!("{engine:?}, {what}, over the bare Job"), run / bare, target);
        }
        at_most(&format!("{engine:?}, the runner's own memory in MiB"), most_memory, 30.0);
    }
    Ok(())
}

/// Returns the mean. A Job ends on one of the kubelet's steps, so a median would jump by a whole second.
fn tell(what: &str, jobs: &[Timed]) -> f64 {
    let seconds: Vec<f64> = jobs.iter().map(|job| job.seconds).collect();
    let calls = jobs[0].calls.iter().enumerate().map(|(index, call)| {
        let times: Vec<f64> = jobs.iter().filter_map(|job| Some(job.calls.get(index)?.seconds)).collect();
        format!("{} {:.2} s", call.command, median(&times))
    });
    let calls: Vec<String> = calls.collect();
    let mean = |seconds: &[f64]| seconds.iter().sum::<f64>() / real(seconds.len());
    println!("{what}: mean {:.2} s, {}", mean(&seconds), spread(&seconds));
    println!("  {} calls of the engine: {}", calls.len(), calls.join(", "));
    if let Some(to_ready) = jobs.iter().map(|job| job.seconds_to_ready).collect::<Option<Vec<_>>>() {
        println!("  The Stack is Ready after a mean of {:.2} s", mean(&to_ready));
    }
    mean(&seconds)
}

struct Race<'a> {
    cluster: &'a Cluster,
    material: &'a Material,
    engine: Engine,
    calls: Calls,
}

impl Race<'_> {
    /// What both Pods get: the provider, the account, and the script that notes the engine's calls.
    fn runner(&self) -> Value {
        let mut runner = self.material.runner.clone();
        self.calls.add_to(&mut runner);
        runner
    }

    /// Runs `init`, `plan -out` and `apply`. Unless it `is_new`, the state is that of the last Job of this `name`.
    async fn bare_job(&self, name: &str, is_new: bool) -> Result<Timed> {
        let (program, state) = (self.engine.program(), format!("{name}-bare"));
        let job = format!("{name}-{}", if is_new { "apply" } else { "check" });
        let backend = json!({"secret_suffix": state, "namespace": NAMESPACE, "in_cluster_config": true});
        let mut files = self.material.files.clone();
        files.insert("backend.tf.json".into(), json!({"terraform": {"backend": {"kubernetes": backend}}}).to_string());
        // A ConfigMap's keys have no slashes.
        let keyed = || files.iter().enumerate().map(|(index, file)| (format!("file-{index}"), file));
        let items: Vec<Value> = keyed().map(|(key, (path, _))| json!({"key": key, "path": path})).collect();
        let data: BTreeMap<_, _> = keyed().map(|(key, (_, content))| (key, content)).collect();

        let mut runner = self.runner();
        push(&mut runner["env"], json!({"name": "CHECKPOINT_DISABLE", "value": "1"}));
        push(&mut runner["env"], json!({"name": "TF_VAR_name", "value": state}));
        push(&mut runner["volumes"], json!({"name": "module", "configMap": {"name": job, "items": items}}));
        push(&mut runner["volumeMounts"], json!({"name": "module", "mountPath": "/module"}));
        let script = format!(
            "cp -rL /module/* .; {program} init -input=false; {program} plan -input=false -out=plan; {program} apply plan"
        );
        let container = json!({
            "name": "run",
            "image": format!("localhost/{:?}:test", self.engine).to_lowercase(),
            "command": ["sh", "-ec", script],
            "workingDir": "/work",
            "env": runner["env"], "envFrom": runner["envFrom"], "volumeMounts": runner["volumeMounts"],
        });
        let pod = json!({
            "restartPolicy": "Never", "serviceAccountName": "terrace-runner", "containers": [container], "volumes": runner["volumes"],
        });
        let items = [
            object("v1", "ConfigMap", &job, json!({"data": data})),
            object("batch/v1", "Job", &job, json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}})),
        ];
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        let start = kubectl(&["create", "--filename", "-"], &list.to_string()).await?;
        let timed = self.completion(&job, start).await?;
        let stored = self.cluster.objects("Secret", NAMESPACE).get(&format!("tfstate-default-{state}")).await?;
        ensure!(stored.is_some(), "Job {job} left no state");
        Ok(timed)
    }

    /// Creates the Stack if it `is_new`, and otherwise asks it for another run.
    async fn run(&self, name: &str, drift: &str, is_new: bool) -> Result<(Timed, Usage)> {
        let start = if is_new {
            let spec = json!({
                "engine": {"name": format!("{:?}", self.engine)},
                "sources": [{"files": self.material.files}],
                "vars": {"name": name},
                "runner": self.runner(),
                "drift": drift,
                "interval": "0s",
            });
            let stack = object("terrace.dev/v1alpha1", "Stack", name, json!({"spec": spec}));
            kubectl(&["create", "--filename", "-"], &stack.to_string()).await?
        } else {
            kubectl(&["annotate", "stack", name, "terrace.dev/run=again"], "").await?
        };
        let result = if is_new { "Applied" } else { "Unchanged" };
        let ready = async { Ok((end_of_run(self.cluster, name, is_new).await?, start.elapsed().as_secs_f64())) };
        let ((status, to_ready), usage) = tokio::try_join!(ready, runner_process::follow())?;
        ensure!(status["lastRun"]["result"] == result, "Stack {name} did not end as {result}: {status}");
        let timed = self.completion(text(&status["lastRun"]["job"]), start).await?;
        Ok((Timed { seconds_to_ready: Some(to_ready), ..timed }, usage))
    }

    async fn completion(&self, name: &str, start: Instant) -> Result<Timed> {
        let has_ended = |job: &Value| has_condition(job, "Complete") || has_condition(job, "Failed");
        let job = self.cluster.objects("Job", NAMESPACE).until(name, has_ended).await?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(has_condition(&job, "Complete"), "Job {name} failed");
        Ok(Timed { seconds, seconds_to_ready: None, calls: self.calls.take()? })
    }
}

/// The Stack's status, once its first run has ended or else its second.
pub async fn end_of_run(cluster: &Cluster, name: &str, is_first: bool) -> Result<Value> {
    let suffix = if is_first { "-1" } else { "-2" };
    let has_ended = |stack: &Value| text(&stack["status"]["lastRun"]["job"]).ends_with(suffix);
    let mut stack = cluster.objects("Stack", NAMESPACE).until(name, has_ended).await?;
    ensure!(is_ready(&stack), "Stack {name} is not Ready: {}", stack["status"]);
    Ok(stack["status"].take())
}

/// Returns when the command began.
async fn kubectl(arguments: &[&str], input: &str) -> Result<Instant> {
    // The kubelet and the Job controller work in steps of a second, with which the rounds must not keep time.
    tokio::time::sleep(Duration::from_millis(fastrand::u64(1000..2000))).await;
    let start = Instant::now();
    api::run("kubectl", &[&["--namespace", NAMESPACE], arguments].concat(), input).await?;
    Ok(start)
}
