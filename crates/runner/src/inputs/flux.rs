//! Downloads the artifact of a Flux source, and checks it against its digest.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use http_body_util::{BodyExt, Empty};
use hyper::{Request, StatusCode, body::Bytes, client::conn::http1, header::HOST};
use hyper_util::rt::TokioIo;
use kube::api::ApiResource;
use sha2::{Digest, Sha256, Sha384, Sha512};
use terrace_core::{
    api::stack::{FluxSource, StackSpec},
    stack::{
        flux::{self, Artifact},
        run::{Attempt, Ending},
    },
    text,
};
use tokio::{net::TcpStream, time::timeout};
use url::{Position, Url};

use super::archive;
use crate::pod::{PRIVATE_DIR, Run, cluster::plain};

const DOWNLOAD_BYTES: usize = 256 << 20;
const UNPACKED_BYTES: u64 = 1 << 30;
const REVISION_BYTES: usize = 300;
/// How long the server may say nothing.
const SILENCE: Duration = Duration::from_secs(30);

async fn artifact(run: &Run, source: &FluxSource) -> Attempt<Artifact> {
    if let Some(known) = run.artifacts.borrow().get(source) {
        return Ok(known.clone());
    }
    let (group, version) = flux::API_VERSION.split_once('/').unwrap_or_default();
    let kind = ApiResource {
        group: group.into(),
        version: version.into(),
        api_version: flux::API_VERSION.into(),
        kind: source.kind.name().into(),
        plural: source.kind.resource().into(),
    };
    let found = run.cluster.get_untyped(&kind, &source.name).await.map_err(|error| match error {
        kube::Error::Api(status) if status.is_forbidden() => anyhow!(
            "The runner's ServiceAccount may not read {source}. Apply manifests/runner in this namespace with the \
             component manifests/overlays/flux."
        ),
        other => plain(other).context(format!("cannot read {source}")),
    })?;
    let status = found.map(|object| terrace_core::text::json::from_value(&object.data["status"]).unwrap_or_default());
    let artifact = flux::artifact(source, status).map_err(Ending::failed)?;
    run.artifacts.borrow_mut().insert(source.clone(), artifact.clone());
    Ok(artifact)
}

/// The version of the artifacts that this run works with.
pub(crate) async fn version(run: &Run, spec: &StackSpec) -> Attempt<String> {
    let mut artifacts = Vec::new();
    for source in flux::sources(spec) {
        artifacts.push(artifact(run, source).await?);
    }
    Ok(flux::version(&artifacts))
}

/// Unpacks the artifact of `source` into `folder`, and returns its revision.
pub(crate) async fn fetch(run: &Run, source: &FluxSource, folder: &Path) -> Attempt<String> {
    let artifact = artifact(run, source).await?;
    let place = format!("the artifact of {source}");
    fetch_checked(run, &artifact, folder).await.map_err(|ending| ending.within(&place))?;
    let revision = text::shorten(&text::printable(&artifact.revision), REVISION_BYTES);
    run.secrets.log(&format!("Fetched revision {revision} of {source}."));
    Ok(revision)
}

async fn fetch_checked(run: &Run, artifact: &Artifact, folder: &Path) -> Attempt<()> {
    let (algorithm, _) = artifact.digest.split_once(':').unwrap_or_default();
    let checksum = match algorithm {
        "sha256" => checksum::<Sha256>,
        "sha384" => checksum::<Sha384>,
        "sha512" => checksum::<Sha512>,
        _ => {
            return Err(Ending::invalid(format!(
                "a digest by {algorithm:?} cannot be checked. Set source-controller's --artifact-digest-algo to sha256, \
                 sha384 or sha512."
            )));
        }
    };
    let url = Url::parse(&artifact.url).ok().filter(|url| url.scheme() == "http");
    let url = url.ok_or_else(|| Ending::invalid("its URL is not an http:// one, as source-controller gives"))?;

    let mut file = tempfile::tempfile_in(PRIVATE_DIR)?;
    tokio::select! {
        downloaded = download(&url, &mut file) => downloaded?,
        () = run.stop.requested() => run.stop.check()?,
    }
    file.rewind()?;
    let found = format!("{algorithm}:{}", checksum(&mut file)?);
    if found != artifact.digest {
        let promised = &artifact.digest;
        return Err(Ending::failed(format!("the download has the digest {found}, not {promised}, and was not used")));
    }
    file.rewind()?;
    archive::unpack(file, folder, UNPACKED_BYTES).map_err(|error| Ending::invalid(format!("{error:#}")))
}

fn checksum<D: Digest>(file: &mut File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (D::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hasher.finalize())),
            length => hasher.update(&buffer[..length]),
        }
    }
}

async fn unless_silent<T, E: Into<anyhow::Error>>(step: impl Future<Output = Result<T, E>>) -> anyhow::Result<T> {
    timeout(SILENCE, step).await.map_err(|_| anyhow!("no answer in {} s", SILENCE.as_secs()))?.map_err(Into::into)
}

/// The server is in the cluster, so no proxy is used and no redirect followed.
async fn download(url: &Url, file: &mut File) -> anyhow::Result<()> {
    let address = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
    let stream = unless_silent(TcpStream::connect(&address)).await.map_err(|error| {
        anyhow!("cannot reach {address}: {error}. Flux's default NetworkPolicy admits no Pod of another namespace.")
    })?;
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::get(&url[Position::BeforePath..Position::AfterQuery])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .body(Empty::<Bytes>::new())?;
    let response =
        unless_silent(sender.send_request(request)).await.with_context(|| format!("cannot ask {address}"))?;
    ensure!(response.status() == StatusCode::OK, "{address} answered {} for {}", response.status(), url.path());

    let (mut body, mut length) = (response.into_body(), 0);
    while let Some(frame) =
        unless_silent(async { body.frame().await.transpose() }).await.context("the download broke off")?
    {
        let data = frame.into_data().unwrap_or_default();
        length += data.len();
        ensure!(length <= DOWNLOAD_BYTES, "it is larger than {} MiB", DOWNLOAD_BYTES >> 20);
        file.write_all(&data)?;
    }
    Ok(())
}
