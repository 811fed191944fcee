//! Starts the programs that a runner needs, all in one folder and with one environment.

use std::{path::PathBuf, process::Stdio};

use tokio::process::Command;

use super::{secrets::Secrets, stop::Stop};

/// The variables that every command gets, on top of the Pod's. A later one wins, and an empty one unsets.
pub(crate) type Environment = Vec<(String, String)>;

#[derive(Clone)]
pub(crate) struct Shell<'a> {
    pub secrets: &'a Secrets,
    pub stop: &'a Stop,
    pub folder: PathBuf,
    pub environment: &'a Environment,
}

impl Shell<'_> {
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).current_dir(&self.folder).env_remove("TF_DATA_DIR");
        for (name, value) in self.environment {
            if value.is_empty() {
                command.env_remove(name);
            } else {
                command.env(name, value);
            }
        }
        command
    }
}
