//! Reads what a request says about a Release. Any part of it may be stale, each kind by a different amount.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{
    chart_inputs,
    content::Content,
    damage::Damage,
    journal::Journal,
    lives::{Earlier, Lives},
    validate::{self, Wanted},
};
use crate::{
    api::{
        names,
        release::{
            ReleaseSpec,
            journal::{Revision, State},
            report::{self, Answer, RunnerReport},
            tasks::Task,
        },
        settings::Settings,
        window::Window,
    },
    inputs::indexes::{self, Indexes},
    job::Job,
    manifest,
    status::upstream::Ancestry,
    text::json::{self, FieldError},
    windows::Opening,
    wire::{
        id::Id,
        kinds::Declared,
        observed::{Object, Objects, Request},
    },
};

pub struct View<'a> {
    pub parent: &'a Object<'a>,
    pub children: &'a Objects<'a>,
    pub related: &'a Objects<'a>,
    pub kinds: &'a Declared<'a>,
    pub settings: &'a Settings,
    /// In whole seconds, as Kubernetes has its times.
    pub now: Timestamp,
    pub is_leaving: bool,
    pub wanted: Result<Wanted, FieldError>,
    /// Whether a change may begin. A deletion needs to know that even if the rest of the spec is broken.
    pub opening: Result<Opening, FieldError>,
    pub ancestry: Ancestry,
    /// Those of the Repositories that its chart follows.
    pub indexes: Indexes,
    /// What the names of its Jobs and entries begin with.
    pub prefix: String,
    pub journal: Journal<'a>,
    /// Each with the number of the entry that named it, oldest first.
    pub jobs: Vec<(u64, Job<'a>)>,
    /// The Jobs of its runner, each with its own number, oldest first.
    pub runner_jobs: Vec<(u64, Job<'a>)>,
    /// What its runner has last written.
    pub report: Option<RunnerReport>,
    /// The latest journal that another Release of this name has left.
    pub earlier: Option<Earlier<'a>>,
    /// The entries of its journal that are not among the children.
    awaited: Vec<(u64, &'a Object<'a>)>,
    /// This Release's own [`names::life`], if an earlier one began its journal.
    pub heir: Option<String>,
    /// The life of the Release that began its journal, which tells that journal's marks from those of others.
    journal_life: String,
}

/// Which revision a resource has been set to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub revision: u64,
    /// Whether that was done ahead of the switch, as a prerequisite.
    pub early: bool,
}

const EARLY: &str = "/early";

impl<'a> View<'a> {
    pub fn observe(
        request: &'a Request<'a>,
        kinds: &'a Declared<'a>,
        settings: &'a Settings,
        now: Timestamp,
    ) -> Result<Self, FieldError> {
        let Request { parent, children, related, .. } = request;
        let Lives { own, of_journal, earlier, mut awaited } = Lives::observe(request);
        let prefix = format!("{}{of_journal}-", names::child_stem("Release", parent.name()));
        let mut wanted =
            parent.spec().and_then(|spec| validate::wanted(spec, &parent.metadata.namespace, &prefix, kinds, settings));
        if let Ok(Wanted { spec: ReleaseSpec { chart: Some(chart), .. }, digest, .. }) = &mut wanted {
            *digest = names::digest(chart_inputs::versions(chart, related).iter().chain([&*digest]), 32);
        }
        let jobs = numbered_jobs(children, &prefix)?;
        // No name is given out that a Job still has, and the highest number is always that of the latest journal.
        let last_used = jobs.last().map(|(number, _)| *number).max(earlier.as_ref().map(|earlier| earlier.number));
        let mut journal = Journal::read(children, &prefix, last_used.unwrap_or(0));
        if parent.is_being_deleted() {
            // A foreground deletion takes the entries out of the children, and a runner's removal must go on from them.
            let whole = Journal::read(related, &prefix, 0);
            if whole.head >= journal.head && whole.state().is_ok_and(|state| state.runner.is_some()) {
                (journal, awaited) = (whole, Vec::new());
            }
        }
        let has_runner = journal.state().is_ok_and(|state| state.runner.is_some());
        let needs = wanted.iter().flat_map(|wanted| &wanted.spec.needs);
        let charts = wanted.iter().flat_map(|wanted| &wanted.spec.chart);
        Ok(Self {
            parent,
            children,
            related,
            kinds,
            now: Timestamp::from_second(now.as_second()).unwrap_or(now),
            is_leaving: request.finalizing || parent.is_being_deleted(),
            opening: opening(parent, wanted.as_ref().ok(), now),
            ancestry: Ancestry::trace(parent, needs.filter_map(|need| need.release.as_deref()), related),
            indexes: Indexes::in_view(charts.flat_map(|chart| indexes::repositories(&chart.sources)), related),
            journal,
            settings,
            runner_jobs: if has_runner { numbered_jobs(children, &format!("{prefix}r"))? } else { Vec::new() },
            report: if has_runner { runner_report(parent, related) } else { None },
            heir: (own != of_journal).then_some(own),
            journal_life: of_journal,
            earlier,
            awaited,
            wanted,
            prefix,
            jobs,
        })
    }

