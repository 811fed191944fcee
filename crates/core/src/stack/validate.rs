//! Checks a spec beyond its types. Errors name the field's path and never its value.

use super::{address, flux};
use crate::{
    api::{
        names,
        settings::Settings,
        stack::{Runner, Source, StackSpec, VarsFrom},
    },
    job::template,
    text::json::FieldError,
};

type Checked = Result<(), FieldError>;

fn require(holds: bool, path: impl FnOnce() -> String, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(FieldError::new(path(), cause)) }
}

fn check(holds: bool, path: &str, cause: &str) -> Checked {
    require(holds, || path.into(), cause)
}

fn each<T>(path: &str, items: &[T], check: impl Fn(&T) -> Checked) -> Checked {
    let within = |index: usize, error: FieldError| error.within(&format!("{path}[{index}]"));
    items.iter().enumerate().try_for_each(|(index, item)| check(item).map_err(|error| within(index, error)))
}

fn object_name(path: &str, name: &str) -> Checked {
    check(names::is_object_name(name), path, "not a legal name for an object")
}

/// Whether `path` stays inside the folder that it is joined to.
fn is_confined(path: &str) -> bool {
    !path.starts_with('/') && !path.contains('\0') && path.split('/').all(|part| part != ".." && part.len() <= 255)
}

const HOLDS_PASSWORD: &str = "holds a password: put it in a Secret and name that in `credentials`";
const CONFINED: &str = "expected a relative path without `..`";

/// A file may be named from the root module's folder, so `..` is fine until it would leave the sources.
fn file_in_sources(path: &str, file: &str, module: &str) -> Checked {
    let steps = module.split('/').chain(file.split('/')).filter(|part| !matches!(*part, "" | "."));
    let depth = steps
        .into_iter()
        .try_fold(0_usize, |depth, part| if part == ".." { depth.checked_sub(1) } else { Some(depth + 1) });
    let inside = depth.is_some() && !file.is_empty() && !file.starts_with('/') && !file.contains('\0');
    check(inside, path, "expected a relative path to a file among the sources")
}

/// A command would take text that begins with a dash as an option.
fn argument(path: &str, text: &str) -> Checked {
    check(
        !text.starts_with('-') && !text.contains(char::is_control),
        path,
        "must not begin with a dash or hold a control character",
    )
}

pub(crate) fn validate(spec: &StackSpec, name: &str, settings: &Settings) -> Checked {
    inputs(spec, settings).and_then(|()| behaviour(spec, name, settings)).map_err(|error| error.within("spec"))
}

fn inputs(spec: &StackSpec, settings: &Settings) -> Checked {
    check((1..=100).contains(&spec.sources.len()), "sources", "expected 1 to 100 sources")?;
    each("sources", &spec.sources, |entry| source(entry, settings))?;
    check(is_confined(&spec.path), "path", CONFINED)?;
    each("credentials", &spec.credentials, |credential| {
        let host = &credential.host;
        let legal = host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c));
        let plain = legal && !host.starts_with('-') && url::Url::parse(&format!("https://{host}")).is_ok();
        check(plain, "host", "expected a host with an optional port, such as git.example.com:8443")?;
        object_name("secretName", &credential.secret_name)
    })?;
    check(spec.vars_from.len() <= 100, "varsFrom", "at most 100 entries are allowed")?;
    each("varsFrom", &spec.vars_from, |entry| vars_from(entry, &spec.path))?;
    each("publicKeys", &spec.public_keys, |key| check(names::is_data_key(key), "", "not a legal key of a Secret"))?;
    each("needs", &spec.needs, |need| object_name("stack", &need.stack))?;

    let backend = &spec.backend;
    check(backend.kind != "local", "backend.type", "the local backend is refused: its state would die with the Pod")?;
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    check(is_word(&backend.kind), "backend.type", "not the name of a backend")?;
    check(
        backend.config.keys().all(|key| !key.is_empty() && is_word(key)),
        "backend.config",
        "a key is not the name of a setting",
    )?;
    each("backend.configFiles", &backend.config_files, |file| file_in_sources("", file, &spec.path))?;
    if !backend.secret_name.is_empty() {
        object_name("backend.secretName", &backend.secret_name)?;
    }
    let workspace = !spec.workspace.is_empty() && names::is_label_value(&spec.workspace);
    check(workspace, "workspace", "expected up to 63 letters, digits, dashes, dots and underscores")
}

