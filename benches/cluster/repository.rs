//! A monorepo with many folders and open pull requests, on a real Gitea.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    api::{Cluster, PATIENCE, is_ready, run, text},
    audit::Audit,
    figures::{at_most, median, real, spread},
    gitea::Gitea,
    manifests,
};

const NAMESPACE: &str = "default";
/// The Stacks of the first measurement of an idle look. The pull requests change these.
const FEW: usize = 10;
const IDLE_LOOKS: usize = 10;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(10..=1000))]
    folders: u16,
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=500))]
    pull_requests: u16,
    /// How many pushes to a pull request are timed
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
}

struct Monorepo<'a> {
    cluster: &'a Cluster,
    gitea: Gitea,
    /// The watcher's address.
    watcher: String,
    /// The webhook's id.
    hook: Value,
}

fn addition(folder: usize, name: &str) -> [(String, String); 1] {
    [(format!("envs/{folder:03}/{name}.tf"), format!("resource \"terraform_data\" \"{name}\" {{}}\n"))]
}

fn selecting(pattern: &str) -> Value {
    json!([{"folders": [pattern], "template": {"spec": {"interval": "0s", "queue": {"name": "all", "limit": 4}}}}])
}

/// Returns once `holds` does.
async fn until(what: &str, pause: Duration, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds().await? {
        ensure!(start.elapsed() < 3 * PATIENCE, "gave up waiting for {what}");
        sleep(pause).await;
    }
    Ok(())
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let (folders, pulls) = (usize::from(options.folders), usize::from(options.pull_requests));
    let monorepo = Monorepo::create(cluster, folders, pulls).await?;
    monorepo.settle(FEW, pulls).await?;
    let with_few = monorepo.idle_look(FEW).await?;
    cluster
        .objects("Repository", NAMESPACE)
        .patch("monorepo", json!({"spec": {"stacks": selecting("envs/*")}}))
        .await?;
    monorepo.settle(folders, pulls).await?;
    let with_all = monorepo.idle_look(folders).await?;

    let (mut bare, mut commented) = (Vec::new(), Vec::new());
    for round in 0..options.rounds {
        bare.push(monorepo.bare_plan().await?);
        commented.push(monorepo.push_to_pull_request(round).await?);
        monorepo.settle(folders, pulls).await?;
    }
    println!("A bare init and plan: {}", spread(&bare));
    println!("From a push to its plan in the comment: {}", spread(&commented));
    let ran = monorepo.push_to_one_folder(folders, pulls).await?;

    at_most("Stacks that a push to one folder has run", real(ran), 1.0);
    at_most("Seconds to the comment, beyond a bare init and plan", median(&commented) - median(&bare), 10.0);
    at_most("Requests of an idle look with all the Stacks, over those with a few", with_all / with_few, 1.0);
    at_most("The watcher's peak resident memory in MiB", watcher_peak().await?, 50.0);
    Ok(())
}

impl<'a> Monorepo<'a> {
    async fn create(cluster: &'a Cluster, folders: usize, pulls: usize) -> Result<Self> {
        let gitea = Gitea::start().await?;
        let calling = "module \"shared\" {\n  source = \"../../modules/shared\"\n}\n";
        let mut files = vec![("modules/shared/main.tf".into(), "resource \"terraform_data\" \"main\" {}\n".into())];
        for folder in 0..folders {
            files.push((format!("envs/{folder:03}/main.tf"), calling.into()));
            files.push((
                format!("envs/{folder:03}/terrace.yaml"),
                format!("metadata:\n  labels: {{team: t{folder}}}\n"),
            ));
        }
        gitea.commit(&files).await?;
        for number in 1..=pulls {
            gitea.git(&format!("checkout --quiet -b change-{number} main")).await?;
            gitea.commit(&addition(number % FEW, &format!("change{number}"))).await?;
        }
        gitea.git("push --quiet origin main").await?;
        gitea.git("push --quiet --all origin").await?;
        for number in 1..=pulls {
            let pull = json!({"head": format!("change-{number}"), "base": "main", "title": "A change"});
            until("a pull request", Duration::from_secs(1), async || {
                Ok(gitea.api("POST", "/pulls", pull.clone()).await.is_ok())
            })
            .await?;
        }

        let git = gitea.credentials(&["read:repository"]).await?;
        let bot = gitea.credentials(&["write:repository", "write:issue", "read:user"]).await?;
        for (name, values) in [("git", git), ("bot", bot), ("hook", json!({"secret": "made-up"}))] {
            cluster.create(NAMESPACE, manifests::object("v1", "Secret", name, json!({"stringData": values}))).await?;
        }
        let spec = json!({
            "url": Gitea::url(),
            "secretName": "git",
            "interval": "1h",
            "webhook": {"secretName": "hook"},
            "pullRequests": {"forge": "Gitea", "secretName": "bot", "reviewsApprove": true, "parallelism": 4},
            "stacks": selecting("envs/00*"),
        });
        let repository = manifests::object("terrace.dev/v1alpha1", "Repository", "monorepo", json!({"spec": spec}));
        cluster.create(NAMESPACE, repository).await?;
        cluster.objects("Repository", NAMESPACE).until("monorepo", is_ready).await?;

        let address = "jsonpath={.items[0].status.podIP}";
        let watcher =
            run("kubectl", &["get", "pods", "-n", NAMESPACE, "-l", "terrace.dev/role=watcher", "-o", address], "")
                .await?;
        let config = json!({"url": format!("http://{watcher}:8080/"), "content_type": "json", "secret": "made-up"});
        let hook = json!({"type": "gitea", "active": true, "events": ["push", "pull_request_only", "pull_request_sync"], "config": config});
        let hook = gitea.api("POST", "/hooks", hook).await?["id"].take();
        Ok(Self { cluster, gitea, watcher, hook })
    }

