//! A chart, and a Helm that renders it. Each rendering has a number, which its objects carry, and makes up a password.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use terrace_core::{
    api::release::ReleaseSpec,
    deploy::{FetchedChart, Helm, Rendering},
};

use super::runner::Inside;
use crate::model::{Weather, deployments::CRASH};

/// Every secret value begins with this.
pub const SECRET: &str = "s3cret-";
/// On each object: the number of its rendering.
pub const RENDERING: &str = "rendering";
pub const PRE_JOBS: [&str; 2] = ["backup", "migrate"];
pub const POST_JOB: &str = "announce";
/// It is no hook.
pub const PLAIN_JOB: &str = "seed";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Values {
    pub setting: u8,
    pub has_worker: bool,
    pub flaw: Option<Flaw>,
    /// It comes from a Secret.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub token: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Flaw {
    /// Helm refuses the values, and quotes them.
    Schema,
    /// The API server refuses an object, and quotes it.
    Invalid,
    FailingJob,
    Crash,
    /// The chart wants the name of someone else's ConfigMap.
    TakenName,
}

/// What one rendering was made from.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    pub version: String,
    pub values: Values,
}

pub fn deployment(name: &str, version: &str, crashes: bool) -> Value {
    let container = json!({"name": "app", "image": format!("example.com/shop:{version}"), "args": [if crashes { CRASH } else { "serve" }]});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 1, "progressDeadlineSeconds": 40, "selector": {"matchLabels": {"app": name}}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

fn core(kind: &str, name: &str, field: &str, content: &Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: content})
}

fn job(name: &str, number: usize, fails: bool) -> Value {
    let template = json!({"metadata": {"labels": {RENDERING: number.to_string(), "fails": fails.to_string()}}, "spec": {"containers": [{"name": "job", "image": "example.com/shop"}]}});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": {"template": template}})
}

fn objects(number: usize, Inputs { version, values }: &Inputs) -> Vec<Value> {
    let mut web = deployment("web", version, values.flaw == Some(Flaw::Crash));
    if values.flaw == Some(Flaw::Invalid) {
        web["spec"]["invalid"] = values.token.as_str().into();
    }
    let password = BASE64_STANDARD.encode(format!("{SECRET}password-{number}-"));
    let mut all = vec![
        core("Secret", "database", "data", &json!({"password": password})),
        core("ConfigMap", "settings", "data", &json!({"setting": values.setting.to_string()})),
        core("PersistentVolumeClaim", "data", "spec", &json!({})),
        web,
        job(&format!("{PLAIN_JOB}-{number}"), number, false),
    ];
    all.extend(values.has_worker.then(|| deployment("worker", version, false)));
    all.extend((values.flaw == Some(Flaw::TakenName)).then(|| core("ConfigMap", "theirs", "data", &json!({}))));
    for object in &mut all {
        object["metadata"]["labels"][RENDERING] = number.to_string().into();
    }
    all
}

fn hooks(number: usize, values: &Values) -> Vec<Value> {
    let hook = |mut object: Value, events: &[&str], weight: i64, policies: &[&str]| {
        object["metadata"]["annotations"]["helm.sh/hook"] = events.join(",").into();
        json!({"name": object["metadata"]["name"], "manifest": object.to_string(), "events": events, "weight": weight, "delete_policies": policies})
    };
    let pre = ["pre-install", "pre-upgrade"];
    vec![
        hook(job(PRE_JOBS[1], number, values.flaw == Some(Flaw::FailingJob)), &pre, 2, &["hook-failed"]),
        hook(job(PRE_JOBS[0], number, false), &pre, 1, &["before-hook-creation", "hook-succeeded"]),
        hook(core("ServiceAccount", "migrator", "secrets", &json!([])), &pre, -1, &["hook-succeeded"]),
        hook(job(POST_JOB, number, false), &["post-install", "post-upgrade"], 0, &[]),
        hook(job("revert", number, false), &["pre-rollback"], 0, &[]),
        hook(job("drain", number, false), &["pre-delete"], 0, &[]),
        hook(job("purge", number, false), &["post-delete"], 0, &["hook-succeeded"]),
    ]
}

impl Helm for Inside {
    async fn fetch(&self, spec: &ReleaseSpec) -> Result<FetchedChart, String> {
        self.turn().await;
        let world = &mut self.world.borrow_mut();
        if world.strikes(Weather::Unreliable, 8) {
            world.reach("the repository is away", &self.pod);
            return Err("Helm: the repository cannot be reached".into());
        }
        let version = &spec.chart.as_ref().unwrap().version;
        self.fetched.replace(version.clone());
        Ok(FetchedChart { name: "shop".into(), version: version.clone(), digest: format!("digest of {version}") })
    }

    fn read_source(&self, path: &str) -> Result<Vec<u8>, String> {
        Err(format!("the sources have no file {path}"))
    }

    fn loaded(&self) -> Vec<String> {
        Vec::new()
    }

    async fn crds(&self, _: Rendering<'_>) -> Result<Vec<Value>, String> {
        Ok(Vec::new())
    }

    async fn standardise(&self, yaml: &str) -> Result<String, String> {
        Ok(yaml.into())
    }

    async fn render(&self, rendering: Rendering<'_>) -> Result<Value, String> {
        self.turn().await;
        let layers =
            rendering.values.iter().flat_map(|text| serde_json::from_str::<serde_json::Map<_, _>>(text).unwrap());
        let values: Values = serde_json::from_value(Value::Object(layers.collect())).unwrap();
        if values.flaw == Some(Flaw::Schema) {
            return Err(format!("Helm: the values do not meet the schema: {values:?}"));
        }
        let inputs = Inputs { version: self.fetched.borrow().clone(), values };
        let renderings = &mut self.world.borrow_mut().chart.renderings;
        let number = renderings.len();
        let documents: Vec<String> = objects(number, &inputs).iter().map(Value::to_string).collect();
        let hooks = hooks(number, &inputs.values);
        renderings.push(inputs);
        Ok(json!({"version": rendering.after.unwrap_or(0) + 1, "manifest": documents.join("\n---\n"), "hooks": hooks}))
    }
}
