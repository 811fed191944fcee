//! Downloads the artifact of a Flux source, and checks it against its digest.

use std::{
    io::{self, Seek, Write},
    path::Path,
    time::Duration,
};

use anyhow::{anyhow, bail, ensure};
use http_body_util::{BodyExt, Empty};
use hyper::{StatusCode, body::Bytes};
use hyper_timeout::TimeoutConnector;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use kube::api::ApiResource;
use sha2::{Sha256, Sha384, Sha512, digest::DynDigest};
use terrace_core::{
    api::stack::{FluxSource, StackSpec},
    inputs::flux::{self, Artifact},
    stack::run::{Attempt, Ending},
    text,
};
use url::Url;

use super::archive;
use crate::pod::{Run, cluster::plain, stop::Stop};

const DOWNLOAD_BYTES: usize = 256 << 20;
const UNPACKED_BYTES: u64 = 1 << 30;
const REVISION_BYTES: usize = 300;
/// How long the server may say nothing.
const SILENCE: Duration = Duration::from_secs(30);

pub(crate) async fn object(run: &Run, source: &FluxSource) -> anyhow::Result<Option<kube::api::DynamicObject>> {
    let (group, version) = flux::API_VERSION.split_once('/').unwrap_or_default();
    let kind = ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: flux::API_VERSION.into(),
        kind: source.kind.name().into(),
        plural: source.kind.resource().into(),
    };
    run.cluster.get_untyped(&kind, &source.name).await.map_err(|error| match error {
        kube::Error::Api(status) if status.is_forbidden() => anyhow!(
            "The runner's ServiceAccount may not read {source}. Apply manifests/runner in this namespace with the \
             component manifests/overlays/flux."
        ),
        other => plain(other).context(format!("cannot read {source}")),
    })
}

async fn artifact(run: &Run, source: &FluxSource) -> Attempt<Artifact> {
    if let Some(known) = run.artifacts.borrow().get(source) {
        return Ok(known.clone());
    }
    let status = object(run, source)
        .await?
        .map(|object| terrace_core::text::json::from_value(&object.data["status"]).unwrap_or_default());
    let artifact = flux::artifact(source, status).map_err(Ending::failed)?;
    run.artifacts.borrow_mut().insert(source.clone(), artifact.clone());
    Ok(artifact)
}

/// The version of the artifacts that this run works with.
pub(crate) async fn version(run: &Run, spec: &StackSpec) -> Attempt<String> {
    let mut artifacts = Vec::new();
    for source in flux::sources(&spec.sources) {
        artifacts.push(artifact(run, source).await?);
    }
    Ok(flux::version(&artifacts))
}

/// Unpacks the artifact of `source` into `folder`, and returns its revision.
pub(crate) async fn fetch(run: &Run, source: &FluxSource, folder: &Path) -> Attempt<String> {
    let artifact = artifact(run, source).await?;
    let place = format!("the artifact of {source}");
    fetch_checked(&run.stop, &artifact, folder).await.map_err(|ending| ending.within(&place))?;
    let revision = text::shorten(&text::printable(&artifact.revision), REVISION_BYTES);
    run.secrets.log(&format!("Fetched revision {revision} of {source}."));
    Ok(revision)
}

pub(crate) async fn fetch_checked(stop: &Stop, artifact: &Artifact, folder: &Path) -> Attempt<()> {
    let (algorithm, _) = artifact.digest.split_once(':').unwrap_or_default();
    let mut hasher: Box<dyn DynDigest> = match algorithm {
        "sha256" => Box::new(Sha256::default()),
        "sha384" => Box::new(Sha384::default()),
        "sha512" => Box::new(Sha512::default()),
        _ => {
            return Err(Ending::invalid(format!(
                "a digest by {algorithm:?} cannot be checked. Set source-controller's --artifact-digest-algo to sha256, \
                 sha384 or sha512."
            )));
        }
    };
    let url = Url::parse(&artifact.url).ok().filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| Ending::invalid("its URL is not an http:// one, as source-controller gives"))?;

    let mut file = tempfile::tempfile_in(folder)?;
    let keep = |data: &[u8]| {
        hasher.update(data);
        file.write_all(data)
    };
    tokio::select! {
        downloaded = download(&url, SILENCE, keep) => downloaded?,
        () = stop.requested() => stop.check()?,
    }
    let found = format!("{algorithm}:{}", hex::encode(hasher.finalize()));
    if found != artifact.digest {
        let promised = &artifact.digest;
        return Err(Ending::failed(format!("the download has the digest {found}, not {promised}, and was not used")));
    }
    file.rewind()?;
    archive::unpack(file, folder, UNPACKED_BYTES).map_err(|error| Ending::invalid(format!("{error:#}")))
}