    /// Waits until every Stack is applied, every pull request is planned, and no Pod runs but the watcher.
    async fn settle(&self, stacks: usize, pulls: usize) -> Result<()> {
        let objects = |kind| self.cluster.objects(kind, NAMESPACE);
        until("everything to settle", Duration::from_secs(5), async || {
            let repository = objects("Repository").get("monorepo").await?.context("the Repository is gone")?;
            let reports = repository["status"]["pullRequests"].as_array().into_iter().flatten();
            Ok(is_ready(&repository)
                && reports.filter(|report| report["summary"] == "1 allowed").count() == pulls
                && objects("Stack").list().await?.iter().filter(|stack| is_ready(stack)).count() == stacks
                && objects("Job").list().await?.iter().all(|job| job["status"]["succeeded"] == 1))
        })
        .await?;
        sleep(Duration::from_secs(5)).await;
        Ok(())
    }

    /// The requests of one look, to Gitea and to the API server. A webhook asks for each, so they can be counted.
    async fn idle_look(&self, stacks: usize) -> Result<f64> {
        let look = async || {
            self.gitea.api("POST", &format!("/hooks/{}/tests", self.hook), json!({})).await?;
            sleep(Duration::from_secs(3)).await;
            anyhow::Ok(())
        };
        // The first looks after the comments were written check each of them once.
        look().await?;
        look().await?;
        let (mut audit, earlier) = (Audit::from_now()?, Gitea::requests_from(&self.watcher)?.len());
        let (mut to_cluster, mut of_each_look) = (Vec::new(), Vec::new());
        for _ in 0..IDLE_LOOKS {
            look().await?;
            let requests = audit.take()?;
            of_each_look.push(real(requests.len()));
            to_cluster.extend(requests);
        }
        let to_gitea = Gitea::requests_from(&self.watcher)?.split_off(earlier);
        let looks = to_gitea.iter().filter(|request| request.ends_with("/git-upload-pack")).count();
        ensure!(looks == IDLE_LOOKS, "{IDLE_LOOKS} webhooks gave {looks} looks");
        let is_post = |request: &&String| request.contains("/api/") && !request.starts_with("GET ");
        let writes = to_gitea.iter().filter(is_post).count() + to_cluster.iter().filter(|it| it.is_write()).count();
        // The log also has the syncs that Metacontroller makes on a timer, which fall into one look or another.
        let (of_gitea, of_cluster) = (real(to_gitea.len()) / real(looks), median(&of_each_look));
        println!("Requests to the API server in each of {looks} idle looks: {of_each_look:?}");
        println!("An idle look with {stacks} Stacks: {of_gitea} requests to Gitea, and {of_cluster} to the API server");
        at_most("Writes in those looks", real(writes), 0.0);
        Ok(of_gitea + of_cluster)
    }

    /// In seconds, in the clone, with no container and no backend.
    async fn bare_plan(&self) -> Result<f64> {
        let folder = self.gitea.clone.join("envs/001");
        let start = Instant::now();
        for verb in ["init", "plan"] {
            run("tofu", &[&format!("-chdir={}", folder.display()), verb, "-input=false"], "").await?;
        }
        let seconds = start.elapsed().as_secs_f64();
        fs::remove_dir_all(folder.join(".terraform"))?;
        Ok(seconds)
    }

    /// In seconds from the end of the push, which is before Gitea sends its webhook.
    async fn push_to_pull_request(&self, round: u8) -> Result<f64> {
        let name = format!("round{round}");
        self.gitea.git("checkout --quiet change-1").await?;
        self.gitea.commit(&addition(1, &name)).await?;
        self.gitea.git("push --quiet origin change-1").await?;
        let start = Instant::now();
        until("the comment", Duration::from_millis(250), async || {
            Ok(text(&self.gitea.api("GET", "/issues/1/comments", Value::Null).await?[0]["body"]).contains(&name))
        })
        .await?;
        Ok(start.elapsed().as_secs_f64())
    }

    /// How many Stacks have run.
    async fn push_to_one_folder(&self, folders: usize, pulls: usize) -> Result<usize> {
        let stacks = self.cluster.objects("Stack", NAMESPACE);
        let (before, last) = (stacks.list().await?, folders - 1);
        self.gitea.git("checkout --quiet main").await?;
        let commit = self.gitea.commit(&addition(last, "pushed")).await?;
        self.gitea.git("push --quiet origin main").await?;
        let start = Instant::now();
        stacks
            .until(&format!("envs-{last:03}"), |it| is_ready(it) && it["status"]["sources"][0]["commit"] == commit)
            .await?;
        println!("From a push to main to its Stack's Ready: {:.1} s", start.elapsed().as_secs_f64());
        self.settle(folders, pulls).await?;
        let after = stacks.list().await?;
        Ok(before.iter().zip(&after).filter(|(old, new)| old["status"]["lastRun"] != new["status"]["lastRun"]).count())
    }
}

/// In MiB, since it started. The `git` processes that it starts are not counted.
async fn watcher_peak() -> Result<f64> {
    let pid = run("pgrep", &["-f", "terrace watch-repository"], "").await?;
    let status = fs::read_to_string(format!("/proc/{}/status", pid.trim()))?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(kibibytes.context("no peak")?.parse::<f64>()? / 1024.0)
}
