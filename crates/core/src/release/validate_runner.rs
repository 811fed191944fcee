//! Checks the fields that only a Release with a runner has: `chart`, `credentials` and `runner`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    api::{
        names,
        release::{Chart, ReleaseSpec, ValuesFrom, ValuesKey, keys_of, tasks::Address},
        settings::Settings,
        verbatim::MOST_RESOURCES,
    },
    inputs::{
        address,
        validate::{self, HOLDS_PASSWORD, argument, is_confined, object_name},
    },
    text::{
        checks::{self, Checked, each, exactly_one},
        json::FieldError,
    },
};

pub(super) fn check(spec: &ReleaseSpec, settings: &Settings) -> Checked {
    let adopts_helm = spec.adopt.as_ref().is_some_and(|adopt| adopt.helm);
    if let Some(runner) = &spec.runner {
        validate::runner(&runner.clone().into()).map_err(|error| error.within("runner"))?;
    }
    let is_often = !spec.interval.is_zero() && spec.interval.0.as_secs() < 1;
    checks::check(!is_often, "interval", "must be 0s or at least 1s")?;
    let Some(own) = &spec.chart else {
        checks::check(!adopts_helm, "adopt.helm", "it needs spec.chart")?;
        return checks::check(spec.credentials.is_empty(), "credentials", "only a chart needs them");
    };
    checks::check(spec.resources.is_empty(), "resources", "not allowed beside chart")?;
    let has_hooks = spec.hooks.lists().iter().any(|(_, hooks)| !hooks.is_empty());
    checks::check(!has_hooks, "hooks", "not allowed beside chart, which brings its own")?;
    validate::credentials(&spec.credentials)?;
    origin(own, adopts_helm, settings).and_then(|()| values(own)).map_err(|error| error.within("chart"))
}

fn origin(chart: &Chart, adopts_helm: bool, settings: &Settings) -> Checked {
    use checks::check;
    let release_name = &chart.release_name;
    let is_legal = release_name.is_empty() || (release_name.len() <= 53 && names::is_object_name(release_name));
    check(is_legal, "releaseName", "expected a legal name for an object, of up to 53 characters")?;
    if !chart.sources.is_empty() {
        let is_alone = chart.repository.is_empty() && chart.name.is_empty() && chart.version.is_empty();
        check(is_alone, "sources", "not allowed beside repository, name and version")?;
        return validate::sources(&chart.sources, &chart.path, settings);
    }
    check(chart.has_origin() || adopts_helm, "", "give repository and name, or sources")?;
    check(chart.path.is_empty(), "path", "it needs sources")?;
    check(!chart.name.is_empty(), "name", "missing. For OCI, it is the last part of the chart's address")?;
    argument("name", &chart.name)?;
    check(!chart.name.contains(char::is_whitespace), "name", "must not hold white space")?;
    argument("version", &chart.version)?;
    if chart.repository.is_empty() {
        return Ok(());
    }
    check(!address::has_password(&chart.repository), "repository", HOLDS_PASSWORD)?;
    let is_url = url::Url::parse(&chart.repository).is_ok_and(|url| url.has_host())
        && !chart.repository.contains(char::is_whitespace);
    check(is_url, "repository", "expected a URL that begins with https:// or oci://")
}

fn values(chart: &Chart) -> Checked {
    use checks::check;
    let place = |field: &str, path: &str| {
        check(
            keys_of(path).iter().all(|key| !key.is_empty()),
            field,
            "expected keys with dots between them, such as db.host",
        )?;
        check(!path.contains('['), field, "it cannot name an item of a list. Give the whole list")
    };
    let key = |field: &str, from: &ValuesKey| {
        object_name(&format!("{field}.name"), &from.name)?;
        check(names::is_data_key(&from.key), &format!("{field}.key"), "not a legal key")?;
        if from.path.is_empty() { Ok(()) } else { place(&format!("{field}.path"), &from.path) }
    };
    check(chart.values_from.len() <= 100, "valuesFrom", "at most 100 entries are allowed")?;
    each("valuesFrom", &chart.values_from, |ValuesFrom { file, secret, config_map, stack }| {
        let given = [file.is_some(), secret.is_some(), config_map.is_some(), stack.is_some()];
        check(exactly_one(given), "", "give exactly one of file, secret, configMap and stack")?;
        if let Some(file) = file {
            check(!chart.sources.is_empty(), "file", "it needs sources")?;
            check(!file.is_empty() && is_confined(file), "file", "expected a relative path without `..`")?;
        }
        secret.iter().try_for_each(|from| key("secret", from))?;
        config_map.iter().try_for_each(|from| key("configMap", from))?;
        let Some(stack) = stack else { return Ok(()) };
        object_name("stack.name", &stack.name)?;
        stack.outputs.iter().try_for_each(|(output, path)| place(&format!("stack.outputs[{output:?}]"), path))
    })
}

/// Checks only what tells the manifests apart, and `more`. The runner asks the API server about the rest.
pub(super) fn resources(
    resources: Vec<Value>,
    namespace: &str,
    more: impl Fn(&Value) -> Checked,
) -> Result<Vec<Value>, FieldError> {
    use checks::check;
    check(resources.len() <= MOST_RESOURCES, "spec.resources", &format!("at most {MOST_RESOURCES} are allowed"))?;
    let mut seen = BTreeSet::new();
    for (index, manifest) in resources.iter().enumerate() {
        let mut address = Address::of(manifest);
        if address.namespace.is_empty() {
            address.namespace = namespace.into();
        }
        let has_kind = !address.api_version.is_empty() && !address.kind.is_empty();
        check(has_kind, "", "expected a manifest, with an apiVersion and a kind")
            .and_then(|()| check(!address.name.is_empty(), "metadata.name", "missing"))
            .and_then(|()| {
                check(seen.insert(address.identity()), "metadata.name", &format!("{address} is already in the list"))
            })
            .and_then(|()| more(manifest))
            .map_err(|error| error.within(&format!("spec.resources[{index}]")))?;
    }
    Ok(resources)
}
