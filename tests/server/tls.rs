//! HTTPS, and the reloading of its certificate.

use std::{io::Read, net::TcpStream, path::Path, process::Command, sync::Arc};

use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, pki_types::CertificateDer};

use crate::support::{Client, PLANTED, Server, failure, mount, request, request_of_size};

struct Pair {
    trusted: CertificateDer<'static>,
    certificate: String,
    key: String,
}

impl Pair {
    fn new() -> Self {
        let made = rcgen::generate_simple_self_signed(["hook".into()]).unwrap();
        Self { trusted: made.cert.der().clone(), certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    /// A client that trusts this certificate alone, if the server presents it.
    fn connect(&self, server: &Server) -> Option<Client<StreamOwned<ClientConnection, TcpStream>>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.trusted.clone()).unwrap();
        #[expect(deprecated, reason = "it takes the one provider that the binary links")]
        let config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let mut tls = ClientConnection::new(Arc::new(config), "hook".try_into().unwrap()).unwrap();
        let mut socket = server.socket();
        tls.complete_io(&mut socket).ok()?;
        Some(Client::new(StreamOwned::new(tls, socket)))
    }
}

fn mount_pair(folder: &Path, certificate: &str, key: &str) {
    mount(folder, &[("tls.crt", certificate), ("tls.key", key)]);
}

fn command(folder: &Path, certificate: &str, key: &str) -> Command {
    mount_pair(folder, certificate, key);
    let mut command = Server::command();
    command.env("TERRACE_TLS_CERT", folder.join("tls.crt")).env("TERRACE_TLS_KEY", folder.join("tls.key"));
    command
}

#[test]
fn hooks_and_probes_are_served_over_tls_and_not_without_it() {
    let (folder, pair) = (tempfile::tempdir().unwrap(), Pair::new());
    let mut server = Server::spawn(&mut command(folder.path(), &pair.certificate, &pair.key));

    let mut client = pair.connect(&server).unwrap();
    client.post("/sync", "", request_of_size(2 << 20)).assert_answered();
    assert_eq!(client.get("/readyz").code, 200);

    server.connect().send(format!("GET /{PLANTED} HTTP/1.1\r\n\r\n"));
    assert!(!server.await_log("TLS handshake failed").to_string().contains(PLANTED));
}

#[test]
fn a_new_pair_is_served_without_a_restart_and_a_bad_one_is_not() {
    let (folder, old, new) = (tempfile::tempdir().unwrap(), Pair::new(), Pair::new());
    let mut server = Server::spawn(&mut command(folder.path(), &old.certificate, &old.key));
    let mut open = old.connect(&server).unwrap();

    mount_pair(folder.path(), &new.certificate, &old.key);
    let cause = server.await_log("not reloaded")["cause"].to_string();
    assert!(cause.contains("the key does not belong to the certificate"), "{cause}");
    assert_eq!(old.connect(&server).unwrap().get("/healthz").code, 200);

    mount_pair(folder.path(), &new.certificate, &new.key);
    assert_eq!(server.await_log("reloaded")["what"], "certificate");
    assert_eq!(new.connect(&server).unwrap().get("/healthz").code, 200);
    assert!(old.connect(&server).is_none());
    open.post("/sync", "", request().to_string()).assert_answered();
}

#[test]
fn a_handshake_that_stalls_is_dropped() {
    let (folder, pair) = (tempfile::tempdir().unwrap(), Pair::new());
    let mut server =
        Server::spawn(command(folder.path(), &pair.certificate, &pair.key).args(["--read-timeout", "100ms"]));

    assert_eq!(server.socket().read(&mut [0]).unwrap(), 0);
    assert_eq!(server.await_log("TLS handshake failed")["cause"], "not finished within 100ms (--read-timeout)");
}

#[test]
fn a_bad_pair_stops_the_start() {
    let (folder, pair, other) = (tempfile::tempdir().unwrap(), Pair::new(), Pair::new());
    let broken = format!("-----BEGIN {PLANTED}\n");

    for (certificate, key, cause) in [
        (&pair.key, &pair.certificate, "no certificate in PEM"),
        (&pair.certificate, &broken, "no unencrypted key in PEM"),
        (&pair.certificate, &other.key, "the key does not belong to the certificate"),
    ] {
        let message = failure(&mut command(folder.path(), certificate, key));
        assert!(message.contains("tls.key") && message.contains(cause) && !message.contains(PLANTED), "{message}");
    }
    assert!(failure(Server::command().args(["--tls-cert", "tls.crt"])).contains("--tls-key"));
}
