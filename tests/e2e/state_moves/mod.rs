//! States that come from elsewhere, and go back: docs/guide-state.md.

mod guide;
mod remote;

use std::{fs, process::Command};

use tempfile::TempDir;

use crate::support::*;

/// A module's folder, with the stock engine.
struct Laptop {
    folder: TempDir,
    program: &'static str,
}

impl Laptop {
    fn new(engine: &str, module: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("main.tf"), module).unwrap();
        Self { folder, program: if engine == "OpenTofu" { "tofu" } else { "terraform" } }
    }

    /// A shell in the folder, which has none of the caller's credentials. `tofu` is the laptop's engine, whichever it is.
    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-ec", &script.replace("tofu ", &format!("{} ", self.program))]).current_dir(&self.folder);
        command
            .env_clear()
            .envs(["PATH", "KUBECONFIG", "KUBECACHEDIR"].map(|name| (name, std::env::var(name).unwrap())));
        command
            .env("HOME", self.folder.path())
            .envs([("CHECKPOINT_DISABLE", "1"), ("AWS_EC2_METADATA_DISABLED", "true")]);
        command
    }

    /// Answers `yes` if it is asked.
    #[track_caller]
    fn run(&self, script: &str) -> String {
        try_run(&mut self.shell(&format!("{{\n{script}\n}} <<<yes")), "")
            .unwrap_or_else(|said| panic!("{script}: {said}"))
    }
}

#[track_caller]
fn assert_no_changes(status: &Status) {
    assert!(status.message().to_lowercase().contains("no changes"), "{}", status.message());
    assert_eq!(status["resourceCount"], 1);
}
