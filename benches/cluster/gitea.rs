//! One repository on the test cluster's Gitea, with a clone of it.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::api::{cluster_file, run, text};

const HOST: &str = "10.96.0.1:8445";
const REPOSITORY: &str = "terrace/monorepo";

pub struct Gitea {
    authority: String,
    /// The owner's. A password would cost the server a slow hash for each request.
    token: String,
    pub clone: PathBuf,
}

impl Gitea {
    pub async fn start() -> Result<Self> {
        let folder = cluster_file("gitea")?;
        run("lfs-server", &[&folder.to_string_lossy()], "").await?;
        let authority = folder.join("ca.crt").to_string_lossy().into_owned();
        let mut gitea = Self { authority, token: "test-password".into(), clone: cluster_file("monorepo")? };
        gitea.token = text(&gitea.credentials(&["all"]).await?["token"]).into();
        gitea
            .call("POST", "/user/repos", &json!({"name": "monorepo", "private": true, "default_branch": "main"}))
            .await?;
        fs::create_dir(&gitea.clone)?;
        gitea.git("init --quiet --initial-branch=main").await?;
        Ok(gitea)
    }

    pub fn url() -> String {
        format!("https://{HOST}/{REPOSITORY}.git")
    }

    /// The keys of a Secret with a new token.
    pub async fn credentials(&self, scopes: &[&str]) -> Result<Value> {
        let wish = json!({"name": scopes.join(" "), "scopes": scopes});
        let made = self.call("POST", "/users/terrace/tokens", &wish).await?;
        Ok(json!({"token": made["sha1"], "ca.crt": fs::read_to_string(&self.authority)?}))
    }

    async fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let password = if path.ends_with("/tokens") { "test-password" } else { &self.token };
        let (user, url, body) =
            (format!("terrace:{password}"), format!("https://{HOST}/api/v1{path}"), body.to_string());
        let mut arguments = vec!["-fsS", "--cacert", &self.authority, "--user", &user, "-X", method, &url];
        if method != "GET" {
            arguments.extend(["--json", &body]);
        }
        Ok(serde_json::from_str(&run("curl", &arguments, "").await?).unwrap_or_default())
    }

    /// `path` follows the repository's own.
    pub async fn api(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.call(method, &format!("/repos/{REPOSITORY}{path}"), &body).await
    }

    /// The remote's URL stands in for `origin`.
    pub async fn git(&self, line: &str) -> Result<String> {
        let url = Self::url().replace("://", &format!("://terrace:{}@", self.token));
        let (authority, clone) = (format!("GIT_SSL_CAINFO={}", self.authority), self.clone.to_string_lossy());
        let own = [&authority, "git", "-C", &clone, "-c", "user.name=Bench", "-c", "user.email=bench@example.com"];
        let words = line.split(' ').map(|word| if word == "origin" { &url } else { word });
        Ok(run("env", &own.into_iter().chain(words).collect::<Vec<_>>(), "").await?.trim().into())
    }

    /// Returns the commit.
    pub async fn commit(&self, files: &[(String, String)]) -> Result<String> {
        for (name, content) in files {
            let path = self.clone.join(name);
            fs::create_dir_all(path.parent().context("a file has no folder")?)?;
            fs::write(path, content)?;
        }
        self.git("add --all").await?;
        self.git("commit --quiet --message Change").await?;
        self.git("rev-parse HEAD").await
    }

    /// The method and the path of each request that it has had from this address.
    pub fn requests_from(address: &str) -> Result<Vec<String>> {
        let log = fs::read_to_string(cluster_file("logs/gitea.log")?)?;
        let from = format!(" for {address}:");
        Ok(log
            .lines()
            .filter_map(|line| Some(line.split_once("router: completed ")?.1.split_once(&from)?.0.into()))
            .collect())
    }
}
