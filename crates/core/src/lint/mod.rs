//! Checks a manifest without a cluster: what the API server would refuse or drop, and what the server would.

mod limits;

use std::collections::HashSet;

use k8s_openapi::{
    api::{batch::v1::JobSpec, core::v1 as core},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    api::proposal::ProposalSpec,
    api::{
        API_VERSION, environment::EnvironmentSpec, names, release::ReleaseSpec, repository::RepositorySpec,
        settings::Settings, stack::StackSpec,
    },
    environment,
    manifest::{self, builtin},
    proposal, release, repository, stack,
    text::json::{self, FieldError},
    wire::{id::Id, kinds::Declared},
};

const KINDS: [&str; 5] = ["Stack", "Release", "Environment", "Proposal", "Repository"];

pub struct Lint<'a> {
    pub settings: &'a Settings,
    /// Declared beside the shipped ones, as API version and kind.
    pub more_kinds: &'a [(String, String)],
    pub is_lenient: bool,
}

/// Also one whose kind or API version is slightly off. Other projects have Stacks and Releases of their own.
pub fn is_meant_for_terrace(manifest: &Value) -> bool {
    let id = Id::of(manifest);
    let group = id.api_version.split('/').next().unwrap_or_default().to_lowercase();
    let has_our_kind = KINDS.iter().any(|kind| kind.eq_ignore_ascii_case(id.kind));
    let is_near = !group.contains('.') || group.strip_suffix(".dev").is_some_and(|name| name.starts_with("te"));
    group.starts_with("terrace") || (has_our_kind && is_near)
}

