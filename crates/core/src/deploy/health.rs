//! Judges a revision's live objects by the server's own rules of health, and waits until they are healthy.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    hook_jobs,
    marks::{self, Holder},
    pin::Pin,
    plain_jobs, shaping,
    worker::{Halt, Worker},
    world::{Site, World},
};
use crate::{
    api::{
        health::Endpoint,
        names,
        release::{
            Direction,
            journal::Target,
            report::{Answer, SeenWorkload, Sighting, Survey},
            tasks::Address,
        },
    },
    health::{self, Health, SILENCE, pods::Neighbours},
    manifest::annotation,
    release::survey::digest_of_images,
    text::{self, json},
    wire::observed::{Object, Objects},
};

const LOST: &str =
    "it was deleted before its result was recorded. It may have done its work: if so, retry with --succeeded";

/// What the runner has seen of one object.
pub(super) struct Look {
    pub sighting: Sighting,
    endpoints: Vec<Endpoint>,
    failed_at: Option<Timestamp>,
    /// Set for a Job or a Pod that this rollout has started.
    job_uid: Option<String>,
}

impl Look {
    pub(super) fn saying(address: Address, health: Health, message: &str) -> Self {
        Self {
            sighting: Sighting { address, health, message: message.into(), workload: None },
            endpoints: Vec::new(),
            failed_at: None,
            job_uid: None,
        }
    }

    fn blocks(&self) -> bool {
        health::holds_up_rollout(&self.sighting.address.kind, self.sighting.health)
    }
}

pub(super) fn survey_of(revision: u64, looks: &[Look]) -> Survey {
    let objects = looks.iter().map(|look| look.sighting.clone()).collect();
    Survey {
        revision,
        objects,
        endpoints: looks.iter().flat_map(|look| look.endpoints.clone()).collect(),
        ..Survey::default()
    }
}

impl<W: World> Site<'_, W> {
    /// The pin's objects, and the workloads among its hooks that are there. Some charts make their workers hooks.
    pub(super) async fn judged<'p>(&self, pin: &'p Pin) -> Result<Vec<&'p Value>, String> {
        let mut manifests: Vec<&Value> = pin.objects.iter().collect();
        for hook in pin.hooks.iter().filter(|hook| hook.lasts() && marks::is_workload(&hook.address())) {
            let is_listed = manifests.iter().any(|other| Address::of(other) == hook.address());
            if !is_listed
                && self.read(&hook.address()).await?.is_some_and(|live| self.holder_of(&live) == Holder::Runner)
            {
                manifests.push(&hook.object);
            }
        }
        Ok(manifests)
    }

    pub(super) async fn look_at(&self, pin: &Pin, manifest: &Value, live: Option<&Value>) -> Result<Look, String> {
        let address = Address::of(manifest);
        let Some(live) = live else {
            // Its TTL may have removed it.
            let (health, message) = if marks::runs_once(&address) {
                (Health::Healthy, "")
            } else {
                (if marks::is_claim(&address) { Health::Failed } else { Health::Progressing }, "it is gone")
            };
            return Ok(Look::saying(address, health, message));
        };
        let text = live.to_string();
        let object: Object = json::from_str(&text).map_err(|error| format!("{address}: {error}"))?;
        let mut assessment = health::assess_for_runner(&object);
        if assessment.is_silent {
            let kind = self.world.describe(&address.api_version, &address.kind).await.ok().flatten();
            let is_young =
                object.metadata.creation_timestamp.is_some_and(|time| self.world.now() < SILENCE.after(time));
            if !(is_young && kind.is_some_and(|kind| kind.has_status)) {
                (assessment.health, assessment.message) = (Health::Healthy, String::new());
            }
        }
        if assessment.health != Health::Healthy
            && let Some(obstacle) = self.obstacle_of(&object, live).await
        {
            assessment.message = format!("{}; {obstacle}", assessment.message.trim_end_matches('.'));
        }
        let has_label = live["metadata"]["labels"][names::DEPLOYED_BY_LABEL] == names::label_value(self.name);
        let workload = (self.is_watched(&address) && has_label).then(|| SeenWorkload {
            uid: object.metadata.uid.to_string(),
            generation: object.metadata.generation,
            images: shaping::is_autoscaled(pin, manifest, live).then(|| digest_of_images(&object)),
        });
        let message = text::shorten(&self.world.scrub(&assessment.message), 500);
        Ok(Look {
            sighting: Sighting { address, health: assessment.health, message, workload },
            endpoints: health::endpoints(&object),
            failed_at: assessment.failed_at,
            job_uid: None,
        })
    }

    /// What a workload's Pods say about why it is not ready.
    async fn obstacle_of(&self, workload: &Object<'_>, live: &Value) -> Option<String> {
        let labels =
            live["spec"]["selector"]["matchLabels"].as_object().filter(|_| live["spec"]["template"].is_object())?;
        let selector: Vec<String> =
            labels.iter().map(|(key, value)| format!("{key}={}", value.as_str().unwrap_or_default())).collect();
        let pods = self
            .world
            .list(&Address::new("v1", "Pod", &workload.metadata.namespace, ""), &selector.join(","))
            .await
            .ok()?;
        let text = hook_jobs::as_related(pods);
        let pods: Objects = json::from_str(&text).ok()?;
        Neighbours::among(&pods).obstacle_of(workload)
    }
}

