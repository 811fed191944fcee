//! Faults that end a tenant's processes. Each returns what it has hit, if anything.

use std::process::Command;

use crate::{
    api::{self, is_deleted, name, text},
    support::{Value, json, try_run},
    tenant::{Kind, Tenant},
};

#[derive(Clone, Copy, Debug)]
pub enum Kill {
    Sigkill(Kind),
    Eviction(Kind),
    PodDeleted(Kind),
    RunningJobDeleted(Kind),
    EndedJobDeleted(Kind),
    WorkloadDeleted,
}

impl Kill {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        let kind = random.choice(Kind::ALL).unwrap();
        match random.u8(..12) {
            0..4 => Self::Sigkill(kind),
            4..6 => Self::Eviction(kind),
            6 => Self::PodDeleted(kind),
            7..9 => Self::RunningJobDeleted(kind),
            9..11 => Self::EndedJobDeleted(kind),
            _ => Self::WorkloadDeleted,
        }
    }

    pub fn strike(self, tenant: &mut Tenant) -> Option<String> {
        let victim = tenant.random.choice(self.victims(tenant))?;
        let name = name(&victim);
        let has_hit = match self {
            Self::Sigkill(_) => sigkill(&victim),
            Self::Eviction(_) => {
                let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}});
                api::post(&format!("{}/eviction", tenant.path("pods", name)), &eviction)
            }
            Self::PodDeleted(_) => api::delete(&tenant.path("pods", name), "Background"),
            Self::RunningJobDeleted(_) | Self::EndedJobDeleted(_) => {
                api::delete(&tenant.path("jobs", name), "Background")
            }
            Self::WorkloadDeleted => api::delete(&tenant.path("deployments", name), "Background"),
        };
        has_hit.then(|| name.into())
    }

    fn victims(self, tenant: &Tenant) -> Vec<Value> {
        let jobs = |kind: Kind, have_ended: bool| {
            let mut jobs = api::list(&tenant.collection("jobs"));
            jobs.retain(|job| {
                name(job).starts_with(&format!("{kind:?}-").to_lowercase()) && has_ended(job) == have_ended
            });
            jobs
        };
        let mut victims = match self {
            Self::Sigkill(kind) | Self::Eviction(kind) | Self::PodDeleted(kind) => tenant.busy_pods(kind),
            Self::RunningJobDeleted(kind) => jobs(kind, false),
            Self::EndedJobDeleted(kind) => jobs(kind, true),
            Self::WorkloadDeleted => api::list(&tenant.collection("deployments")),
        };
        victims.retain(|victim| !is_deleted(victim));
        victims
    }
}

fn has_ended(job: &Value) -> bool {
    let mut conditions = job["status"]["conditions"].as_array().into_iter().flatten();
    conditions.any(|condition| matches!(text(&condition["type"]), "Complete" | "Failed"))
}

/// Returns whether the Pod's container was running.
pub fn sigkill(pod: &Value) -> bool {
    let status = &pod["status"]["containerStatuses"][0];
    let container = text(&status["containerID"]).trim_start_matches("containerd://");
    let arguments = ["--namespace", "k8s.io", "tasks", "kill", "--signal", "KILL", container];
    status["state"]["running"].is_object() && try_run(Command::new("ctr").args(arguments), "").is_ok()
}
