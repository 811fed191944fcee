//! Gives the runner's logic a world in which a chart has been rendered already, and in which nothing can be written.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::release::{ReleaseSpec, tasks::Address},
    deploy::world::{Api, ApiError, ApiResult, Cascade, FetchedChart, Helm, Host, KindInfo, Rendering, Write},
};

pub(super) struct Replay<'a, W> {
    pub real: &'a W,
    pub crds: &'a [Value],
    pub record: &'a Value,
}

const NO_SOURCES: &str = "the chart's sources are not here";

fn only_tries(write: Write) -> ApiResult<()> {
    if write == Write::DryRun { Ok(()) } else { Err(refusal("a Proposal writes nothing")) }
}

fn refusal(message: &str) -> ApiError {
    ApiError { code: 400, message: message.into() }
}

/// The chart chooses the names, and these characters would have a request's URL mean something else.
fn check(address: &Address) -> ApiResult<()> {
    let is_odd = |name: &String| name.contains(['/', '%', '?', '#']) || name == "." || name == "..";
    if [&address.name, &address.namespace].into_iter().any(is_odd) { Err(refusal("not a legal name")) } else { Ok(()) }
}

impl<W: Api> Api for Replay<'_, W> {
    async fn describe(&self, api_version: &str, kind: &str) -> ApiResult<Option<KindInfo>> {
        self.real.describe(api_version, kind).await
    }

    async fn get(&self, address: &Address) -> ApiResult<Option<Value>> {
        check(address)?;
        self.real.get(address).await
    }

    async fn list(&self, among: &Address, selector: &str) -> ApiResult<Vec<Value>> {
        self.real.list(among, selector).await
    }

    async fn create(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value> {
        only_tries(write).and_then(|()| check(&Address::of(object)))?;
        self.real.create(object, manager, write).await
    }

    async fn apply(&self, object: &Value, manager: &str, write: Write) -> ApiResult<Value> {
        only_tries(write).and_then(|()| check(&Address::of(object)))?;
        self.real.apply(object, manager, write).await
    }

    async fn try_to_replace(&self, object: &Value) -> ApiResult<Value> {
        check(&Address::of(object))?;
        self.real.try_to_replace(object).await
    }

    async fn patch(&self, _: &Address, _: &Value) -> ApiResult<Value> {
        only_tries(Write::Real).map(|()| Value::Null)
    }

    async fn delete(&self, _: &Value, _: Cascade) -> ApiResult<()> {
        only_tries(Write::Real)
    }

    async fn may(&self, verb: &str, address: &Address, resource: Option<&str>) -> ApiResult<bool> {
        self.real.may(verb, address, resource).await
    }
}

impl<W> Helm for Replay<'_, W> {
    async fn fetch(&self, _: &ReleaseSpec) -> Result<FetchedChart, String> {
        Err(NO_SOURCES.into())
    }

    fn read_source(&self, _: &str) -> Result<Vec<u8>, String> {
        Err(NO_SOURCES.into())
    }

    fn loaded(&self) -> Vec<String> {
        Vec::new()
    }

    async fn crds(&self, _: Rendering<'_>) -> Result<Vec<Value>, String> {
        Ok(self.crds.to_vec())
    }

    async fn standardise(&self, yaml: &str) -> Result<String, String> {
        Ok(yaml.into())
    }

    async fn render(&self, _: Rendering<'_>) -> Result<Value, String> {
        Ok(self.record.clone())
    }
}

impl<W: Host> Host for Replay<'_, W> {
    fn now(&self) -> Timestamp {
        self.real.now()
    }

    async fn pause(&self, milliseconds: u64) {
        self.real.pause(milliseconds).await;
    }

    fn log(&self, line: &str) {
        self.real.log(line);
    }

    fn hide(&self, key: &str, value: &Value) {
        self.real.hide(key, value);
    }

    fn show_words(&self, text: &str) {
        self.real.show_words(text);
    }

    fn scrub(&self, text: &str) -> String {
        self.real.scrub(text)
    }
}
