//! Reads a request, and the objects in it, as Metacontroller sends them.
//!
//! Only the metadata that decisions use is decoded. `spec`, `status` and `data` stay slices of the request until a
//! reconciler asks for a part of them, and nothing ever asks for a Secret's values.

mod conditions;
mod escaped;
mod objects;
mod raw;
mod within;

use std::{
    borrow::{Borrow, Cow},
    collections::BTreeMap,
    fmt,
    ops::Deref,
};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de::IgnoredAny};

use crate::{
    api::signature::Signature,
    text::json::{self, FieldError},
};

pub use conditions::{BareStatus, SeenCondition, SeenConditions};
pub use escaped::Escaped;
pub use objects::Objects;
pub use raw::Raw;
pub(crate) use raw::{RESERVED_KEY, has_reserved_key};

/// A string that borrows from the request unless it has escapes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text<'_> {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Text<'_> {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// Reads `null` as the default: Go writes an empty map, list or time that way.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads a time without quoting a bad one in the error.
pub fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<Text>::deserialize(deserializer)?;
    text.map(|text| text.parse().map_err(|_| serde::de::Error::custom("expected an RFC 3339 time"))).transpose()
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object<'a> {
    #[serde(borrow)]
    pub api_version: Text<'a>,
    #[serde(borrow)]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    #[serde(borrow)]
    spec: Option<Raw<'a>>,
    #[serde(borrow)]
    status: Option<Raw<'a>>,
    #[serde(borrow)]
    data: Option<Raw<'a>>,
    #[serde(borrow)]
    binary_data: Option<Raw<'a>>,
    #[serde(borrow)]
    immutable: Option<Raw<'a>>,
    // A ServiceAccount has its fields at the top.
    #[serde(borrow)]
    automount_service_account_token: Option<Raw<'a>>,
    #[serde(borrow)]
    image_pull_secrets: Option<Raw<'a>>,
    #[serde(borrow)]
    secrets: Option<Raw<'a>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow, default)]
    pub namespace: Text<'a>,
    #[serde(borrow, default)]
    pub uid: Text<'a>,
    #[serde(borrow, default)]
    pub resource_version: Text<'a>,
    #[serde(default)]
    pub generation: i64,
    #[serde(default, deserialize_with = "time")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(default, deserialize_with = "time")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(borrow)]
    labels: Option<Raw<'a>>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub annotations: Box<Annotations<'a>>,
    #[serde(borrow)]
    owner_references: Option<Raw<'a>>,
    #[serde(borrow)]
    managed_fields: Option<Raw<'a>>,
    #[serde(borrow)]
    finalizers: Option<Raw<'a>>,
}

pub type Labels<'a> = BTreeMap<Text<'a>, Text<'a>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Owner<'a> {
    #[serde(borrow)]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub uid: Text<'a>,
    pub controller: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct Annotations<'a> {
    #[serde(borrow, rename = "terrace.dev/run")]
    pub run: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/replan")]
    pub replan: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/command")]
    pub command: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/window-opened-by")]
    pub window_opened_by: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/order")]
    pub order: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/outputs")]
    pub outputs: Option<Escaped<'a>>,
    #[serde(borrow, rename = "terrace.dev/stack-name")]
    pub stack_name: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/folder")]
    pub folder: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/wanted-run")]
    pub wanted_run: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/revision")]
    pub revision: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/reordering")]
    pub reordering: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/allow-deletion")]
    pub allow_deletion: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/migrated-to")]
    pub migrated_to: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/confirmed")]
    pub confirmed: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/succeeded")]
    pub succeeded: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/rollback")]
    pub rollback: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/ready-when")]
    pub ready_when: Option<Text<'a>>,
    #[serde(borrow, rename = "terrace.dev/provider-cache")]
    pub provider_cache: Option<Text<'a>>,
    #[serde(borrow, rename = "autoscaling.alpha.kubernetes.io/conditions")]
    pub autoscaler_conditions: Option<Escaped<'a>>,
    #[serde(borrow, rename = "metacontroller.k8s.io/last-applied-configuration")]
    pub last_applied: Option<Escaped<'a>>,
}

/// An entry of `managedFields`, without the fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Writer<'a> {
    #[serde(borrow)]
    manager: Text<'a>,
    #[serde(borrow)]
    subresource: Text<'a>,
}

impl<'a> Object<'a> {
    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn is(&self, api_version: &str, kind: &str) -> bool {
        self.kind == kind && self.api_version == api_version
    }

