//! One state of the Release as its user wrote it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::scenario::Scenario;
use crate::model::{Kind, deployments::CRASH, text};

const REPOSITORY: &str = "registry.example.com/shop";
pub const APP: &str = "app";
pub const SETTINGS: &str = "settings";
pub const CLAIM: &str = "data";
/// A Job with this as its first argument fails.
pub const FAIL: &str = "--fail";
pub const LISTS: [&str; 6] =
    ["preInstall", "postInstall", "preUpgrade", "postUpgrade", "preDowngrade", "postDowngrade"];

pub type Version = u8;

pub fn image(version: Version) -> String {
    format!("{REPOSITORY}:{version}.0.0")
}

/// Of an image, a tag or the content of [`SETTINGS`].
pub fn version_of(text: &str) -> Option<Version> {
    text.rsplit(':').next()?.split('.').next()?.parse().ok()
}

/// What a revision pins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Content {
    pub version: Version,
    pub setting: u8,
    pub crashes: bool,
    /// A hook's list and position.
    pub failing: Option<(&'static str, usize)>,
    pub worker: Option<&'static str>,
    pub claim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mistake {
    UndeclaredKind,
    Duplicate,
    UnusedImage,
}

/// No version means an install.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adopt(pub Option<Version>);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Draft {
    pub content: Content,
    pub mistake: Option<Mistake>,
    pub suspend: bool,
    pub denies_downgrade: bool,
    pub rolls_back: bool,
    pub adopt: Option<Adopt>,
    /// The annotation `terrace.dev/run`.
    pub retry: u32,
}

/// What tells one revision's Deployment or [`SETTINGS`] from another's.
#[derive(Clone, Debug, PartialEq)]
pub struct Essence {
    pub version: Version,
    rest: String,
}

impl Essence {
    pub fn of(kind: Kind, json: &Value) -> Option<Self> {
        let pod = &json["spec"]["template"]["spec"];
        let (versioned, rest) = match kind {
            Kind::Deployment => {
                let container = &pod["containers"][0];
                (&container["image"], json!([container["args"], pod["volumes"], json["spec"]["replicas"] == 0]))
            }
            Kind::ConfigMap if json["metadata"]["name"] == SETTINGS => {
                (&json["data"]["content"], json["data"]["content"].clone())
            }
            _ => return None,
        };
        Some(Self { version: version_of(text(versioned))?, rest: rest.to_string() })
    }
}

impl Draft {
    /// Whether the Release may take steps towards it.
    pub fn is_active(&self) -> bool {
        self.mistake.is_none() && !self.suspend
    }

    pub fn spec(&self, scenario: &Scenario) -> Value {
        let mut resources = self.content.resources(scenario, REPOSITORY);
        let mut image = image(self.content.version);
        match self.mistake {
            Some(Mistake::UndeclaredKind) => resources.push(manifest(Kind::Secret, "password", json!({}))),
            Some(Mistake::Duplicate) => resources.push(resources[0].clone()),
            Some(Mistake::UnusedImage) => image = image.replace("shop", "shpo"),
            None => {}
        }
        let hooks: BTreeMap<_, Vec<_>> = LISTS
            .map(|list| (list, (0..scenario.hooks[list]).map(|index| self.content.hook(list, index)).collect()))
            .into();
        let mut spec = json!({
            "image": image,
            "resources": resources,
            "hooks": hooks,
            "suspend": self.suspend,
            "downgrade": if self.denies_downgrade { "Deny" } else { "Allow" },
            "onFailure": if self.rolls_back { "Rollback" } else { "Hold" },
            "timeout": format!("{}s", scenario.timeout),
        });
        match self.adopt {
            Some(Adopt(Some(version))) => spec["adopt"] = json!({"image": self::image(version)}),
            Some(Adopt(None)) => spec["adopt"] = json!({"install": true}),
            None => {}
        }
        spec
    }
}

impl Content {
    /// By name.
    pub fn essences(&self, scenario: &Scenario) -> BTreeMap<String, Essence> {
        let essence = |json: &Value| Some((identify(json).1.to_string(), Essence::of(identify(json).0, json)?));
        self.resources(scenario, &image(self.version)).iter().filter_map(essence).collect()
    }

    pub fn resources(&self, scenario: &Scenario, image: &str) -> Vec<Value> {
        let deployment = |name: &str, argument: &str, replicas: u8, volume: Value| {
            let container = json!({
                "name": name, "image": image, "args": [argument], "envFrom": [{"configMapRef": {"name": SETTINGS}}],
            });
            let pod = json!({"containers": [container], "volumes": [volume]});
            let spec = json!({
                "replicas": replicas,
                "progressDeadlineSeconds": scenario.progress_deadline,
                "selector": {"matchLabels": {"app": name}},
                "template": {"metadata": {"labels": {"app": name}}, "spec": pod},
            });
            manifest(Kind::Deployment, name, json!({"spec": spec}))
        };
        let scratch = json!({"name": "scratch", "emptyDir": {}});
        let volume = if self.claim {
            json!({"name": CLAIM, "persistentVolumeClaim": {"claimName": CLAIM}})
        } else {
            scratch.clone()
        };
        let mut all = vec![
            manifest(Kind::ConfigMap, SETTINGS, json!({"data": {"content": self.settings(), "mode": "managed"}})),
            deployment(APP, if self.crashes { CRASH } else { "serve" }, scenario.replicas, volume),
        ];
        all.extend(self.worker.map(|name| deployment(name, "work", 1, scratch)));
        if self.claim {
            let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
            all.push(manifest(Kind::PersistentVolumeClaim, CLAIM, json!({"spec": spec})));
        }
        all
    }

    fn settings(&self) -> String {
        format!("{}.{}", self.version, self.setting)
    }

    /// It carries the settings of its own revision in `EXPECTS`, to compare with those that it is given.
    fn hook(&self, list: &'static str, index: usize) -> Value {
        let argument = if self.failing == Some((list, index)) { FAIL } else { "migrate" };
        let env = json!([{"name": "EXPECTS", "value": self.settings()}]);
        let mut pod = json!({"containers": [{"name": "hook", "image": REPOSITORY, "args": [argument], "env": env}]});
        if index == 0 {
            pod["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": SETTINGS}}]);
        } else {
            pod["volumes"] = json!([{"name": "settings", "configMap": {"name": SETTINGS}}]);
        }
        json!({"name": format!("step-{index}"), "job": {"template": {"spec": pod}}})
    }
}

pub fn identify(manifest: &Value) -> (Kind, &str) {
    (Kind::named(text(&manifest["kind"])).unwrap(), text(&manifest["metadata"]["name"]))
}

fn manifest(kind: Kind, name: &str, mut json: Value) -> Value {
    json["apiVersion"] = kind.api_version().into();
    json["kind"] = format!("{kind:?}").into();
    json["metadata"] = json!({"name": name});
    json
}
