//! Checks a spec beyond its types. Errors name the field's path and never its value.

use crate::{
    api::{
        names,
        settings::Settings,
        stack::{StackSpec, VarsFrom},
    },
    inputs::validate::{credentials, object_name, runner, sources},
    job::template,
    text::checks::{Checked, check, each, exactly_one},
    windows,
};

/// A file may be named from the root module's folder, so `..` is fine until it would leave the sources.
fn file_in_sources(path: &str, file: &str, module: &str) -> Checked {
    let steps = module.split('/').chain(file.split('/')).filter(|part| !matches!(*part, "" | "."));
    let depth = steps
        .into_iter()
        .try_fold(0_usize, |depth, part| if part == ".." { depth.checked_sub(1) } else { Some(depth + 1) });
    let inside = depth.is_some() && !file.is_empty() && !file.starts_with('/') && !file.contains('\0');
    check(inside, path, "expected a relative path to a file among the sources")
}

pub(crate) fn validate(spec: &StackSpec, name: &str, settings: &Settings) -> Checked {
    check_fields(spec, name, settings).map_err(|error| error.within("spec"))
}

/// The same, with paths that begin inside the spec.
pub(crate) fn check_fields(spec: &StackSpec, name: &str, settings: &Settings) -> Checked {
    inputs(spec, settings).and_then(|()| behaviour(spec, name, settings))
}

fn inputs(spec: &StackSpec, settings: &Settings) -> Checked {
    sources(&spec.sources, &spec.path, settings)?;
    credentials(&spec.credentials)?;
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

fn vars_from(entry: &VarsFrom, module: &str) -> Checked {
    let given = [entry.file.is_some(), entry.secret.is_some(), entry.config_map.is_some(), entry.stack.is_some()];
    check(exactly_one(given), "", "give exactly one of file, secret, configMap and stack")?;
    entry.file.iter().try_for_each(|file| file_in_sources("file", file, module))?;
    entry.secret.iter().try_for_each(|secret| object_name("secret.name", &secret.name))?;
    entry.config_map.iter().try_for_each(|map| object_name("configMap.name", &map.name))?;
    entry.stack.iter().try_for_each(|stack| object_name("stack.name", &stack.name))
}

fn behaviour(spec: &StackSpec, name: &str, settings: &Settings) -> Checked {
    check(!spec.engine.image.contains(char::is_whitespace), "engine.image", "not an image reference")?;
    runner(&spec.runner).map_err(|error| error.within("runner"))?;
    if spec.proposals.is_some() {
        let of_proposals = spec.runner_of_proposals().and_then(|merged| runner(&merged));
        of_proposals.map_err(|error| error.within("proposals.runner"))?;
    }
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
    let checks = &spec.policy.checks;
    check(checks.len() <= 20, "policy.checks", "at most 20 checks are allowed")?;
    each("policy.checks", checks, |entry| {
        let is_word = !entry.name.is_empty() && names::is_label_value(&entry.name);
        check(is_word, "name", "expected up to 63 letters, digits, dashes, dots and underscores")?;
        check(checks.iter().filter(|other| other.name == entry.name).count() == 1, "name", "listed twice")?;
        let has_program = entry.command.first().is_some_and(|program| !program.is_empty());
        check(has_program, "command", "expected a program, and then its arguments")
    })?;
    windows::validate(&spec.windows)?;
    if let Some(queue) = &spec.queue {
        check(
            names::is_dns_label(&queue.name),
            "queue.name",
            "expected up to 63 lower-case letters, digits and dashes",
        )?;
        check((1..=500).contains(&queue.limit), "queue.limit", "must be from 1 to 500")?;
    }
    each("waitFor", &spec.wait_for, |wait| {
        let listed = settings.related_kind(&wait.api_version, &wait.kind).is_some();
        check(listed, "kind", "the operator has not listed this apiVersion and kind in the hook's --related-kinds")?;
        object_name("name", &wait.name)
    })?;
    template::validate("hooks.beforeApply", spec.hooks.before_apply.iter().map(|hook| (&hook.name, &hook.job)))?;
    template::validate("hooks.afterApply", spec.hooks.after_apply.iter().map(|hook| (&hook.name, &hook.job)))?;
    check(spec.retry.max_attempts >= 1, "retry.maxAttempts", "must be at least 1")?;
    check(spec.timeout.0.as_secs() >= 1, "timeout", "must be at least 1s")?;
    check(spec.interval.is_zero() || spec.interval.0.as_secs() >= 1, "interval", "must be 0s or at least 1s")
}
