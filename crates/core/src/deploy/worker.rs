//! Holds what a runner has while it is on one task, and lets the task wait and answer.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    desk::Desk,
    marks,
    pin::Pin,
    world::{RunnerId, Site, World},
};
use crate::{
    api::{
        API_VERSION, names,
        release::{
            Direction,
            journal::{self, Entry, Revision, State, Target},
            report::Survey,
            tasks::{Address, Task, Work},
        },
    },
    text,
};

const MESSAGE_BYTES: usize = 1800;

/// Why a task ends without having been done.
pub(super) enum Halt {
    Failed(String),
    /// With the name and the UID of a Job that is no hook.
    JobFailed {
        name: String,
        uid: String,
        message: String,
    },
    /// The journal has another task now, or none.
    Superseded,
    /// Another runner holds the report, or the report is gone.
    Displaced,
}

impl From<String> for Halt {
    fn from(message: String) -> Self {
        Self::Failed(message)
    }
}

/// The Release and its journal's highest entry, both read live.
pub(super) struct Order {
    pub release: Value,
    pub state: State,
    pub task: Task,
}

impl Order {
    pub(super) fn is_deleted(&self) -> bool {
        marks::is_being_deleted(&self.release)
    }

    /// Whether the task still fits the Release. If not, the server is about to replace it.
    pub(super) fn is_current(&self) -> bool {
        let is_removal = self.state.target.as_ref().is_some_and(|it| it.revision.direction == Direction::Removal);
        match self.task.work {
            Work::Prepare { generation, .. } => {
                self.release["metadata"]["generation"] == generation && !self.is_deleted()
            }
            Work::Attend => true,
            // A deletion waits for a Job that the journal has allowed to start.
            Work::RunHook { .. } | Work::TidyAfter { .. } if !is_removal => true,
            _ => is_removal == self.is_deleted(),
        }
    }
}

impl<W: World> Site<'_, W> {
    /// Nothing if the Release is gone or has no task, or if its objects are to be left as they are.
    pub(super) async fn order(&self, runner: &RunnerId) -> Result<Option<Order>, String> {
        let selector = format!("controller-uid={}", self.uid);
        let listed = self.world.list(&self.here("apps/v1", "ControllerRevision", ""), &selector).await;
        let entries = listed.map_err(|error| {
            let remedy =
                if error.code == 403 { "The ServiceAccount lacks rights, which `terrace doctor` names. " } else { "" };
            format!("{remedy}It cannot read the Release's journal: {error}")
        })?;
        let numbered = entries
            .into_iter()
            .filter_map(|entry| Some((names::number_after(&runner.journal, &Address::of(&entry).name)?, entry)));
        let Some((_, mut head)) = numbered.max_by_key(|(number, _)| *number) else { return Ok(None) };
        let entry =
            serde_json::from_value::<Entry>(head["data"].take()).ok().filter(|entry| entry.version == journal::VERSION);
        let state = entry.ok_or_else(|| format!("{} cannot be read by this runner", Address::of(&head)))?.state;
        let Some(task) = state.task().cloned() else { return Ok(None) };
        let release = self.read(&self.here(API_VERSION, "Release", self.name)).await?;
        let Some(release) = release.filter(|release| release["metadata"]["uid"] == self.uid) else { return Ok(None) };
        if marks::is_being_deleted(&release) && self.must_leave_objects(&release).await? {
            return Ok(None);
        }
        Ok(Some(Order { release, state, task }))
    }

    /// Pauses for longer the longer the wait has lasted.
    pub(super) async fn pause_since(&self, start: Timestamp) {
        let waited = self.world.now().duration_since(start).as_millis();
        self.world.pause(u64::try_from(waited / 20).unwrap_or(0).clamp(100, 3000)).await;
    }

    /// Fit for the report, which the server reads and quotes.
    pub(super) fn harmless(&self, message: &str) -> String {
        text::shorten(&self.world.scrub(message), MESSAGE_BYTES)
    }
}

pub(super) struct Worker<'a, W> {
    pub site: &'a Site<'a, W>,
    pub runner: &'a RunnerId,
    pub order: &'a Order,
    pub desk: &'a mut Desk,
    pub started_at: Timestamp,
}

impl<'a, W: World> Worker<'a, W> {
    pub(super) fn target(&self) -> Result<&'a Target, Halt> {
        self.order
            .state
            .target
            .as_ref()
            .ok_or_else(|| Halt::Failed("The task is about a target, and the journal has none".into()))
    }

    pub(super) async fn pin_of(&self, revision: &Revision) -> Result<Pin, Halt> {
        let name = revision.pin().unwrap_or_default();
        let pin = self
            .site
            .load_pin(name)
            .await?
            .ok_or_else(|| format!("Secret {name}, which held revision {}, is gone", revision.number))?;
        pin.hide_secrets(self.site.world);
        Ok(pin)
    }

    /// Tells the server what the task waits for, pauses, and makes sure that the task is still wanted.
    pub(super) async fn wait(&mut self, progress: Option<&str>, survey: Option<Survey>) -> Result<(), Halt> {
        let (site, before) = (self.site, self.desk.report.clone());
        let report = &mut self.desk.report;
        report.progress = progress.map(|progress| site.harmless(progress));
        report.survey = survey.or(report.survey.take());
        if report.progress != before.progress
            && let Some(progress) = &report.progress
        {
            site.world.log(&text::sentence(&format!("Waiting for {progress}")));
        }
        if *report != before && !site.write_report(self.desk).await? {
            return Err(Halt::Displaced);
        }
        site.pause_since(self.started_at).await;
        match site.order(self.runner).await? {
            Some(order) if order.task.id == self.order.task.id && order.is_current() => Ok(()),
            _ => Err(Halt::Superseded),
        }
    }
}
