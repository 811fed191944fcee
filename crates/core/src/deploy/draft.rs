//! Makes the pin that a spec calls for. A chart is rendered only if no earlier rendering has the same inputs.

use serde_json::Value;

use super::{
    helm_record,
    marks::{HELM_HOOK, OWN_MANAGER},
    pin::{self, ChartHook, Inputs, Pin},
    shaping, values,
    world::{FetchedChart, Rendering, Site, World, Write},
};
use crate::{
    api::{
        release::{
            Chart, Crds, ReleaseSpec,
            journal::State,
            tasks::{Address, Cause, Event, Occasion},
        },
        settings::Settings,
    },
    manifest::annotation,
    release::{content, validate},
    version::Image,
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

/// What a draft is made from.
#[derive(Clone, Copy)]
pub(super) struct Brief<'a> {
    pub spec: &'a ReleaseSpec,
    pub state: &'a State,
    /// The pin of the latest revision.
    pub latest: Option<&'a Pin>,
    /// Names that are made up differ by this.
    pub seed: &'a str,
    /// Whether missing CRDs are created. Helm does that before it renders, and charts ask which kinds there are.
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

    /// Whether there is data that has been installed.
    pub(super) fn has_past(&self) -> bool {
        self.state.schema.is_some()
            || (self.is_adopting() && self.spec.adopt.as_ref().is_some_and(|adopt| !adopt.install))
    }
}

