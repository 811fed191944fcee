//! Tries a revision out on the API server, so that whatever would refuse it does so before any hook runs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    hook_jobs::{self, Run},
    marks::{self, Holder},
    pin::{ChartHook, Pin},
    secrets, shaping,
    world::{ApiError, Site, World, Write},
};
use crate::{
    api::release::tasks::{Address, Event},
    manifest::annotation,
    release::pod_template,
    text::{self, json::items},
};

/// With the value `Skip`, the API server's refusal of the object does not stop the change, since a hook will cure it.
const TRIAL: &str = "terrace.dev/trial";

/// Words in a refusal, and what a person can do about it.
const REMEDIES: [(&[&str], &str); 2] = [
    (
        &["is forbidden: User \"system:serviceaccount:", "attempting to grant RBAC", "ServiceAccount may not"],
        "Give the runner's ServiceAccount those rights, or name a wider one in spec.runner.serviceAccountName.",
    ),
    (
        &["is immutable", "updates to statefulset spec"],
        "To change such a field, delete the object, with --cascade=orphan if its Pods should stay.",
    ),
];

/// Which objects of others a revision may take over, beside those that its pin lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    None,
    /// The claims that nobody has, and the objects of a Helm release of its own name.
    Adopted,
    /// Whatever no other Release or controller has.
    All,
}

/// What is tried.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub pin: &'a Pin,
    /// The hooks for these are tried too.
    pub events: &'a [Event],
    /// CRDs that will be there by the time the pin is applied.
    pub coming: &'a [Value],
    /// The objects that Metacontroller still controls for the Release.
    pub children: &'a [Address],
    pub stamp: Option<&'a str>,
    pub reach: Reach,
    pub is_rollback: bool,
}

/// One of the revision's objects, before and after.
pub(super) struct Outcome {
    pub address: Address,
    pub live: Option<Value>,
    /// As the API server would store it, or as it would be sent if the server cannot tell yet.
    pub next: Value,
}

#[derive(Default)]
pub(super) struct Trial {
    pub outcomes: Vec<Outcome>,
    /// The objects that would be deleted.
    pub removed: Vec<Address>,
    /// The objects of others that would be taken over.
    pub adopted: Vec<Address>,
    pub changed_secrets: BTreeSet<String>,
    /// Each names an object, and why it is refused.
    pub problems: Vec<String>,
}

impl Trial {
    /// The first problems in full, since one cause often refuses many objects.
    pub(super) fn check(&self) -> Result<(), String> {
        const SHOWN: usize = 3;
        if self.problems.is_empty() {
            return Ok(());
        }
        let mut sentences: Vec<String> = self.problems.iter().take(SHOWN).map(|it| text::sentence(it)).collect();
        if self.problems.len() > SHOWN {
            sentences.push(format!("The runner's log has {} more.", self.problems.len() - SHOWN));
        }
        sentences.extend(self.remedies());
        Err(sentences.join(" "))
    }

    /// What to do about the usual problems, each said once.
    pub(super) fn remedies(&self) -> impl Iterator<Item = String> {
        let fits = |signs: &[&str]| self.problems.iter().any(|problem| signs.iter().any(|sign| problem.contains(sign)));
        REMEDIES.into_iter().filter(move |(signs, _)| fits(signs)).map(|(_, remedy)| remedy.into())
    }

    /// Whether anything would run differently: a workload, or what an operator runs for a custom resource.
    pub(super) fn changes_what_runs(&self) -> bool {
        let has_other_spec = |it: &Outcome| it.live.as_ref().is_none_or(|live| live["spec"] != it.next["spec"]);
        self.restarted().next().is_some()
            || self.outcomes.iter().any(|it| marks::is_custom(&it.address) && has_other_spec(it))
    }

    /// The workloads that would get new Pods, or their first.
    pub(super) fn restarted(&self) -> impl Iterator<Item = &Address> {
        let restarts = |it: &&Outcome| {
            let next = pod_template::template(&it.next);
            next.is_some() && it.live.as_ref().and_then(pod_template::template) != next
        };
        self.outcomes.iter().filter(|it| !marks::runs_once(&it.address)).filter(restarts).map(|it| &it.address)
    }
}

