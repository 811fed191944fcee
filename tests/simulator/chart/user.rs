//! The person: edits the Release at any moment, and does what its status asks.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use terrace_core::{api::names, release::rollback::RollbackRequest};

use super::{
    helm::{self, Flaw, Inputs, RENDERING, SECRET, Values},
    jobs::Run,
};
use crate::{
    model::{
        Kind, NAMESPACE, Weather, World,
        collector::{FOREGROUND, ORPHAN},
        items, jobs, text,
    },
    release::windows::{self, Windows},
};

pub const NAME: &str = "store";
const FLAWS: [Flaw; 5] = [Flaw::Schema, Flaw::Invalid, Flaw::FailingJob, Flaw::Crash, Flaw::TakenName];

/// What stays the same throughout a schedule.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub struct Scenario {
    pub weather: Weather,
    pub sees_pods: bool,
    pub begins_plain: bool,
    pub waits: bool,
    pub rolls_back: bool,
    pub has_windows: bool,
    pub deletion: Option<Deletion>,
}

#[derive(Clone, Copy, Debug)]
pub struct Deletion {
    /// The garbage collector's, if it is not a background deletion.
    pub finalizer: Option<&'static str>,
    /// A new Release of the same name follows.
    pub returns: bool,
}

/// What the live Release and its Secret ask for. Nothing if it is gone, or has no chart.
pub fn asked(world: &World) -> Option<Inputs> {
    let release = world.api.get(Kind::Release, NAME)?;
    let chart = release.json["spec"].get("chart")?;
    let token = BASE64_STANDARD.decode(text(&world.api.get(Kind::Secret, "token")?.json["data"]["token"])).unwrap();
    let values =
        Values { token: String::from_utf8(token).unwrap(), ..serde_json::from_value(chart["values"].clone()).unwrap() };
    Some(Inputs { version: text(&chart["version"]).into(), values })
}

fn rotate_token(world: &mut World) {
    let token = BASE64_STANDARD.encode(format!("{SECRET}token-{}-", world.api.writes));
    world.api.put(Kind::Secret, "token", |json| json["data"] = json!({"token": token}));
}

fn annotate(world: &mut World, key: &str, value: &str) {
    world.api.update(Kind::Release, NAME, |json| json["metadata"]["annotations"][key] = value.into());
}

fn edit_chart(world: &mut World, field: &str, value: Value) {
    world.log(format!("edit {field} {value}"));
    world.api.update(Kind::Release, NAME, |json| {
        if let Some(place) = json.pointer_mut(&format!("/spec/chart/{field}")) {
            *place = value;
        }
    });
}

fn retry(world: &mut World) {
    world.reach("retried", NAME);
    world.chart.retries += 1;
    annotate(world, "terrace.dev/run", &world.chart.retries.to_string());
}

