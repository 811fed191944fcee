//! The two captured requests, a Release of ten times the size, and both Releases with their workloads down.

use anyhow::{Context, ensure};
use hyper::body::Bytes;
use serde_json::{Map, Value};
use terrace::{
    hook::{self, Answer, Route},
    settings::Settings,
};

pub const NOW: &str = include_str!("../requests/now");
const STACK: &str = include_str!("../requests/stack.json");
const RELEASE: &str = include_str!("../requests/release.json");
/// Those of release.yaml. Each name of a resource or a Pod begins with one.
const SERVICES: [&str; 5] = ["web", "cart", "catalog", "orders", "search"];
const ENTRIES: &str = "ControllerRevision.apps/v1";

pub struct Payload {
    pub name: &'static str,
    pub body: Bytes,
    pub answer: String,
}

impl Payload {
    /// Only a settled parent is measured: a request that the hook could not follow would be answered cheaply.
    fn settled(name: &'static str, body: String, reason: &str, children: usize) -> anyhow::Result<Self> {
        let answer = answer(&body)?;
        ensure!((answer.decision, answer.reason) == ("Rest", reason), "{name} is not settled: {}", answer.reason);
        let sent = serde_json::from_str::<Value>(&answer.body)?["children"].as_array().map_or(0, Vec::len);
        ensure!(sent >= children, "{name} has only {sent} children");
        Ok(Self { name, body: body.into(), answer: answer.body })
    }

    pub fn size(&self) -> f64 {
        u32::try_from(self.body.len()).map_or(f64::INFINITY, f64::from)
    }
}

pub fn all() -> anyhow::Result<[Payload; 5]> {
    let tenfold = tenfold()?;
    Ok([
        Payload::settled("stack", STACK.into(), "Applied", 2)?,
        Payload::settled("release", RELEASE.into(), "Deployed", 20)?,
        Payload::settled("release x10", tenfold.clone(), "Deployed", 200)?,
        Payload::settled("unready", unready(RELEASE)?, "Waiting", 20)?,
        Payload::settled("unready x10", unready(&tenfold)?, "Waiting", 200)?,
    ])
}

/// With no Deployment available, so that each looks among the Pods for the reason, as in a rollout.
fn unready(request: &str) -> anyhow::Result<String> {
    let mut request: Value = serde_json::from_str(request)?;
    for deployment in fields(&mut request["children"]["Deployment.apps/v1"])?.values_mut() {
        deployment["status"]["availableReplicas"] = 0.into();
    }
    Ok(request.to_string())
}

fn answer(body: &str) -> anyhow::Result<Answer> {
    Ok(hook::answer(Route::Sync, body.as_bytes(), &Settings::default(), NOW.trim().parse()?)?)
}

fn response(request: &Value) -> anyhow::Result<Value> {
    Ok(serde_json::from_str(&answer(&request.to_string())?.body)?)
}

/// The captured Release with each service ten times, under other names.
fn tenfold() -> anyhow::Result<String> {
    let mut request: Value = serde_json::from_str(RELEASE)?;
    for copy in 1..10 {
        let rename = |text: String, service: &&str| text.replace(service, &format!("{service}{copy}"));
        let mut renamed: Value = serde_json::from_str(&SERVICES.iter().fold(RELEASE.into(), rename))?;
        let more = renamed["parent"]["spec"]["resources"].as_array_mut().context("no resources")?;
        request["parent"]["spec"]["resources"].as_array_mut().context("no resources")?.append(more);
        for section in ["children", "related"] {
            for (kind, objects) in fields(&mut request[section])? {
                fields(objects)?.append(fields(&mut renamed[section][kind])?);
            }
        }
    }
    let parent = &mut request["parent"];
    let applied = serde_json::json!({"spec": parent["spec"]}).to_string();
    parent["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = applied.into();
    pin_spec(&mut request)?;
    request["parent"]["status"] = response(&request)?["status"].take();
    Ok(request.to_string())
}

/// Makes the journal say that it is this spec that was deployed, with the revision that the hook proposes for it.
fn pin_spec(request: &mut Value) -> anyhow::Result<()> {
    fn revision<'a>(mut entries: impl Iterator<Item = &'a Value>) -> Option<[String; 2]> {
        let data = entries.find_map(|entry| entry.get("data").filter(|data| data["content"].is_string()))?;
        Some([data["content"].as_str()?.into(), data["state"]["pinned"].as_str()?.into()])
    }
    let new = revision(response(request)?["children"].as_array().into_iter().flatten()).context("no new revision")?;
    let entries = &mut request["children"][ENTRIES];
    let old = revision(fields(entries)?.values()).context("no revision")?;
    *entries = serde_json::from_str(&entries.to_string().replace(&old[0], &new[0]).replace(&old[1], &new[1]))?;
    Ok(())
}

fn fields(object: &mut Value) -> anyhow::Result<&mut Map<String, Value>> {
    object.as_object_mut().context("the captured Release has another shape")
}
