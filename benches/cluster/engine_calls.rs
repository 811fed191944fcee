//! Notes each call of the engine in a Pod, through a script that comes before it on the PATH.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{api::cluster_file, manifests::push};

pub struct Call {
    /// Such as `plan` or `show -json`.
    pub command: String,
    pub seconds: f64,
}

pub struct Calls {
    /// On the node. Pods have it at `/calls`.
    folder: PathBuf,
}

impl Calls {
    pub fn set_up(engine: Engine) -> Result<Self> {
        let (folder, program) = (cluster_file("engine-calls")?, engine.program());
        let script = format!(
            "#!/bin/sh\nread start _ </proc/uptime\n/usr/local/bin/{program} \"$@\"\ncode=$?\nread end _ </proc/uptime\n\
             echo \"$start $end $*\" >>/calls/log\nexit $code\n"
        );
        fs::create_dir_all(&folder)?;
        for (name, content) in [(program, script.as_str()), ("log", "")] {
            fs::write(folder.join(name), content)?;
            fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o777))?;
        }
        Ok(Self { folder })
    }

    pub fn add_to(&self, runner: &mut Value) {
        push(&mut runner["env"], json!({"name": "PATH", "value": "/calls:/usr/local/bin:/usr/bin:/bin"}));
        push(&mut runner["volumes"], json!({"name": "calls", "hostPath": {"path": self.folder}}));
        push(&mut runner["volumeMounts"], json!({"name": "calls", "mountPath": "/calls"}));
    }

    /// The calls since the last time.
    pub fn take(&self) -> Result<Vec<Call>> {
        let log = fs::read_to_string(self.folder.join("log"))?;
        fs::write(self.folder.join("log"), "")?;
        log.lines().map(|line| read(line).with_context(|| format!("cannot read the call `{line}`"))).collect()
    }
}

fn read(line: &str) -> Option<Call> {
    let words: Vec<&str> = line.split(' ').collect();
    let [start, end] = [words.first()?, words.get(1)?].map(|time| time.parse::<f64>().ok());
    let command = match &words[2..] {
        ["show", "-json", ..] => "show -json".into(),
        ["state", action, ..] => format!("state {action}"),
        other => (*other.first()?).into(),
    };
    Some(Call { command, seconds: end? - start? })
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Engine {
    #[value(name = "tofu")]
    OpenTofu,
    Terraform,
}

impl Engine {
    pub fn program(self) -> &'static str {
        match self {
            Self::OpenTofu => "tofu",
            Self::Terraform => "terraform",
        }
    }
}
