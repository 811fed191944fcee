//! Turns the spec into a pin that the API server would accept, and says what the server needs to know of it.

use std::collections::BTreeSet;

use super::{
    draft::{Brief, Draft, Refused},
    helm_record,
    marks::{self, Holder},
    pin::Pin,
    pruning,
    trial::{Candidate, Reach, Trial},
    worker::Worker,
    world::{Site, World, Write},
};
use crate::{
    api::{
        names,
        release::{
            ReleaseSpec,
            journal::{Revision, State},
            report::{Answer, MOST_CHANGED_SECRETS, Prepared},
            tasks::{Address, Cause, Checkout, Event, Occasion, Rendered},
        },
    },
    manifest::annotation,
    release::{annotations::PHASE, pod_template},
    text::{self, json},
};

/// A chart's version in the form of an image's, so that the two are ordered by one rule.
fn version_of(chart: &str, version: &str) -> String {
    format!("{chart}:{}", version.replace('+', "_"))
}

impl<W: World> Site<'_, W> {
    /// The name and the content of the latest revision's pin. One that is gone is rendered anew.
    pub(super) async fn latest_pin(&self, state: &State) -> Result<Option<(String, Pin)>, String> {
        let Some(name) = state.runner.as_ref().and_then(|runner| runner.latest.as_ref()?.pin()) else {
            return Ok(None);
        };
        let pin = self.load_pin(name).await?.inspect(|pin| pin.hide_secrets(self.world));
        Ok(pin.map(|pin| (name.into(), pin)))
    }

    /// Has the host hide the secrets of what is live, which after a failure or a rollback is not the latest revision.
    pub(super) async fn hide_live_secrets(&self, state: &State) -> Result<(), String> {
        let applied = self.inventory().await?.applied;
        let mut names: BTreeSet<&str> = state.current.iter().filter_map(Revision::pin).chain([&*applied]).collect();
        let latest = state.runner.as_ref().and_then(|runner| runner.latest.as_ref()?.pin());
        names.retain(|name| !name.is_empty() && Some(*name) != latest);
        for name in names {
            self.load_pin(name).await?.inspect(|pin| pin.hide_secrets(self.world));
        }
        Ok(())
    }

    /// Tries a draft out, and settles whether it runs hooks and what it takes over.
    pub(super) async fn examine(&self, brief: Brief<'_>, draft: &mut Draft) -> Result<Trial, String> {
        let pin = &draft.pin;
        let is_first = brief.state.runner.as_ref().is_none_or(|runner| runner.latest.is_none());
        let reach = match (brief.takes_all, brief.is_adopting() || (is_first && brief.has_past())) {
            (true, _) => Reach::All,
            (false, true) => Reach::Adopted,
            (false, false) => Reach::None,
        };
        let candidate = Candidate {
            pin,
            events: if pin.follows_rollback {
                &[Event::PreUpgrade, Event::PostUpgrade]
            } else {
                pin.events_of_rollout()
            },
            coming: &draft.missing_crds,
            children: brief.children,
            stamp: brief.state.stamp.as_deref(),
            reach,
            is_rollback: false,
        };
        let mut trial = self.try_out(candidate).await?;
        let has_had_chart = brief.state.runner.as_ref().and_then(|runner| runner.latest.as_ref()?.chart()).is_some();
        // A Release that moves to a chart, and whose Pods stay as they are, has nothing to migrate.
        let only_moves = pin.occasion == Occasion::Upgrade
            && !has_had_chart
            && !brief.adopts_helm()
            && trial.problems.is_empty()
            && !trial.changes_what_runs();
        if only_moves {
            trial = self.try_out(Candidate { events: &[], ..candidate }).await?;
            draft.pin.occasion = Occasion::Takeover;
        }
        draft.pin.adopts.extend(trial.adopted.iter().cloned());
        Ok(trial)
    }

    /// The claims and workloads that show that this is no first install.
    async fn signs_of_data(&self, pin: &Pin) -> Result<Vec<String>, String> {
        let mut signs = Vec::new();
        for manifest in &pin.objects {
            let address = Address::of(manifest);
            let of_pods = pod_template::claim_names(manifest)
                .into_iter()
                .map(|name| Address::new("v1", "PersistentVolumeClaim", &address.namespace, &name));
            let own = (marks::is_claim(&address) || marks::is_workload(&address)).then(|| address.clone());
            for place in own.into_iter().chain(of_pods) {
                // What is someone else's is reported by the trial, with whose it is.
                let is_sign = |live: &serde_json::Value| match self.holder_of(live) {
                    Holder::Runner | Holder::Metacontroller => true,
                    Holder::Nobody => marks::is_claim(&place),
                    Holder::Helm(..) | Holder::Other(_) => false,
                };
                if self.read(&place).await?.as_ref().is_some_and(is_sign) {
                    signs.push(self.title(&place));
                }
            }
        }
        Ok(signs)
    }
}

