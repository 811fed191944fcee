//! Checks a Release's spec on its own, and turns it into what a revision would pin.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    annotations::{KEEP, PHASE, REPLICAS},
    content::{Content, PinnedHook},
    pod_template, validate_runner,
};
use crate::{
    api::{
        names,
        release::{Adopt, After, ReleaseHook, ReleaseNeed, ReleaseSpec, When},
        settings::Settings,
    },
    inputs::validate::object_name,
    job::template,
    manifest,
    text::{
        checks::{Checked, check, each},
        json::FieldError,
    },
    version::Image,
    windows,
    wire::{id::Id, kinds::Declared},
};

/// A valid spec.
pub struct Wanted {
    /// Its resources have moved to `content`.
    pub spec: ReleaseSpec,
    pub content: Content,
    /// With `runner`, all of its resources. They may hold secrets, so `content` then has only what the hooks read.
    pub for_runner: Vec<Value>,
    /// Differs exactly when the spec calls for a new revision. For a chart, it also stands for the values' versions.
    pub digest: String,
}

impl Wanted {
    /// Whoever applies them.
    pub(crate) fn resources(&self) -> &[Value] {
        if self.spec.has_runner() { &self.for_runner } else { &self.content.resources }
    }
}

pub(crate) fn wanted(
    mut spec: ReleaseSpec,
    namespace: &str,
    prefix: &str,
    kinds: &Declared,
    settings: &Settings,
) -> Result<Wanted, FieldError> {
    if spec.image.is_empty() && spec.chart.is_none() {
        return Err(FieldError::new("spec", "missing field `image`"));
    }
    validate_runner::check(&spec, settings).map_err(|error| error.within("spec"))?;
    let resources = std::mem::take(&mut spec.resources);
    let resources = if spec.has_runner() {
        validate_runner::resources(resources, namespace, annotations)?
    } else {
        manifest::clean_all(resources, namespace, kinds, |it| resource(it, prefix))?
    };
    let mut content = Content { resources: resources.into(), hooks: hooks(&spec)? };
    set_images(&spec, &mut content)?;
    for (index, entry) in spec.needs.iter().enumerate() {
        need(entry).map_err(|error| error.within(&format!("spec.needs[{index}]")))?;
    }
    for (index, wait) in spec.wait_for.iter().enumerate() {
        let field = |name: &str| format!("spec.waitFor[{index}].{name}");
        if !kinds.can_watch(&wait.api_version, &wait.kind)
            && settings.related_kind(&wait.api_version, &wait.kind).is_none()
        {
            let cause = "the operator has not listed this apiVersion and kind in the hook's --related-kinds";
            return Err(FieldError::new(field("kind"), cause));
        }
        let id = Id { api_version: &wait.api_version, kind: &wait.kind, name: &wait.name };
        if content.find(id).is_some() {
            return Err(FieldError::new(field("name"), "it is among spec.resources, which are waited for anyway"));
        }
        object_name(&field("name"), &wait.name)?;
    }
    spec.adopt.as_ref().map(adopt).transpose()?;
    windows::validate(&spec.windows).map_err(|error| error.within("spec"))?;
    let digest = names::digest([spec.image.as_bytes(), &content.to_json()], 32);
    if !spec.has_runner() {
        return Ok(Wanted { spec, content, for_runner: Vec::new(), digest });
    }
    let digest = names::digest([digest, json!([spec.chart, spec.extra_images]).to_string()], 32);
    let for_runner = content.resources.to_vec();
    content.resources = read_by_hooks(&content, &for_runner, namespace).into();
    Ok(Wanted { spec, content, for_runner, digest })
}

fn hooks(spec: &ReleaseSpec) -> Result<BTreeMap<String, Vec<PinnedHook>>, FieldError> {
    let mut lists = BTreeMap::new();
    for (list, hooks) in spec.hooks.lists().into_iter().filter(|(_, hooks)| !hooks.is_empty()) {
        let path = format!("spec.hooks.{list}");
        template::validate(&path, hooks.iter().map(|hook| (&hook.name, &hook.job)))?;
        each(&path, hooks, |hook| {
            let is_upgrade = list.ends_with("Upgrade");
            check(hook.when == When::Version || is_upgrade, "when", "only an upgrade hook can follow its own changes")?;
            check(
                hook.after == After::Healthy || list.starts_with("post"),
                "after",
                "only a post hook comes after the objects",
            )
        })?;
        let pinned = |hook: &ReleaseHook| PinnedHook {
            name: hook.name.clone(),
            job: hook.job.json().clone(),
            when: hook.when,
            after: hook.after,
        };
        lists.insert(list.into(), hooks.iter().map(pinned).collect());
    }
    Ok(lists)
}

