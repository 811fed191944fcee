//! Checks sources, credentials and a runner's settings beyond their types.

use super::{address, flux};
use crate::{
    api::{
        names,
        settings::Settings,
        stack::{Credential, Runner, Source},
    },
    job::{runner_pod::WORK_DIR, template},
    text::{
        checks::{Checked, check, each, exactly_one, require},
        json,
    },
};

pub(crate) fn object_name(path: &str, name: &str) -> Checked {
    check(names::is_object_name(name), path, "not a legal name for an object")
}

/// Checks the fields `sources` and `path`, which names a folder among them.
pub(crate) fn sources(sources: &[Source], path: &str, settings: &Settings) -> Checked {
    check((1..=100).contains(&sources.len()), "sources", "expected 1 to 100 sources")?;
    each("sources", sources, |entry| source(entry, settings))?;
    check(is_confined(path), "path", CONFINED)
}

pub(crate) fn credentials(credentials: &[Credential]) -> Checked {
    each("credentials", credentials, |credential| {
        let host = &credential.host;
        let legal = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
        let plain = legal && !host.starts_with('-') && url::Url::parse(&format!("https://{host}")).is_ok();
        check(plain, "host", "expected a host with an optional port, such as git.example.com:8443")?;
        object_name("secretName", &credential.secret_name)
    })
}

/// Whether `path` stays inside the folder that it is joined to.
pub(crate) fn is_confined(path: &str) -> bool {
    !path.starts_with('/') && !path.contains('\0') && path.split('/').all(|part| part != ".." && part.len() <= 255)
}

pub(crate) const HOLDS_PASSWORD: &str = "holds a password: put it in a Secret and name that in `credentials`";

const CONFINED: &str = "expected a relative path without `..`";

/// A command would take text that begins with a dash as an option.
pub(crate) fn argument(path: &str, text: &str) -> Checked {
    check(
        !text.starts_with('-') && !text.contains(char::is_control),
        path,
        "must not begin with a dash or hold a control character",
    )
}

pub(crate) fn git_url(path: &str, url: &str) -> Checked {
    argument(path, url)?;
    check(!url.is_empty(), path, "must not be empty")?;
    let helper = url.split_once("::").is_some_and(|(transport, _)| !transport.contains(['/', '[']));
    check(!helper, path, "expected a plain Git URL; an address such as git::https://… belongs in `module`")
}

pub(crate) fn git_ref(path: &str, reference: &str) -> Checked {
    argument(path, reference)?;
    let plain = !reference.starts_with('+') && !reference.contains([' ', ':', '*', '?', '^', '~', '\\']);
    check(plain, path, "expected a branch, a tag or a full commit hash")
}

pub(crate) fn repository_name(path: &str, name: &str) -> Checked {
    check(names::is_repository_name(name), path, "expected up to 47 lower-case letters, digits and dashes")
}