impl Scenario {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        let deletion = Deletion {
            finalizer: random.choice([None, Some(FOREGROUND), Some(ORPHAN)]).unwrap(),
            returns: random.u8(..3) == 0,
        };
        Self {
            weather: if random.u8(..3) == 0 { Weather::Unreliable } else { Weather::Destructive },
            sees_pods: random.bool(),
            begins_plain: random.u8(..4) == 0,
            waits: random.bool(),
            rolls_back: random.bool(),
            has_windows: false,
            deletion: random.bool().then_some(deletion),
        }
    }

    fn spec(&self) -> Value {
        let chart = json!({
            "repository": "https://charts.example.com",
            "name": "shop",
            "version": "1.0.0",
            "values": Values::default(),
            "valuesFrom": [{"secret": {"name": "token", "key": "token", "path": "token"}}],
            "wait": self.waits,
        });
        let mut spec = json!({"chart": chart, "interval": "0s", "timeout": "3m", "onFailure": if self.rolls_back { "Rollback" } else { "Hold" }});
        if self.has_windows {
            spec["windows"] = Windows::spec();
        }
        spec
    }

    pub fn install(&self, world: &mut World) {
        for name in ["default", NAMESPACE] {
            world.api.create(Kind::Namespace, name, json!({"status": {"phase": "Active"}}));
        }
        world.api.create(Kind::ServiceAccount, "terrace-deployer", json!({}));
        world.api.create(Kind::ConfigMap, "theirs", json!({"data": {}}));
        rotate_token(world);
        world.release.windows.are_set = self.has_windows && !self.begins_plain;
        let plain = json!({"image": "example.com/shop:1.0.0", "resources": [helm::deployment("web", "1.0.0", false)]});
        world.api.create(Kind::Release, NAME, json!({"spec": if self.begins_plain { plain } else { self.spec() }}));
    }

    pub fn move_to_chart(&self, world: &mut World) {
        (world.chart.has_moved, world.release.windows.are_set) = (true, self.has_windows);
        world.api.update(Kind::Release, NAME, |json| json["spec"] = self.spec());
    }

    pub fn edit_at_random(world: &mut World) {
        let Some(release) = world.api.get(Kind::Release, NAME).filter(|release| !release.deleting) else { return };
        let random = &mut world.random;
        let (version, setting, flaw, coin) = (random.u8(1..4), random.u8(..), random.choice(FLAWS), random.bool());
        match random.u8(..13) {
            0 | 1 => edit_chart(world, "version", format!("{version}.0.0").into()),
            2 => edit_chart(world, "values/setting", setting.into()),
            3 => edit_chart(world, "values/has_worker", coin.into()),
            4..=6 => edit_chart(world, "values/flaw", json!(flaw)),
            7 => rotate_token(world),
            8 => world.api.update(Kind::Secret, "token", |json| {
                json["metadata"]["labels"]["touched"] = setting.to_string().into();
            }),
            9 => world.api.update(Kind::Release, NAME, |json| json["spec"]["suspend"] = coin.into()),
            10 => {
                world.reach("edited by hand", "web");
                world.api.update(Kind::Deployment, "web", |json| {
                    json["spec"]["replicas"] = 2.into();
                    json["metadata"]["managedFields"] = json!([]);
                });
            }
            11 => {
                let history = items(&release.json["status"]["history"]);
                let Some(to) = history.iter().filter(|it| it["result"] == "Deployed").nth(1) else { return };
                let request = RollbackRequest::new(
                    &release.uid,
                    history[0]["revision"].as_u64().unwrap(),
                    to["revision"].as_u64().unwrap(),
                    false,
                );
                world.reach("asked for a rollback", NAME);
                annotate(world, names::ROLLBACK_ANNOTATION, &request.to_string());
            }
            // While a runner holds it, another could take its place. Only a person's mistake and a stale view together do that.
            _ if jobs::live_pods(world).is_empty() => {
                world.reach("lost the report", NAME);
                world.api.delete(Kind::ConfigMap, &names::runner_report(NAME), None);
            }
            _ => {}
        }
    }

    pub fn delete(&self, world: &mut World) {
        let Some(Deletion { finalizer, .. }) = self.deletion else { return };
        world.reach(format!("deleted: {}", finalizer.unwrap_or("background")), NAME);
        world.chart.is_orphaned = finalizer == Some(ORPHAN);
        world.api.delete(Kind::Release, NAME, finalizer);
    }

    pub fn do_as_told(&self, world: &mut World) {
        let Some(release) = world.api.get(Kind::Release, NAME) else { return self.create_again(world) };
        windows::open_if_told(world, &release);
        let status = &release.json["status"];
        if status["awaitsConfirmation"] == true && world.chart.has_returned {
            return confirm(world, &release.uid);
        }
        let has_flaw = asked(world).is_some_and(|asked| asked.values.flaw.is_some()) && !release.deleting;
        match release.reason() {
            "Suspended" => world.api.update(Kind::Release, NAME, |json| json["spec"]["suspend"] = false.into()),
            "Failed" | "RolledBack" if has_flaw && (world.weather == Weather::Calm || world.random.bool()) => {
                edit_chart(world, "values/flaw", Value::Null);
            }
            "Failed" | "RolledBack" => answer_for_failure(world, status),
            _ => {}
        }
    }

    fn create_again(&self, world: &mut World) {
        if self.deletion.is_some_and(|deletion| deletion.returns)
            && !world.chart.has_returned
            && world.weather == Weather::Calm
        {
            world.reach("created again", NAME);
            world.chart.has_returned = true;
            world.api.create(Kind::Release, NAME, json!({"spec": self.spec()}));
        }
    }
}

/// The person finds out what the failed Job has really done, and so never has a success repeated.
fn answer_for_failure(world: &mut World, status: &Value) {
    // A retry that the server sees only after a refusal has passed by itself would count for the next failure.
    let message = text(&status["conditions"][0]["message"]);
    if message.contains("tried again from time to time") {
        return;
    }
    let Some(id) = status["failedJobId"].as_str() else { return retry(world) };
    // That question names a Job that never started, and is about what an earlier Release's Job has done.
    let job = world.api.all().find(|object| object.json["metadata"]["uid"] == id);
    let rendering =
        job.and_then(|job| text(&job.json["spec"]["template"]["metadata"]["labels"][RENDERING]).parse().ok());
    let is_asked_about =
        |run: &Run| message.contains(&format!("/{} was not started", run.job)) && Some(run.rendering) == rendering;
    match world.chart.runs.iter().rfind(|run| run.job_uid == id || is_asked_about(run)) {
        Some(run) if jobs::live_pods(world).iter().any(|pod| pod.name == run.pod) => {}
        Some(run) if run.has_succeeded => {
            world.reach("finished by hand", NAME);
            world.chart.retries += 1;
            annotate(world, "terrace.dev/succeeded", id);
        }
        _ => retry(world),
    }
}

/// As `terrace confirm`, which labels the earlier journal's entries for the new Release.
fn confirm(world: &mut World, uid: &str) {
    world.reach("confirmed", NAME);
    world.chart.retries += 1;
    let is_left = |object: &&std::rc::Rc<crate::model::Object>| {
        object.controller.is_none() && !object.json["metadata"]["labels"]["controller-uid"].is_null()
    };
    for object in world.api.all().filter(is_left).cloned().collect::<Vec<_>>() {
        world.api.update(object.kind, &object.name, |json| json["metadata"]["labels"]["controller-uid"] = uid.into());
    }
}
