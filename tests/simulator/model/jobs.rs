//! The Job controller.

use std::rc::Rc;

use serde_json::json;

use super::{Kind, Object, World, text};

/// Stands for the grace period: a deleted Pod stays until its process has ended.
const GRACE: &str = "kubelet";
pub const JOB_LABEL: &str = "batch.kubernetes.io/job-name";

pub fn has_ended(pod: &Object) -> bool {
    matches!(text(&pod.json["status"]["phase"]), "Succeeded" | "Failed")
}

pub fn is_finished(job: &Object) -> bool {
    !job.json["status"]["conditions"].is_null()
}

pub fn job_name(pod: &Object) -> &str {
    text(&pod.json["metadata"]["labels"][JOB_LABEL])
}

/// The Pods of Jobs that have not ended.
pub fn live_pods(world: &World) -> Vec<Rc<Object>> {
    world.api.list(Kind::Pod).into_iter().filter(|pod| !job_name(pod).is_empty() && !has_ended(pod)).collect()
}

pub fn create_pod(world: &mut World, job: &Object) {
    let template = &job.json["spec"]["template"];
    let mut pod = json!({
        "metadata": {
            "labels": template["metadata"]["labels"],
            "ownerReferences": [job.as_controller()],
            "finalizers": [GRACE],
        },
        "spec": template["spec"],
        "status": {"phase": "Pending"},
    });
    pod["metadata"]["labels"][JOB_LABEL] = job.name.as_str().into();
    world.api.create(Kind::Pod, &format!("{}-p{}", job.name, world.api.writes), pod);
}

pub fn control(world: &mut World, job: &Object) {
    if job.deleting || is_finished(job) || job.json["spec"]["suspend"] == true {
        return;
    }
    if job.json["status"].is_null() {
        create_pod(world, job);
    }
    let pods = world.api.owned_by(&job.uid);
    let in_phase = |phase: &str| pods.iter().filter(|pod| pod.json["status"]["phase"] == phase).count();
    let active = in_phase("Pending") + in_phase("Running");
    let status = if active > 0 {
        json!({"active": active, "ready": in_phase("Running")})
    } else {
        let (end, message) =
            if pods.is_empty() || in_phase("Failed") > 0 { ("Failed", "Its Pod failed") } else { ("Complete", "") };
        let at = world.api.time();
        json!({"conditions": [{"type": end, "status": "True", "message": message, "lastTransitionTime": at}]})
    };
    if job.json["status"] != status {
        world.api.update(Kind::Job, &job.name, |json| json["status"] = status);
    }
}