    pub(crate) fn is_being_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers().iter().any(|finalizer| finalizer == name)
    }

    pub(crate) fn finalizers(&self) -> Vec<Text<'a>> {
        lenient(self.metadata.finalizers)
    }

    /// The signature of whoever has opened a window on this object.
    pub(crate) fn opened_window(&self) -> Option<Signature> {
        Signature::parse(self.metadata.annotations.window_opened_by.as_deref()?, &self.metadata.uid)
    }

    pub(crate) fn has_owner(&self) -> bool {
        !self.owners().is_empty()
    }

    pub fn owners(&self) -> Vec<Owner<'a>> {
        lenient(self.metadata.owner_references)
    }

    /// The owner that manages it. Kubernetes allows only one.
    pub fn controller(&self) -> Option<Owner<'a>> {
        self.owners().into_iter().find(|owner| owner.controller)
    }

    pub fn labels(&self) -> Labels<'a> {
        lenient(self.metadata.labels)
    }

    pub fn label(&self, key: &str) -> Option<Text<'a>> {
        self.labels().remove(key)
    }

    pub fn managed_fields<T: Deserialize<'a>>(&self) -> Vec<T> {
        lenient(self.metadata.managed_fields)
    }

    /// Who has set fields through a subresource, such as `scale`.
    pub(crate) fn managers_through(&self, subresource: &str) -> impl Iterator<Item = Text<'a>> {
        // Most objects have no such writer, and a search is much quicker than reading the entries.
        let writers: Vec<Writer> = lenient(self.metadata.managed_fields.filter(|raw| raw.get().contains(subresource)));
        writers.into_iter().filter(move |writer| writer.subresource == subresource).map(|writer| writer.manager)
    }

    /// Whether more than one manager has written it, apart from its status and its scale.
    pub(crate) fn has_several_writers(&self) -> bool {
        // Each entry names its manager. Counting those settles most cases, and spares a scan of all the fields.
        let entries = self.metadata.managed_fields.map_or("", Raw::get).as_bytes();
        let count = |text: &str| memchr::memmem::find_iter(entries, text).count();
        count(r#""manager""#) > count(r#""subresource":"status""#) + 1
            && self.managed_fields::<Writer>().iter().filter(|writer| writer.subresource.is_empty()).count() > 1
    }

    /// The object as a manifest, with only its name for metadata. A Secret's values are left out.
    pub fn content(&self) -> serde_json::Value {
        let mut content =
            serde_json::json!({"apiVersion": *self.api_version, "kind": *self.kind, "metadata": {"name": self.name()}});
        for (name, raw) in [
            ("spec", self.spec),
            ("data", self.data.filter(|_| self.kind != "Secret")),
            ("binaryData", self.binary_data),
            ("immutable", self.immutable),
            ("automountServiceAccountToken", self.automount_service_account_token),
            ("imagePullSecrets", self.image_pull_secrets),
            ("secrets", self.secrets),
        ] {
            if raw.is_some() {
                content[name] = lenient(raw);
            }
        }
        content
    }

    /// What Metacontroller was last asked to make of it; null if nothing.
    pub fn last_applied(&self) -> serde_json::Value {
        self.metadata.annotations.last_applied.and_then(Escaped::parse).unwrap_or_default()
    }

    /// The manifest `applied` without its spec, and that spec, if this object's own has all of it. In doubt it has not.
    pub(crate) fn split_if_spec_holds<'t>(&self, applied: &'t str) -> Option<(serde_json::Value, Raw<'t>)> {
        // Go sorts the keys, so the spec comes last. If the text is cut anywhere else, one of its parts is no JSON.
        let (head, spec) = applied.strip_suffix('}')?.split_once(r#","spec":"#)?;
        let head: serde_json::Value = serde_json::from_str(&[head, "}"].concat()).ok()?;
        let is_whole = head.as_object()?.keys().eq(["apiVersion", "kind", "metadata"]);
        (is_whole && within::is_within(spec, self.spec?.get())).then_some((head, Raw(spec)))
    }

    pub fn spec<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("spec", self.spec)
    }

    pub fn status<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("status", self.status)
    }

    pub fn data<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("data", self.data)
    }

    pub fn binary_data<T: Deserialize<'a>>(&self) -> Result<T, FieldError> {
        part("binaryData", self.binary_data)
    }

    /// Whether a Secret or a ConfigMap has `key`. The values are skipped.
    #[allow(clippy::zero_sized_map_values, reason = "a set cannot be read from a JSON object")]
    pub(crate) fn has_key(&self, key: &str) -> bool {
        [self.data, self.binary_data]
            .into_iter()
            .any(|data| part::<BTreeMap<String, IgnoredAny>>("data", data).is_ok_and(|keys| keys.contains_key(key)))
    }

    /// Places an error from [`Object::spec`] and its kin in the request.
    pub fn locate(&self, section: &str, error: FieldError) -> FieldError {
        error.within(&format!("{section}[{} {}]", self.kind, self.metadata.name))
    }
}

/// For metadata, whose shape the API server has checked.
fn lenient<'a, T: Deserialize<'a> + Default>(raw: Option<Raw<'a>>) -> T {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn part<'a, T: Deserialize<'a>>(name: &str, raw: Option<Raw<'a>>) -> Result<T, FieldError> {
    json::from_str(raw.map_or("{}", Raw::get)).map_err(|error| error.within(name))
}

/// A request to any of the three routes that Metacontroller calls.
#[derive(Debug, Deserialize)]
pub struct Request<'a> {
    #[serde(borrow)]
    pub controller: Option<Raw<'a>>,
    #[serde(borrow)]
    pub parent: Object<'a>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub children: Objects<'a>,
    #[serde(borrow, default, deserialize_with = "or_default")]
    pub related: Objects<'a>,
    #[serde(default)]
    pub finalizing: bool,
}
