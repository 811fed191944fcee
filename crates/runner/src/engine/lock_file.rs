//! Reads the providers' versions and checksums from the dependency lock file, and fits the checksums to this platform.

use std::{collections::BTreeSet, fs, path::Path};

use hcl::{Block, Body, Expression};

use super::{Engine, module::as_the_engines_read, output::Output, providers::Package};

pub(crate) const NAME: &str = ".terraform.lock.hcl";

fn read(folder: &Path) -> Body {
    let bytes = fs::read(folder.join(NAME)).unwrap_or_default();
    hcl::parse(&as_the_engines_read(&String::from_utf8_lossy(&bytes))).unwrap_or_default()
}

fn source(provider: &Block) -> &str {
    provider.labels.first().map_or("", hcl::BlockLabel::as_str)
}

fn attribute<'a>(provider: &'a Block, name: &str) -> Option<&'a Expression> {
    provider.body.attributes().find(|attribute| attribute.key() == name).map(hcl::Attribute::expr)
}

pub(crate) fn versions(folder: &Path) -> String {
    let version = |provider: &Block| attribute(provider, "version").map(ToString::to_string).unwrap_or_default();
    read(folder)
        .blocks()
        .map(|provider| format!("{}={}", source(provider), version(provider)))
        .collect::<Vec<_>>()
        .join(" ")
}

/// Whether the Stack wants its lock file held to as it is.
pub(crate) fn is_read_only(engine: &Engine) -> bool {
    // The flag has no other value than `readonly`, which may follow it after a space.
    let mut arguments = ["TF_CLI_ARGS", "TF_CLI_ARGS_init"].into_iter().filter_map(|name| engine.variable(name));
    arguments.any(|arguments| arguments.contains("-lockfile"))
}

fn locks(provider: &Block, package: &Package) -> bool {
    source(provider) == package.source && attribute(provider, "version") == Some(&package.version.as_str().into())
}

/// The lock file as it was at one moment.
pub(crate) struct LockFile(Body);

impl LockFile {
    pub(crate) fn read(folder: &Path) -> Self {
        Self(read(folder))
    }

    /// Nothing, unless this very version is locked.
    pub(crate) fn checksums(&self, package: &Package) -> Option<BTreeSet<String>> {
        let provider = self.0.blocks().find(|provider| locks(provider, package))?;
        let Some(Expression::Array(all)) = attribute(provider, "hashes") else { return Some(BTreeSet::new()) };
        let text = |it: &Expression| if let Expression::String(text) = it { Some(text.clone()) } else { None };
        Some(all.iter().filter_map(text).collect())
    }
}

pub(crate) fn add_checksum(folder: &Path, package: &Package, checksum: &str) -> anyhow::Result<()> {
    let mut lock = read(folder);
    let providers = lock.blocks_mut().filter(|provider| locks(provider, package));
    for attribute in providers.flat_map(|provider| provider.body.attributes_mut()).filter(|it| it.key() == "hashes") {
        if let Expression::Array(all) = &mut attribute.expr {
            all.push(checksum.into());
        }
    }
    crate::pod::tree::write(folder, NAME, hcl::format::to_string(&lock)?)
}

/// Drops the checksums that a failed `init` had no way to match on this platform, and keeps the versions.
/// Returns the providers concerned.
///
/// A `zh:` checksum is there for the archive of every platform, so a download that fails it is not the locked package,
/// and stays refused. An `h1:` checksum is all that an unpacked mirror or cache can be checked against, and a lock file
/// has those only for the platforms that it was made on.
pub(crate) fn drop_foreign_checksums(engine: &Engine, init: &Output) -> anyhow::Result<Vec<String>> {
    if is_read_only(engine) {
        return Ok(Vec::new());
    }
    let folder = &engine.folder;
    let (mut lock, mut dropped) = (read(folder), Vec::new());
    for provider in lock.blocks_mut() {
        let name = source(provider).to_string();
        let Some(error) =
            init.errors().find(|error| error.mentions("checksums") && error.mentions(&format!("{name} ")))
        else {
            continue;
        };
        let covers_archives = attribute(provider, "hashes").is_some_and(|hashes| hashes.to_string().contains("zh:"));
        if !covers_archives || ["local package", "cache"].iter().any(|unpacked| error.mentions(unpacked)) {
            provider.body.0.retain(|item| item.as_attribute().is_none_or(|attribute| attribute.key() != "hashes"));
            dropped.push(name);
        }
    }
    if !dropped.is_empty() {
        crate::pod::tree::write(folder, NAME, hcl::format::to_string(&lock)?)?;
    }
    Ok(dropped)
}
