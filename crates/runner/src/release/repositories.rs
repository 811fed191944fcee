//! Hands `spec.credentials` to Helm, through its files of repositories and of registries, and never through arguments.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value, json};
use terrace_core::api::stack::Credential;
use url::Url;

use crate::{
    inputs::credentials,
    pod::{cluster::Data, shell::Environment},
};

pub(super) struct Repositories<'a> {
    pub folder: &'a Path,
    pub credentials: &'a [(&'a Credential, Data)],
}

impl Repositories<'_> {
    /// The name under which [`Self::list`] gives Helm its repository number `index`.
    pub(super) fn name(index: usize) -> String {
        format!("repository-{index}")
    }

    /// Writes the registries' logins, and returns the variables that lead Helm to both files.
    pub(super) fn environment(&self) -> std::io::Result<Environment> {
        let place = |variable: &str, name: &str| (variable.to_string(), self.folder.join(name).display().to_string());
        let mut environment =
            vec![place("HELM_REPOSITORY_CONFIG", "repositories.yaml"), place("HELM_REPOSITORY_CACHE", "indexes")];
        let mut logins = Map::new();
        for (credential, data) in self.credentials {
            if let Some((user, password)) = credentials::login(data) {
                // Docker's files know its hub under this name, and Helm reads them as Docker does.
                let is_hub = ["docker.io", "registry-1.docker.io"].contains(&credential.host.as_str());
                let host = if is_hub { "https://index.docker.io/v1/" } else { &credential.host };
                logins.insert(host.into(), json!({"auth": BASE64_STANDARD.encode(format!("{user}:{password}"))}));
            }
        }
        // Otherwise a login that the user has made on a laptop still counts.
        if !logins.is_empty() {
            fs::write(self.folder.join("registries.json"), json!({"auths": logins}).to_string())?;
            environment.push(place("HELM_REGISTRY_CONFIG", "registries.json"));
        }
        Ok(environment)
    }

    /// The name of the Secret that has the credentials for a repository or a registry.
    pub(super) fn secret_for(&self, url: &str) -> Option<&str> {
        let url = url.replacen("oci://", "https://", 1);
        self.credentials.iter().find(|(it, _)| is_at(&url, &it.host)).map(|(it, _)| it.secret_name.as_str())
    }

    /// Makes these the repositories that Helm knows. Each gets the credentials of its own host, and of no other.
    pub(super) fn list(&self, urls: &[&str]) -> std::io::Result<()> {
        let entry = |(index, url): (usize, &&str)| {
            let login = self
                .credentials
                .iter()
                .filter(|(credential, _)| is_at(url, &credential.host))
                .find_map(|(_, data)| credentials::login(data));
            let (user, password) = login.unwrap_or_default();
            json!({"name": Self::name(index), "url": url, "username": user, "password": password})
        };
        let entries: Vec<Value> = urls.iter().enumerate().map(entry).collect();
        fs::write(
            self.folder.join("repositories.yaml"),
            json!({"apiVersion": "v1", "repositories": entries}).to_string(),
        )
    }
}

/// `host` has its port, unless that is the usual one.
fn is_at(url: &str, host: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let place = |url: &Url| (url.host_str().map(str::to_lowercase), url.port_or_known_default());
    Url::parse(&format!("{}://{host}", url.scheme())).is_ok_and(|named| place(&named) == place(&url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_for_one_host_and_port() {
        assert!(is_at("https://Charts.example.com/stable", "charts.example.com"));
        assert!(is_at("https://charts.example.com/stable", "charts.example.com:443"));
        assert!(!is_at("https://charts.example.com:8443", "charts.example.com"));
        assert!(!is_at("https://charts.example.com.evil.test", "charts.example.com"));
    }
}
