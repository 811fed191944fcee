//! Checks a Release's spec on its own, and turns it into what a revision would pin.

use serde_json::Value;

use super::{
    annotations::{KEEP, PHASE, REPLICAS},
    content::{Content, PinnedHook},
};
use crate::{
    api::{
        common::Hook,
        names,
        release::{Adopt, ReleaseNeed, ReleaseSpec},
        settings::Settings,
    },
    job::template,
    manifest,
    text::json::FieldError,
    version::Image,
    wire::{id::Id, kinds::Declared},
};

/// A valid spec.
pub struct Wanted {
    /// Its resources have moved to `content`.
    pub spec: ReleaseSpec,
    pub content: Content,
    /// Differs exactly when the spec calls for a new revision.
    pub digest: String,
}

type Checked = Result<(), FieldError>;

pub(super) fn wanted(
    mut spec: ReleaseSpec,
    namespace: &str,
    prefix: &str,
    kinds: &Declared,
    settings: &Settings,
) -> Result<Wanted, FieldError> {
    let resources =
        manifest::clean_all(std::mem::take(&mut spec.resources), namespace, kinds, |it| resource(it, prefix))?;
    let pinned = |hook: &Hook| PinnedHook { name: hook.name.clone(), job: hook.job.json().clone() };
    let mut content = Content { resources: resources.into(), hooks: [].into() };
    for (list, hooks) in spec.hooks.lists().into_iter().filter(|(_, hooks)| !hooks.is_empty()) {
        template::validate(&format!("spec.hooks.{list}"), hooks)?;
        content.hooks.insert(list.into(), hooks.iter().map(pinned).collect());
    }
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
    let digest = names::digest([spec.image.as_bytes(), &content.to_json()], 32);
    Ok(Wanted { spec, content, digest })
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
    for (field, text) in [("spec.image".to_string(), &spec.image)].into_iter().chain(extras) {
        let image = image(&field, text)?;
        let repository = image.repository().to_string();
        if repositories.contains(&repository) {
            return Err(FieldError::new(field, format!("{repository} already has a version in this spec")));
        }
        if !content.set_image(&image) {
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
    match (&adopt.image, adopt.install) {
        (Some(text), false) => image("spec.adopt.image", text).map(drop),
        (None, true) => Ok(()),
        _ => Err(FieldError::new("spec.adopt", "expected either image, or install: true")),
    }
}

fn object_name(field: &str, name: &str) -> Checked {
    names::is_object_name(name).then_some(()).ok_or_else(|| FieldError::new(field, "not a legal name for an object"))
}
