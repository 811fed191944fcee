//! Runs the Job of a Stack's hook [at most once](crate::job::once), and records its UID and its result in receipts.
//!
//! Receipts are ControllerRevisions, which are immutable, so the first decision to take a name wins it. A deletion of
//! the Stack can take a Job away before it has started. A stand-in then runs, whose name has one more `r`.

use serde_json::json;

use crate::{
    api::{
        common::Hook,
        stack::receipt::{self, Receipt},
    },
    job::{
        Job,
        once::{self, Turn},
        template::{self, Context},
    },
    text::json::FieldError,
    wire::{
        child::Child,
        observed::{Object, Request},
        related::Rules,
    },
};

/// The longest name that a Job can have.
const NAME_BYTES: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    /// It has not been started, and was not to be.
    Skipped,
    /// It is on its way, unless the text says what keeps its Pod from running.
    UnderWay(Option<String>),
    Succeeded,
    Failed(String),
}

/// What to do about a Job that has not been started. One that has is always seen through.
#[derive(Clone, Copy)]
pub(super) enum Intent<'a> {
    Start(&'a Hook, &'a Context<'a>),
    /// It may be due again later, and a receipt that is not yet in view may already name it.
    Keep,
    GiveUp,
}

/// What hooks ask of the Stack's children.
#[derive(Default)]
pub(super) struct Changes {
    /// Children to create or update.
    pub sent: Vec<Child>,
    /// The names of Jobs to delete.
    pub dropped: Vec<String>,
}

/// All that a request has under one Job's name.
pub(super) struct HookJob<'a> {
    request: &'a Request<'a>,
    pub name: String,
    job: Option<Job<'a>>,
    started: Option<Receipt>,
    ended: Option<Receipt>,
}

impl<'a> HookJob<'a> {
    /// The Job that does the work of the one called `name`: that one itself, or a stand-in.
    pub(crate) fn acting_for(request: &'a Request<'a>, name: &str) -> Result<Self, FieldError> {
        let mut acting = Self::read(request, name.into())?;
        while acting.has_room_for_stand_in() && acting.needs_stand_in() {
            acting = Self::read(request, acting.name + "r")?;
        }
        Ok(acting)
    }

    fn read(request: &'a Request<'a>, name: String) -> Result<Self, FieldError> {
        Ok(Self {
            started: read_receipt(request, &format!("{name}-started"))?,
            ended: read_receipt(request, &format!("{name}-ended"))?,
            job: find(request, "batch/v1", "Job", &name).map(Job::read).transpose()?,
            request,
            name,
        })
    }

    fn has_room_for_stand_in(&self) -> bool {
        self.name.len() < NAME_BYTES
    }

    fn needs_stand_in(&self) -> bool {
        // Once a stand-in is chosen it stays so, even if the Job that it stands in for is deleted.
        let of_stand_in = find(self.request, "apps/v1", "ControllerRevision", &format!("{}r-started", self.name));
        if of_stand_in.is_some() || self.started.as_ref().is_some_and(|started| started.replaced) {
            return true;
        }
        if let Some(ended) = &self.ended {
            // A stale view takes a Job that a foreground deletion has removed for one that a person gave up, and may
            // write its second receipt too late for that deletion to remove it. The loss of the first tells them apart.
            let has_vanished = ended.failure == Some(self.vanished());
            return has_vanished && self.started.is_none() && self.request.parent.is_being_deleted();
        }
        // Nothing can start an orphan any more, so another Job takes its place, unless it is only a copy.
        self.orphan().is_some_and(|orphan| !orphan.has_been_started() && !once::is_copy(orphan, self.chosen()))
    }

