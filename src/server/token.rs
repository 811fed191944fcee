//! Checks a request's bearer token against the one in a file, in constant time.

use std::path::PathBuf;

use anyhow::ensure;
use axum::http::{HeaderMap, StatusCode, header::AUTHORIZATION};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{problem::Problem, reload::Reloaded};

/// A digest, so that the time of a comparison does not show the token's length either.
#[derive(Clone)]
pub(super) struct Token([u8; 32]);

impl Token {
    pub(super) fn watch(path: PathBuf) -> anyhow::Result<Reloaded<Self>> {
        Reloaded::watch("token", vec![path], |files| Self::parse(&files[0]))
    }

    fn parse(file: &[u8]) -> anyhow::Result<Self> {
        // Metacontroller trims its copy too.
        let token = file.trim_ascii();
        ensure!(!token.is_empty(), "it is empty");
        ensure!(token.iter().all(u8::is_ascii_graphic), "it must be one word of printable ASCII");
        Ok(Self(Sha256::digest(token).into()))
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let offered = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let cause = match offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer")) {
            Some((_, token)) if Sha256::digest(token.trim())[..].ct_eq(&self.0).into() => return Ok(()),
            Some(_) => "Authorization: wrong bearer token",
            None => "Authorization: a bearer token is required",
        };
        Err(Problem::new(StatusCode::UNAUTHORIZED, cause))
    }
}
