//! Makes the pin that a spec calls for. A chart is rendered only if no earlier rendering has the same inputs.

use serde_json::Value;

use super::{
    helm_record, overlays,
    pin::{self, ChartHook, Inputs, Pin},
    setback::Setback,
    shaping,
    world::{FetchedChart, Rendering, Site, World, Write},
};
use crate::{
    api::{
        names,
        release::{
            Chart, Crds, Direction, Outcome, ReleaseSpec,
            journal::State,
            tasks::{Address, Cause, Event, Occasion},
        },
        settings::Settings,
    },
    manifest::annotation,
    release::validate,
    wire::kinds::Declared,
};

pub(super) struct Refused {
    pub cause: Cause,
    pub message: String,
}

impl From<String> for Refused {
    fn from(message: String) -> Self {
        Self { cause: Cause::Content, message }
    }
}

pub(super) struct Draft {
    pub pin: Pin,
    /// Whether it is the pin of the latest revision.
    pub is_latest: bool,
    /// The CRDs of the chart's `crds` folders that a dry run has not created.
    pub missing_crds: Vec<Value>,
}

impl Draft {
    pub(super) fn of(pin: Pin) -> Self {
        Self { pin, is_latest: false, missing_crds: Vec::new() }
    }

    pub(super) fn of_latest(pin: &Pin) -> Self {
        Self { is_latest: true, ..Self::of(pin.clone()) }
    }

    /// What already runs, as a revision that runs no hook.
    fn taking_over(pin: &Pin, inputs: Inputs) -> Self {
        Self::of(Pin { occasion: Occasion::Takeover, inputs: Some(inputs), follows_rollback: false, ..pin.clone() })
    }

    /// What a rollback has brought back, as the revision after `latest`.
    fn after_rollback(pin: &Pin, inputs: Inputs, latest: &Pin) -> Self {
        let mut draft = Self::taking_over(pin, inputs);
        (draft.pin.follows_rollback, draft.pin.adopts) = (true, Vec::new());
        // Charts name Jobs after `.Release.Revision`, so it must never be the same twice.
        draft.pin.helm["version"] = latest.helm["version"].clone();
        draft
    }
}

/// What a draft is made from.
#[derive(Clone, Copy)]
pub(super) struct Brief<'a> {
    pub spec: &'a ReleaseSpec,
    pub state: &'a State,
    /// The pin of the latest revision.
    pub latest: Option<&'a Pin>,
    /// Names that are made up differ by this.
    pub seed: &'a str,
    /// The objects that Metacontroller still controls for the Release.
    pub children: &'a [Address],
    /// Whether the CRDs and Secrets that a rendering looks for are created.
    pub write: Write,
    /// Whether a person is about to hand over whatever no other Release or controller has.
    pub takes_all: bool,
}

impl Brief<'_> {
    /// `adopt` counts only until the Release has a revision from its runner.
    pub(super) fn is_adopting(&self) -> bool {
        self.spec.adopt.is_some() && self.state.runner.as_ref().is_none_or(|runner| runner.latest.is_none())
    }

    pub(super) fn adopts_helm(&self) -> bool {
        self.is_adopting() && self.state.last_revision == 0 && self.spec.adopt.as_ref().is_some_and(|adopt| adopt.helm)
    }

    /// For an upgrade, the number of the revision that Helm is told it follows.
    pub(super) fn helm_revision(&self, before: Option<&Pin>) -> Option<u64> {
        let number = before.and_then(|pin| pin.helm["version"].as_u64()).unwrap_or(self.state.last_revision);
        self.has_past().then_some(number.max(1))
    }

    /// Whether there is data that has been installed.
    pub(super) fn has_past(&self) -> bool {
        self.state.schema.is_some()
            || (self.is_adopting() && self.spec.adopt.as_ref().is_some_and(|adopt| !adopt.install))
    }
}