fn source(source: &Source, settings: &Settings) -> Checked {
    let given = [
        source.git.is_some(),
        source.module.is_some(),
        source.flux.is_some(),
        source.config_map.is_some(),
        source.files.is_some(),
    ];
    check(exactly_one(given), "", "give exactly one of git, module, flux, configMap and files")?;
    check(is_confined(&source.into), "into", CONFINED)?;
    if let Some(git) = &source.git {
        argument("git.url", &git.url)?;
        check(!git.url.is_empty(), "git.url", "must not be empty")?;
        let helper = git.url.split_once("::").is_some_and(|(transport, _)| !transport.contains(['/', '[']));
        check(!helper, "git.url", "expected a plain Git URL; an address such as git::https://… belongs in `module`")?;
        check(!address::has_password(&git.url), "git.url", HOLDS_PASSWORD)?;
        argument("git.ref", &git.reference)?;
        let plain = !git.reference.starts_with('+') && !git.reference.contains([' ', ':', '*', '?', '^', '~', '\\']);
        check(plain, "git.ref", "expected a branch, a tag or a full commit hash")?;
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

fn vars_from(entry: &VarsFrom, module: &str) -> Checked {
    let given = [entry.file.is_some(), entry.secret.is_some(), entry.config_map.is_some(), entry.stack.is_some()];
    check(exactly_one(given), "", "give exactly one of file, secret, configMap and stack")?;
    entry.file.iter().try_for_each(|file| file_in_sources("file", file, module))?;
    entry.secret.iter().try_for_each(|secret| object_name("secret.name", &secret.name))?;
    entry.config_map.iter().try_for_each(|map| object_name("configMap.name", &map.name))?;
    entry.stack.iter().try_for_each(|stack| object_name("stack.name", &stack.name))
}

fn exactly_one<const N: usize>(given: [bool; N]) -> bool {
    given.into_iter().filter(|given| *given).count() == 1
}

fn behaviour(spec: &StackSpec, name: &str, settings: &Settings) -> Checked {
    check(!spec.engine.image.contains(char::is_whitespace), "engine.image", "not an image reference")?;
    runner(&spec.runner).map_err(|error| error.within("runner"))?;
    each("outputs", &spec.outputs, |output| {
        let secret = &output.secret_name;
        object_name("secretName", secret)?;
        let own =
            [names::outputs_secret, names::key_secret, names::plan_secret, names::inputs_secret, names::debug_secret];
        let reserved = own.iter().any(|own| own(name) == *secret) || secret.starts_with("tfstate-");
        check(!reserved, "secretName", "Terrace or the engine uses this name")?;
        check(
            spec.outputs.iter().filter(|other| other.secret_name == *secret).count() == 1,
            "secretName",
            "listed twice",
        )?;
        check(output.keys.keys().all(|key| names::is_data_key(key)), "keys", "a key is not legal in a Secret")
    })?;
    each("policy.volatile", &spec.policy.volatile, |entry| {
        check(!entry.addresses.is_empty() || !entry.attributes.is_empty(), "", "give addresses, attributes or both")
    })?;
    each("waitFor", &spec.wait_for, |wait| {
        let listed = settings.related_kind(&wait.api_version, &wait.kind).is_some();
        check(listed, "kind", "the operator has not listed this apiVersion and kind in the hook's --related-kinds")?;
        object_name("name", &wait.name)
    })?;
    template::validate("hooks.beforeApply", &spec.hooks.before_apply)?;
    template::validate("hooks.afterApply", &spec.hooks.after_apply)?;
    check(spec.retry.max_attempts >= 1, "retry.maxAttempts", "must be at least 1")?;
    check(spec.timeout.0.as_secs() >= 1, "timeout", "must be at least 1s")?;
    check(spec.interval.is_zero() || spec.interval.0.as_secs() >= 1, "interval", "must be 0s or at least 1s")
}

fn runner(runner: &Runner) -> Checked {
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
        let free = path.starts_with('/') && !["/terrace", "/terrace/bin", super::WORK_DIR].contains(&path);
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
