//! A GitHub App as the bot.

use std::{
    io::Write,
    process::{Command, Stdio},
    sync::LazyLock,
};

use jiff::SignedDuration;
use ring::signature::RsaKeyPair;
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::json;
use terrace_core::{api::repository::ForgeKind::GitHub, watcher::forge::Forge};
use terrace_forge::Client;

use crate::{
    fakes::{
        Fake,
        world::{APP, App, BOT},
    },
    support::{MARKER, assert_says, programs::install, server::Reply},
};

struct Key {
    pkcs1: String,
    pkcs8: String,
}

/// It is made anew, so that the repository holds no private key.
static KEY: LazyLock<Option<Key>> = LazyLock::new(|| {
    let program = install("the tests of GitHub Apps", "tests/conda-program", &["openssl", "openssl"])?;
    let openssl = |arguments: &[&str], input: &str| {
        let mut child =
            Command::new(&program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    };
    let pkcs1 = openssl(&["genrsa", "-traditional", "2048"], "");
    assert!(pkcs1.starts_with("-----BEGIN RSA "));
    Some(Key { pkcs8: openssl(&["pkey"], &pkcs1), pkcs1 })
});

async fn installed() -> Option<(Fake, Client, &'static Key)> {
    let key = KEY.as_ref()?;
    let der = PrivatePkcs8KeyDer::from_pem_slice(key.pkcs8.as_bytes()).unwrap();
    let public_key = RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).unwrap().public().as_ref().into();
    let fake = Fake::start(GitHub).await;
    let lifetime = SignedDuration::from_hours(1);
    fake.world().app = App { public_key, installation: Some(5), lifetime, ..App::default() };
    fake.world().open(1);
    let client = Client::new(&fake.access(&[("appId", "42"), ("privateKey", &key.pkcs1)])).unwrap();
    Some((fake, client, key))
}

#[tokio::test]
async fn an_app_keeps_one_narrow_token_and_knows_its_comments() {
    let Some((fake, client, _)) = installed().await else { return };
    fake.world().say(BOT, MARKER);
    fake.world().review(APP, "APPROVED");
    let ours = client.create_comment(1, MARKER).await.unwrap();
    assert_eq!(client.find_comment(1, MARKER).await.unwrap(), Some(ours));
    assert_eq!(client.reviews(1).await.unwrap(), []);

    assert_eq!((fake.server.count("POST", "/access_tokens"), fake.server.count("GET", "/app")), (1, 1));
    let permissions = json!({"metadata": "read", "pull_requests": "write", "statuses": "write"});
    assert_eq!(fake.server.exchanges()[1].0.body, json!({"repositories": ["infra"], "permissions": permissions}));
}

#[tokio::test]
async fn keys_and_ids_work_as_people_save_them() {
    let Some((fake, _, key)) = installed().await else { return };
    for (id, pem) in [("\u{feff}42\r\n", &key.pkcs1), ("Iv1.abc\n", &key.pkcs8)] {
        let pem = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
        let secret = [("appId", id), ("privateKey", &pem), ("installationId", "5\n"), ("token", "")];
        assert_eq!(Client::new(&fake.access(&secret)).unwrap().open_pull_requests().await.unwrap().len(), 1);
    }
    assert_eq!(fake.server.count("GET", "/installation"), 0);
}

#[tokio::test]
async fn a_token_is_replaced_before_it_expires() {
    let Some((fake, client, _)) = installed().await else { return };
    fake.world().app.lifetime = SignedDuration::from_mins(4);
    client.open_pull_requests().await.unwrap();
    client.open_pull_requests().await.unwrap();
    assert_eq!(fake.server.count("POST", "/access_tokens"), 2);
}

#[tokio::test]
async fn a_refused_token_is_replaced_once_but_no_comment_is_sent_twice() {
    let Some((fake, client, _)) = installed().await else { return };
    client.open_pull_requests().await.unwrap();
    // The App is installed again.
    fake.world().app.tokens.clear();
    fake.world().app.installation = Some(6);
    assert_eq!(client.open_pull_requests().await.unwrap().len(), 1);

    fake.world().app.tokens.clear();
    assert!(client.create_comment(1, MARKER).await.is_err());
    assert_eq!(fake.server.count("POST", "/comments"), 1);
    client.create_comment(1, MARKER).await.unwrap();

    fake.server.interfere(|it| it.url.path().ends_with("/pulls/1").then(|| Reply::refusal(401, "Bad credentials")));
    assert_says(&client.pull_request(1).await.unwrap_err().message, "HTTP 401");
    assert_eq!(fake.server.count("GET", "/pulls/1"), 2);
}

#[tokio::test]
async fn what_is_wrong_with_an_app_is_named() {
    let Some((fake, client, _)) = installed().await else { return };
    let complaint = async || client.pull_request(1).await.unwrap_err().message;
    fake.world().app.lacks_rights = true;
    assert_says(&complaint().await, "write access to Pull requests and Commit statuses");
    fake.world().app.installation = None;
    assert_says(&complaint().await, "the App is not installed there");
    fake.world().app.public_key.clear();
    assert_says(&complaint().await, "refuses appId and privateKey in the Secret the-bot");
}