impl<W: World> Site<'_, W> {
    pub(super) async fn draft(&self, brief: Brief<'_>) -> Result<Draft, Refused> {
        let Some(chart) = &brief.spec.chart else { return Ok(self.draft_of_resources(brief).await?) };
        let record =
            if brief.adopts_helm() { Some(self.adopted_record(&self.release_name(chart)).await?) } else { None };
        let inputs = self.inputs(brief, chart, record.as_ref()).await?;
        self.draft_from(brief, chart, inputs, record).await
    }

    /// `record` is that of the Helm release which is adopted.
    pub(super) async fn draft_from(
        &self,
        brief: Brief<'_>,
        chart: &Chart,
        inputs: Inputs,
        record: Option<Value>,
    ) -> Result<Draft, Refused> {
        if let Some(latest) = brief.latest.filter(|latest| latest.is_rendered_from(&inputs)) {
            // An adopted chart gets its digest at the first fetch, or a later change under its version would go unseen.
            let is_first_fetch =
                !inputs.chart_digest.is_empty() && latest.inputs.as_ref().is_some_and(|it| it.chart_digest.is_empty());
            return Ok(if is_first_fetch { Draft::taking_over(latest, inputs) } else { Draft::of_latest(latest) });
        }
        // The spec has been put back to what runs. Its migration would meet data that a later one has changed.
        if let (Some(name), Some(latest)) = (rolled_back_pin(brief.state), brief.latest)
            && let Some(pin) = self.load_pin(name).await?
            && pin.is_rendered_from(&inputs)
        {
            return Ok(Draft::after_rollback(&pin, inputs, latest));
        }
        // What runs although the journal does not have it: a Helm release, or what a lost journal has applied.
        let running = match record {
            Some(record) => Some(self.pin_of_adopted(record, &inputs, brief.seed).await?),
            None if brief.latest.is_none() && brief.has_past() => self.last_applied_pin().await?,
            None => None,
        };
        if let Some(pin) = running.as_ref().filter(|pin| pin.is_rendered_from(&inputs)) {
            return Ok(Draft::taking_over(pin, inputs));
        }
        let mut draft = self.render_after(running.as_ref().or(brief.latest), brief, chart, inputs).await?;
        draft.pin.adopts = running.filter(|_| brief.adopts_helm()).map(|pin| pin.adopts).unwrap_or_default();
        Ok(draft)
    }

    /// Renders the revision that follows `before`.
    async fn render_after(
        &self,
        before: Option<&Pin>,
        brief: Brief<'_>,
        chart: &Chart,
        inputs: Inputs,
    ) -> Result<Draft, String> {
        if !chart.has_origin() {
            return Err("The chart or its values are not those of the Helm release, so it must be rendered. Give spec.chart.repository, or sources".into());
        }
        let old_name = before.and_then(|pin| pin.inputs.as_ref()).map(|old| &old.release_name);
        if let Some(name) = old_name.filter(|name| **name != inputs.release_name) {
            return Err(format!("spec.chart.releaseName: the objects are named after {name}, so it cannot be changed"));
        }
        if brief.has_past() && brief.write == Write::Real {
            self.restore_secrets().await?;
        }
        self.render(brief, chart, inputs, brief.helm_revision(before)).await
    }

    /// Puts back the missing Secrets of what was last applied, as after a deletion of the Release that has left its data.
    ///
    /// A chart looks its passwords up in them, and would otherwise make up new ones that do not fit that data.
    async fn restore_secrets(&self) -> Result<(), String> {
        let Some(pin) = self.last_applied_pin().await? else { return Ok(()) };
        pin.hide_secrets(self.world);
        let objects = pin.objects.iter().map(|manifest| self.shaped(&pin, manifest, None, None));
        let hooks = pin.hooks.iter().filter(|hook| hook.is_remade()).map(|hook| self.marked(&hook.object));
        for manifest in objects.chain(hooks) {
            let address = Address::of(&manifest);
            let is_own_secret = address.is("", "Secret") && address.namespace == self.namespace;
            if is_own_secret && self.read(&address).await?.is_none() {
                self.edit_inventory(|inventory| inventory.add([address])).await?;
                self.write(&manifest, None, pin.manager()).await.map_err(Setback::into_cause)?;
            }
        }
        Ok(())
    }

    async fn draft_of_resources(&self, brief: Brief<'_>) -> Result<Draft, String> {
        // No object's name has a slash, so this prefix reserves none.
        let wanted = validate::wanted(brief.spec.clone(), self.namespace, "/", &Declared::any(), &Settings::default());
        let mut objects = wanted.map_err(|error| error.to_string())?.resources().to_vec();
        objects.sort_by_key(|manifest| shaping::rank(&Address::of(manifest).kind));
        let hooks = take_deletion_hooks(&mut objects);
        let mut pin = Pin { version: pin::VERSION, objects, hooks, ..Pin::default() };
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &[], brief.seed).await?;
        let latest = brief.latest.filter(|latest| latest.inputs.is_none() && latest.manifests().eq(pin.manifests()));
        Ok(latest.map_or_else(|| Draft::of(pin), Draft::of_latest))
    }

    pub(super) fn release_name(&self, chart: &Chart) -> String {
        if chart.release_name.is_empty() { self.name.into() } else { chart.release_name.clone() }
    }

    pub(super) async fn inputs(
        &self,
        brief: Brief<'_>,
        chart: &Chart,
        record: Option<&Value>,
    ) -> Result<Inputs, Refused> {
        let fetched = if chart.has_origin() {
            self.world.fetch(brief.spec).await.map_err(|message| Refused { cause: Cause::Fetch, message })?
        } else {
            let known = record.or(brief.latest.map(|pin| &pin.helm)).map(|record| helm_record::chart_of(record).1);
            let version = if chart.version.is_empty() { known.unwrap_or_default() } else { &chart.version };
            FetchedChart { name: chart.name.clone(), version: version.into(), digest: String::new() }
        };
        Ok(Inputs {
            release_name: self.release_name(chart),
            chart: fetched.name,
            chart_version: fetched.version,
            chart_digest: fetched.digest,
            values: self.values(chart).await?,
            images: overlays::images_of(brief.spec),
            annotations: chart.annotate.clone(),
            updates_crds: chart.crds == Crds::Update,
        })
    }

    async fn last_applied_pin(&self) -> Result<Option<Pin>, String> {
        let name = self.inventory().await?.applied;
        if name.is_empty() { Ok(None) } else { self.load_pin(&name).await }
    }

    async fn render(
        &self,
        brief: Brief<'_>,
        chart: &Chart,
        inputs: Inputs,
        after: Option<u64>,
    ) -> Result<Draft, String> {
        let values: Vec<&str> = inputs.values.iter().map(|layer| layer.text.as_str()).collect();
        let rendering = Rendering {
            release: &inputs.release_name,
            namespace: self.namespace,
            values: &values,
            after,
            skips_schema: chart.skip_schema_validation,
        };
        let crds = if chart.crds == Crds::Skip { Vec::new() } else { self.world.crds(rendering).await? };
        let mut missing_crds = self.unserved(&crds).await?;
        if brief.write == Write::Real {
            self.create_crds(&std::mem::take(&mut missing_crds), chart.crds).await?;
        }
        let mut pin = helm_record::pin_of(self.world.render(rendering).await?)?;
        pin.occasion = if after.is_some() { Occasion::Upgrade } else { Occasion::Install };
        pin.crds = if inputs.updates_crds { crds } else { Vec::new() };
        overlays::set_images(&mut pin, &inputs.images)?;
        overlays::annotate(&mut pin, &inputs.annotations)?;
        pin.inputs = Some(inputs);
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &missing_crds, brief.seed).await?;
        Ok(Draft { pin, is_latest: false, missing_crds })
    }
}

