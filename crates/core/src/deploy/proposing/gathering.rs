//! Gathers what a proposed chart is rendered with, and what its result is judged by.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    commission::Commission,
    stand_ins::{self, Series},
};
use crate::{
    api::{
        names,
        proposal::ProposedMerge,
        release::{
            Chart, Crds, ReleaseSpec,
            journal::{self, Entry, State},
            tasks::Address,
        },
    },
    deploy::{
        draft::Brief,
        marks::Holder,
        pin::{Inputs, Pin},
        pin_store,
        world::{Site, World, Write},
    },
};

/// What the judge is told of the Release. The chart never gets it.
#[derive(Deserialize, Serialize)]
pub struct Briefing {
    /// The Release's, with the proposed sources.
    pub(super) spec: ReleaseSpec,
    pub(super) state: State,
    pub(super) inputs: Inputs,
}

pub(super) fn brief<'a>(spec: &'a ReleaseSpec, state: &'a State, latest: Option<&'a Pin>) -> Brief<'a> {
    Brief { spec, state, latest, seed: "", children: &[], write: Write::DryRun, takes_all: false }
}

pub(super) fn chart_of(spec: &ReleaseSpec) -> Result<&Chart, String> {
    spec.chart.as_ref().ok_or_else(|| "The Release has no chart.".into())
}

impl<W: World> Site<'_, W> {
    /// Leaves the chart fetched. There is no commission if the latest revision has this very chart and these values.
    pub async fn gather(
        &self,
        proposed: &ReleaseSpec,
        merge: Option<&ProposedMerge>,
    ) -> Result<(Briefing, Option<Commission>), String> {
        let state = self.last_state().await?;
        let latest = self.latest_pin(&state).await?.map(|(_, pin)| pin);
        let spec = self.resolve(proposed, merge).await?.spec;
        let (brief, chart) = (brief(&spec, &state, latest.as_ref()), chart_of(&spec)?);
        // The revision would take over the objects of others, and so the diff would show what is in them.
        let is_moving = state.serving.is_some() && !state.is_served_by_runner();
        if is_moving || (latest.is_none() && (brief.has_past() || brief.is_adopting())) {
            return Err(format!(
                "Release {} has yet to take over what runs. Until then, use `terrace diff`.",
                self.name
            ));
        }
        let inputs = self.inputs(brief, chart, None).await.map_err(|refused| refused.message)?;
        let commission = if latest.as_ref().is_some_and(|pin| pin.is_rendered_from(&inputs)) {
            None
        } else {
            Some(Commission {
                release_name: inputs.release_name.clone(),
                namespace: self.namespace.into(),
                values: inputs.values.clone(),
                after: brief.helm_revision(latest.as_ref()),
                skips_schema: chart.skip_schema_validation,
                skips_crds: chart.crds == Crds::Skip,
                objects: self.own_objects().await?.iter().map(|it| stand_ins::disguised(it, Series::First)).collect(),
            })
        };
        Ok((Briefing { spec, state, inputs }, commission))
    }

    /// That of the journal's highest entry.
    async fn last_state(&self) -> Result<State, String> {
        let among = self.here("apps/v1", "ControllerRevision", "");
        let listed = self.world.list(&among, &format!("controller-uid={}", self.uid)).await;
        let entries = listed.map_err(|error| format!("The Release's journal cannot be read: {error}"))?;
        let Some(head) = entries.iter().max_by_key(|entry| entry["revision"].as_u64()) else {
            return Ok(State::default());
        };
        let entry = Entry::deserialize(&head["data"]).ok().filter(|entry| entry.version == journal::VERSION);
        Ok(entry.ok_or_else(|| format!("{} cannot be read by this runner", Address::of(head)))?.state)
    }

    /// The live objects that the Release has applied, and still has.
    pub(super) async fn own_objects(&self) -> Result<Vec<Value>, String> {
        // The inventory lacks a Secret that only the install has made, since that is never removed. Pins and Helm's
        // records are large, and are no chart's objects.
        let selector = format!("{}!={},owner!=helm", names::ROLE_LABEL, pin_store::ROLE);
        let listed = self.world.list(&self.here("v1", "Secret", ""), &selector).await;
        let mut objects = listed.map_err(|error| format!("cannot list Secrets: {error}"))?;
        for address in self.inventory().await?.objects {
            if objects.iter().all(|known| Address::of(known) != address) {
                objects.extend(self.read(&address).await?);
            }
        }
        objects.retain(|live| self.holder_of(live) == Holder::Runner);
        Ok(objects)
    }
}
