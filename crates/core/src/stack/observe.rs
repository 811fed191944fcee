//! Reads what a request says about a Stack. Any part of it may be stale, each by a different amount.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::{dependencies, references, run::claim, validate::validate};
use crate::{
    api::{
        names,
        settings::Settings,
        stack::{
            self, QueueStatus, StackSpec,
            record::{self, Ended, Order, Phase, PlanRecord, Purpose, Record, Run},
        },
    },
    inputs::{
        flux,
        indexes::{self, Indexes},
    },
    job::{Job, provider_cache::Claim},
    status::upstream::Ancestry,
    text::json::FieldError,
    windows::Opening,
    wire::observed::{self, Escaped, Object, Objects, Request, SeenConditions, Text},
};

pub(super) struct View<'a> {
    pub request: &'a Request<'a>,
    pub parent: &'a Object<'a>,
    pub related: &'a Objects<'a>,
    pub settings: &'a Settings,
    pub now: Timestamp,
    pub spec: Result<StackSpec, FieldError>,
    pub previous: PreviousStatus<'a>,
    /// Empty if there is none, or it cannot be read.
    pub record: Record,
    pub record_error: Option<String>,
    /// A dependant waits for this Stack to have a run with this number, or a higher one.
    pub wanted_run: u64,
    pub prefix: String,
    /// The runs' Jobs, oldest first.
    pub runs: Vec<RunJob<'a>>,
    pub ancestry: Ancestry,
    /// Those of the Repositories that the spec follows.
    pub indexes: Indexes,
    /// The inputs that a run ordered now would have.
    pub inputs: Order,
    pub missing_output: Option<String>,
    /// Whether the request in `inputs` is for a command.
    pub has_command: bool,
    /// What `spec.windows` say now. There is nothing if the spec is invalid.
    pub opening: Option<Opening>,
}

/// The little that is carried over from the last status.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PreviousStatus<'a> {
    #[serde(borrow)]
    pub conditions: SeenConditions<'a>,
    pub resource_count: Option<u64>,
    #[serde(deserialize_with = "observed::time")]
    pub postponed_until: Option<Timestamp>,
    pub succeeded_hooks: Vec<String>,
    pub awaits_record: bool,
    pub queue: QueueStatus,
}

pub(super) struct RunJob<'a> {
    pub number: u64,
    pub job: Job<'a>,
}

impl RunJob<'_> {
    pub(super) fn order(&self) -> Order {
        self.job.object.metadata.annotations.order.and_then(Escaped::parse).unwrap_or_default()
    }
}

impl<'a> View<'a> {
    pub(super) fn observe(
        request: &'a Request<'a>,
        settings: &'a Settings,
        now: Timestamp,
    ) -> Result<Self, FieldError> {
        let (parent, related) = (&request.parent, &request.related);
        let spec = parent.spec().and_then(|spec| validate(&spec, parent.name(), settings).map(|()| spec));
        let record_map = related.find("v1", "ConfigMap", &names::record(parent.name()));
        let wanted_run = record_map.and_then(|map| map.metadata.annotations.wanted_run.as_deref()?.parse().ok());
        let stored = record_map.map(read_record);
        let prefix = names::child_prefix("Stack", parent.name(), &parent.metadata.uid);
        let mut runs = Vec::new();
        for object in request.children.of_kind("batch/v1", "Job") {
            if let Some(number) = names::number_after(&prefix, object.name()) {
                runs.push(RunJob { number, job: Job::read(object)? });
            }
        }
        runs.sort_by_key(|run| run.number);

        let mut view = Self {
            request,
            parent,
            related,
            settings,
            now,
            opening: spec.as_ref().ok().and_then(|spec| Opening::at(now, &spec.windows, parent.opened_window()).ok()),
            has_command: false,
            indexes: Indexes::in_view(spec.iter().flat_map(|spec| indexes::repositories(&spec.sources)), related),
            ancestry: spec.as_ref().map(|spec| Ancestry::trace(parent, spec.upstream(), related)).unwrap_or_default(),
            spec,
            previous: parent.status().unwrap_or_default(),
            record_error: stored.as_ref().and_then(|stored| stored.as_ref().err().cloned()),
            record: stored.and_then(Result::ok).unwrap_or_default(),
            wanted_run: wanted_run.unwrap_or(0),
            prefix,
            runs,
            inputs: Order::default(),
            missing_output: None,
        };
        view.read_inputs();
        view.read_request(record_map.map_or("", |map| &map.metadata.uid));
        Ok(view)
    }