/// The pin that a rollback has brought back, unless it still owes a post hook.
fn rolled_back_pin(state: &State) -> Option<&str> {
    let runner = state.runner.as_ref().filter(|runner| !runner.is_removed && state.target.is_none())?;
    let pin = state.serving.as_ref().filter(|serving| serving.direction == Direction::Rollback)?.pin()?;
    let mut tries = runner.past.iter().filter(|it| it.pin() == Some(pin) && it.direction != Direction::Rollback);
    let has_finished = |number| state.history.iter().any(|it| it.revision == number && it.result == Outcome::Deployed);
    tries.any(|it| has_finished(it.number)).then_some(pin)
}

/// `spec.hooks` has no list for a deletion, so among plain manifests Helm's annotations mark such hooks.
fn take_deletion_hooks(objects: &mut Vec<Value>) -> Vec<ChartHook> {
    let words = |object: &Value, key: &str| -> Vec<String> {
        annotation(object, key).iter().flat_map(|list| list.split(',')).map(|word| word.trim().to_lowercase()).collect()
    };
    let events = |object: &Value| -> Vec<Event> {
        let named = words(object, names::HELM_HOOK_ANNOTATION);
        [Event::PreDelete, Event::PostDelete].into_iter().filter(|event| named.contains(&event.to_string())).collect()
    };
    let mut hooks: Vec<Value> = objects.extract_if(.., |object| !events(object).is_empty()).collect();
    let weight = |object: &Value| annotation(object, "helm.sh/hook-weight").and_then(|text| text.parse::<i64>().ok());
    hooks.sort_by_key(|object| (weight(object).unwrap_or(0), Address::of(object).name));
    let as_hook = |object: Value| ChartHook {
        events: events(&object),
        policies: words(&object, "helm.sh/hook-delete-policy"),
        object,
    };
    hooks.into_iter().map(as_hook).collect()
}
