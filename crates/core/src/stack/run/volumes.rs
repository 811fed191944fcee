//! Says whether a file is lost with the runner's Pod, or lies on a volume that outlives it.

use std::path::{Component, Path, PathBuf};

use crate::api::stack::Runner;

/// Whether a file at `path`, which may be relative to the root module's `folder`, is gone when the Pod is.
pub(super) fn dies_with_pod(runner: &Runner, folder: &Path, path: &str) -> bool {
    let mut whole = PathBuf::new();
    for component in folder.join(path).components() {
        if component == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(component);
        }
    }
    let mounts = runner.volume_mounts.iter().filter(|mount| whole.starts_with(&mount.mount_path));
    let Some(innermost) = mounts.max_by_key(|mount| mount.mount_path.len()) else { return true };
    let volume = runner.volumes.iter().find(|volume| volume.name == innermost.name);
    volume.is_none_or(|volume| volume.empty_dir.is_some() || volume.ephemeral.is_some())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_file_on_a_lasting_volume_outlives_the_pod() {
        let runner = serde_json::from_value(json!({
            "volumes": [{"name": "kept", "persistentVolumeClaim": {"claimName": "c"}}, {"name": "scratch", "emptyDir": {}}],
            "volumeMounts": [{"name": "kept", "mountPath": "/data/"}, {"name": "scratch", "mountPath": "/data/tmp"}],
        }))
        .unwrap();
        let dies = |path| dies_with_pod(&runner, Path::new("/terrace/work/app"), path);
        assert!(["settings.ini", "/tmp/a", "/data/tmp/a", "/database/a", "/data/../a"].into_iter().all(dies));
        assert!(!dies("/data/a") && !dies("../../../data/a"));
    }
}