    /// Stands for what shapes a run's Pod beside the spec. It is empty for the defaults.
    fn pod_digest(&self, spec: &StackSpec) -> String {
        match Claim::of(&spec.runner, self.related) {
            Ok(Some(Claim(name))) => names::digest([&self.settings.pod_digest(), name], 16),
            _ => self.settings.pod_digest(),
        }
    }

    fn read_inputs(&mut self) {
        let Ok(spec) = &self.spec else { return };
        let mut versions = references::versions(spec, self.related);
        match dependencies::output_versions(spec, self.related) {
            Ok(outputs) => versions.extend(outputs),
            Err(missing) => self.missing_output = Some(missing),
        }
        self.inputs = Order {
            settings: self.pod_digest(spec),
            generation: self.parent.metadata.generation,
            trigger: self.trigger(),
            references: names::digest(versions, 16),
            artifacts: flux::version_in(&spec.sources, self.related),
            commits: self.commits(spec),
            upstream: dependencies::upstream_version(spec, self.related),
            follows: self.record.last.as_ref().map_or(0, |last| last.run.number),
            epoch: self.record.epoch,
            ..Order::default()
        };
    }

    /// Those of the latest run for as long as no push has changed what it loads, so that such a push starts no other.
    fn commits(&self, spec: &StackSpec) -> Vec<String> {
        let count = indexes::sources(&spec.sources).count();
        if count == 0 {
            return Vec::new();
        }
        // A run that failed before its plan was made may have lacked a file that no list has.
        let is_in_doubt =
            self.last().is_some_and(|last| last.outcome.is_failure() && last.run.phase == Phase::Planning);
        let loaded = if is_in_doubt { &[][..] } else { &self.record.loaded };
        let latest = self.unclaimed().map(|run| run.order().commits).into_iter();
        latest
            .chain(self.last().map(|last| last.run.order.commits.clone()))
            .find(|commits| !self.indexes.has_moved(&spec.sources, commits, loaded))
            .filter(|commits| commits.len() == count)
            .unwrap_or_else(|| self.indexes.heads(&spec.sources))
    }

    /// A person's request counts among the inputs until a run has taken it. A command goes first, since its sender waits.
    fn read_request(&mut self, record_uid: &str) {
        let annotations = &self.parent.metadata.annotations;
        let open = |annotation: Option<Escaped>, taken: u64| {
            annotation?.parse::<stack::Request>().filter(|request| request.is_open(record_uid, taken))
        };
        let command = open(annotations.command, self.record.commands);
        self.has_command = command.is_some();
        let request = command.or_else(|| open(annotations.replan, self.record.replans));
        self.inputs.request = request.map(|request| request.id).unwrap_or_default();
    }

    /// The digest of `terrace.dev/run` if no run has had that value. Otherwise it is the latest run's, and so starts none.
    fn trigger(&self) -> String {
        let given = self.parent.metadata.annotations.run.as_deref().map(|run| names::digest([run], 16));
        given.filter(|digest| !self.record.triggers.has(digest)).unwrap_or_else(|| {
            let claimed = self.record.active.as_ref().or(self.record.last.as_ref().map(|last| &last.run));
            let latest = self.unclaimed().map(RunJob::order).or_else(|| claimed.map(|run| run.order.clone()));
            latest.map(|order| order.trigger).unwrap_or_default()
        })
    }

    /// Being finalized is not enough: a Stack that stops matching the controller's selector is finalized too.
    pub(super) fn is_deleted(&self) -> bool {
        self.parent.is_being_deleted()
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.is_deleted() || self.request.finalizing
    }

