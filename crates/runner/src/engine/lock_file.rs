//! Reads the providers' versions from the dependency lock file, and drops checksums that were made on another platform.

use std::{fs, path::Path};

use hcl::{Block, Body, Expression};

use super::output::Output;

const NAME: &str = ".terraform.lock.hcl";

fn read(folder: &Path) -> Body {
    fs::read_to_string(folder.join(NAME)).ok().and_then(|text| hcl::parse(&text).ok()).unwrap_or_default()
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

/// Drops the checksums that a failed `init` had no way to match on this platform, and keeps the versions.
/// Returns the providers concerned.
///
/// A `zh:` checksum is there for the archive of every platform, so a download that fails it is not the locked package,
/// and stays refused. An `h1:` checksum is all that an unpacked mirror or cache can be checked against, and a lock file
/// has those only for the platforms that it was made on.
pub(crate) fn drop_foreign_checksums(folder: &Path, init: &Output) -> anyhow::Result<Vec<String>> {
    if std::env::var("TF_CLI_ARGS_init").is_ok_and(|arguments| arguments.contains("-lockfile=readonly")) {
        return Ok(Vec::new());
    }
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
