//! The Secret as people fill it, rightly and wrongly.

use std::sync::Arc;

use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use terrace_core::{
    api::repository::ForgeKind::{GitHub, GitLab, Gitea},
    watcher::forge::Forge,
};
use terrace_forge::Client;

use crate::{
    fakes::{Fake, world::TOKEN},
    support::{access, assert_says},
};

#[tokio::test]
async fn a_token_works_as_an_editor_saves_it_and_a_wrong_one_is_named() {
    for kind in [GitHub, GitLab] {
        let fake = Fake::start(kind).await;
        let list = async |token: &str| Client::new(&fake.access(&[("token", token)]))?.open_pull_requests().await;
        assert_eq!(list(&format!("{TOKEN}\n")).await, Ok(vec![]));
        assert_eq!(list(&format!("\u{feff}{TOKEN}\r\n")).await, Ok(vec![]));
        assert_says(&list("expired").await.unwrap_err().message, "the Secret the-bot is wrong, expired or revoked");
    }
}

#[test]
fn a_secret_that_cannot_work_is_refused_without_being_shown() {
    for (kind, secret, words) in [
        (Gitea, &[][..], "token of the Secret the-bot must hold the bot's token."),
        (GitLab, &[("appId", "1"), ("privateKey", "hunter2")], "must hold the bot's token."),
        (GitHub, &[("token", "\n")], "or else appId and privateKey"),
        (GitHub, &[("token", "hunter2\nhunter2")], "one token and nothing else"),
        (GitHub, &[("token", "hunter2"), ("appId", "1")], "token of the Secret the-bot must be left out"),
        (GitHub, &[("privateKey", "hunter2")], "The key appId"),
        (GitHub, &[("appId", "1"), ("privateKey", "hunter2")], "RSA key in PEM"),
        (Gitea, &[("token", "hunter2"), ("ca.crt", "hunter2")], "ca.crt of the Secret the-bot must hold certificates"),
    ] {
        let message = Client::new(&access(kind, "https://git.invalid/a/b", secret)).err().unwrap().message;
        assert_says(&message, words);
        assert!(!message.contains("hunter2"));
    }
}

#[tokio::test]
async fn a_private_authority_is_trusted_only_if_the_secret_has_it() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[expect(deprecated, reason = "the rest of Terrace uses ring too")]
    let tls = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key.into());
    let fake = Fake::start_with(GitLab, Some(Arc::new(tls.unwrap()).into())).await;
    assert_says(&fake.client().open_pull_requests().await.unwrap_err().message, "ca.crt can add an authority");

    let pem = format!("\u{feff}{}", made.cert.pem().replace('\n', "\r\n"));
    let client = Client::new(&fake.access(&[("token", TOKEN), ("ca.crt", &pem)])).unwrap();
    assert_eq!(client.open_pull_requests().await, Ok(vec![]));
}
