//! The kubeconfigs that kubectl takes, against servers on loopback.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    sync::mpsc::{self, Receiver},
    thread,
};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use crate::{
    Desk,
    https::{Server, respond},
};

const ASK: &str = "terrace history release/shop";
/// What that says once the API server has answered.
const ANSWERED: &str = "there is no Release shop in team";

/// From `openssl x509 -req` with no extensions, which is how some installers issue an administrator's.
const VERSION_1: &str = "\
-----BEGIN CERTIFICATE-----
MIIBGzCBwwIUPzbd5GoY1JZZMnJDjOEcLwOz5QwwCgYIKoZIzj0EAwIwEDEOMAwG
A1UEAwwFYWRtaW4wIBcNMjYxMjMwMDMxNjQxWhgPMjEyNjEyMDYwMzE2NDFaMBAx
DjAMBgNVBAMMBWFkbWluMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEcFfucFE+
lJWdtQaCU7TQPoBPpQNaflVbVKnvDGInWZgNi5frZvspz+WwqeQAIHBvb+jd5Vdr
gLBc9Q/W8BA3ozAKBggqhkjOPQQDAgNHADBEAiBoeYnZmIk1Q2m7N6MxxkCX2feQ
/IVIW8w/1c6xCUimWAIgW/WElWt4RduTUfeDAOlK/LzZmZr16GCSpsjzZh2ICIM=
-----END CERTIFICATE-----
";

/// An API server that holds nothing.
fn api_server() -> Server {
    let status = json!({"kind": "Status", "status": "Failure", "reason": "NotFound", "message": "none", "code": 404});
    Server::start_at("127.0.0.1", move |_| respond(404, &status))
}

fn kubeconfig(server: &Server, user: &Value) -> Value {
    let authority = BASE64_STANDARD.encode(&server.certificate);
    let cluster = json!({"server": format!("https://{}", server.host), "certificate-authority-data": authority});
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "team"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    })
}

#[test]
fn a_list_may_have_files_that_are_missing_or_empty_or_have_no_current_context() {
    let (desk, server) = (Desk::new(), api_server());
    desk.write("real", kubeconfig(&server, &json!({"token": "word"})).to_string()).write("empty", "");
    // This is what `kubectl config` writes into a new file.
    desk.write(
        "blank",
        "apiVersion: v1\nclusters: null\ncontexts: null\ncurrent-context: \"\"\nkind: Config\nusers: null\n",
    );
    for list in ["absent:real", "real:no/such/folder", ":empty::real", "blank:real"] {
        desk.run(&format!("KUBECONFIG={list} {ASK}")).says(1, ANSWERED);
    }
}

#[test]
fn a_file_that_is_broken_or_named_alone_is_not_passed_over_for_another_cluster() {
    let (desk, server) = (Desk::new(), api_server());
    desk.write(".kube/config", kubeconfig(&server, &json!({"token": "word"})).to_string()).write("broken", "users: [");
    for line in [
        format!("KUBECONFIG=absent:gone {ASK}"),
        format!("KUBECONFIG=broken:.kube/config {ASK}"),
        format!("KUBECONFIG=.kube/config {ASK} --kubeconfig absent"),
    ] {
        desk.run(&line).says(1, "cannot read the kubeconfig");
    }
    assert!(server.requests().is_empty());
    desk.run(&format!("KUBECONFIG= {ASK}")).says(1, ANSWERED);
}

#[test]
fn a_client_certificate_of_version_1_is_named_as_the_cause() {
    let (desk, server) = (Desk::new(), api_server());
    let pair = rcgen::generate_simple_self_signed(["admin".into()]).unwrap();
    let user = json!({"client-certificate": "user.crt", "client-key": "user.key"});
    desk.write(".kube/config", kubeconfig(&server, &user).to_string());
    desk.write(".kube/user.key", pair.signing_key.serialize_pem());
    desk.write(".kube/user.crt", VERSION_1).run(ASK).says(1, "its client certificate is of X.509 version 1");
    desk.write(".kube/user.crt", pair.cert.pem()).run(ASK).says(1, ANSWERED);
}

/// Starts a SOCKS5 proxy that connects every client to `target`, and reports the host that each asked for.
fn socks_proxy(target: String) -> (SocketAddr, Receiver<String>) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let (address, (report, asked)) = (listener.local_addr().unwrap(), mpsc::channel());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let take = |count: u8| {
                let mut bytes = vec![0; count.into()];
                (&client).read_exact(&mut bytes).unwrap();
                bytes
            };
            // The client lists its ways to sign in, and the proxy asks for none.
            take(take(2)[1]);
            (&client).write_all(&[5, 0]).unwrap();
            assert_eq!(take(4), [5, 1, 0, 3], "a connection to a host by name");
            report.send(String::from_utf8(take(take(1)[0])).unwrap()).unwrap();
            take(2);
            (&client).write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (address, asked)
}

#[test]
fn a_socks5_proxy_leads_to_a_server_that_only_it_knows() {
    let (desk, server) = (Desk::new(), api_server());
    let (proxy, asked) = socks_proxy(server.host.clone());
    let mut config = kubeconfig(&server, &json!({"token": "word"}));
    let cluster = &mut config["clusters"][0]["cluster"];
    cluster["server"] = json!("https://private.test");
    cluster["tls-server-name"] = json!("127.0.0.1");
    cluster["proxy-url"] = json!(format!("socks5://{proxy}"));
    desk.write(".kube/config", config.to_string()).run(ASK).says(1, ANSWERED);
    assert_eq!(asked.try_recv().unwrap(), "private.test");
}

#[test]
fn an_oidc_token_is_refreshed_only_once_it_has_expired() {
    let token = |expiry: u64| format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()));
    let (expired, valid, fresh) = (token(1), token(32_000_000_000), token(32_000_000_001));
    let answer = json!({"id_token": fresh});
    let issuer = Server::start_at("127.0.0.1", move |request| match request.path.as_str() {
        "/token" if request.body.contains("refresh_token=again") => respond(200, &answer),
        "/token" => respond(400, "{}"),
        _ => respond(200, json!({"token_endpoint": format!("https://{}/token", request.host)})),
    });
    for (stored, sent) in [(&valid, &valid), (&expired, &fresh)] {
        let (desk, server) = (Desk::new(), api_server());
        let user = json!({"auth-provider": {"name": "oidc", "config": {
            "idp-issuer-url": format!("https://{}", issuer.host), "client-id": "cli", "client-secret": "word",
            "id-token": stored, "refresh-token": "again",
        }}});
        desk.write(".kube/config", kubeconfig(&server, &user).to_string()).write("issuer.crt", &issuer.certificate);
        desk.run(&format!("SSL_CERT_FILE=issuer.crt {ASK}")).says(1, ANSWERED);
        assert_eq!(server.requests()[0].authorization, format!("Bearer {sent}"));
    }
}
