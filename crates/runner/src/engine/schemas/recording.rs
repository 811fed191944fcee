//! Starts a provider as the engine would, and asks it for its schemas over gRPC.

use std::{
    collections::{BTreeMap, BTreeSet},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use http_body_util::{BodyExt, Full};
use hyper::{
    Request,
    body::Bytes,
    client::conn::http2::{self, SendRequest},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::UnixStream,
    process::Command,
};

/// A provider serves only if it finds this, which is the same for all and no secret.
const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
const PATIENCE: Duration = Duration::from_mins(1);
/// Each gRPC message begins with a flag for compression, and four bytes of length.
const HEADER_BYTES: usize = 5;
const UNIMPLEMENTED: &str = "12";

pub(super) struct Recording {
    /// The major version of the plugin protocol.
    pub protocol: u8,
    /// The body of each answer, by the method's path.
    pub answers: BTreeMap<String, Bytes>,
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

/// Runs `provider` for as long as it takes, and keeps the schemas of the `wanted` types.
pub(super) async fn record(mut provider: Command, wanted: &BTreeSet<String>) -> anyhow::Result<Recording> {
    provider.envs([COOKIE, ("PLUGIN_PROTOCOL_VERSIONS", "6,5")]).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = provider.kill_on_drop(true).spawn()?;
    let mut printed = BufReader::new(process.stdout.take().context("it has no output")?).lines();
    let talk = async { ask(&printed.next_line().await?.context("it has ended at once")?, wanted).await };
    let recording = tokio::time::timeout(PATIENCE, talk).await;
    // Its memory must be free before the engine needs it.
    process.kill().await?;
    recording.context("it has not answered")?
}

async fn ask(greeting: &str, wanted: &BTreeSet<String>) -> anyhow::Result<Recording> {
    let (protocol, method, socket) = match greeting.split('|').collect::<Vec<_>>()[..] {
        ["1", "5", "unix", socket, "grpc", ..] => (5, "GetSchema", socket),
        ["1", "6", "unix", socket, "grpc", ..] => (6, "GetProviderSchema", socket),
        _ => bail!("it speaks another protocol"),
    };
    let stream = TokioIo::new(UnixStream::connect(socket).await?);
    let (mut sender, connection) = http2::handshake(TokioExecutor::new(), stream).await?;
    tokio::spawn(connection);

    let [schemas, identities] =
        [method, "GetResourceIdentitySchemas"].map(|method| format!("/tfplugin{protocol}.Provider/{method}"));
    let all = call(&mut sender, &schemas).await?.context("it has no schemas")?;
    let mut answers = BTreeMap::from([(schemas, only_wanted(&all, wanted)?)]);
    if let Some(answer) = call(&mut sender, &identities).await? {
        answers.insert(identities, answer);
    }
    Ok(Recording { protocol, answers })
}

/// Calls a method that takes no argument. There is no answer if the provider is too old to have it.
async fn call(sender: &mut SendRequest<Full<Bytes>>, path: &str) -> anyhow::Result<Option<Bytes>> {
    let request = Request::post(format!("http://provider{path}"))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .body(Full::new(framed(&[])?))?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = body.collect().await?;
    let status = body.trailers().unwrap_or(&head.headers).get("grpc-status").context("its answer has no status")?;
    match status.to_str()? {
        "0" => Ok(Some(body.to_bytes())),
        UNIMPLEMENTED => Ok(None),
        other => bail!("{path} has failed with the status {other}"),
    }
}

fn only_wanted(answer: &Bytes, wanted: &BTreeSet<String>) -> anyhow::Result<Bytes> {
    ensure!(answer.len() >= HEADER_BYTES && answer[0] == 0, "its answer is empty or compressed");
    let mut all = AllSchemas::decode(answer.slice(HEADER_BYTES..))?;
    let AllSchemas { resources, data_sources, ephemeral_resources, list_resources, actions, .. } = &mut all;
    for schemas in [resources, data_sources, ephemeral_resources, list_resources, actions] {
        schemas.retain(|name, _| wanted.contains(name));
    }
    framed(&all.encode_to_vec())
}

fn framed(message: &[u8]) -> anyhow::Result<Bytes> {
    Ok([&[0][..], &u32::try_from(message.len())?.to_be_bytes(), message].concat().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_types_in_use_keep_their_schemas() {
        let schemas = |names: &[&str]| names.iter().map(|name| (name.to_string(), Bytes::from("schema"))).collect();
        let answer = |types: &[&str]| {
            let (resources, data_sources, functions) = (schemas(types), schemas(types), schemas(&["parse"]));
            let all = AllSchemas {
                provider: Some("own".into()),
                resources,
                data_sources,
                functions,
                ..AllSchemas::default()
            };
            framed(&all.encode_to_vec()).unwrap()
        };
        let wanted = ["a_vpc".into(), "resource".into()].into();
        assert_eq!(only_wanted(&answer(&["a_bucket", "a_vpc", "a_vpc_peering"]), &wanted).unwrap(), answer(&["a_vpc"]));
        assert!(only_wanted(&Bytes::new(), &wanted).is_err());
    }
}
