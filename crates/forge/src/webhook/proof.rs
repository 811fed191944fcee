//! Checks that a webhook's sender knows the secret, in any of the forges' ways, and in constant time.
//!
//! A replay passes. It can do no more than hurry a look, and most forges sign no time.

use base64::{Engine, engine::general_purpose::STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use hyper::HeaderMap;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{access::trimmed, rate_limit::header};

#[derive(Default)]
pub(super) struct Proof {
    has_token: bool,
    signatures: Vec<Signature>,
}

struct Signature {
    mac: Hmac<Sha256>,
    /// One of them must be right.
    claims: Vec<Vec<u8>>,
}

impl Proof {
    pub(super) fn new(headers: &HeaderMap, secret: &[u8]) -> Self {
        let secret = trimmed(secret);
        if secret.is_empty() {
            return Self::default();
        }
        // Comparing digests hides the secret's length too.
        let token = headers.get("x-gitlab-token").map(Sha256::digest);
        Self {
            has_token: token.is_some_and(|token| token[..].ct_eq(&Sha256::digest(secret)[..]).into()),
            signatures: [of_body(headers, secret), standard(headers, secret)].into_iter().flatten().collect(),
        }
    }

    pub(super) fn update(&mut self, data: &[u8]) {
        for signature in &mut self.signatures {
            signature.mac.update(data);
        }
    }

    pub(super) fn holds(&self) -> bool {
        let is_right = |it: &Signature| it.claims.iter().any(|claim| it.mac.clone().verify_slice(claim).is_ok());
        self.has_token || self.signatures.iter().any(is_right)
    }
}

/// GitHub, Gitea and Forgejo sign the body alone.
fn of_body(headers: &HeaderMap, secret: &[u8]) -> Option<Signature> {
    let claims = [
        header(headers, "x-hub-signature-256").and_then(|claim| claim.strip_prefix("sha256=")),
        header(headers, "x-gitea-signature"),
        header(headers, "x-forgejo-signature"),
    ];
    let claims: Vec<_> = claims.into_iter().filter_map(|claim| hex::decode(claim?).ok()).collect();
    if claims.is_empty() {
        return None;
    }
    Some(Signature { mac: Hmac::new_from_slice(secret).ok()?, claims })
}

/// GitLab signs as Standard Webhooks says, with a key that is written as `whsec_` and base64.
fn standard(headers: &HeaderMap, secret: &[u8]) -> Option<Signature> {
    let claims = header(headers, "webhook-signature")?.split(' ');
    let claims = claims.filter_map(|claim| STANDARD.decode(claim.strip_prefix("v1,")?).ok()).collect();
    let key = STANDARD.decode(secret.strip_prefix(b"whsec_").unwrap_or(secret)).ok().filter(|key| !key.is_empty())?;
    let mut mac = Hmac::new_from_slice(&key).ok()?;
    mac.update(format!("{}.{}.", header(headers, "webhook-id")?, header(headers, "webhook-timestamp")?).as_bytes());
    Some(Signature { mac, claims })
}