impl Lint<'_> {
    pub fn check(&self, manifest: &Value, namespace: &str) -> Vec<FieldError> {
        let (id, mut manifest) = (Id::of(manifest), manifest.clone());
        if id.api_version != API_VERSION {
            return vec![FieldError::new("apiVersion", format!("expected {API_VERSION}"))];
        }
        if !KINDS.contains(&id.kind) {
            return vec![FieldError::new("kind", "expected Stack, Release, Environment, Proposal or Repository")];
        }
        manifest::drop_idle_nulls(&mut manifest);
        let mut found = Found::default();
        let known = ["apiVersion", "kind", "metadata", "spec", "status"];
        let keys = manifest.as_object().into_iter().flat_map(serde_json::Map::keys);
        found.add("", Ok(keys.filter(|key| !known.contains(&key.as_str())).cloned().collect()));
        found.of::<ObjectMeta>(&manifest, "/metadata");
        if !names::is_object_name(id.name) && manifest["metadata"]["generateName"].is_null() {
            found.add("", Err(FieldError::new("metadata.name", "missing, or not a legal name for an object")));
        }
        let metadata = &manifest["metadata"];
        if metadata["namespace"].as_str().is_some_and(|name| !name.is_empty() && !names::is_dns_label(name)) {
            found.add("", Err(FieldError::new("metadata.namespace", "not a legal name for a namespace")));
        }
        // An Environment's members have Metacontroller's label and Terrace's annotations when they are read from a cluster.
        let illegal = |_: &str, value: &str| (!names::is_label_value(value)).then_some("not a legal value for a label");
        found.add("metadata.labels", manifest::check_strings(&metadata["labels"], illegal).map(|()| Vec::new()));
        found.add(
            "metadata.annotations",
            manifest::check_strings(&metadata["annotations"], |_, _| None).map(|()| Vec::new()),
        );
        let checked = match id.kind {
            _ if !manifest["spec"].is_object() => Err(FieldError::new("spec", "missing")),
            "Stack" => self.stack(&manifest, &mut found),
            "Release" => self.release(&manifest, namespace, &mut found),
            "Proposal" => {
                found.of::<ProposalSpec>(&manifest, "/spec");
                spec(&manifest).and_then(|spec| proposal::spec::validate(&spec, self.settings))
            }
            "Repository" => self.repository(&manifest, &mut found),
            _ => self.environment(&manifest, &mut found),
        };
        found.add("", checked.map(|()| Vec::new()));
        for error in limits::check(&manifest) {
            found.add("", Err(error));
        }
        found.errors
    }

    fn stack(&self, manifest: &Value, found: &mut Found) -> Result<(), FieldError> {
        found.of::<StackSpec>(manifest, "/spec");
        self.hooks(manifest, found);
        if !self.is_lenient {
            found.of::<Vec<core::EnvVar>>(manifest, "/spec/runner/env");
            found.of::<Vec<core::EnvFromSource>>(manifest, "/spec/runner/envFrom");
            found.of::<core::ResourceRequirements>(manifest, "/spec/runner/resources");
            found.of::<Vec<core::Volume>>(manifest, "/spec/runner/volumes");
            found.of::<Vec<core::VolumeMount>>(manifest, "/spec/runner/volumeMounts");
            found.of::<core::PodSecurityContext>(manifest, "/spec/runner/securityContext");
            found.of::<core::PodSpec>(manifest, "/spec/runner/scheduling");
        }
        stack::validate::validate(&spec(manifest)?, Id::of(manifest).name, self.settings)
    }

    fn release(&self, manifest: &Value, namespace: &str, found: &mut Found) -> Result<(), FieldError> {
        found.of::<ReleaseSpec>(manifest, "/spec");
        self.hooks(manifest, found);
        self.resources(manifest, namespace, found);
        let kinds = Declared::shipped(release::CHILD_KINDS, self.more_kinds);
        release::preview::Side::of(&manifest["spec"], namespace, &kinds, self.settings)?.check_whole(None)
    }

    fn repository(&self, manifest: &Value, found: &mut Found) -> Result<(), FieldError> {
        found.of::<RepositorySpec>(manifest, "/spec");
        let (spec, name) = (spec(manifest)?, Id::of(manifest).name);
        repository::validate::validate(&spec, name)?;
        repository::validate::templates(&spec, name, self.settings)
    }

    fn environment(&self, manifest: &Value, found: &mut Found) -> Result<(), FieldError> {
        found.of::<EnvironmentSpec>(manifest, "/spec");
        let namespace = environment::namespace_for(Id::of(manifest).name, &manifest["spec"]);
        self.resources(manifest, &namespace, found);
        let kinds = Declared::shipped(environment::CHILD_KINDS, self.more_kinds);
        environment::validate::wanted(spec(manifest)?, &namespace, &kinds, self.settings).map(drop)
    }

    fn hooks(&self, manifest: &Value, found: &mut Found) {
        for (list, hooks) in manifest["spec"]["hooks"].as_object().filter(|_| !self.is_lenient).into_iter().flatten() {
            for (index, hook) in
                hooks.as_array().into_iter().flatten().enumerate().filter(|(_, it)| it["job"].is_object())
            {
                found.add(&format!("spec.hooks.{list}[{index}].job"), json::unknown_fields::<JobSpec>(&hook["job"]));
            }
        }
    }

    fn resources(&self, manifest: &Value, namespace: &str, found: &mut Found) {
        for (index, resource) in manifest["spec"]["resources"].as_array().into_iter().flatten().enumerate() {
            let (path, mut resource) = (format!("spec.resources[{index}]"), resource.clone());
            if manifest["kind"] == "Environment" && is_meant_for_terrace(&resource) {
                self.check(&resource, namespace).into_iter().for_each(|error| found.add(&path, Err(error)));
            } else {
                manifest::drop_idle_nulls(&mut resource);
                let unknown = builtin::unknown_fields(&resource);
                found.add(&path, unknown.map(|unknown| if self.is_lenient { Vec::new() } else { unknown }));
            }
        }
    }
}

fn spec<T: DeserializeOwned>(manifest: &Value) -> Result<T, FieldError> {
    json::from_value(&manifest["spec"]).map_err(|error| error.within("spec"))
}

#[derive(Default)]
struct Found {
    errors: Vec<FieldError>,
    paths: HashSet<String>,
}

impl Found {
    fn of<T: DeserializeOwned>(&mut self, manifest: &Value, pointer: &str) {
        if let Some(part) = manifest.pointer(pointer) {
            self.add(&pointer[1..].replace('/', "."), json::unknown_fields::<T>(part));
        }
    }

    /// Several checks may find fault with one field, and the first says it.
    fn add(&mut self, path: &str, unknown: Result<Vec<String>, FieldError>) {
        let as_errors =
            |fields: Vec<String>| fields.into_iter().map(|it| FieldError::new(it, json::UNKNOWN_FIELD)).collect();
        for error in unknown.map_or_else(|error| vec![error], as_errors).into_iter().map(|error| error.within(path)) {
            if self.paths.insert(error.path.clone()) {
                self.errors.push(error);
            }
        }
    }
}
