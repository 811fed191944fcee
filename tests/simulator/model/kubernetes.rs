//! The cluster's own controllers, and the kubelet that runs the Pods of Jobs.

use std::collections::BTreeMap;

use serde_json::json;

use super::{
    Kind, Object, Weather, World, collector::Collector, deployments::Deployments, items, jobs, namespaces, pods,
};
use crate::subject::{self, Process};

#[derive(Default)]
pub struct Kubernetes {
    /// By Pod.
    processes: BTreeMap<String, Box<dyn Process>>,
    deployments: Deployments,
    collector: Collector,
    /// The API's count of writes when there was last nothing to do.
    idle_at: Option<u64>,
}

impl Kubernetes {
    pub fn is_idle(&self, world: &World) -> bool {
        self.idle_at == Some(world.api.writes) && !self.deployments.is_due(world) && !self.collector.is_due(world)
    }

    pub fn step(&mut self, world: &mut World) {
        if self.is_idle(world) {
            return;
        }
        let writes = world.api.writes;
        let mut busy = self.collector.collect(world);
        busy |= namespaces::empty(world);
        for job in world.api.list(Kind::Job) {
            jobs::control(world, &job);
        }
        for pod in jobs::live_pods(world) {
            // One that lacks a volume waits for a write.
            busy |= pod.deleting || self.processes.contains_key(&pod.name) || pods::can_start(&world.api, &pod);
            if !world.strikes(Weather::Unreliable, 4) {
                self.run_pod(world, &pod);
            }
        }
        busy |= self.deployments.step(world);
        bind_claims(world);
        self.idle_at = (!busy).then_some(writes);
    }

    fn run_pod(&mut self, world: &mut World, pod: &Object) {
        let succeeded = match self.processes.get_mut(&pod.name) {
            Some(process) => process.step(world, pod),
            None if pod.deleting => Some(false),
            None => return self.start(world, pod),
        };
        if let Some(succeeded) = succeeded {
            self.end(world, pod, i32::from(!succeeded));
        }
    }

    fn start(&mut self, world: &mut World, pod: &Object) {
        if pods::can_start(&world.api, pod) {
            self.processes.insert(pod.name.clone(), subject::of_job(pod).start(world, pod));
            world.api.update(Kind::Pod, &pod.name, |json| json["status"]["phase"] = "Running".into());
        }
    }

    /// Ends a Pod's process, whatever it is doing.
    pub fn end(&mut self, world: &mut World, pod: &Object, exit_code: i32) {
        self.processes.remove(&pod.name);
        subject::of_job(pod).on_exit(world, pod, exit_code == 0);
        let container = &pod.json["spec"]["containers"][0]["name"];
        world.api.update(Kind::Pod, &pod.name, |json| {
            json["status"] = json!({
                "phase": if exit_code == 0 { "Succeeded" } else { "Failed" },
                "containerStatuses": [{"name": container, "state": {"terminated": {"exitCode": exit_code}}}],
            });
            json["metadata"]["finalizers"] = json!([]);
        });
    }
}

/// A claim is bound when the first Pod mounts it, as with most storage classes.
fn bind_claims(world: &mut World) {
    for claim in world.api.list(Kind::PersistentVolumeClaim) {
        if claim.json["status"]["phase"] != "Bound" {
            let is_mounted = world.api.list(Kind::Pod).iter().any(|pod| {
                let mut volumes = items(&pod.json["spec"]["volumes"]).iter();
                volumes.any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim.name)
            });
            let status = json!({"phase": if is_mounted { "Bound" } else { "Pending" }});
            world.api.update(claim.kind, &claim.name, |json| json["status"] = status);
        }
    }
}