fn source(source: &Source, settings: &Settings) -> Checked {
    let given = [
        source.git.is_some(),
        source.repository.is_some(),
        source.module.is_some(),
        source.flux.is_some(),
        source.config_map.is_some(),
        source.files.is_some(),
    ];
    check(exactly_one(given), "", "give exactly one of git, repository, module, flux, configMap and files")?;
    check(is_confined(&source.into), "into", CONFINED)?;
    if let Some(git) = &source.git {
        git_url("git.url", &git.url)?;
        check(!address::has_password(&git.url), "git.url", HOLDS_PASSWORD)?;
        git_ref("git.ref", &git.reference)?;
        check(git.merge.is_empty(), "git.merge", json::UNKNOWN_FIELD)?;
    }
    if let Some(repository) = &source.repository {
        repository_name("repository.name", &repository.name)?;
        git_ref("repository.ref", &repository.reference)?;
    }
    if let Some(module) = &source.module {
        argument("module.address", &module.address)?;
        check(!address::has_password(&module.address), "module.address", HOLDS_PASSWORD)?;
        check(
            !address::has_secret_parameter(&module.address),
            "module.address",
            "holds a key: put it in a Secret, and name that in `credentials` for SSH, or in `runner.envFrom` for a bucket",
        )?;
        let fetchable = !module.address.is_empty() && !module.address.starts_with('.');
        check(
            fetchable,
            "module.address",
            "expected an address that the engine can fetch; use `path` for a folder among the sources",
        )?;
    }
    if let Some(flux) = &source.flux {
        object_name("flux.name", &flux.name)?;
        check(
            settings.related_kind(flux::API_VERSION, flux.kind.name()).is_some(),
            "flux.kind",
            "the operator has not listed this kind in the hook's --related-kinds. Where Flux is installed, add the \
             component manifests/overlays/flux, and then restart Metacontroller",
        )?;
    }
    if let Some(config_map) = &source.config_map {
        object_name("configMap.name", &config_map.name)?;
    }
    for name in source.files.iter().flatten().map(|(name, _)| name) {
        let is_file = !matches!(name.rsplit('/').next(), None | Some("" | "."));
        require(
            is_file && is_confined(name),
            || format!("files[{name:?}]"),
            "expected the relative path of a file, without `..`",
        )?;
    }
    Ok(())
}

pub(crate) fn runner(runner: &Runner) -> Checked {
    object_name("serviceAccountName", &runner.service_account_name)?;
    each("env", &runner.env, |entry| {
        let legal = !entry.name.is_empty() && entry.name.chars().all(|c| c.is_ascii_graphic() && c != '=');
        check(legal, "name", "not a legal name for a variable")?;
        check(!entry.name.starts_with("TERRACE_"), "name", "names that begin with TERRACE_ are reserved")?;
        check(runner.env.iter().filter(|other| other.name == entry.name).count() == 1, "name", "listed twice")?;
        check(entry.value.is_none() || entry.value_from.is_none(), "", "give value or valueFrom, not both")
    })?;
    each("volumes", &runner.volumes, |volume| {
        check(names::is_dns_label(&volume.name), "name", "not a legal name for a volume")?;
        check(
            volume.name != "terrace" && !volume.name.starts_with("terrace-"),
            "name",
            "`terrace` and `terrace-…` are reserved",
        )?;
        check(runner.volumes.iter().filter(|other| other.name == volume.name).count() == 1, "name", "listed twice")
    })?;
    each("volumeMounts", &runner.volume_mounts, |mount| {
        check(
            runner.volumes.iter().any(|volume| volume.name == mount.name),
            "name",
            "no such entry in spec.runner.volumes",
        )?;
        let path = mount.mount_path.trim_end_matches('/');
        let free = path.starts_with('/') && !["/terrace", "/terrace/bin", WORK_DIR].contains(&path);
        check(free, "mountPath", "expected an absolute path other than /, /terrace, /terrace/bin and /terrace/work")
    })?;
    for (key, value) in &runner.pod_metadata.labels {
        let path = || format!("podMetadata.labels[{key:?}]");
        require(names::is_metadata_key(key) && names::is_label_value(value), path, "not a legal label")?;
        let reserved = ["controller-uid", "job-name"].contains(&key.as_str())
            || key.starts_with("terrace.dev/")
            || key.starts_with("batch.kubernetes.io/");
        require(!reserved, path, "reserved for Terrace or for Jobs")?;
    }
    check(
        runner.pod_metadata.annotations.keys().all(|key| names::is_metadata_key(key)),
        "podMetadata.annotations",
        "a key is not legal",
    )?;
    check(runner.termination_grace_period_seconds >= 30, "terminationGracePeriodSeconds", "must be at least 30")?;
    let size = serde_json::to_vec(runner).map_or(0, |json| json.len());
    check(size <= template::MANIFEST_BYTES, "", "larger than 100 KiB: move data into a ConfigMap or a Secret")
}
