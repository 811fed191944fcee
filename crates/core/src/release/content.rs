//! Defines what a revision pins: its resources and hooks, with their images set.
//!
//! This is part of the journal's stored format.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    api::{
        names,
        release::{After, When},
    },
    manifest::indexed::Indexed,
    text::json::{self, FieldError},
    version::{self, Image},
    wire::id::Id,
};

pub(crate) const CONTAINER_LISTS: [&str; 2] = ["containers", "initContainers"];
/// Metacontroller copies an entry into an annotation of 256 KiB, in which the state needs room too.
const MOST_PACKED: usize = 216 * 1024;
/// Far more than a Release can hold, however many of its images grow.
const MOST_UNPACKED: u64 = 32 << 20;

#[derive(Debug, Deserialize, Serialize)]
pub struct Content {
    pub resources: Indexed,
    /// By the name of their list, such as `preUpgrade`.
    pub hooks: BTreeMap<String, Vec<PinnedHook>>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct PinnedHook {
    pub name: String,
    pub job: Value,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: When,
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: After,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Content {
    pub(crate) fn empty() -> Self {
        Self { resources: Vec::new().into(), hooks: BTreeMap::new() }
    }

    /// The hooks that also run when they have changed, each as `preUpgrade/migrate`.
    pub(crate) fn hooks_that_follow_changes(&self) -> impl Iterator<Item = String> {
        let all = self.hooks.iter().flat_map(|(list, hooks)| hooks.iter().map(move |hook| (list, hook)));
        all.filter(|(_, hook)| hook.when == When::Changed).map(|(list, hook)| format!("{list}/{}", hook.name))
    }

    pub fn find(&self, id: Id) -> Option<&Value> {
        self.resources.find(id)
    }

    /// Returns whether any container has the image's repository.
    pub(crate) fn set_image(&mut self, image: &Image) -> bool {
        let jobs = self.hooks.values_mut().flatten().map(|hook| &mut hook.job);
        self.resources.edit().iter_mut().chain(jobs).map(|manifest| set_image(manifest, image)).sum::<usize>() > 0
    }

    /// For a name such as `preUpgrade/migrate`.
    pub(crate) fn digest_of_hook(&self, name: &str) -> String {
        let (list, name) = name.split_once('/').unwrap_or_default();
        let hooks = self.hooks.get(list).into_iter().flatten().filter(|hook| hook.name == name);
        names::digest(hooks.map(|hook| hook.job.to_string()), 16)
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn pack(&self) -> Result<String, FieldError> {
        let refuse = |cause: String| FieldError::new("spec.resources", cause);
        let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
        let bytes = encoder.write_all(&self.to_json()).and_then(|()| encoder.finish());
        let packed = BASE64_STANDARD.encode(bytes.map_err(|error| refuse(error.to_string()))?);
        if packed.len() > MOST_PACKED {
            return Err(refuse(format!(
                "too large: with the hooks they take {} KiB once compressed, and a revision holds 216 KiB. Split the \
                 Release, or move data out of it",
                packed.len().div_ceil(1024)
            )));
        }
        Ok(packed)
    }

    pub fn unpack(packed: &str) -> Result<Self, String> {
        let bytes = BASE64_STANDARD.decode(packed).map_err(|_| "its content is not base64")?;
        let mut text = String::new();
        GzDecoder::new(&*bytes).take(MOST_UNPACKED).read_to_string(&mut text).map_err(|_| "its content is not gzip")?;
        let content: Self = json::from_str(&text).map_err(|error| error.to_string())?;
        let mut jobs = content.hooks.values().flatten().map(|hook| &hook.job);
        let is_sound = content.resources.iter().all(|resource| resource["metadata"].is_object())
            && jobs.all(|job| job["template"]["spec"].is_object());
        is_sound.then_some(content).ok_or_else(|| "its content holds something that is no manifest".into())
    }
}

/// Gives `image` to each container of its repository, wherever in the manifest that is, and counts them.
pub(crate) fn set_image(manifest: &mut Value, image: &Image) -> usize {
    let in_list = |containers: &mut Vec<Value>| {
        let references = containers.iter_mut().filter_map(|container| container.get_mut("image"));
        let matches = |old: &&mut Value| {
            old.as_str().and_then(version::repository_of).is_some_and(|repository| repository == image.repository())
        };
        references.filter(matches).map(|old| *old = image.as_str().into()).count()
    };
    let in_field = |(key, field): (&String, &mut Value)| match field {
        Value::Array(containers) if CONTAINER_LISTS.contains(&key.as_str()) => in_list(containers),
        other => set_image(other, image),
    };
    match manifest {
        Value::Object(fields) => fields.iter_mut().map(in_field).sum(),
        Value::Array(items) => items.iter_mut().map(|item| set_image(item, image)).sum(),
        _ => 0,
    }
}

/// The images of the containers in a manifest, wherever those are. Init containers come after their Pod's others.
pub fn images_in(manifest: &Value) -> Vec<&str> {
    match manifest {
        Value::Object(fields) => {
            let lists = CONTAINER_LISTS.into_iter().filter_map(|list| fields.get(list)?.as_array());
            let own = lists.flatten().filter_map(|container| container["image"].as_str());
            own.chain(fields.values().flat_map(images_in)).collect()
        }
        Value::Array(items) => items.iter().flat_map(images_in).collect(),
        _ => Vec::new(),
    }
}