/// The ConfigMaps of which a hook's Job gets a copy.
fn read_by_hooks(content: &Content, resources: &[Value], namespace: &str) -> Vec<Value> {
    let mut jobs: Value = content.hooks.values().flatten().map(|hook| hook.job.clone()).collect();
    let names = pod_template::config_map_names(&mut jobs);
    let is_read = |resource: &&Value| {
        let (id, metadata) = (Id::of(resource), &resource["metadata"]);
        id.is_core("ConfigMap")
            && names.iter().any(|name| **name == id.name)
            && metadata["namespace"].as_str().is_none_or(|own| own.is_empty() || own == namespace)
    };
    resources.iter().filter(is_read).cloned().collect()
}

fn resource(resource: &Value, prefix: &str) -> Checked {
    let id = Id::of(resource);
    let refuse = |field: &str, cause: &str| Err(FieldError::new(field, cause));
    match (id.api_version.split('/').next(), id.kind) {
        (Some("batch"), "Job") => return refuse("kind", "a Job here would run again and again: put it in spec.hooks"),
        (Some("apps"), "ControllerRevision") => return refuse("kind", "a Release keeps its journal in that kind"),
        _ if id.name.starts_with(prefix) => return refuse("metadata.name", "the Release needs that name itself"),
        _ => {}
    }
    annotations(resource)
}

fn annotations(resource: &Value) -> Checked {
    let refuse = |field: &str, cause: &str| Err(FieldError::new(field, cause));
    let choices: [(&str, &[&str]); 3] =
        [(PHASE, &["BeforeHooks"]), (REPLICAS, &["External", "Managed"]), (KEEP, &["true", "false"])];
    for (key, allowed) in choices {
        if manifest::annotation(resource, key).is_some_and(|value| !allowed.contains(&value)) {
            return refuse(&format!("metadata.annotations[{key}]"), &format!("expected {}", allowed.join(" or ")));
        }
    }
    Ok(())
}

fn set_images(spec: &ReleaseSpec, content: &mut Content) -> Checked {
    let extras = spec.extra_images.iter().enumerate().map(|(index, text)| (format!("spec.extraImages[{index}]"), text));
    let mut repositories = Vec::new();
    let own = Some(("spec.image".to_string(), &spec.image)).filter(|(_, text)| !text.is_empty());
    for (field, text) in own.into_iter().chain(extras) {
        let image = image(&field, text)?;
        let repository = image.repository().to_string();
        if repositories.contains(&repository) {
            return Err(FieldError::new(field, format!("{repository} already has a version in this spec")));
        }
        // A chart's containers are known only once it is rendered.
        if !content.set_image(&image) && spec.chart.is_none() {
            return Err(FieldError::new(
                field,
                format!("no container in resources or hooks has the image {repository}"),
            ));
        }
        repositories.push(repository);
    }
    Ok(())
}

fn image(field: &str, text: &str) -> Result<Image, FieldError> {
    Image::parse(text).map_err(|cause| FieldError::new(field, cause))
}

fn need(need: &ReleaseNeed) -> Checked {
    match (&need.stack, &need.release, &need.secret) {
        (Some(name), None, None) => object_name("stack", name),
        (None, Some(name), None) => object_name("release", name),
        (None, None, Some(name)) => object_name("secret", name),
        _ => Err(FieldError::new("", "expected exactly one of stack, release and secret")),
    }
}

fn adopt(adopt: &Adopt) -> Checked {
    match (&adopt.image, adopt.install, adopt.helm) {
        (Some(text), false, false) => image("spec.adopt.image", text).map(drop),
        (None, true, false) | (None, false, true) => Ok(()),
        (_, _, true) => Err(FieldError::new("spec.adopt", "helm: true cannot be given with image or install")),
        _ => Err(FieldError::new("spec.adopt", "expected either image, or install: true")),
    }
}
