//! Finds a container that runs on after a Job's work has ended, and so keeps the Job from ending.

use super::{ContainerStatus, Pod};

pub struct Sidecar {
    /// Which container remains, and how the Job's own ended, as a clause.
    pub situation: String,
    /// How to end this Job, and how to prevent the next, in sentences.
    pub advice: String,
    /// Whether the Job's own containers that have ended did so with code 0.
    pub has_succeeded: bool,
}

impl Pod<'_> {
    /// `own` names the containers that the Job was created with. The first is taken to do the work, since a proxy that
    /// the manifest lists itself looks like any other container.
    ///
    /// A native sidecar is an init container, which the kubelet stops by itself.
    pub(crate) fn sidecar(&self, own: &[&str]) -> Option<Sidecar> {
        let (containers, restarts) = (&self.status.container_statuses, self.spec().restart_policy == "OnFailure");
        let code = |container: &ContainerStatus| {
            container.state.terminated.as_ref().map(|end| end.exit_code).filter(|code| *code == 0 || !restarts)
        };
        let ended = own.iter().map(|name| Some((name, code(containers.iter().find(|it| it.name == *name)?)?)));
        let ended: Vec<_> = ended.collect();
        let first = (*ended.first()?)?;
        let (worker, exit_code) = ended.into_iter().flatten().find(|(_, code)| *code != 0).unwrap_or(first);
        // One that Terrace did not ask for is the likelier sidecar.
        let remaining = containers.iter().filter(|container| code(container).is_none());
        let name = &remaining.min_by_key(|container| own.contains(&&*container.name))?.name;
        let (pod, namespace) = (self.object.name(), &self.object.metadata.namespace);
        Some(Sidecar {
            situation: format!(
                "container {worker} of Pod {pod} has exited with code {exit_code}, and container {name} is still running"
            ),
            advice: format!(
                "If that is a sidecar, stop it, for example with `kubectl exec -n {namespace} {pod} -c {name} -- kill \
                 1`. For later Jobs, make it a native sidecar or turn its injection off."
            ),
            has_succeeded: exit_code == 0,
        })
    }
}
