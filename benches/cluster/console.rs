//! How soon the console's screens are usable with a large fleet and a large plan, and how many watches its tabs cost.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the browser's driver is the tests', and fails as they do")]

#[path = "../../tests/console/browser.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod browser;
#[path = "../../tests/console/ui.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod ui;

use std::{
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::json;

use self::{browser::Browser, ui::Ui};
use crate::{
    api::{self, Cluster, has_condition},
    figures::{at_most, median, real, spread},
    fleet::{self, Fleet},
    manifests::{Member, object},
    player::Player,
    timeline::Timeline,
};

const ROUNDS: usize = 5;
const TABS: usize = 10;

/// Each resource has about as many lines in a plan as one of a cloud's.
const MODULE: &str = r#"
variable "resources" { type = number }
resource "terraform_data" "host" {
  count = var.resources
  input = merge(
    { for index in range(16) : "setting_${index}" => "value-${index * 7}" },
    { name = "host-${count.index}", address = cidrhost("10.0.0.0/8", count.index), key = md5("${count.index}") },
  )
}
"#;

/// Notes when the element that `usable` names has been painted, by the page's own clock.
const STOPWATCH: &str = "new MutationObserver((_, observer) => {
    if (!document.querySelector(localStorage.usable)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => { window.usableAt = performance.now(); }));
}).observe(document, {childList: true, subtree: true})";

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    fleet: Fleet,
    /// The resources in the plan
    #[arg(long, default_value_t = 5000)]
    resources: usize,
}

pub async fn measure(cluster: &Cluster, Options { fleet, resources }: &Options) -> Result<()> {
    // The real engine makes this plan, before the player takes the Jobs over.
    let spec = json!({"sources": [{"files": {"main.tf": MODULE}}], "vars": {"resources": resources}, "interval": "0s", "policy": {"rules": [{"then": "Ask"}]}});
    cluster.create("default", object("terrace.dev/v1alpha1", "Stack", "large", json!({"spec": spec}))).await?;
    let held = cluster.objects("Stack", "default").until("large", |stack| has_condition(stack, "Stalled")).await?;
    ensure!(held["status"]["plan"]["add"] == *resources, "{}", held["status"]);
    let job = api::text(&held["status"]["lastRun"]["job"]);
    cluster.objects("Job", "default").until(job, |job| has_condition(job, "Complete")).await?;

    let timeline = &Timeline::default();
    Box::pin(Player { cluster, timeline }.beside(fleet.create(cluster, timeline, Duration::ZERO))).await?;
    // One Stack in ten then needs a person.
    for Member { namespace, stack, .. } in (0..fleet.size).step_by(10).map(fleet::member) {
        let stacks = cluster.objects("Stack", &namespace);
        stacks.patch(&stack, json!({"spec": {"path": "../outside"}})).await?;
        stacks.until(&stack, |stack| has_condition(stack, "Stalled")).await?;
    }
    let programs = api::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/console/find-browser"), &[], "").await?;
    let (objects, resources) = (2 * fleet.size + 1, *resources);
    tokio::task::spawn_blocking(move || look(&programs, objects, resources)).await?;
    Ok(())
}

fn look(programs: &str, objects: usize, resources: usize) {
    let (without, start) = (watches(), Instant::now());
    let ui = Ui::start("terrace", &[]);
    while ui.call("/api/state", None).1.matches(r#""key":"#).count() < objects {
        std::thread::sleep(Duration::from_millis(20));
    }
    println!("`terrace ui` has read {objects} objects {:.2} s after its start", start.elapsed().as_secs_f64());
    let page = Browser::open(programs, &ui);
    page.shows(&["Plans to approve"]).devtools("Page.addScriptToEvaluateOnNewDocument", &json!({"source": STOPWATCH}));

    let (listing, printing) = (seconds_of("kubectl get stacks,releases -A"), seconds_of("terrace plan large"));
    for (path, usable, (command, plain)) in [
        ("/", ".card", &listing),
        ("/all", "tbody tr", &listing),
        ("/graph", ".node", &listing),
        ("/stack/default/large/plan", "main:has(.resources summary) button.large", &printing),
    ] {
        page.evaluate(&format!("localStorage.usable = {}", json!(usable)));
        let load = |_| {
            let usable_at = || page.evaluate("window.usableAt").as_f64();
            page.visit(path).until(usable, || usable_at().is_some());
            usable_at().unwrap() / 1000.0
        };
        let seconds: Vec<f64> = (0..ROUNDS).map(load).collect();
        println!(
            "{path}: {}. That is {:.2} times `{command}`, which takes {plain:.2} s",
            spread(&seconds),
            median(&seconds) / plain
        );
        at_most(&format!("Seconds until {path} is usable"), median(&seconds), 1.0);
    }
    // The last resource is far beyond what is drawn at first, so this also shows that the plan is whole.
    let last = format!("host-{}\"", resources - 1);
    let typing = Instant::now();
    page.keys("/").keys(&last).shows(&[&format!("terraform_data.host[{}]", resources - 1), "1 of "]);
    println!("Typing a search of the plan, {} keys: {:.2} s", last.len(), typing.elapsed().as_secs_f64());

    let with_one = watches() - without;
    for _ in 1..TABS {
        page.new_tab().visit("/all").shows(&["database-0"]);
    }
    let with_all = watches() - without;
    println!("Watches of Terrace's kinds: {with_one} with one tab, and {with_all} with {TABS}");
    at_most("Times as many watches", real(with_all) / real(with_one), 1.0);
    let memory = output(&format!("grep VmHWM /proc/{}/status", ui.process.id()));
    println!("The peak resident memory of `terrace ui`: {}", memory.trim_start_matches("VmHWM:").trim());
}

fn output(line: &str) -> String {
    let words: Vec<&str> = line.split(' ').collect();
    let ran = Command::new(words[0]).args(&words[1..]).output().unwrap();
    assert!(ran.status.success(), "{line}");
    String::from_utf8(ran.stdout).unwrap()
}

/// What a terminal takes for the same, as the median of a few rounds.
fn seconds_of(line: &str) -> (&str, f64) {
    let time = |_| {
        let start = Instant::now();
        output(line);
        start.elapsed().as_secs_f64()
    };
    (line, median(&(0..ROUNDS).map(time).collect::<Vec<_>>()))
}

/// The open watches of Terrace's kinds, as the API server counts them.
fn watches() -> usize {
    let is_watch = |line: &&str| {
        ["apiserver_longrunning_requests{", r#"group="terrace.dev""#, r#"verb="WATCH""#]
            .iter()
            .all(|part| line.contains(part))
    };
    let metrics = output("kubectl get --raw /metrics");
    metrics.lines().filter(is_watch).map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}