    /// The Job, if an orphaning deletion has taken it from the children.
    fn orphan(&self) -> Option<&Job<'a>> {
        if self.request.children.find("batch/v1", "Job", &self.name).is_some() { None } else { self.job.as_ref() }
    }

    /// The UID of the one Job of this name that may run.
    fn chosen(&self) -> Option<&str> {
        Some(&self.ended.as_ref().or(self.started.as_ref())?.job_uid)
    }

    /// Takes the Job one step on.
    pub(super) fn advance(&self, intent: Intent, changes: &mut Changes) -> Result<Progress, FieldError> {
        if let Some(orphan) = self.orphan()
            && orphan.has_been_started()
            && self.ended.is_none()
        {
            return Ok(self.progress_by_status(orphan));
        }
        if self.job.as_ref().is_some_and(|job| once::is_copy(job, self.chosen())) {
            changes.dropped.push(self.name.clone());
        }
        if let Some(ended) = &self.ended {
            return Ok(ended.failure.clone().map_or(Progress::Succeeded, Progress::Failed));
        }
        let related = &self.request.related;
        let child = match (once::turn(self.job.as_ref(), self.chosen()), intent) {
            (Turn::Create, Intent::Start(hook, context)) => self.suspended_job(hook, context)?,
            (Turn::Choose(job), Intent::Start(..)) => return self.choose(job, changes),
            (Turn::Choose(_), Intent::GiveUp) => {
                changes.dropped.push(self.name.clone());
                return Ok(Progress::Skipped);
            }
            (Turn::Create | Turn::Choose(_), _) => return Ok(Progress::Skipped),
            (Turn::Run(job), _) => {
                changes.sent.push(Child::new(&once::started(job))?);
                return Ok(Progress::UnderWay(job.obstacle(related)));
            }
            (Turn::Succeeded, _) => self.second_receipt(None)?,
            (Turn::Failed(job), _) => self.second_receipt(Some(job.failure(related)))?,
            (Turn::Vanished, _) => self.second_receipt(Some(self.vanished()))?,
        };
        changes.sent.push(child);
        Ok(Progress::UnderWay(None))
    }

    /// Writes the first receipt.
    fn choose(&self, job: &Job, changes: &mut Changes) -> Result<Progress, FieldError> {
        if job.object.is_being_deleted() {
            return Ok(Progress::UnderWay(None));
        }
        // A foreground deletion may have removed a Job that is older than it, with its receipt, although a stale view
        // still shows the Job. If it was started, it speaks for itself for as long as it is there.
        let deleted_at = self.request.parent.metadata.deletion_timestamp;
        let may_be_gone = deleted_at.is_some_and(|deleted_at| job.created_at() <= deleted_at);
        if may_be_gone && job.has_been_started() {
            return Ok(self.progress_by_status(job));
        }
        // A plain receipt for such a Job would make it look as if a person had given it up. The one that replaces it has
        // the same name, so it loses to a plain one that was written before the deletion and is not yet in view.
        let replaced = may_be_gone && self.has_room_for_stand_in();
        changes.sent.push(self.receipt("started", &Receipt { replaced, ..Receipt::naming(&job.object.metadata.uid) })?);
        Ok(Progress::UnderWay(None))
    }

    fn progress_by_status(&self, job: &Job) -> Progress {
        match &job.end {
            Some(end) if end.succeeded => Progress::Succeeded,
            Some(_) => Progress::Failed(job.failure(&self.request.related)),
            None => Progress::UnderWay(job.obstacle(&self.request.related)),
        }
    }

    /// The failure in the receipt of a Job that is gone. It is stored and compared, so it must not change.
    fn vanished(&self) -> String {
        format!("Job {} was deleted before it finished", self.name)
    }

    fn suspended_job(&self, hook: &Hook, context: &Context) -> Result<Child, FieldError> {
        let namespace = &self.request.parent.metadata.namespace;
        Child::new(&template::suspended_job(&self.name, namespace, &hook.name, hook.job.json().clone(), context))
    }

    fn second_receipt(&self, failure: Option<String>) -> Result<Child, FieldError> {
        self.receipt("ended", &Receipt { failure, ..Receipt::naming(self.chosen().unwrap_or_default()) })
    }

    fn receipt(&self, suffix: &str, data: &Receipt) -> Result<Child, FieldError> {
        Child::new(&json!({
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {"name": format!("{}-{suffix}", self.name), "namespace": *self.request.parent.metadata.namespace},
            "revision": 0,
            "data": data,
        }))
    }
}

/// An orphaning deletion takes a parent's children out of its requests, while their names stay taken.
pub(crate) fn ask_for_orphans(rules: &mut Rules, parent: &Object) {
    let metadata = &parent.metadata;
    for (api_version, resource) in [("batch/v1", "jobs"), ("apps/v1", "controllerrevisions")] {
        rules.labelled(api_version, resource, &metadata.namespace, ("controller-uid", &metadata.uid));
    }
}

/// A child, or one that was a child until an orphaning deletion.
fn find<'a>(request: &'a Request, api_version: &str, kind: &str, name: &str) -> Option<&'a Object<'a>> {
    let orphan = || request.related.find(api_version, kind, name).filter(|object| !object.has_owner());
    request.children.find(api_version, kind, name).or_else(orphan)
}

fn read_receipt(request: &Request, name: &str) -> Result<Option<Receipt>, FieldError> {
    let Some(object) = find(request, "apps/v1", "ControllerRevision", name) else { return Ok(None) };
    match object.data::<Receipt>() {
        Ok(receipt) if receipt.version == receipt::VERSION => Ok(Some(receipt)),
        Ok(_) => Err(object.locate("children", FieldError::new("data.version", "a newer Terrace wrote this receipt"))),
        Err(error) => Err(object.locate("children", error)),
    }
}
