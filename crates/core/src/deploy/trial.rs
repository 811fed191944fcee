//! Tries a revision out on the API server, so that whatever would refuse it does so before any hook runs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    marks::{self, Holder},
    pin::{self, ChartHook, Pin},
    shaping,
    world::{ApiError, Site, World, Write},
};
use crate::{
    api::release::tasks::{Address, Event},
    release::pod_template,
    text::{self, json::items},
};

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
pub(super) struct Attempt<'a> {
    pub pin: &'a Pin,
    /// The hooks for these are tried too.
    pub events: &'a [Event],
    /// CRDs that will be there by the time the pin is applied.
    pub coming: &'a [Value],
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
        Err(sentences.join(" "))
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
    pub(super) async fn try_out(&self, attempt: Attempt<'_>) -> Result<Trial, String> {
        let (pin, mut trial) = (attempt.pin, Trial::default());
        for crd in &pin.crds {
            let tried = self.world.apply(crd, pin.manager(), Write::DryRun).await;
            trial.problems.extend(tried.err().map(|error| self.about(&Address::of(crd), &error)));
        }
        for manifest in &pin.objects {
            if let Err(problem) = self.try_object(attempt, manifest, &mut trial).await {
                trial.problems.push(problem);
            }
        }
        let is_tried = |hook: &&ChartHook| hook.events.iter().any(|event| attempt.events.contains(event));
        for hook in pin.hooks.iter().filter(is_tried) {
            if let Err(problem) = self.try_hook(attempt, hook, &mut trial).await {
                trial.problems.push(problem);
            }
        }
        for live in self.leftovers(pin, attempt.is_rollback).await? {
            let address = Address::of(&live);
            trial.problems.extend(self.require("delete", &address, None).await.err());
            trial.removed.push(address);
        }
        Ok(trial)
    }

    /// The live object, unless it is someone else's.
    async fn own_or_adopted(
        &self,
        attempt: Attempt<'_>,
        address: &Address,
        trial: &mut Trial,
    ) -> Result<Option<Value>, String> {
        let Some(live) = self.read(address).await? else { return Ok(None) };
        pin::hide_secret(self.world, &live);
        let holder = self.holder_of(&live);
        let release_name = attempt.pin.inputs.as_ref().map_or(self.name, |inputs| &inputs.release_name);
        let is_listed = attempt.pin.adopts.iter().any(|listed| listed.identity() == address.identity());
        let may_take = match &holder {
            Holder::Runner | Holder::Metacontroller => return Ok(Some(live)),
            Holder::Helm(..) | Holder::Nobody if attempt.reach == Reach::All => true,
            Holder::Helm(namespace, name) => {
                (attempt.reach == Reach::Adopted || is_listed)
                    && (namespace.as_str(), name.as_str()) == (self.namespace, release_name)
            }
            Holder::Nobody => is_listed || (attempt.reach == Reach::Adopted && marks::is_claim(address)),
            Holder::Other(_) => false,
        };
        if !may_take {
            return Err(self.objection(address, &holder));
        }
        trial.adopted.push(address.clone());
        Ok(Some(live))
    }

    async fn try_object(&self, attempt: Attempt<'_>, manifest: &Value, trial: &mut Trial) -> Result<(), String> {
        let (pin, address) = (attempt.pin, Address::of(manifest));
        let live = self.own_or_adopted(attempt, &address, trial).await?;
        if attempt.is_rollback && live.as_ref().is_some_and(marks::stays_in_rollback) {
            return Ok(());
        }
        trial.changed_secrets.extend(live.iter().flat_map(|live| pin::changed_secrets(live, manifest)));
        let shaped = self.shaped(pin, manifest, live.as_ref(), attempt.stamp);
        // A change of strategy takes a patch of its own, which a dry run does not keep.
        let mut sent = shaped.clone();
        let strategy = live.as_ref().and_then(|live| Some((shaping::change_of_strategy(&shaped, live)?.0, live)));
        if let Some((field, live)) = strategy {
            sent["spec"][field] = live["spec"][field].clone();
        }
        let mut next = match self.world.apply(&sent, pin.manager(), Write::DryRun).await {
            Ok(next) => next,
            Err(error) => self.excuse(attempt, &address, &error).await.map(|()| shaped.clone())?,
        };
        if let Some((field, _)) = strategy {
            next["spec"][field] = shaped["spec"][field].clone();
        }
        trial.outcomes.push(Outcome { address, live, next });
        Ok(())
    }

    async fn try_hook(&self, attempt: Attempt<'_>, hook: &ChartHook, trial: &mut Trial) -> Result<(), String> {
        let address = hook.address();
        let live = self.own_or_adopted(attempt, &address, trial).await?;
        trial.changed_secrets.extend(live.iter().flat_map(|live| pin::changed_secrets(live, &hook.object)));
        let (sent, manager) = (self.marked(&hook.object), attempt.pin.manager());
        let is_made_anew = marks::runs_once(&address) || (hook.is_replaced() && !marks::holds_data(&hook.object));
        let tried = if live.is_some() && is_made_anew {
            self.world.create(&sent, manager, Write::DryRun).await
        } else {
            self.world.apply(&sent, manager, Write::DryRun).await
        };
        match tried {
            // The name is looked at last, so everything else has passed.
            Err(error) if error.code != 409 => self.excuse(attempt, &address, &error).await?,
            _ => {}
        }
        let is_deleted = (is_made_anew && live.is_some()) || hook.has_policy("hook-succeeded");
        if is_deleted && !marks::holds_data(&hook.object) {
            self.require("delete", &address, plural(attempt, &address)).await?;
        }
        Ok(())
    }

    /// Passes over a refusal that the revision itself will cure, by bringing a CRD, a webhook or something that is named.
    async fn excuse(&self, attempt: Attempt<'_>, address: &Address, error: &ApiError) -> Result<(), String> {
        let mut manifests = attempt.pin.manifests().chain(attempt.coming);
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
        if !(is_cured || is_brought) {
            return Err(self.about(address, error));
        }
        self.require("create", address, plural(attempt, address)).await?;
        self.require("patch", address, plural(attempt, address)).await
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
fn plural<'a>(attempt: Attempt<'a>, address: &Address) -> Option<&'a str> {
    shaping::definition_of(attempt.pin.manifests().chain(attempt.coming), address)?["spec"]["names"]["plural"].as_str()
}
