//! Lets one runner at a time act for a Release, and carries its answers to the server. Both happen in the report.
//!
//! A runner takes the report over once its holder's Pod has ended, so there is no lock that a crash could leave behind.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    marks::OWN_MANAGER,
    world::{Api, Host, RunnerId, Site, Write},
};
use crate::{
    api::{
        API_VERSION,
        duration::Duration,
        names,
        release::{
            report::{self, HoldingPod, RunnerReport},
            tasks::Address,
        },
    },
    text::json::items,
};

const ROLE: &str = "report";
/// A Pod whose node is away never ends. It is taken to have stopped this long after its grace period.
const MARGIN: Duration = Duration::seconds(60);

/// The report, as its holder has last written it.
pub(super) struct Desk {
    pub report: RunnerReport,
    resource_version: Value,
}

fn parse(map: &Value) -> Option<RunnerReport> {
    RunnerReport::parse(map["data"][report::KEY].as_str()?)
}

fn data(report: &RunnerReport) -> Value {
    json!({report::KEY: json!(report).to_string()})
}

impl<W: Api + Host> Site<'_, W> {
    fn report_address(&self) -> Address {
        self.here("v1", "ConfigMap", &names::runner_report(self.name))
    }

    /// Nothing if another runner has the report just now.
    ///
    /// The Release owns the report, and not only so that it goes with it. A report that has lost its owner shows that the
    /// Release was deleted with `--cascade=orphan`.
    pub(super) async fn take_desk(&self, runner: &RunnerId, is_deleted: bool) -> Result<Option<Desk>, String> {
        let address = self.report_address();
        let map = self.read(&address).await?;
        if map.as_ref().is_some_and(|map| map["metadata"]["labels"][names::ROLE_LABEL] != ROLE) {
            return Err(format!("{address} belongs to someone else, and Terrace needs that name"));
        }
        let found = map.as_ref().and_then(parse);
        if let Some(holder) = found.as_ref().and_then(|report| report.holder.as_ref())
            && holder.pod_uid != runner.pod_uid
            && self.is_at_work(holder).await?
        {
            return Ok(None);
        }
        let mut report = found.filter(|report| report.release_uid == self.uid).unwrap_or_default();
        (report.version, report.release_uid) = (report::VERSION, self.uid.into());
        report.holder = Some(HoldingPod {
            pod: runner.pod.clone(),
            pod_uid: runner.pod_uid.clone(),
            job: runner.job.clone(),
            has_left: false,
        });
        let mut next = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": address.name, "namespace": self.namespace, "labels": {names::ROLE_LABEL: ROLE, names::JOURNAL_LABEL: names::label_value(self.name)}},
            "data": data(&report),
        });
        if map.is_none() || !is_deleted {
            next["metadata"]["ownerReferences"] =
                json!([{"apiVersion": API_VERSION, "kind": "Release", "name": self.name, "uid": self.uid}]);
        }
        let written = match &map {
            None => self.world.create(&next, OWN_MANAGER, Write::Real).await,
            Some(map) => {
                next["metadata"]["resourceVersion"] = map["metadata"]["resourceVersion"].clone();
                self.world.patch(&address, &next).await
            }
        };
        match written {
            Ok(mut map) => Ok(Some(Desk { report, resource_version: map["metadata"]["resourceVersion"].take() })),
            Err(error) if [404, 409].contains(&error.code) => Ok(None),
            Err(error) => Err(self.about(&address, &error)),
        }
    }

    async fn is_at_work(&self, holder: &HoldingPod) -> Result<bool, String> {
        if holder.has_left {
            return Ok(false);
        }
        let Some(pod) = self.read(&self.here("v1", "Pod", &holder.pod)).await? else { return Ok(false) };
        let has_ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let stopped_by = pod["metadata"]["deletionTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        let is_overdue = stopped_by.is_some_and(|time| MARGIN.after(time) < self.world.now());
        Ok(pod["metadata"]["uid"] == holder.pod_uid && !has_ended && !is_overdue)
    }

    /// Writes the report, and returns whether this runner still holds it.
    pub(super) async fn write_report(&self, desk: &mut Desk) -> Result<bool, String> {
        let address = self.report_address();
        loop {
            let patch = json!({"metadata": {"resourceVersion": desk.resource_version}, "data": data(&desk.report)});
            match self.world.patch(&address, &patch).await {
                Ok(mut map) => {
                    desk.resource_version = map["metadata"]["resourceVersion"].take();
                    return Ok(true);
                }
                Err(error) if [404, 409].contains(&error.code) => {}
                Err(error) => return Err(self.about(&address, &error)),
            }
            // The garbage collector writes it too, and a call whose answer was lost may have got through.
            let Some(mut map) = self.read(&address).await? else { return Ok(false) };
            let pod_of = |report: &RunnerReport| report.holder.as_ref().map(|holder| holder.pod_uid.clone());
            if parse(&map).as_ref().and_then(pod_of) != pod_of(&desk.report) {
                return Ok(false);
            }
            desk.resource_version = map["metadata"]["resourceVersion"].take();
        }
    }

    /// Whether the deleted `release` is to leave its objects, or Kubernetes has yet to finish its own part of the deletion.
    ///
    /// `release` was read first. The garbage collector takes the owner off the dependants before it takes its finalizer
    /// off the Release, so one of the two always shows.
    pub(super) async fn must_leave_objects(&self, release: &Value) -> Result<bool, String> {
        if items(&release["metadata"]["finalizers"]).any(|it| it == "orphan" || it == "foregroundDeletion") {
            return Ok(true);
        }
        let selector = format!("controller-uid={},{}", self.uid, names::RUNNER_LABEL);
        let jobs = self
            .world
            .list(&self.here("batch/v1", "Job", ""), &selector)
            .await
            .map_err(|error| format!("cannot list Jobs: {error}"))?;
        let report = self.read(&self.report_address()).await?;
        Ok(jobs
            .iter()
            .chain(&report)
            .any(|it| items(&it["metadata"]["ownerReferences"]).all(|owner| owner["uid"] != self.uid)))
    }
}
