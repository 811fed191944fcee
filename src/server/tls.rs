//! Loads the server's certificate and key, and loads them again when their files change.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, anyhow, bail};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

use super::reload::Reloaded;

pub(crate) struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(super) fn watch(files: TlsFiles) -> anyhow::Result<Reloaded<TlsAcceptor>> {
    Reloaded::watch("certificate", vec![files.certificate, files.key], |pems| acceptor(&pems[0], &pems[1]))
}

fn acceptor(certificate: &[u8], key: &[u8]) -> anyhow::Result<TlsAcceptor> {
    // The parser's own errors quote the file, which may be a key.
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(certificate).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).context("the first holds no certificate in PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| anyhow!("the second holds no unencrypted key in PEM"))?;
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the Kubernetes client already links it")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key);
    match config {
        Err(rustls::Error::InconsistentKeys(_)) => bail!("the key does not belong to the certificate"),
        config => Ok(Arc::new(config?).into()),
    }
}
