//! Sets up Terrace's HTTPS clients, and words their failures without naming any part of a URL.

use std::{error::Error, io, iter, time::Duration};

use reqwest::{Certificate, Client, redirect::Policy};

/// The key of a Secret that has more authorities to trust.
pub const AUTHORITIES: &str = "ca.crt";

/// There are none if it is not PEM.
pub fn certificates(pem: &[u8]) -> Vec<Certificate> {
    Certificate::from_pem_bundle(pem).unwrap_or_default()
}

/// A client that also trusts the authorities in `own`, and follows no redirect.
pub fn client(own: Vec<Certificate>, timeout: Duration) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already.
    #[expect(deprecated, reason = "the rest of Terrace uses ring too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The image has no certificates of its own. Where the system has some, they count too.
    let bundled = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|der| Certificate::from_der(der));
    let mut roots = bundled.collect::<Result<Vec<_>, _>>()?;
    roots.extend(own);
    Client::builder()
        .tls_certs_merge(roots)
        // A redirect would hand the request to a host that the operator has not named.
        .redirect(Policy::none())
        .timeout(timeout)
        .user_agent(concat!("terrace/", env!("CARGO_PKG_VERSION")))
        .build()
}

/// The libraries' own words can name the URL or its host, so only the kind of the failure is told.
pub fn describe(error: &reqwest::Error, timeout: Duration) -> String {
    if error.is_timeout() {
        return format!("it did not answer within {} seconds", timeout.as_secs());
    }
    let causes = || iter::successors(Some(error as &(dyn Error + 'static)), |error| wrapped(*error));
    if let Some(tls) = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        return match tls {
            rustls::Error::InvalidCertificate(_) => {
                format!("its certificate is not trusted. The Secret's key {AUTHORITIES} can add an authority")
            }
            _ => "the TLS handshake failed".into(),
        };
    }
    match causes().filter_map(|cause| cause.downcast_ref::<io::Error>()).find(|it| it.raw_os_error().is_some()) {
        Some(system) => format!("the connection failed: {system}"),
        None if error.is_connect() => "its host was not found, or a proxy would not connect to it".into(),
        None => "the connection ended without an answer".into(),
    }
}

/// The next cause. An `io::Error` leaves the error that it wraps out of its sources.
fn wrapped<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(inner) => Some(inner),
        None => error.source(),
    }
}