impl<W: World> Worker<'_, W> {
    pub(super) async fn prepare(&mut self, inputs_are_unchanged: bool, write: Write) -> Answer {
        let mut checkout = None;
        let prepared = self.try_to_prepare(inputs_are_unchanged, write, &mut checkout).await;
        self.desk.report.checkout = checkout;
        match prepared {
            Ok(prepared) => Answer::Prepared(prepared),
            Err(Refused { cause, message }) => Answer::Refused { cause, message },
        }
    }

    async fn try_to_prepare(
        &self,
        inputs_are_unchanged: bool,
        write: Write,
        checkout: &mut Option<Checkout>,
    ) -> Result<Prepared, Refused> {
        let (site, state) = (self.site, &self.order.state);
        let spec: ReleaseSpec =
            json::from_value(&self.order.release["spec"]).map_err(|error| error.within("spec").to_string())?;
        let own_name = format!("{}{}", self.runner.journal, names::digest([&self.order.task.id], 8));
        self.drop_refused_pins(&own_name).await?;
        site.hide_live_secrets(state).await?;
        let latest = site.latest_pin(state).await?;
        let brief = Brief {
            spec: &spec,
            state,
            latest: latest.as_ref().map(|(_, pin)| pin),
            seed: &own_name,
            children: &self.order.task.children,
            write,
            takes_all: false,
        };
        // An earlier runner may have pinned this task, and the server may have read its answer.
        let own = site.load_pin(&own_name).await?.inspect(|pin| pin.hide_secrets(site.world));
        let is_stored = own.is_some();
        let mut draft = match (own, brief.latest) {
            (Some(pin), _) => {
                checkout.clone_from(&pin.checkout);
                Draft::of(pin)
            }
            (None, Some(pin)) if inputs_are_unchanged => Draft::of_latest(pin),
            (None, _) => site.draft_at_heads(brief, checkout).await?,
        };
        let is_removed = state.runner.as_ref().is_some_and(|runner| runner.is_removed);
        let mut changed_secrets = BTreeSet::new();
        if !draft.is_latest || state.failure.is_some() || is_removed {
            changed_secrets = self.vet(brief, &mut draft).await?;
        }
        let changes = match &state.serving {
            Some(serving) => site.changes_since(serving.pin(), &draft.pin).await,
            // What was adopted has no revision to compare with.
            None if brief.has_past() => String::new(),
            None => site.changes_between(&Pin::default(), &draft.pin),
        };
        let name = match latest.as_ref().filter(|_| draft.is_latest) {
            Some((name, _)) => name.clone(),
            None if is_stored || write == Write::DryRun => own_name,
            None => site.store_pin(&own_name, &draft.pin).await.map(|()| own_name)?,
        };
        let pin = &draft.pin;
        let what = pin.chart().unwrap_or_else(|| "spec.resources".into());
        let objects = text::plural(pin.objects.len() as u64, "object");
        site.world.log(&match write {
            Write::Real => format!("{what} has {objects}, which Secret {name} holds."),
            Write::DryRun => format!("{what} has {objects}. No window is open, so this was only a dry run."),
        });
        let adopts_helm = spec.adopt.as_ref().is_some_and(|adopt| adopt.helm) && state.last_revision == 0;
        Ok(Prepared {
            version: version(&spec, pin),
            adopted: if adopts_helm { self.adopted_version(&spec, pin).await? } else { None },
            rendered: rendered(name, pin, &spec),
            changed_secrets: changed_secrets.into_iter().take(MOST_CHANGED_SECRETS).collect(),
            changes,
        })
    }

    /// The server may refuse what was pinned, as it does a downgrade, and each further try would leave another pin.
    async fn drop_refused_pins(&self, own: &str) -> Result<(), String> {
        let (site, state) = (self.site, &self.order.state);
        if state.runner.as_ref().is_none_or(|runner| runner.refusal.is_none()) {
            return Ok(());
        }
        let (applied, mut kept) = (site.inventory().await?.applied, pruning::named_pins(state));
        kept.extend([own, &applied]);
        site.delete_pins(|pin| pin.starts_with(&self.runner.journal) && !kept.contains(pin)).await
    }

    /// Returns the secret values that the draft would change.
    async fn vet(&self, brief: Brief<'_>, draft: &mut Draft) -> Result<BTreeSet<String>, Refused> {
        let site = self.site;
        if brief.state.is_blank() && brief.spec.adopt.is_none() {
            let signs = site.signs_of_data(&draft.pin).await?;
            if !signs.is_empty() {
                let message = format!(
                    "Found {}, and cannot know which migrations have run. Set spec.adopt.image to the version that is there, such as {}, or spec.adopt.install to run the install Jobs.",
                    text::first_few(&signs, signs.len()),
                    version(brief.spec, &draft.pin)
                );
                return Err(Refused { cause: Cause::EarlierData, message });
            }
        }
        let trial = site.examine(brief, draft).await?;
        trial.problems.iter().for_each(|problem| site.world.log(&text::sentence(problem)));
        trial.check()?;
        Ok(trial.changed_secrets)
    }

    async fn adopted_version(&self, spec: &ReleaseSpec, pin: &Pin) -> Result<Option<String>, String> {
        let Some(inputs) = pin.inputs.as_ref().filter(|_| pin.occasion != Occasion::Takeover) else {
            return Ok(Some(version(spec, pin)));
        };
        let record = self.site.helm_record(&inputs.release_name).await?.unwrap_or_default();
        let (chart, version) = helm_record::chart_of(&record);
        Ok(Some(version_of(chart, version)))
    }
}

pub(super) fn version(spec: &ReleaseSpec, pin: &Pin) -> String {
    match &pin.inputs {
        Some(inputs) if spec.image.is_empty() => version_of(&inputs.chart, &inputs.chart_version),
        _ => spec.image.clone(),
    }
}

fn rendered(name: String, pin: &Pin, spec: &ReleaseSpec) -> Rendered {
    let events: BTreeSet<_> = pin.hooks.iter().flat_map(|hook| hook.events.iter().copied()).collect();
    let has_pre_hooks = spec.hooks.lists().iter().any(|(list, hooks)| list.starts_with("pre") && !hooks.is_empty());
    let has_early_objects =
        pin.inputs.is_none() && (has_pre_hooks || pin.objects.iter().any(|it| annotation(it, PHASE).is_some()));
    Rendered {
        pin: name,
        chart: pin.chart().unwrap_or_default(),
        occasion: pin.occasion,
        events: events.into_iter().collect(),
        has_prerequisites: has_early_objects || !pin.crds.is_empty(),
    }
}