    /// Whether its deletion must destroy. This is read even from a spec that is otherwise broken.
    pub(super) fn must_destroy(&self) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Policy {
            deletion_policy: Option<serde_json::Value>,
        }
        let policy = || self.parent.spec::<Policy>().ok().and_then(|spec| spec.deletion_policy);
        self.is_deleted() && policy().is_some_and(|policy| policy != "Orphan")
    }

    pub(super) fn has_secret(&self, name: &str) -> bool {
        self.related.find("v1", "Secret", name).is_some()
    }

    /// Whether a run of this Stack has written the Secret, and not someone else who chose the same name.
    pub(super) fn has_own_secret(&self, name: &str) -> bool {
        let Some(secret) = self.related.find("v1", "Secret", name) else { return false };
        secret.metadata.annotations.stack_name.as_deref() == Some(self.parent.name())
    }

    pub(crate) fn is_namespace_deleted(&self) -> bool {
        self.related.find("v1", "Namespace", &self.parent.metadata.namespace).is_some_and(Object::is_being_deleted)
    }

    pub(super) fn is_destroying(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| claim::is_destroying(spec, self.is_deleted()))
    }

    /// The last run that ended, unless it was run for an earlier Stack of this name.
    pub(super) fn last(&self) -> Option<&Ended> {
        self.record.last.as_ref().filter(|last| self.parent.metadata.uid == *last.run.stack_uid)
    }

    /// The run that holds the Stack, unless that only carries out a command.
    pub(super) fn active(&self) -> Option<&Run> {
        self.record.active.as_ref().filter(|run| run.order.purpose != Purpose::Command)
    }

    /// When the next window opens, if none is open.
    pub(super) fn closed_until(&self) -> Option<Timestamp> {
        self.opening.as_ref()?.closed_until()
    }

    /// The last plan, unless it was made for an earlier Stack of this name. That one is not this Stack's to approve.
    pub(super) fn plan(&self) -> Option<&PlanRecord> {
        let is_running = self.active().is_some_and(|run| self.parent.metadata.uid == *run.stack_uid);
        if self.last().is_some() || is_running { self.record.plan.as_ref() } else { None }
    }

    pub(super) fn run(&self, number: u64) -> Option<&RunJob<'a>> {
        self.runs.iter().find(|run| run.number == number)
    }

    /// The newest Job, if the record does not know it yet.
    pub(super) fn unclaimed(&self) -> Option<&RunJob<'a>> {
        self.runs.last().filter(|run| run.number > self.record.sequence)
    }

    /// Whether there is no record in view, although a run may have written one. The status remembers a Job that is gone.
    pub(crate) fn awaits_record(&self) -> bool {
        let may_have_run = |run: &RunJob| run.job.has_running_pod || run.job.end.is_some();
        self.record.sequence == 0 && (self.previous.awaits_record || self.runs.iter().any(may_have_run))
    }

    /// The number of the run that a Job or a receipt belongs to.
    pub(crate) fn run_of(&self, child: &Object) -> Option<u64> {
        names::number_after("", child.name().strip_prefix(&self.prefix)?.split('-').next()?)
    }

    pub(crate) fn next_number(&self) -> u64 {
        let highest = self.request.children.iter().filter_map(|child| self.run_of(child)).max();
        // An orphaning deletion hides Jobs whose names stay taken, even ones that never reached the record.
        let gap = if self.is_deleted() && highest.is_none() { 100 } else { 1 };
        let orphans = self.related.of_kind("batch/v1", "Job").filter(|job| job.controller().is_none());
        let highest = highest.max(orphans.filter_map(|job| self.run_of(job)).max());
        highest.unwrap_or(0).max(self.record.sequence).saturating_add(gap)
    }

    pub(super) fn job_name(&self, number: u64) -> String {
        format!("{}{number}", self.prefix)
    }

    pub(super) fn labels(&self) -> BTreeMap<String, String> {
        names::job_labels(names::STACK_LABEL, self.parent.name())
    }

    /// With the record gone, the last status is the only sign that there is something to lose.
    pub(super) fn resource_count(&self) -> Option<u64> {
        self.record.resource_count.or(self.previous.resource_count)
    }
}

pub(crate) fn read_record(config_map: &Object) -> Result<Record, String> {
    let data: BTreeMap<Text, Escaped> = config_map.data().map_err(|error| error.to_string())?;
    Record::parse(
        &data
            .get(record::KEY)
            .and_then(|json| json.text())
            .ok_or("it has no key record.json, so it may be someone else's")?,
    )
}
