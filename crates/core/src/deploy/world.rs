//! Defines what the runner's logic needs of the world: the API server, Helm, a clock and a log.

#![expect(async_fn_in_trait, reason = "a runner has one thread, so no future needs to be `Send`")]

use jiff::Timestamp;
use serde_json::Value;

use crate::api::release::{ReleaseSpec, tasks::Address};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
}

impl ApiError {
    /// Whether the same call may succeed a little later, as when a webhook is starting or a CRD is not yet served.
    pub(super) fn may_pass(&self) -> bool {
        // The API server reports a field that the schema lacks as its own fault.
        let is_about_schema = self.message.contains("failed to create typed");
        matches!(self.code, 0 | 404 | 409 | 429 | 500..) && !is_about_schema
    }
}

pub type ApiResult<T> = Result<T, ApiError>;

/// What the API server says about a kind that it serves.
#[derive(Clone, Copy, Debug)]
pub struct KindInfo {
    pub is_namespaced: bool,
    pub has_status: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    Real,
    DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cascade {
    Background,
    /// The object stays until what it owns has gone.
    Foreground,
}

pub trait Api {
    /// Nothing if that version of the kind is not served.
    async fn describe(&self, api_version: &str, kind: &str) -> ApiResult<Option<KindInfo>>;
    /// If that version of the kind is no longer served, another is used.
    async fn get(&self, address: &Address) -> ApiResult<Option<Value>>;
    /// The objects of the address's kind and namespace that a label selector matches.
    async fn list(&self, among: &Address, selector: &str) -> ApiResult<Vec<Value>>;
    async fn create(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value>;
    /// A server-side apply, which takes over the fields that others have set.
    async fn apply(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value>;
    /// A dry run of an update to this whole object.
    async fn try_to_replace(&self, object: &Value) -> ApiResult<Value>;
    /// A merge patch. A `uid` or a `resourceVersion` in it is a precondition.
    async fn patch(&self, address: &Address, patch: &Value) -> ApiResult<Value>;
    /// Deletes the object with this very UID. It is no error if that is gone.
    async fn delete(&self, live: &Value, cascade: Cascade) -> ApiResult<()>;
    /// Whether the caller has a right. `resource` is the kind's plural, for a kind that is not served yet.
    async fn may(&self, verb: &str, address: &Address, resource: Option<&str>) -> ApiResult<bool>;
}

/// A chart that has been fetched. The next rendering is of it.
#[derive(Clone, Debug, Default)]
pub struct FetchedChart {
    pub name: String,
    pub version: String,
    pub digest: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Rendering<'a> {
    pub release: &'a str,
    pub namespace: &'a str,
    /// The texts of the files of values. Later ones win.
    pub values: &'a [&'a str],
    /// For an upgrade, the number of Helm's revision before this one.
    pub after: Option<u64>,
    pub skips_schema: bool,
}

/// Each error is in Helm's own words.
pub trait Helm {
    /// Fetches `spec.chart` with its dependencies.
    async fn fetch(&self, spec: &ReleaseSpec) -> Result<FetchedChart, String>;
    /// A file among the fetched sources.
    fn read_source(&self, path: &str) -> Result<Vec<u8>, String>;
    /// The paths among the sources that the last fetch has found a Repository's chart and its files of values to be made
    /// of. There are none if that is not known.
    fn loaded(&self) -> Vec<String>;
    /// The objects in the `crds` folders of the chart and of the subcharts that its values enable.
    async fn crds(&self, rendering: Rendering<'_>) -> Result<Vec<Value>, String>;
    /// The same documents, with JSON in the place of each that only Helm can read.
    async fn standardise(&self, yaml: &str) -> Result<String, String>;
    /// The release that Helm would store.
    async fn render(&self, rendering: Rendering<'_>) -> Result<Value, String>;
}

pub trait Host {
    fn now(&self) -> Timestamp;
    async fn pause(&self, milliseconds: u64);
    /// Scrubs the line, and logs it.
    fn log(&self, line: &str);
    /// Learns an entry of a Secret, so that [`Host::scrub`] hides it unless it is plainly no secret.
    fn hide(&self, key: &str, value: &Value);
    /// Learns words that the Release shows anyway, such as its objects' names. A Secret's plain word among them is not hidden.
    fn show_words(&self, text: &str);
    fn scrub(&self, text: &str) -> String;
}

pub trait World: Api + Helm + Host {}

impl<W: Api + Helm + Host> World for W {}

/// The Release that is worked on, and the world that it is in.
pub struct Site<'a, W> {
    pub world: &'a W,
    pub namespace: &'a str,
    pub name: &'a str,
    /// It is empty for a Release that does not exist yet.
    pub uid: &'a str,
}

impl<W: Api> Site<'_, W> {
    /// An object in the Release's namespace.
    pub(super) fn here(&self, api_version: &str, kind: &str, name: &str) -> Address {
        Address::new(api_version, kind, self.namespace, name)
    }

    /// The value of `terrace.dev/owner`.
    pub(super) fn owner(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// As `Role leader in kube-system`. The Release's own namespace goes without saying.
    pub(super) fn title(&self, address: &Address) -> String {
        match address.namespace.as_str() {
            other if !other.is_empty() && other != self.namespace => format!("{address} in {other}"),
            _ => address.to_string(),
        }
    }

    /// Gives an error that names the object.
    pub(super) async fn read(&self, address: &Address) -> Result<Option<Value>, String> {
        self.world.get(address).await.map_err(|error| self.about(address, &error))
    }

    pub(super) fn about(&self, address: &Address, error: &ApiError) -> String {
        let said = error.message.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{}: {}", self.title(address), said.trim_end_matches('.'))
    }
}

/// Who a runner is.
#[derive(Clone, Debug, Default)]
pub struct RunnerId {
    pub pod: String,
    pub pod_uid: String,
    pub job: String,
    /// What the names of the journal's entries begin with.
    pub journal: String,
}