impl<W: World> Site<'_, W> {
    pub(super) async fn draft(&self, brief: Brief<'_>) -> Result<Draft, Refused> {
        let Some(chart) = &brief.spec.chart else { return Ok(self.draft_of_resources(brief).await?) };
        let record = if brief.adopts_helm() { Some(self.adopted_record(chart).await?) } else { None };
        let inputs = self.inputs(brief, chart, record.as_ref()).await?;
        let has_these_inputs = |pin: &Pin| pin.inputs.as_ref().is_some_and(|earlier| inputs.are_those_of(earlier));
        if let Some(latest) = brief.latest.filter(|latest| has_these_inputs(latest)) {
            // An adopted chart gets its digest at the first fetch, or a later change under its version would go unseen.
            let is_first_fetch =
                !inputs.chart_digest.is_empty() && latest.inputs.as_ref().is_some_and(|it| it.chart_digest.is_empty());
            let pin = if is_first_fetch {
                Pin { occasion: Occasion::Takeover, inputs: Some(inputs), ..latest.clone() }
            } else {
                latest.clone()
            };
            return Ok(Draft { pin, is_latest: !is_first_fetch, missing_crds: Vec::new() });
        }
        let earlier = match record {
            Some(record) => Some(self.pin_of_adopted(record, &inputs, brief.seed).await?),
            // After a lost journal, the passwords of what runs are in its pin.
            None if brief.latest.is_none() && brief.has_past() => self.last_applied_pin().await?,
            None => None,
        };
        if let Some(pin) = earlier.as_ref().filter(|pin| has_these_inputs(pin)) {
            let pin = Pin { occasion: Occasion::Takeover, inputs: Some(inputs), ..pin.clone() };
            return Ok(Draft { pin, is_latest: false, missing_crds: Vec::new() });
        }
        if !chart.has_origin() {
            return Err("The chart or its values are not those of the Helm release, so it must be rendered. Give spec.chart.repository, or sources".to_string().into());
        }
        let before = earlier.as_ref().or(brief.latest);
        if let Some(old) =
            before.and_then(|pin| pin.inputs.as_ref()).filter(|old| old.release_name != inputs.release_name)
        {
            return Err(format!(
                "spec.chart.releaseName: the objects are named after {}, so it cannot be changed",
                old.release_name
            )
            .into());
        }
        let number = before.and_then(|pin| pin.helm["version"].as_u64()).unwrap_or(brief.state.last_revision).max(1);
        let mut draft = self.render(brief, chart, inputs, brief.has_past().then_some(number)).await?;
        draft.pin.adopts = earlier.filter(|_| brief.adopts_helm()).map(|pin| pin.adopts).unwrap_or_default();
        Ok(draft)
    }

    async fn draft_of_resources(&self, brief: Brief<'_>) -> Result<Draft, String> {
        // No object's name has a slash, so this prefix reserves none.
        let wanted = validate::wanted(brief.spec.clone(), self.namespace, "/", &Declared::any(), &Settings::default());
        let mut objects = wanted.map_err(|error| error.to_string())?.for_runner;
        objects.sort_by_key(|manifest| shaping::rank(&Address::of(manifest).kind));
        let hooks = take_deletion_hooks(&mut objects);
        let mut pin = Pin { version: pin::VERSION, objects, hooks, ..Pin::default() };
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &[], brief.seed).await?;
        let latest = brief.latest.filter(|latest| latest.inputs.is_none() && latest.manifests().eq(pin.manifests()));
        Ok(Draft { is_latest: latest.is_some(), pin: latest.cloned().unwrap_or(pin), missing_crds: Vec::new() })
    }

    pub(super) fn release_name(&self, chart: &Chart) -> String {
        if chart.release_name.is_empty() { self.name.into() } else { chart.release_name.clone() }
    }

    async fn inputs(&self, brief: Brief<'_>, chart: &Chart, record: Option<&Value>) -> Result<Inputs, Refused> {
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
            images: images_of(brief.spec),
            updates_crds: chart.crds == Crds::Update,
        })
    }

    async fn adopted_record(&self, chart: &Chart) -> Result<Value, String> {
        let name = self.release_name(chart);
        let record = self.helm_record(&name).await?.filter(|record| record["info"]["status"] != "uninstalled");
        let record = record.ok_or_else(|| {
            format!(
                "spec.adopt.helm: this namespace has no Helm release {name}. To install the chart, remove spec.adopt"
            )
        })?;
        match record["info"]["status"].as_str().unwrap_or_default() {
            "deployed" => Ok(record),
            other => Err(format!(
                "spec.adopt.helm: the last revision of the Helm release {name} is {other}, so nobody knows what runs. Finish it, or roll it back, with Helm"
            )),
        }
    }

    /// What Helm has applied, as a pin. It has `wanted` as its inputs if the chart and the values are those.
    async fn pin_of_adopted(&self, record: Value, wanted: &Inputs, seed: &str) -> Result<Pin, String> {
        let values = Some(&record["config"]).filter(|values| values.is_object());
        let has_same_values =
            values::merged(&wanted.values) == values.cloned().unwrap_or_else(|| serde_json::json!({}));
        let is_same = has_same_values && helm_record::chart_of(&record) == (&wanted.chart, &wanted.chart_version);
        let mut pin = helm_record::pin_of(record)?;
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &[], seed).await?;
        let as_stored = pin.clone();
        let keeps_images = set_images(&mut pin, &wanted.images).is_ok() && pin.manifests().eq(as_stored.manifests());
        pin.inputs = (is_same && keeps_images).then(|| wanted.clone());
        pin.adopts = pin.manifests().map(Address::of).collect();
        Ok(pin)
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
            self.create_crds(&std::mem::take(&mut missing_crds)).await?;
        }
        let mut pin = helm_record::pin_of(self.world.render(rendering).await?)?;
        pin.occasion = if after.is_some() { Occasion::Upgrade } else { Occasion::Install };
        pin.crds = if inputs.updates_crds { crds } else { Vec::new() };
        set_images(&mut pin, &inputs.images)?;
        pin.inputs = Some(inputs);
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &missing_crds, brief.seed).await?;
        Ok(Draft { pin, is_latest: false, missing_crds })
    }

    /// The CRDs whose kinds the cluster lacks. Anyone may ask that, while reading a CRD takes a cluster-wide right.
    async fn unserved(&self, crds: &[Value]) -> Result<Vec<Value>, String> {
        let mut unserved = Vec::new();
        for crd in crds {
            if !self.is_served(crd).await? {
                unserved.push(crd.clone());
            }
        }
        Ok(unserved)
    }

    async fn is_served(&self, crd: &Value) -> Result<bool, String> {
        let address = Address::of(crd);
        // A chart may keep other kinds in that folder too.
        if !super::marks::is_crd(&address) {
            return Ok(self.read(&address).await?.is_some());
        }
        let spec = &crd["spec"];
        for version in crate::text::json::items(&spec["versions"]) {
            let api_version =
                [&spec["group"], &version["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
            let described = self.world.describe(&api_version, spec["names"]["kind"].as_str().unwrap_or_default()).await;
            if described.map_err(|error| self.about(&address, &error))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn create_crds(&self, crds: &[Value]) -> Result<(), String> {
        const POLLS: usize = 300;
        for crd in crds {
            match self.world.create(crd, OWN_MANAGER, Write::Real).await {
                Err(error) if error.code != 409 => return Err(self.about(&Address::of(crd), &error)),
                _ => self.world.log(&format!("Created {}.", Address::of(crd))),
            }
        }
        let mut waiting = crds.to_vec();
        for _ in 0..POLLS {
            waiting = self.unserved(&waiting).await?;
            if waiting.is_empty() {
                return Ok(());
            }
            self.world.pause(200).await;
        }
        Err(format!(
            "{} is not served a minute after it was created",
            waiting.first().map(Address::of).unwrap_or_default()
        ))
    }
}

/// Gives each container of these images' repositories that image.
pub(super) fn set_images(pin: &mut Pin, images: &[String]) -> Result<(), String> {
    for text in images {
        let image = Image::parse(text)?;
        if pin.manifests_mut().map(|manifest| content::set_image(manifest, &image)).sum::<usize>() == 0 {
            return Err(format!(
                "No container of the chart has the image {}. Change spec.image or spec.extraImages",
                image.repository()
            ));
        }
    }
    Ok(())
}

pub(super) fn images_of(spec: &ReleaseSpec) -> Vec<String> {
    [&spec.image].into_iter().chain(&spec.extra_images).filter(|image| !image.is_empty()).cloned().collect()
}

/// `spec.hooks` has no list for a deletion, so among plain manifests Helm's annotations mark such hooks.
fn take_deletion_hooks(objects: &mut Vec<Value>) -> Vec<ChartHook> {
    let words = |object: &Value, key: &str| -> Vec<String> {
        annotation(object, key).iter().flat_map(|list| list.split(',')).map(|word| word.trim().to_lowercase()).collect()
    };
    let events = |object: &Value| -> Vec<Event> {
        let named = words(object, HELM_HOOK);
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
