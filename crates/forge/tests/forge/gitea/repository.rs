//! Gives each test a repository of its own, on one Gitea that ends with the tests' process.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Child, Command, Stdio},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use terrace_core::api::repository::ForgeKind;
use terrace_forge::{Access, Client};
use tokio::sync::OnceCell;

use crate::support::{
    access,
    programs::{install, project},
    server::{Reply, Request, Server},
};

const MEMBERS: [(&str, &str); 4] = [("bot", "write"), ("writer", "write"), ("second", "write"), ("reader", "read")];

struct Gitea {
    origin: String,
    admin: String,
    bot: String,
    /// It runs for as long as its standard input is open.
    _script: Child,
}

fn http() -> reqwest::Client {
    terrace_https::client(Vec::new(), Duration::from_mins(2)).unwrap()
}

impl Gitea {
    async fn start() -> Option<Self> {
        let program = install("the tests with Gitea", "tests/conda-program", &["gitea", "gitea"])?;
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut script = Command::new(project("tests/forges/gitea-server"));
        script.args([program, address.port().to_string()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut script = script.spawn().unwrap();
        let admin = BufReader::new(script.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let mut gitea = Self { origin: format!("http://{address}"), admin, bot: String::new(), _script: script };
        let http = http();
        for (name, _) in MEMBERS {
            let email = format!("{name}@example.com");
            let user =
                json!({"username": name, "email": email, "password": "pass-word", "must_change_password": false});
            gitea.call(&http, "root", "POST /admin/users", &user).await.unwrap();
        }
        gitea.bot = gitea.token("enough", &["write:repository", "write:issue", "read:user"]).await;
        Some(gitea)
    }

    async fn token(&self, name: &str, scopes: &[&str]) -> String {
        let request =
            http().post(format!("{}/api/v1/users/bot/tokens", self.origin)).basic_auth("bot", Some("pass-word"));
        let made = send(request, &json!({"name": name, "scopes": scopes})).await.unwrap();
        made["sha1"].as_str().unwrap().into()
    }

    async fn call(&self, http: &reqwest::Client, user: &str, route: &str, body: &Value) -> Result<Value, String> {
        let (method, path) = route.split_once(' ').unwrap();
        let request = http.request(method.parse().unwrap(), format!("{}/api/v1{path}", self.origin));
        send(request.bearer_auth(&self.admin).header("sudo", user), body).await
    }
}

async fn send(request: reqwest::RequestBuilder, body: &Value) -> Result<Value, String> {
    let response = request.header("content-type", "application/json").body(body.to_string()).send().await.unwrap();
    let (status, text) = (response.status(), response.text().await.unwrap());
    if status.is_success() {
        Ok(serde_json::from_str(&text).unwrap_or_default())
    } else {
        Err(format!("{status} {text}"))
    }
}

async fn forward(http: reqwest::Client, origin: &str, request: Request) -> Reply {
    let path = request.url[url::Position::BeforePath..].strip_prefix("/forge").unwrap();
    let mut onward = http.request(request.method.parse().unwrap(), format!("{origin}{path}")).headers(request.headers);
    if !request.body.is_null() {
        onward = onward.body(request.body.to_string());
    }
    let response = onward.send().await.unwrap();
    let headers = response.headers().iter().filter(|(name, _)| *name != "transfer-encoding");
    let headers = headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().into())).collect();
    Reply { status: response.status().as_u16(), headers, body: response.text().await.unwrap() }
}

pub struct Repository {
    gitea: &'static Gitea,
    http: reqwest::Client,
    name: &'static str,
    pub proxy: Server,
}

impl Repository {
    /// It is private, and belongs to `root`.
    pub async fn create(name: &'static str) -> Option<Self> {
        static GITEA: OnceCell<Option<Gitea>> = OnceCell::const_new();
        let gitea = GITEA.get_or_init(Gitea::start).await.as_ref()?;
        let (http, onward) = (http(), http());
        let settings = json!({"name": name, "private": true, "auto_init": true, "default_branch": "main"});
        gitea.call(&http, "root", "POST /user/repos", &settings).await.unwrap();
        let proxy = Server::start(None, move |it| Box::pin(forward(onward.clone(), &gitea.origin, it))).await;
        let repository = Self { gitea, http, name, proxy };
        for (user, permission) in MEMBERS {
            repository.call("root", &format!("PUT /collaborators/{user}"), json!({"permission": permission})).await;
        }
        Some(repository)
    }

    pub fn access(&self) -> Access {
        let url = format!("{}/forge/root/{}.git", self.proxy.origin, self.name);
        access(ForgeKind::Gitea, &url, &[("token", &self.gitea.bot)])
    }

    pub fn client(&self) -> Client {
        Client::new(&self.access()).unwrap()
    }

    pub async fn token(&self, scope: &str) -> String {
        self.gitea.token(scope, &[scope]).await
    }

    /// `route` is a method and a path below that of `owner`'s repository of this name.
    pub async fn try_call(&self, owner: &str, user: &str, route: &str, body: Value) -> Result<Value, String> {
        let route = route.replacen(' ', &format!(" /repos/{owner}/{}", self.name), 1);
        self.gitea.call(&self.http, user, &route, &body).await
    }

    pub async fn call(&self, user: &str, route: &str, body: Value) -> Value {
        self.try_call("root", user, route, body).await.unwrap_or_else(|cause| panic!("{route}: {cause}"))
    }

    /// Adds a file on `branch`, which begins at `from`, and returns the commit.
    pub async fn push(&self, owner: &str, from: &str, branch: &str, file: &str) -> String {
        let body = json!({"branch": from, "new_branch": branch, "content": STANDARD.encode(file)});
        let made = self.try_call(owner, owner, &format!("POST /contents/{file}"), body).await.unwrap();
        made["commit"]["sha"].as_str().unwrap().into()
    }

    pub async fn propose(&self, user: &str, head: &str, base: &str) {
        self.call(user, "POST /pulls", json!({"head": head, "base": base, "title": "A change"})).await;
    }

    /// Opens pull request 1, and returns its commit.
    pub async fn open(&self) -> String {
        let commit = self.push("root", "main", "change", "a").await;
        self.propose("root", "change", "main").await;
        commit
    }
}

/// Gitea counts in seconds.
pub async fn next_second() {
    tokio::time::sleep(Duration::from_millis(1100)).await;
}