impl<W: World> Site<'_, W> {
    pub(super) async fn try_out(&self, candidate: Candidate<'_>) -> Result<Trial, String> {
        let (pin, mut trial) = (candidate.pin, Trial::default());
        for crd in &pin.crds {
            let address = Address::of(crd);
            match self.world.apply(crd, pin.manager(), Write::DryRun).await {
                Ok(next) => trial.outcomes.push(Outcome { live: self.read(&address).await?, address, next }),
                Err(error) => trial.problems.push(self.about(&address, &error)),
            }
        }
        for manifest in &pin.objects {
            if let Err(problem) = self.try_object(candidate, manifest, &mut trial).await {
                trial.problems.push(problem);
            }
        }
        let is_tried = |hook: &&ChartHook| hook.events.iter().any(|event| candidate.events.contains(event));
        for hook in pin.hooks.iter().filter(is_tried) {
            if let Err(problem) = self.try_hook(candidate, hook, &mut trial).await {
                trial.problems.push(problem);
            }
        }
        let adopted = if candidate.is_rollback { &[] } else { pin.adopts.as_slice() };
        for live in self.leftovers(pin, &[candidate.children, adopted].concat(), candidate.is_rollback).await? {
            let address = Address::of(&live);
            trial.problems.extend(self.require("delete", &address, None).await.err());
            trial.removed.push(address);
        }
        Ok(trial)
    }

    /// The live object, unless it is someone else's.
    async fn own_or_adopted(
        &self,
        candidate: Candidate<'_>,
        address: &Address,
        trial: &mut Trial,
    ) -> Result<Option<Value>, String> {
        let Some(live) = self.read(address).await? else { return Ok(None) };
        let holder = self.holder_of(&live);
        let is_own = matches!(holder, Holder::Runner | Holder::Metacontroller);
        let is_within_reach = match &holder {
            Holder::Runner | Holder::Metacontroller => true,
            Holder::Other(_) => false,
            _ if candidate.reach != Reach::Adopted => candidate.reach == Reach::All,
            Holder::Helm(namespace, name) => self.is_helm_release_of(candidate.pin, namespace, name),
            Holder::Nobody => marks::is_claim(address),
        };
        if !is_within_reach && !self.is_for(candidate.pin, &live) {
            return Err(self.objection(address, &holder));
        }
        // Nothing of a foreign Secret is shown, and hiding its values would tell a chart which of its guesses are right.
        secrets::hide_secret(self.world, &live);
        trial.adopted.extend((!is_own).then(|| address.clone()));
        Ok(Some(live))
    }

    async fn try_object(&self, candidate: Candidate<'_>, manifest: &Value, trial: &mut Trial) -> Result<(), String> {
        let (pin, address) = (candidate.pin, Address::of(manifest));
        let live = self.own_or_adopted(candidate, &address, trial).await?;
        if candidate.is_rollback && live.as_ref().is_some_and(marks::stays_in_rollback) {
            return Ok(());
        }
        trial.changed_secrets.extend(live.iter().flat_map(|live| secrets::changed_secrets(live, manifest)));
        if marks::runs_once(&address) && self.has_failed(live.as_ref()).await? {
            // The rollout replaces it, so it does not matter that a Job cannot be changed.
            self.try_anew(candidate, &self.marked(manifest)).await?;
            trial.outcomes.push(Outcome { address, live: None, next: manifest.clone() });
            return Ok(());
        }
        let mut shaped = self.shaped(pin, manifest, live.as_ref(), candidate.stamp);
        if marks::runs_once(&address) && live.is_none() {
            shaped = hook_jobs::held(&shaped);
        }
        // A change of strategy takes a patch of its own, which a dry run does not keep.
        let mut sent = shaped.clone();
        let strategy = live.as_ref().and_then(|live| Some((shaping::change_of_strategy(&shaped, live)?.0, live)));
        if let Some((field, live)) = strategy {
            sent["spec"][field] = live["spec"][field].clone();
        }
        let mut tried = self.world.apply(&sent, pin.manager(), Write::DryRun).await;
        if let Some(live) = live.as_ref().filter(|live| self.is_changing_hands(live, pin.manager())) {
            tried = self.after_takeover(live, &sent, tried).await;
        }
        let mut next = match tried {
            Ok(next) => next,
            Err(error) => self.excuse(candidate, manifest, &error).await.map(|()| shaped.clone())?,
        };
        if let Some((field, _)) = strategy {
            next["spec"][field] = shaped["spec"][field].clone();
        }
        trial.outcomes.push(Outcome { address, live, next });
        Ok(())
    }

    async fn try_hook(&self, candidate: Candidate<'_>, hook: &ChartHook, trial: &mut Trial) -> Result<(), String> {
        let address = hook.address();
        let live = self.own_or_adopted(candidate, &address, trial).await?;
        trial.changed_secrets.extend(live.iter().flat_map(|live| secrets::changed_secrets(live, &hook.object)));
        let (mut sent, manager) = (self.marked(&hook.object), candidate.pin.manager());
        if marks::runs_once(&address) && live.is_none() {
            sent = hook_jobs::held(&sent);
        }
        let is_made_anew = marks::runs_once(&address) || (hook.is_replaced() && !marks::holds_data(&hook.object));
        let is_replaced = is_made_anew && live.is_some();
        let applied = if is_replaced && !hook.lasts() {
            None
        } else {
            Some(self.world.apply(&sent, manager, Write::DryRun).await)
        };
        match &applied {
            _ if is_replaced => self.try_anew(candidate, &sent).await?,
            Some(Err(error)) if !self.may_get_its_kind(candidate.pin, hook).await => {
                self.excuse(candidate, &sent, error).await?;
            }
            _ => {}
        }
        let is_deleted = is_replaced || hook.has_policy("hook-succeeded");
        if is_deleted && !marks::holds_data(&hook.object) {
            self.require("delete", &address, plural(candidate, &address)).await?;
        }
        if hook.lasts() {
            trial.outcomes.push(Outcome { address, live, next: applied.and_then(Result::ok).unwrap_or(sent) });
        }
        Ok(())
    }

    /// Tries to create an object whose name is still taken.
    async fn try_anew(&self, candidate: Candidate<'_>, manifest: &Value) -> Result<(), String> {
        let sent = if marks::runs_once(&Address::of(manifest)) { hook_jobs::held(manifest) } else { manifest.clone() };
        match self.world.create(&sent, candidate.pin.manager(), Write::DryRun).await {
            // The name is looked at last, so everything else has passed.
            Err(error) if error.code != 409 => self.excuse(candidate, manifest, &error).await,
            _ => Ok(()),
        }
    }

    async fn has_failed(&self, live: Option<&Value>) -> Result<bool, String> {
        let Some(live) = live else { return Ok(false) };
        Ok(matches!(self.run_of(live).await?, Run::Failed(_)))
    }

    /// Whether the cluster lacks the hook's kind, and something runs before the hook that may add it.
    async fn may_get_its_kind(&self, pin: &Pin, hook: &ChartHook) -> bool {
        let address = hook.address();
        let is_early = hook.events.iter().any(|it| matches!(it, Event::PreInstall | Event::PreUpgrade));
        let mut earlier = pin.hooks.iter().take_while(|other| other.address() != address);
        let follows_job = earlier.any(|other| marks::runs_once(&other.address()));
        (follows_job || !is_early) && matches!(self.world.describe(&address.api_version, &address.kind).await, Ok(None))
    }

    /// Passes over a refusal that the revision itself will cure, by bringing a CRD, a webhook or something that is named.
    async fn excuse(&self, candidate: Candidate<'_>, manifest: &Value, error: &ApiError) -> Result<(), String> {
        let address = &Address::of(manifest);
        let mut manifests = candidate.pin.manifests().chain(candidate.coming);
        let is_cured =
            if let Some(crd) = shaping::definition_of(manifests.clone(), address).filter(|_| error.code != 403) {
                error.code == 404 || self.would_change(crd).await?
            } else {
                false
            };
        let is_missed = error.message.contains("not found") || error.message.contains("was found");
        let is_brought = manifests.any(|other| {
            let is_named = |name: &Value| {
                name.as_str().is_some_and(|name| {
                    error.message.contains(&format!("\"{name}\"")) || error.message.contains(&format!("name {name} "))
                })
            };
            let is_own_webhook = error.message.contains("failed calling webhook")
                && items(&other["webhooks"]).any(|it| is_named(&it["name"]));
            is_own_webhook || (is_missed && Address::of(other) != *address && is_named(&other["metadata"]["name"]))
        });
        if !(is_cured || is_brought || annotation(manifest, TRIAL) == Some("Skip")) {
            let keeps_crds = candidate.pin.inputs.as_ref().is_some_and(|inputs| !inputs.updates_crds);
            let lacks_field = marks::is_custom(address) && error.message.contains("not declared in schema");
            let remedy = if keeps_crds && lacks_field {
                ". If the chart has a newer CRD, set spec.chart.crds to Update"
            } else {
                ""
            };
            return Err(self.about(address, error) + remedy);
        }
        self.require("create", address, plural(candidate, address)).await?;
        self.require("patch", address, plural(candidate, address)).await
    }

    /// Whether the revision gives a CRD other versions or schemas than it has now.
    async fn would_change(&self, crd: &Value) -> Result<bool, String> {
        let Some(live) = self.read(&Address::of(crd)).await? else { return Ok(true) };
        let next = self.world.apply(crd, marks::OWN_MANAGER, Write::DryRun).await;
        Ok(next.map_or(true, |next| next["spec"] != live["spec"]))
    }

    async fn require(&self, verb: &str, address: &Address, resource: Option<&str>) -> Result<(), String> {
        match self.world.may(verb, address, resource).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(format!("{}: the runner's ServiceAccount may not {verb} it", self.title(address))),
            Err(error) => Err(self.about(address, &error)),
        }
    }
}

/// The plural of a kind that the revision itself defines.
fn plural<'a>(candidate: Candidate<'a>, address: &Address) -> Option<&'a str> {
    shaping::definition_of(candidate.pin.manifests().chain(candidate.coming), address)?["spec"]["names"]["plural"]
        .as_str()
}
