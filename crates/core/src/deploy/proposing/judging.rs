//! Tries what a proposed chart has rendered on the API server, and compares it with the Release's own objects alone.

use serde_json::Value;

use super::{
    commission::Renderings,
    gathering::{self, Briefing},
    replay::Replay,
    stand_ins::StandIns,
    verdict::{self, Judgement},
};
use crate::{
    api::release::tasks::Address,
    deploy::{
        draft::{Brief, Draft},
        marks,
        pin::{Inputs, Pin},
        preview::Preview,
        world::{Site, World},
    },
    release, text,
};

impl<W: World> Site<'_, W> {
    /// Has the host hide all that the chart was given in secret. It must come before anything of the chart's is shown.
    pub async fn hide_values(&self, briefing: &Briefing) -> Result<(), String> {
        for layer in &briefing.inputs.values {
            layer.hide_secrets(self.world);
        }
        self.hide_outputs(gathering::chart_of(&briefing.spec)?).await
    }

    /// `notes` say what else could not be compared. An error is not scrubbed yet.
    pub async fn judge(
        &self,
        briefing: &Briefing,
        rendered: Renderings,
        mut notes: Vec<String>,
    ) -> Result<Judgement, String> {
        let Briefing { spec, state, inputs } = briefing;
        self.hide_live_secrets(state).await?;
        let latest = self.latest_pin(state).await?.map(|(_, pin)| pin);
        let brief = gathering::brief(spec, state, latest.as_ref());
        let own = self.own_objects().await?;
        let stand_ins = StandIns::of(&own, self.world);

        // What is in that folder is applied whoever has it, so it would be compared with anyone's object.
        let (crds, others): (Vec<_>, Vec<_>) =
            rendered.crds.into_iter().partition(|it| marks::is_crd(&Address::of(it)));
        let others: Vec<String> = others.iter().map(|it| self.title(&Address::of(it))).collect();
        notes.extend(listing("These are in a `crds` folder but are no CRDs, and were not compared", &others));

        let world = Replay { real: self.world, crds: &crds, record: &rendered.record };
        let site = self.in_replay(&world);
        let mut draft = site.replay(brief, inputs).await?;
        if let Some([again, other]) = &rendered.controls {
            let again = self.in_replay(&Replay { record: again, ..world }).replay(brief, inputs).await?.pin;
            let other = self.in_replay(&Replay { record: other, ..world }).replay(brief, inputs).await?.pin;
            let uncompared = self.set_right(&mut draft.pin, [&again, &other], &own, &stand_ins);
            notes.extend(listing(
                "These are made from the Release's own Secrets, which a Proposal's chart does not get, and were not compared",
                &uncompared,
            ));
        }
        let new_crds = self.new_crds(&draft.pin, latest.as_ref());
        let mut preview: Preview = site.preview_of(brief, draft).await?;
        for change in preview.objects.iter_mut().filter(|change| new_crds.contains(&change.object)) {
            change.fields.clear();
        }
        preview.notes.extend(notes);
        let denial = state.schema.as_ref().and_then(|data| release::denial(spec, &data.image, &preview.version));
        Ok(verdict::of(preview, denial, inputs, self.world))
    }

    /// It has no UID, so that the journal and the runner's Jobs count as someone else's.
    fn in_replay<'r>(&'r self, world: &'r Replay<'r, W>) -> Site<'r, Replay<'r, W>> {
        Site { world, namespace: self.namespace, name: self.name, uid: "" }
    }

    async fn replay(&self, brief: Brief<'_>, inputs: &Inputs) -> Result<Draft, String> {
        let drafted = self.draft_from(brief, gathering::chart_of(brief.spec)?, inputs.clone(), None).await;
        drafted.map_err(|refused| refused.message)
    }

    /// Returns the fields that could not be compared.
    fn set_right(&self, pin: &mut Pin, controls: [&Pin; 2], own: &[Value], stand_ins: &StandIns) -> Vec<String> {
        let mut uncompared = Vec::new();
        for manifest in pin.manifests_mut() {
            let address = Address::of(manifest);
            let is_it = |object: &&Value| Address::of(object).identity() == address.identity();
            let Some(live) = own.iter().find(is_it) else { continue };
            let controls = controls.map(|pin| pin.manifests().find(is_it).unwrap_or(&Value::Null));
            let pointers = stand_ins.set_right(manifest, controls, live);
            // A hook's Job is made anew, and so is never compared.
            if !marks::runs_once(&address) {
                let field = |pointer: &String| pointer[1..].replace('/', ".").replace("~1", "/").replace("~0", "~");
                uncompared.extend(pointers.iter().map(|it| format!("{} ({})", self.title(&address), field(it))));
            }
        }
        uncompared
    }

    /// The titles of the CRDs that the Release would update for the first time. Until then they are someone else's.
    fn new_crds(&self, pin: &Pin, latest: Option<&Pin>) -> Vec<String> {
        let titles = |pin: &Pin| pin.crds.iter().map(|crd| self.title(&Address::of(crd))).collect::<Vec<_>>();
        let known = latest.map(titles).unwrap_or_default();
        titles(pin).into_iter().filter(|title| !known.contains(title)).collect()
    }
}

fn listing(opening: &str, items: &[String]) -> Option<String> {
    (!items.is_empty()).then(|| format!("{opening}: {}.", text::first_few(items, items.len())))
}
