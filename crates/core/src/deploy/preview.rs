//! Works out what a spec would change in the cluster, with the runner's own steps and without writing anything.

use serde::Serialize;
use serde_json::Value;

use super::{
    difference::{self, Difference},
    draft::{Brief, Draft, Refused},
    helm_record,
    hooks::MADE_FOR,
    marks, overlays,
    pin::Pin,
    preparing,
    trial::Outcome,
    world::{Rendering, Site, World, Write},
};
use crate::{
    api::{
        names,
        release::{
            Crds, ReleaseSpec,
            journal::{HookJob, State},
            tasks::{Address, Occasion},
        },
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
    /// A chart's hooks and the Jobs among the objects, in their order.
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
    /// What else a person must know or do, in sentences.
    pub notes: Vec<String>,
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
    [names::OWNER_ANNOTATION, names::DEPLOYED_BY_LABEL, names::RELEASE_LABEL, MADE_FOR]
        .iter()
        .any(|mark| difference.path.starts_with("metadata.") && difference.path.contains(mark))
}

impl<W: World> Site<'_, W> {
    /// `state` is that of the Release's journal, or the default if there is none. `children` are the objects that
    /// Metacontroller controls for it.
    ///
    /// With `takes_all`, an object that no other Release or controller has counts as handed over.
    pub async fn preview(
        &self,
        spec: &ReleaseSpec,
        state: &State,
        children: &[Address],
        takes_all: bool,
    ) -> Result<Preview, String> {
        self.hide_live_secrets(state).await?;
        let latest = self.latest_pin(state).await?;
        let brief = Brief {
            spec,
            state,
            latest: latest.as_ref().map(|(_, pin)| pin),
            seed: "",
            children,
            write: Write::DryRun,
            takes_all,
        };
        let drafted = self.draft_at_heads(brief, &mut None).await;
        self.preview_of(brief, drafted.map_err(|Refused { message, .. }| self.world.scrub(&message))?).await
    }

    pub(super) async fn preview_of(&self, brief: Brief<'_>, mut draft: Draft) -> Result<Preview, String> {
        let Brief { spec, state, .. } = brief;
        let again = state
            .runner
            .as_deref()
            .filter(|runner| draft.is_latest && spec.chart.is_some() && (state.failure.is_some() || runner.is_removed));
        // After a rollback's or a deletion's hooks, another try at an install is an upgrade.
        if let Some(rendered) = again.and_then(|runner| runner.latest.as_ref()?.rendered.as_ref()) {
            draft.pin.occasion = rendered.occasion;
        }
        let trial = self.examine(brief, &mut draft).await.map_err(|message| self.world.scrub(&message))?;
        let pin = &draft.pin;
        let whole =
            |address: &Address, action| ObjectChange { object: self.title(address), action, fields: Vec::new() };
        let runs_jobs =
            (!draft.is_latest || again.is_some()) && (pin.inputs.is_none() || pin.occasion != Occasion::Takeover);
        let is_new_job = |outcome: &&Outcome| marks::runs_once(&outcome.address) && outcome.live.is_none();
        let uncovered = draft.missing_crds.iter().filter(|_| pin.crds.is_empty());
        let mut objects: Vec<ObjectChange> = uncovered.map(|crd| whole(&Address::of(crd), Action::Add)).collect();
        let shown = trial.outcomes.iter().filter(|outcome| runs_jobs || !is_new_job(outcome));
        objects.extend(shown.filter_map(|outcome| self.change_of(outcome)));
        objects.extend(trial.removed.iter().map(|address| whole(address, Action::Remove)));
        let run = |hook: String, job: &Value| HookRun {
            hook,
            image: self.world.scrub(images_in(job).first().unwrap_or(&"")),
        };
        let mut stages = pin.events_of_rollout().iter().map(|event| {
            let jobs = pin.hooks_for(*event).into_iter().filter(|(_, hook)| marks::runs_once(&hook.address()));
            jobs.map(|(name, hook)| run(name, &hook.object)).collect::<Vec<_>>()
        });
        let mut jobs = stages.next().unwrap_or_default();
        jobs.extend(
            trial.outcomes.iter().filter(is_new_job).map(|it| run(HookJob::hook_of_object(&it.address.name), &it.next)),
        );
        jobs.extend(stages.flatten());
        jobs.retain(|job| again.is_none_or(|runner| !runner.succeeded.contains(&job.hook)));
        let mut notes: Vec<String> = trial.remedies().collect();
        if again.is_some_and(|runner| !runner.is_removed) {
            notes.push(
                "The Release has this chart and these values already, so only `terrace retry` would do this.".into(),
            );
        }
        let is_live = |address: &&Address| trial.outcomes.iter().any(|it| it.address == **address && it.live.is_some());
        Ok(Preview {
            version: preparing::version(spec, pin),
            chart: pin.chart(),
            is_latest: draft.is_latest,
            objects,
            jobs: if runs_jobs { jobs } else { Vec::new() },
            changed_secrets: trial.changed_secrets.iter().cloned().collect(),
            restarted: trial.restarted().filter(is_live).map(|address| self.title(address)).collect(),
            adopted: trial.adopted.clone(),
            problems: trial.problems.iter().map(|problem| self.world.scrub(problem)).collect(),
            notes,
        })
    }

    fn change_of(&self, Outcome { address, live, next }: &Outcome) -> Option<ObjectChange> {
        let object = self.title(address);
        let Some(live) = live else { return Some(ObjectChange { object, action: Action::Add, fields: Vec::new() }) };
        let fields = self.changed_fields(address, live, next);
        (!fields.is_empty()).then_some(ObjectChange { object, action: Action::Change, fields })
    }

    pub(super) fn changed_fields(&self, address: &Address, before: &Value, after: &Value) -> Vec<FieldChange> {
        let differences = difference::between(before, after).into_iter().filter(|it| !is_mark(it));
        differences
            .map(|Difference { path, pointer, before, after }| {
                // kubectl copies a whole Secret into an annotation.
                let is_secret = address.is("", "Secret") && !pointer.starts_with("/metadata/labels");
                FieldChange { path, before: self.shown(before, is_secret), after: self.shown(after, is_secret) }
            })
            .collect()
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
        if let Some(index) = chart.sources.iter().position(|source| source.repository.is_some()) {
            return Err(format!(
                "spec.chart.sources[{index}].repository: only a cluster knows a Repository's URL and commit. Use `terrace diff`, or give a `git` source here"
            ));
        }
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
        overlays::set_images(&mut pin, &overlays::images_of(spec))?;
        overlays::annotate(&mut pin, &chart.annotate)?;
        Ok(pin.manifests().cloned().collect())
    }
}
