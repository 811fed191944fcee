//! Acts as a GitHub App: signs for it, and keeps a token that is good for one repository.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use ring::{
    rand::SystemRandom,
    signature::{RSA_PKCS1_SHA256, RsaKeyPair},
};
use rustls::pki_types::{PrivateKeyDer, pem::PemObject};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use terrace_core::watcher::forge::ForgeResult;
use tokio::sync::Mutex;

use crate::{
    access::{Access, error},
    http::{Call, Http},
};

/// How long before its end a token is replaced.
const MARGIN: SignedDuration = SignedDuration::from_mins(5);

pub(crate) struct App {
    /// The App's id is a number, and its client id, which serves too, is text.
    issuer: Value,
    key: RsaKeyPair,
    installation: Option<u64>,
    token: Mutex<Option<Token>>,
}

#[derive(Deserialize)]
struct Token {
    token: String,
    expires_at: Timestamp,
}

impl App {
    pub(crate) fn new(access: &Access) -> ForgeResult<Self> {
        let text = |key| access.value(key).map(String::from_utf8_lossy);
        let id = text("appId").ok_or_else(|| access.wrong("appId", "hold the App's id"))?;
        let installation = text("installationId").map(|id| id.parse()).transpose();
        let key = match access.value("privateKey").map(PrivateKeyDer::from_pem_slice) {
            Some(Ok(PrivateKeyDer::Pkcs1(key))) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Some(Ok(PrivateKeyDer::Pkcs8(key))) => RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok(),
            _ => None,
        };
        Ok(Self {
            issuer: id.parse::<u64>().map_or_else(|_| json!(id), Value::from),
            key: key.ok_or_else(|| access.wrong("privateKey", "hold the App's RSA key in PEM, with no passphrase"))?,
            installation: installation.map_err(|_| access.wrong("installationId", "be a number, or be left out"))?,
            token: Mutex::default(),
        })
    }

    pub(crate) async fn token(&self, http: &Http) -> ForgeResult<String> {
        let mut kept = self.token.lock().await;
        if let Some(good) = kept.as_ref().filter(|it| it.expires_at > Timestamp::now() + MARGIN) {
            return Ok(good.token.clone());
        }
        Ok(kept.insert(self.new_token(http).await?).token.clone())
    }

    pub(crate) async fn forget_token(&self) {
        *self.token.lock().await = None;
    }

    /// The name under which its comments appear.
    pub(crate) async fn login(&self, http: &Http) -> ForgeResult<String> {
        #[derive(Deserialize)]
        struct Named {
            slug: String,
        }
        let app: Named = self.ask(http, &Call::get("identify the App", http.url(&["app"]))).await?;
        Ok(format!("{}[bot]", app.slug))
    }

    async fn new_token(&self, http: &Http) -> ForgeResult<Token> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        // It is looked up each time, since an App that is installed again gets a new one.
        let lookup = Call::get("find the App's installation", http.in_repository(&["installation"]));
        let id = match self.installation {
            Some(id) => id,
            None => self.ask::<Installation>(http, &lookup).await?.id,
        };
        let narrowed = json!({
            "repositories": [http.address.path.rsplit('/').next()],
            "permissions": {"metadata": "read", "pull_requests": "write", "statuses": "write"},
        });
        let url = http.url(&["app", "installations", &id.to_string(), "access_tokens"]);
        self.ask(http, &Call::write("get a token for the App", Method::POST, url, &narrowed)).await
    }

    async fn ask<T: DeserializeOwned>(&self, http: &Http, call: &Call) -> ForgeResult<T> {
        let answer = http.send(call, &self.sign()?).await?;
        let secret = &http.secret_name;
        let cause = match answer.status.as_u16() {
            _ if answer.complaint().is_none() => return http.read(call, &answer),
            401 => format!("it refuses appId and privateKey in the Secret {secret}. Check them, and the node's clock"),
            404 => format!(
                "the App is not installed there. Install it, or correct appId or installationId in the Secret {secret}"
            ),
            422 => {
                "the installation must cover this repository, with write access to Pull requests and Commit statuses"
                    .into()
            }
            _ => return http.read(call, &answer),
        };
        Err(http.failure(call, &cause))
    }

    /// GitHub takes one that ends within ten minutes. A minute on each side allows for a clock that is off.
    fn sign(&self) -> ForgeResult<String> {
        let now = Timestamp::now().as_second();
        let parts =
            [json!({"alg": "RS256", "typ": "JWT"}), json!({"iss": self.issuer, "iat": now - 60, "exp": now + 540})];
        let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), signed.as_bytes(), &mut signature)
            .map_err(|_| error("Cannot sign with the App's privateKey. Make a new one.".into()))?;
        Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature)))
    }
}