/// Passes the body at `url` to `keep`, piece by piece. It gives up once the server has said nothing for `silence`.
///
/// The server is in the cluster, so this uses a client that knows no proxy and follows no redirect.
async fn download(url: &Url, silence: Duration, mut keep: impl FnMut(&[u8]) -> io::Result<()>) -> anyhow::Result<()> {
    let address = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
    let mut connector = TimeoutConnector::new(HttpConnector::new());
    connector.set_connect_timeout(Some(silence));
    connector.set_read_timeout(Some(silence));
    let client = Client::builder(TokioExecutor::new()).build::<_, Empty<Bytes>>(connector);

    let response = match client.get(url.as_str().parse()?).await {
        Ok(response) => response,
        Err(error) if error.is_connect() => bail!(
            "cannot reach {address}: {}. Flux's default NetworkPolicy admits no Pod of another namespace.",
            cause(error, silence)
        ),
        Err(error) => bail!("cannot ask {address}: {}", cause(error, silence)),
    };
    ensure!(response.status() == StatusCode::OK, "{address} answered {} for {}", response.status(), url.path());

    let (mut body, mut length) = (response.into_body(), 0);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| anyhow!("the download broke off: {}", cause(error, silence)))?;
        let data = frame.into_data().unwrap_or_default();
        length += data.len();
        ensure!(length <= DOWNLOAD_BYTES, "it is larger than {} MiB", DOWNLOAD_BYTES >> 20);
        keep(&data)?;
    }
    Ok(())
}

/// What went wrong, without the layers that the client wraps around it.
fn cause(error: impl Into<anyhow::Error>, silence: Duration) -> String {
    let error = error.into();
    let mut io_errors = error.chain().filter_map(|layer| layer.downcast_ref::<io::Error>());
    if io_errors.any(|error| error.kind() == io::ErrorKind::TimedOut) {
        format!("no answer in {} s", silence.as_secs())
    } else {
        error.root_cause().to_string()
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        net::{SocketAddr, TcpListener},
        thread,
    };

    use super::*;

    /// Answers one request with `pieces`, a moment apart, and then says nothing until the client leaves.
    fn server(pieces: &'static [&str]) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).lines().map(Result::unwrap).find(String::is_empty);
            for piece in pieces {
                socket.write_all(piece.as_bytes()).unwrap();
                thread::sleep(Duration::from_millis(400));
            }
            io::copy(&mut socket, &mut io::sink())
        });
        address
    }

    async fn get(address: SocketAddr) -> Result<Vec<u8>, String> {
        let url = Url::parse(&format!("http://{address}/a.tar.gz")).unwrap();
        let mut body = Vec::new();
        let downloaded = download(&url, Duration::from_secs(2), |data| body.write_all(data)).await;
        downloaded.map(|()| body).map_err(|error| format!("{error:#}"))
    }

    #[tokio::test]
    async fn a_slow_download_may_take_longer_than_a_silence() {
        let slow = server(&["HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n", "a", "b", "c", "d", "e", "f"]);
        assert_eq!(get(slow).await, Ok(b"abcdef".into()));
    }

    #[tokio::test]
    async fn a_silence_ends_it_before_the_answer_and_within_it() {
        let (mute, halting) = (server(&[]), server(&["HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nabc"]));
        let (before, within) = tokio::join!(get(mute), get(halting));
        assert_eq!(before, Err(format!("cannot ask {mute}: no answer in 2 s")));
        assert_eq!(within, Err("the download broke off: no answer in 2 s".into()));
    }

    #[tokio::test]
    async fn a_redirect_is_not_followed() {
        let moved = server(&["HTTP/1.1 302 Found\r\nLocation: /b.tar.gz\r\nContent-Length: 0\r\n\r\n"]);
        assert_eq!(get(moved).await, Err(format!("{moved} answered 302 Found for /a.tar.gz")));
    }

    #[tokio::test]
    async fn a_refused_connection_points_to_the_network_policy() {
        // The socket holds the port, and does not listen.
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let address = socket.local_addr().unwrap();
        let said = get(address).await.unwrap_err();
        assert!(said.starts_with(&format!("cannot reach {address}: Connection refused")), "{said}");
        assert!(said.contains("NetworkPolicy"), "{said}");
    }
}
