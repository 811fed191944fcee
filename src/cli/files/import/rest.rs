//! Describes the objects that a Release cannot hold, and writes them to the file that `--rest` names.

use std::{
    fs,
    io::Write,
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::Path,
};

use serde_json::{Value, json};
use terrace_core::wire::id::Id;

use super::{jobs, timing::Timing};
use crate::cli::yaml;

pub(super) struct LeftOut {
    /// As it came.
    pub object: Value,
    pub reason: String,
    /// Whether the application needs it, and the Release that is live may hold it. Applying this one would then
    /// remove it, or roll out without it.
    pub leaves_a_gap: bool,
}

impl LeftOut {
    /// A sentence for the user.
    pub(super) fn describe(&self) -> String {
        let held_back =
            if self.disarmed().is_some() { " With --rest it is written so that it cannot start." } else { "" };
        format!("{}: {}.{held_back}", jobs::id_of(&self.object), self.reason)
    }

    /// Applying what was left out must not run a test, or a hook that was meant for an uninstall.
    fn disarmed(&self) -> Option<Value> {
        let is_hook_pod = Id::of(&self.object).is_core("Pod") && Timing::of(&self.object).is_some();
        let can_start = (is_hook_pod || jobs::is_job(&self.object)) && self.object["spec"].is_object();
        let mut object = can_start.then(|| self.object.clone())?;
        if is_hook_pod {
            let own = object["spec"]["schedulingGates"].as_array().cloned().unwrap_or_default();
            object["spec"]["schedulingGates"] =
                own.into_iter().chain([json!({"name": "terrace.dev/not-imported"})]).collect();
        } else {
            object["spec"]["suspend"] = true.into();
        }
        Some(object)
    }
}

pub(super) fn write(path: &Path, left_out: &[LeftOut]) -> anyhow::Result<()> {
    let mut text = String::new();
    for entry in left_out {
        text += "---\n";
        text += &yaml::write(entry.disarmed().as_ref().unwrap_or(&entry.object))?;
    }
    // It may hold Secrets.
    let mut file = fs::OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
    }
    Ok(file.write_all(text.as_bytes())?)
}
