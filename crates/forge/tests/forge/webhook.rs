//! The listener for webhooks. The signatures are the examples of GitHub's documentation and of Standard Webhooks.

use std::{sync::Arc, time::Duration};

use hmac::{Hmac, KeyInit, Mac};
use reqwest::Method;
use sha2::Sha256;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{Notify, watch},
};

const SECRET: &str = "It's a Secret to Everybody";
const BODY: &str = "Hello, World!";
const SIGNATURE: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

pub struct Listener {
    pub address: String,
    pub hurry: Arc<Notify>,
    secret: watch::Sender<Vec<u8>>,
    client: reqwest::Client,
}

impl Listener {
    pub async fn start(secret: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let (hurry, secret) = (Arc::new(Notify::new()), watch::Sender::new(secret.into()));
        tokio::spawn(terrace_forge::webhook::serve(listener, secret.subscribe(), hurry.clone()));
        Self { address, hurry, secret, client: terrace_https::client(Vec::new(), Duration::from_mins(1)).unwrap() }
    }

    /// The status, or 0 if the connection was cut. It also checks that only a 202 hurries.
    async fn send(&self, method: Method, headers: &[(&str, &str)], body: &str) -> u16 {
        let mut request = self.client.request(method, format!("http://{}/any/path", self.address));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let status = request.body(body.to_string()).send().await.map_or(0, |response| response.status().as_u16());
        assert_eq!(std::pin::pin!(self.hurry.notified()).enable(), status == 202);
        status
    }

    async fn post(&self, headers: &[(&str, &str)], body: &str) -> u16 {
        self.send(Method::POST, headers, body).await
    }
}

fn sign(secret: &str, body: &str) -> String {
    hex::encode(Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(body).finalize().into_bytes())
}

#[tokio::test]
async fn each_forges_proof_passes_only_with_the_present_secret() {
    let listener = Listener::start("").await;
    for proof in [
        ("X-Hub-Signature-256", format!("sha256={SIGNATURE}").as_str()),
        ("X-Gitea-Signature", SIGNATURE),
        ("X-Forgejo-Signature", SIGNATURE),
        ("X-Gitlab-Token", SECRET),
    ] {
        listener.secret.send_replace(format!("\u{feff}{SECRET}\r\n").into());
        assert_eq!(listener.post(&[proof], BODY).await, 202);
        assert_eq!(listener.send(Method::PUT, &[proof], "").await, 405);
        assert_eq!(listener.post(&[(proof.0, &proof.1[..proof.1.len() - 2])], BODY).await, 401);
        assert_eq!(listener.post(&[(proof.0, "")], BODY).await, 401);
        listener.secret.send_replace("another".into());
        assert_eq!(listener.post(&[proof], BODY).await, 401);
    }
    assert_eq!(listener.post(&[], BODY).await, 401);
    assert_eq!(listener.post(&[("X-Gitea-Signature", &sign("another", BODY))], "changed").await, 401);
}

#[tokio::test]
async fn a_standard_signature_covers_the_id_the_time_and_the_body() {
    let listener = Listener::start("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw\n").await;
    let post = async |id, time, body| {
        let signatures = "v1,b2xk v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
        listener.post(&[("webhook-id", id), ("webhook-timestamp", time), ("webhook-signature", signatures)], body).await
    };
    let (id, time, body) = ("msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", r#"{"test": 2432232314}"#);
    assert_eq!(post(id, time, body).await, 202);
    assert_eq!([post("msg_2", time, body).await, post(id, "1", body).await, post(id, time, "{}").await], [401; 3]);
}

#[tokio::test]
async fn an_empty_secret_accepts_nothing() {
    for secret in ["", "\n"] {
        let listener = Listener::start(secret).await;
        for proof in [("X-Gitlab-Token", ""), ("X-Gitea-Signature", &sign("", BODY))] {
            assert_eq!(listener.post(&[proof], BODY).await, 401);
        }
    }
}

#[tokio::test]
async fn a_payload_may_be_as_large_as_githubs_and_no_larger() {
    let listener = Listener::start(SECRET).await;
    for (size, passes) in [(25 << 20, true), ((25 << 20) + 1, false)] {
        let body = "x".repeat(size);
        assert_eq!(listener.post(&[("X-Gitea-Signature", &sign(SECRET, &body))], &body).await == 202, passes);
    }
}

#[tokio::test]
async fn senders_that_stall_hold_their_places_only_for_a_while() {
    let listener = Listener::start(SECRET).await;
    let mut stalled = Vec::new();
    for _ in 0..64 {
        stalled.push(TcpStream::connect(&listener.address).await.unwrap());
    }
    stalled[0].write_all(b"POST / HTTP/1.1\r\n").await.unwrap();
    assert_eq!(listener.post(&[("X-Gitlab-Token", SECRET)], BODY).await, 202);
    // That one was let in only when a place became free.
    assert!(stalled.iter().any(|stream| matches!(stream.try_read(&mut [0]), Ok(0))));
    assert_eq!(stalled[0].read(&mut [0]).await.unwrap(), 0);
}
