//! Finds the packages of providers in a folder that has the engines' unpacked layout, and says where an engine gets them.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use walkdir::WalkDir;

use super::{Engine, module};

/// Where `init` puts a module's providers.
pub(crate) const INSTALLED: &str = ".terraform/providers";

/// One version of a provider, for one platform.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Package {
    /// Such as `registry.opentofu.org/hashicorp/aws`.
    pub source: String,
    pub version: String,
    pub platform: String,
}

impl Package {
    /// Those under `top` that run on this machine. A package's folder may be a link.
    pub(crate) fn all_under(top: &Path) -> Vec<Self> {
        let folders = WalkDir::new(top).min_depth(5).max_depth(5).sort_by_file_name().into_iter().flatten();
        let read = |folder: walkdir::DirEntry| {
            let (rest, platform) = folder.path().strip_prefix(top).ok()?.to_str()?.rsplit_once('/')?;
            let (source, version) = rest.rsplit_once('/')?;
            Some(Self { source: source.into(), version: version.into(), platform: platform.into() })
        };
        folders.filter_map(read).filter(|package| package.platform == own_platform()).collect()
    }

    /// Such as `hashicorp/aws`, as the engines' messages have it.
    pub(crate) fn name(&self) -> &str {
        self.source.split_once('/').map_or(&self.source, |(_, name)| name)
    }

    pub(crate) fn folder_under(&self, top: &Path) -> PathBuf {
        top.join(&self.source).join(&self.version).join(&self.platform)
    }

    /// The program that the engines would start: the first by name that is called after the provider.
    pub(crate) fn program_under(&self, top: &Path) -> Option<PathBuf> {
        let prefix = format!("terraform-provider-{}", self.source.rsplit('/').next()?);
        let is_program = |file: &PathBuf| {
            let rest = file.file_name().and_then(|name| name.to_str()?.strip_prefix(&prefix));
            file.is_file() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
        };
        fs::read_dir(self.folder_under(top)).ok()?.flatten().map(|entry| entry.path()).filter(is_program).min()
    }
}

impl fmt::Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.source, self.version)
    }
}

/// The block of the engine's own settings that says where it gets providers, if it has one.
pub(crate) fn installation(engine: &Engine) -> Option<Value> {
    let home = engine.variable("HOME").unwrap_or_default();
    let usual = [".tofurc", ".terraformrc"].map(|name| format!("{home}/{name}"));
    let mut files = engine.variable("TF_CLI_CONFIG_FILE").into_iter().chain(usual);
    files.find_map(|file| module::read_as_json(&engine.folder.join(file)))?.remove("provider_installation")
}

/// As Go names it.
pub(crate) fn own_platform() -> String {
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("linux_{processor}")
}
