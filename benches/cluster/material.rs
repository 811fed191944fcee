//! The modules on which runs are timed.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{api, manifests::MODULE};

pub struct Material {
    /// By path.
    pub files: BTreeMap<String, String>,
    /// What its Pod needs, as a `spec.runner`.
    pub runner: Value,
}

impl Material {
    pub fn small() -> Self {
        Self { files: [("main.tf".into(), format!("variable \"name\" {{}}{MODULE}"))].into(), runner: json!({}) }
    }

    /// Starts an account for the module in `folder`, or for the benchmark's own.
    pub async fn aws(folder: Option<&Path>) -> Result<Self> {
        let variables = api::run("aws-server", &["benchmark"], "").await?;
        api::run("kubectl", &["create", "secret", "generic", "aws", "--from-env-file=/dev/stdin"], &variables).await?;
        let runner = serde_json::from_str(&api::run("aws-server", &["--runner", "--whole-package"], "").await?)?;
        let mut files = BTreeMap::new();
        match folder {
            Some(folder) => read_into(&mut files, folder, folder)?,
            None => drop(files.insert("main.tf".into(), include_str!("network/main.tf").into())),
        }
        Ok(Self { files, runner })
    }
}

fn read_into(files: &mut BTreeMap<String, String>, top: &Path, folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            read_into(files, top, &path)?;
        } else if path.extension().is_some_and(|extension| extension == "tf") {
            files.insert(path.strip_prefix(top)?.display().to_string(), fs::read_to_string(&path)?);
        }
    }
    Ok(())
}
