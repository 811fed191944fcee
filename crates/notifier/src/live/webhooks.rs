//! Posts messages to receivers. A URL is a credential, so it stays in this file and no error holds any part of it.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use reqwest::{
    Client,
    header::{CONTENT_TYPE, RETRY_AFTER},
};
use serde_json::Value;
use terrace_https::{AUTHORITIES, describe};
use url::Url;

use crate::decide::{
    answer::Answer,
    config::{Format, Receiver},
};

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Webhooks {
    client: Client,
    urls: PathBuf,
}

impl Webhooks {
    /// `urls` is a folder with a file for each receiver, and perhaps a `ca.crt` with more authorities to trust.
    pub fn new(urls: &Path) -> anyhow::Result<Self> {
        // No receiver can have this name, because of its dot.
        let file = urls.join(AUTHORITIES);
        let mut own = Vec::new();
        if file.exists() {
            let pem = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            own = terrace_https::certificates(&pem);
            ensure!(!own.is_empty(), "{} does not hold certificates in PEM", file.display());
        }
        Ok(Self { client: terrace_https::client(own, TIMEOUT).context("cannot set up HTTPS")?, urls: urls.into() })
    }

    /// Says what is wrong with a receiver's URL, without sending anything.
    pub fn check(&self, receiver: &Receiver) -> Result<(), String> {
        self.url(receiver).map(drop)
    }

    /// It is read for each message, so a changed Secret needs no restart.
    fn url(&self, Receiver { name, format }: &Receiver) -> Result<Url, String> {
        let file = self.urls.join(name);
        let text = fs::read_to_string(&file).map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("it has no URL: the Secret needs the key {name}, for {}", file.display()),
            _ => format!("{} cannot be read: {error}", file.display()),
        })?;
        let text = text.trim_start_matches('\u{feff}').trim();
        // The parser would quietly join two lines into one URL.
        if text.contains(char::is_whitespace) {
            return Err(format!("{} must hold one URL and nothing else", file.display()));
        }
        let mut url = Url::parse(text).map_err(|error| format!("{} holds no URL: {error}", file.display()))?;
        // A chat service's URL is its password. A receiver of CloudEvents is often a Service in the cluster.
        if url.scheme() != "https" && (url.scheme() != "http" || *format != Format::CloudEvents) {
            return Err(format!("the URL in {} must begin with https://", file.display()));
        }
        // Without this, Discord answers before it knows whether it can keep the message.
        if *format == Format::Discord {
            let others: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| key != "wait").collect();
            url.query_pairs_mut().clear().extend_pairs(others).append_pair("wait", "true");
        }
        Ok(url)
    }

    /// The answer's body is never read, since a server may repeat the URL in it.
    pub async fn post(&self, receiver: &Receiver, body: &Value) -> Answer {
        let url = match self.url(receiver) {
            Ok(url) => url,
            Err(cause) => return Answer::away(cause),
        };
        let request = self.client.post(url).header(CONTENT_TYPE, receiver.format.content_type());
        match request.body(body.to_string()).send().await {
            Ok(response) => {
                let retry_after = response.headers().get(RETRY_AFTER).and_then(|header| header.to_str().ok());
                Answer::of_http(response.status().as_u16(), retry_after, Timestamp::now())
            }
            Err(error) => Answer::away(describe(&error, TIMEOUT)),
        }
    }
}