    pub fn namespace(&self) -> &str {
        &self.parent.metadata.namespace
    }

    /// This is read even from a spec that is otherwise broken.
    pub fn is_suspended(&self) -> bool {
        #[derive(Deserialize)]
        struct Suspend {
            suspend: bool,
        }
        let lenient = |_| self.parent.spec::<Suspend>().is_ok_and(|spec| spec.suspend);
        self.wanted.as_ref().map_or_else(lenient, |wanted| wanted.spec.suspend)
    }

    /// When the next window opens, if none is open.
    pub(crate) fn closed_until(&self) -> Option<Timestamp> {
        self.opening.as_ref().ok()?.closed_until()
    }

    /// Whether there is any time at which no change may begin.
    pub(crate) fn has_windows(&self) -> bool {
        !matches!(self.opening, Ok(Opening::Open { until: None }))
    }

    /// No Job can start in such a namespace, and nothing keeps its objects from going.
    pub(crate) fn is_namespace_being_deleted(&self) -> bool {
        self.related.find("v1", "Namespace", self.namespace()).is_some_and(Object::is_being_deleted)
    }

    pub fn content(&self, revision: &Revision) -> Result<&Content, Damage> {
        match &self.wanted {
            Ok(wanted) if wanted.digest == revision.digest => Ok(&wanted.content),
            _ => self.journal.content(revision.entry),
        }
    }

