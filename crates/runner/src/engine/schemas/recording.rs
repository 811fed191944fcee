//! Asks a provider for its schemas, and keeps the answers.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail, ensure};
use http_body_util::BodyExt;
use hyper::body::Bytes;
use prost::Message;

use super::launcher::{HEADER_BYTES, Launcher, PATIENCE, Provider, framed};

const UNIMPLEMENTED: &str = "12";
/// The engine decodes this much in about a quarter of a second. The AWS provider's schemas are several times as large.
const LARGE_BYTES: usize = 1024 * 1024;

pub(super) struct Recording {
    /// The major version of the plugin protocol.
    pub protocol: u8,
    /// Whether its schemas, as they came, take the engine long to decode.
    pub is_large: bool,
    /// Whether the provider says that a process works without having been asked for its schemas.
    pub may_be_cached: bool,
    schemas: Bytes,
    /// An older provider has none.
    identities: Option<Bytes>,
}

/// The answer about schemas, which has the same fields in both protocols. What is inside them stays encoded.
#[derive(Message)]
struct AllSchemas {
    #[prost(bytes = "bytes", optional, tag = "1")]
    provider: Option<Bytes>,
    #[prost(btree_map = "string, bytes", tag = "2")]
    resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "3")]
    data_sources: BTreeMap<String, Bytes>,
    #[prost(bytes = "bytes", repeated, tag = "4")]
    diagnostics: Vec<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "5")]
    provider_meta: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = "6")]
    capabilities: Option<Bytes>,
    #[prost(btree_map = "string, bytes", tag = "7")]
    functions: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "8")]
    ephemeral_resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "9")]
    list_resources: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "11")]
    actions: BTreeMap<String, Bytes>,
}

/// The one of a provider's capabilities that matters here.
#[derive(Message)]
struct Capabilities {
    #[prost(bool, tag = "2")]
    get_provider_schema_optional: bool,
}

impl Recording {
    /// Runs the provider for as long as it takes.
    pub(super) async fn of(launcher: &Launcher) -> anyhow::Result<Self> {
        let ask = async {
            let mut provider = launcher.start().await?;
            let [schemas, identities] = paths(provider.protocol);
            let schemas = call(&mut provider, &schemas).await?.context("it has no schemas")?;
            Self::new(provider.protocol, schemas, call(&mut provider, &identities).await?)
        };
        let recording = tokio::time::timeout(PATIENCE, ask).await;
        launcher.stop_all().await;
        recording.context("it has not answered")?
    }

    fn new(protocol: u8, schemas: Bytes, identities: Option<Bytes>) -> anyhow::Result<Self> {
        let capabilities = Capabilities::decode(decode(&schemas)?.capabilities.unwrap_or_default())?;
        let (is_large, may_be_cached) = (schemas.len() > LARGE_BYTES, capabilities.get_provider_schema_optional);
        Ok(Self { protocol, is_large, may_be_cached, schemas, identities })
    }

    /// The body of the answer to the method at `path`, if that was recorded.
    pub(super) fn answer(&self, path: &str) -> Option<Bytes> {
        let mut answers = paths(self.protocol).into_iter().zip([Some(&self.schemas), self.identities.as_ref()]);
        answers.find(|(recorded, _)| recorded == path)?.1.cloned()
    }

    pub(super) fn keep_only(&mut self, types: &BTreeSet<String>) -> anyhow::Result<()> {
        let mut all = decode(&self.schemas)?;
        let AllSchemas { resources, data_sources, ephemeral_resources, list_resources, actions, .. } = &mut all;
        for schemas in [resources, data_sources, ephemeral_resources, list_resources, actions] {
            schemas.retain(|name, _| types.contains(name));
        }
        self.schemas = framed(&all.encode_to_vec())?;
        Ok(())
    }
}

/// Of the methods for the schemas of types, and for those of their identities.
fn paths(protocol: u8) -> [String; 2] {
    let schemas = if protocol == 5 { "GetSchema" } else { "GetProviderSchema" };
    [schemas, "GetResourceIdentitySchemas"].map(|method| format!("/tfplugin{protocol}.Provider/{method}"))
}

/// There is no answer if the provider is too old to have the method.
async fn call(provider: &mut Provider, path: &str) -> anyhow::Result<Option<Bytes>> {
    let (head, body) = provider.call(path).await?.into_parts();
    let body = body.collect().await?;
    let status = body.trailers().unwrap_or(&head.headers).get("grpc-status").context("its answer has no status")?;
    match status.to_str()? {
        "0" => Ok(Some(body.to_bytes())),
        UNIMPLEMENTED => Ok(None),
        other => bail!("{path} has failed with the status {other}"),
    }
}

fn decode(answer: &Bytes) -> anyhow::Result<AllSchemas> {
    ensure!(answer.len() >= HEADER_BYTES && answer[0] == 0, "its answer is empty or compressed");
    Ok(AllSchemas::decode(answer.slice(HEADER_BYTES..))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(types: &[&str], capabilities: &'static [u8]) -> Bytes {
        let schemas = |names: &[&str]| names.iter().map(|name| (name.to_string(), Bytes::from("schema"))).collect();
        let (resources, data_sources, functions) = (schemas(types), schemas(types), schemas(&["parse"]));
        let (provider, capabilities) = (Some("own".into()), Some(capabilities.into()));
        let all = AllSchemas { provider, resources, data_sources, capabilities, functions, ..AllSchemas::default() };
        framed(&all.encode_to_vec()).unwrap()
    }

    #[test]
    fn only_the_types_in_use_keep_their_schemas() {
        let mut recording = Recording::new(5, answer(&["a_bucket", "a_vpc", "a_vpc_peering"], &[8, 1]), None).unwrap();
        recording.keep_only(&["a_vpc".into(), "resource".into()].into()).unwrap();
        assert_eq!(recording.answer("/tfplugin5.Provider/GetSchema"), Some(answer(&["a_vpc"], &[8, 1])));
        assert_eq!(recording.answer("/tfplugin5.Provider/GetResourceIdentitySchemas"), None);
        assert!(Recording::new(5, Bytes::new(), None).is_err());
    }

    #[test]
    fn schemas_may_be_cached_only_if_the_provider_says_so() {
        let may_be_cached = |capabilities| Recording::new(6, answer(&[], capabilities), None).unwrap().may_be_cached;
        // The bytes 8, 16 and 24 introduce the first, second and third field.
        assert_eq!([&[][..], &[8, 1, 24, 1], &[8, 1, 16, 1]].map(may_be_cached), [false, false, true]);
    }
}
