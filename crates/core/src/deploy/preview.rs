//! Works out what a spec would change in the cluster, with the runner's own steps and without writing anything.

use serde::Serialize;
use serde_json::Value;

use super::{
    difference::{self, Difference},
    draft::{self, Brief, Refused},
    helm_record, marks,
    pin::Pin,
    preparing,
    trial::Outcome,
    world::{Rendering, Site, World, Write},
};
use crate::{
    api::{
        names,
        release::{Crds, ReleaseSpec, journal::State, tasks::Address},
    },
    release::{images_in, preview},
};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// The version that the revision would have.
    pub version: String,
    pub chart: Option<String>,
    /// Whether the spec is that of the latest revision, so that nothing would be rendered or run.
    pub is_latest: bool,
    pub objects: Vec<ObjectChange>,
    /// A chart's Jobs, in their order.
    pub jobs: Vec<HookRun>,
    /// The live secret values that would change, each as `secret/key`.
    pub changed_secrets: Vec<String>,
    /// The workloads that would get new Pods.
    pub restarted: Vec<String>,
    /// The objects of others that would be taken over.
    #[serde(skip)]
    pub adopted: Vec<Address>,
    /// What would stop the change before any hook runs.
    pub problems: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct ObjectChange {
    /// As `Deployment web`.
    pub object: String,
    pub action: Action,
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Action {
    Add,
    Change,
    Remove,
}

/// A secret value is given only as `***`.
#[derive(Debug, Serialize)]
pub struct FieldChange {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

#[derive(Debug, Serialize)]
pub struct HookRun {
    /// As `pre-upgrade/migrate`.
    pub hook: String,
    /// Of its first container.
    pub image: String,
}

/// The marks that tell only who looks after an object.
fn is_mark(difference: &Difference) -> bool {
    [names::OWNER_ANNOTATION, names::DEPLOYED_BY_LABEL]
        .iter()
        .any(|mark| difference.path.starts_with("metadata.") && difference.path.contains(mark))
}

impl<W: World> Site<'_, W> {
    /// `state` is that of the Release's journal, or the default if there is none.
    ///
    /// With `takes_all`, an object that no other Release or controller has counts as handed over.
    pub async fn preview(&self, spec: &ReleaseSpec, state: &State, takes_all: bool) -> Result<Preview, String> {
        let latest = self.latest_pin(state).await?;
        let brief = Brief {
            spec,
            state,
            latest: latest.as_ref().map(|(_, pin)| pin),
            seed: "",
            write: Write::DryRun,
            takes_all,
        };
        let mut draft = self.draft(brief).await.map_err(|Refused { message, .. }| self.world.scrub(&message))?;
        let trial = self.examine(brief, &mut draft).await.map_err(|message| self.world.scrub(&message))?;
        let pin = &draft.pin;
        let whole =
            |address: &Address, action| ObjectChange { object: self.title(address), action, fields: Vec::new() };
        let mut objects: Vec<ObjectChange> =
            draft.missing_crds.iter().map(|crd| whole(&Address::of(crd), Action::Add)).collect();
        objects.extend(trial.outcomes.iter().filter_map(|outcome| self.change_of(outcome)));
        objects.extend(trial.removed.iter().map(|address| whole(address, Action::Remove)));
        let events = if draft.is_latest { &[] } else { pin.events_of_rollout() };
        let hooks =
            events.iter().flat_map(|event| pin.hooks_for(*event)).filter(|(_, hook)| marks::runs_once(&hook.address()));
        let image = |manifest: &Value| self.world.scrub(images_in(manifest).first().unwrap_or(&""));
        let is_live = |address: &&Address| trial.outcomes.iter().any(|it| it.address == **address && it.live.is_some());
        Ok(Preview {
            version: preparing::version(spec, pin),
            chart: pin.chart(),
            is_latest: draft.is_latest,
            objects,
            jobs: hooks.map(|(hook, job)| HookRun { hook, image: image(&job.object) }).collect(),
            changed_secrets: trial.changed_secrets.iter().cloned().collect(),
            restarted: trial.restarted().filter(is_live).map(|address| self.title(address)).collect(),
            adopted: trial.adopted.clone(),
            problems: trial.problems.iter().map(|problem| self.world.scrub(problem)).collect(),
        })
    }

    fn change_of(&self, Outcome { address, live, next }: &Outcome) -> Option<ObjectChange> {
        let object = self.title(address);
        let Some(live) = live else { return Some(ObjectChange { object, action: Action::Add, fields: Vec::new() }) };
        let differences = difference::between(live, next).into_iter().filter(|it| !is_mark(it));
        let fields: Vec<FieldChange> = differences
            .map(|Difference { path, pointer, before, after }| {
                // kubectl copies a whole Secret into an annotation.
                let is_secret = address.is("", "Secret") && !pointer.starts_with("/metadata/labels");
                FieldChange { path, before: self.shown(before, is_secret), after: self.shown(after, is_secret) }
            })
            .collect();
        (!fields.is_empty()).then_some(ObjectChange { object, action: Action::Change, fields })
    }

    fn shown(&self, value: Value, is_secret: bool) -> Value {
        match value {
            Value::Null => Value::Null,
            _ if is_secret => "***".into(),
            Value::String(text) => self.world.scrub(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.shown(item, false)).collect(),
            Value::Object(fields) => {
                Value::Object(fields.into_iter().map(|(key, field)| (key, self.shown(field, false))).collect())
            }
            other if self.world.scrub(&other.to_string()).contains("***") => "***".into(),
            other => other,
        }
    }

    /// What a first install would hold: its CRDs, its objects, and then its hooks. It asks nothing of a cluster.
    pub async fn render_alone(&self, spec: &ReleaseSpec) -> Result<Vec<Value>, String> {
        let Some(chart) = &spec.chart else {
            return preview::manifests(spec, self.namespace).map_err(|error| error.to_string());
        };
        self.world.fetch(spec).await?;
        let layers = self.values(chart).await?;
        let values: Vec<&str> = layers.iter().map(|layer| layer.text.as_str()).collect();
        let rendering = Rendering {
            release: &self.release_name(chart),
            namespace: self.namespace,
            values: &values,
            after: None,
            skips_schema: chart.skip_schema_validation,
        };
        let mut pin: Pin = helm_record::pin_of(self.world.render(rendering).await?)?;
        if chart.crds != Crds::Skip {
            pin.crds = self.world.crds(rendering).await?;
        }
        draft::set_images(&mut pin, &draft::images_of(spec))?;
        Ok(pin.manifests().cloned().collect())
    }
}