    pub fn job(&self, name: &str) -> Option<&Job<'a>> {
        self.jobs.iter().map(|(_, job)| job).find(|job| job.name() == name)
    }

    pub(crate) fn answer_to(&self, task: &Task) -> Option<&Answer> {
        self.report.as_ref().filter(|report| report.task == task.id)?.answer.as_ref()
    }

    /// What the runner waits for in this task.
    pub(crate) fn progress_of(&self, task: &Task) -> Option<&str> {
        self.report.as_ref().filter(|report| report.task == task.id)?.progress.as_deref()
    }

    /// The object that has this name and is not the Release's, with whose it is.
    pub fn foreign(&self, id: Id) -> Option<(&'a Object<'a>, String)> {
        manifest::foreign(id, self.parent, self.children, self.related)
    }

    pub(crate) fn mark_of(&self, object: &Object) -> Option<Mark> {
        let text = object.metadata.annotations.revision.as_deref()?;
        let (revision, rest) = text.split_once('@')?;
        let early = rest.strip_prefix(&self.journal_life).filter(|rest| ["", EARLY].contains(rest))? == EARLY;
        Some(Mark { revision: revision.parse::<u32>().ok()?.into(), early })
    }

    pub(crate) fn mark_text(&self, mark: Mark) -> String {
        format!("{}@{}{}", mark.revision, self.journal_life, if mark.early { EARLY } else { "" })
    }

    /// An entry that has not been handed over yet, and without which the journal is not whole.
    pub(crate) fn awaited_entry(&self) -> Option<&'a Object<'a>> {
        let is_needed = |number: u64| Some(number) > self.journal.head || self.journal.state().is_err();
        self.awaited.iter().find(|(number, _)| is_needed(*number)).map(|(_, entry)| *entry)
    }

    /// The journal's only entry, if it was written before an earlier journal came into view, and nothing has followed it.
    ///
    /// A journal is numbered from above the earlier ones that were in view. One cache holds all entries, in the order of
    /// their creation, so one that was missed is in view as soon as the new entry is.
    pub(crate) fn false_start(&self) -> Option<&'a Object<'a>> {
        let (head, earlier) = (self.journal.head?, self.earlier.as_ref()?);
        let has_had_effect = !self.jobs.is_empty() || self.children.iter().any(|child| self.mark_of(child).is_some());
        if head > earlier.number || self.heir.is_some() || has_had_effect {
            return None;
        }
        let state = self.journal.state().ok()?;
        self.journal.only_entry().filter(|_| state.current.is_none() && state.history.is_empty())
    }

    /// The owner references with which a claim or an entry outlives the Release. None if that owner is not in view.
    pub fn keeper(&self) -> Option<Value> {
        crate::manifest::keeper(self.parent, self.related)
    }

    /// Whether the highest entry would go with the Release, although one that stays could be written.
    pub(crate) fn needs_lasting_entry(&self) -> bool {
        let is_passing = |head: &Object| head.label(names::JOURNAL_LABEL).is_none();
        self.journal.head_entry().is_some_and(is_passing) && self.keeper().is_some()
    }

    /// The command line with which a person does `verb` to this Release.
    pub fn command(&self, verb: &str) -> String {
        format!("`terrace {verb} release/{} -n {}`", self.parent.name(), self.namespace())
    }

    /// The state in the journal's highest entry, unless the children show that a later one has been lost.
    pub fn recorded(&self) -> Result<&State, Damage> {
        let state = self.journal.state()?;
        let Some(head) = self.journal.head else { return Ok(state) };
        let switched = state.serving.as_ref().map_or(state.inherited, |serving| serving.number);
        let is_ahead = |mark: Mark| mark.revision > if mark.early { state.last_revision } else { switched };
        let resource = self.children.iter().find(|child| self.mark_of(child).is_some_and(is_ahead));
        let job = self.jobs.last().filter(|(number, _)| *number > head).map(|(_, job)| job.object);
        match resource.or(job) {
            Some(child) => Err(Damage(format!("{} is newer than its last entry", Id::observed(child)))),
            None => Ok(state),
        }
    }
}

fn opening(parent: &Object, wanted: Option<&Wanted>, now: Timestamp) -> Result<Opening, FieldError> {
    #[derive(Default, Deserialize)]
    struct Fields {
        windows: Option<Value>,
    }
    let windows: Vec<Window> = match wanted {
        Some(wanted) => wanted.spec.windows.clone(),
        None => match parent.spec::<Fields>().unwrap_or_default().windows {
            Some(windows) => json::from_value(&windows).map_err(|error| error.within("spec.windows"))?,
            None => Vec::new(),
        },
    };
    Opening::at(now, &windows, parent.opened_window()).map_err(|error| error.within("spec"))
}

fn numbered_jobs<'a>(children: &'a Objects<'a>, prefix: &str) -> Result<Vec<(u64, Job<'a>)>, FieldError> {
    let mut jobs = Vec::new();
    for object in children.of_kind("batch/v1", "Job") {
        if let Some(number) = names::number_after(prefix, object.name()) {
            jobs.push((number, Job::read(object)?));
        }
    }
    jobs.sort_by_key(|(number, _)| *number);
    Ok(jobs)
}

/// The report of an earlier Release of this name does not count.
fn runner_report(parent: &Object, related: &Objects) -> Option<RunnerReport> {
    let data: BTreeMap<String, String> =
        related.find("v1", "ConfigMap", &names::runner_report(parent.name()))?.data().ok()?;
    RunnerReport::parse(data.get(report::KEY)?).filter(|report| parent.metadata.uid == *report.release_uid)
}