impl<W: World> Worker<'_, W> {
    /// Looks at an object during its rollout.
    async fn look_up(&self, pin: &Pin, target: &Target, manifest: &Value) -> Result<Look, String> {
        let address = Address::of(manifest);
        if marks::runs_once(&address) {
            return self.look_up_job(pin, target, manifest).await;
        }
        let kind = self
            .site
            .world
            .describe(&address.api_version, &address.kind)
            .await
            .map_err(|error| self.site.about(&address, &error))?;
        // It has just been applied, and has nothing to wait for.
        if kind.is_some_and(|kind| !kind.has_status) && annotation(manifest, "terrace.dev/ready-when").is_none() {
            return Ok(Look::saying(address, Health::Healthy, ""));
        }
        let live = self.site.read(&address).await?;
        self.site.look_at(pin, manifest, live.as_ref()).await
    }

    async fn look_up_job(&self, pin: &Pin, target: &Target, manifest: &Value) -> Result<Look, String> {
        let address = Address::of(manifest);
        let run = self.run_for(target, &address).await?.filter(|_| !plain_jobs::runs_none(pin, target));
        let Some(run) = run else { return Ok(Look::saying(address, Health::Healthy, "")) };
        let live = self.site.read(&address).await?.filter(|live| live["metadata"]["uid"] == run.uid);
        let mut look = match &live {
            _ if run.has_succeeded => Look::saying(address, Health::Healthy, ""),
            None => Look::saying(address, Health::Failed, LOST),
            Some(live) => self.site.look_at(pin, manifest, Some(live)).await?,
        };
        look.job_uid = Some(run.uid);
        if let Some(live) = live.filter(|_| look.sighting.health == Health::Healthy) {
            self.site.close_job(manifest, &live).await?;
        }
        Ok(look)
    }

    pub(super) async fn await_revision(&mut self) -> Result<Answer, Halt> {
        let revision = &self.target()?.revision;
        let pin = self.pin_of(revision).await?;
        let manifests = self.site.judged(&pin).await?;
        self.await_health(&pin, &manifests, Some(revision.number)).await?;
        Ok(Answer::Done)
    }

    /// Reports what it sees as the survey of `revision`, if one is given.
    pub(super) async fn await_health(
        &mut self,
        pin: &Pin,
        manifests: &[&Value],
        revision: Option<u64>,
    ) -> Result<(), Halt> {
        let (site, target) = (self.site, self.target()?);
        let mut looks: Vec<Look> = Vec::new();
        loop {
            // Only what is not healthy is polled. When nothing is left of that, all is looked at once more.
            let is_whole = !looks.iter().any(Look::blocks);
            for (index, manifest) in manifests.iter().enumerate() {
                match looks.get_mut(index) {
                    Some(look) if is_whole || look.blocks() => *look = self.look_up(pin, target, manifest).await?,
                    Some(_) => {}
                    None => looks.push(self.look_up(pin, target, manifest).await?),
                }
            }
            let survey = revision.map(|revision| survey_of(revision, &looks));
            // An attempt that changes nothing in an object inherits the verdict on the last one, which must not end it.
            let is_of_this_attempt = |at: Timestamp| {
                if target.revision.direction == Direction::Rollback {
                    at > target.started_at
                } else {
                    at >= target.started_at
                }
            };
            let has_failed =
                |look: &Look| look.sighting.health == Health::Failed && look.failed_at.is_none_or(is_of_this_attempt);
            let blocker = looks
                .iter()
                .filter(|look| look.blocks())
                .min_by_key(|look| (!has_failed(look), !marks::is_workload(&look.sighting.address)));
            let cause = |look: &Look| format!("{}: {}", site.title(&look.sighting.address), look.sighting.message);
            match blocker {
                Some(look) if !has_failed(look) => self.wait(Some(&cause(look)), survey).await?,
                None if !is_whole => {}
                ended => {
                    self.desk.report.survey = survey.or(self.desk.report.survey.take());
                    let Some(look) = ended else { return Ok(()) };
                    let (name, message) = (look.sighting.address.name.clone(), cause(look));
                    return Err(match look.job_uid.clone() {
                        Some(uid) => Halt::JobFailed { name, uid, message },
                        None => Halt::Failed(message),
                    });
                }
            }
        }
    }
}
