//! A real Gitea on the node, which serves Git with LFS, pull requests, Helm repositories and OCI. Tests share it.

use std::{fs, path::PathBuf, process::Command, sync::LazyLock, thread, time::Duration};

use super::{Value, git::write_files, json, run, try_run, until};

pub const HOST: &str = "10.96.0.1:8445";

/// The folder of `tests/cluster/lfs-server`, which is started when it is first used.
pub static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(std::env::var("CLUSTER_DIR").unwrap()).join("lfs-server");
    run("lfs-server", &[folder.to_str().unwrap()]);
    folder
});

/// Calls it as its user. `path` begins with a slash.
pub fn call(path: &str, arguments: &[&str]) -> String {
    let (authority, url) = (SERVER.join("ca.crt"), format!("https://{HOST}{path}"));
    let own = ["-fsS", "--cacert", authority.to_str().unwrap(), "--user", "terrace:test-password", &url];
    run("curl", &[&own, arguments].concat())
}

/// A repository with a team. The users' names begin with the repository's, since tests share the server.
///
/// `author` and `reviewer` may write and `reader` may read. `bot` posts, and `clone` is what runs fetch with.
pub struct Project {
    pub name: String,
    work: PathBuf,
}

impl Project {
    pub fn new(name: &str) -> Self {
        let project = Self { name: name.into(), work: SERVER.with_file_name("work").join(name) };
        api("terrace", "POST", "/user/repos", &json!({"name": name, "private": true, "default_branch": "main"}))
            .unwrap();
        for (role, right) in
            [("author", "write"), ("reviewer", "write"), ("bot", "write"), ("reader", "read"), ("clone", "read")]
        {
            let user = project.user(role);
            let account = json!({"username": user, "email": format!("{user}@example.com"), "password": "test-password", "must_change_password": false});
            api("terrace", "POST", "/admin/users", &account).unwrap();
            api(
                "terrace",
                "PUT",
                &format!("/repos/terrace/{name}/collaborators/{user}"),
                &json!({"permission": right}),
            )
            .unwrap();
        }
        run("git", &["init", "--initial-branch=main", project.work.to_str().unwrap()]);
        project
    }

    pub fn user(&self, role: &str) -> String {
        format!("{}-{role}", self.name)
    }

    pub fn url(&self) -> String {
        format!("https://{HOST}/terrace/{}.git", self.name)
    }

    /// The keys of a Secret with a new token of this role's.
    pub fn credentials(&self, role: &str) -> Value {
        let scopes = if role == "bot" {
            json!(["write:repository", "write:issue", "read:user"])
        } else {
            json!(["read:repository"])
        };
        let (user, wish) = (self.user(role), json!({"name": format!("token-{}", fastrand::u32(..)), "scopes": scopes}));
        let made = api(&user, "POST", &format!("/users/{user}/tokens"), &wish).unwrap();
        json!({"token": made["sha1"], "ca.crt": fs::read_to_string(SERVER.join("ca.crt")).unwrap()})
    }

    pub fn try_api(&self, role: &str, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let user = if role == "owner" { "terrace".into() } else { self.user(role) };
        api(&user, method, &format!("/repos/terrace/{}{path}", self.name), body)
    }

    #[track_caller]
    pub fn api(&self, role: &str, method: &str, path: &str, body: &Value) -> Value {
        self.try_api(role, method, path, body).unwrap()
    }

    /// Runs Git in the author's clone. The remote's URL stands in for `origin`.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let url = self.url().replace("://", &format!("://{}:test-password@", self.user("author")));
        let authority = format!("http.sslCAInfo={}", SERVER.join("ca.crt").display());
        let own = [
            "-u",
            "GIT_SSL_CAINFO",
            "git",
            "-C",
            self.work.to_str().unwrap(),
            "-c",
            &authority,
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
        ];
        let words = line.split(' ').map(|word| if word == "origin" { &url } else { word });
        run("env", &own.into_iter().chain(words).collect::<Vec<_>>()).trim().into()
    }

    /// Commits to the branch that is checked out, and returns the commit. An empty text removes its file.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        write_files(&self.work, files);
        files
            .iter()
            .filter(|(_, text)| text.is_empty())
            .for_each(|(name, _)| fs::remove_file(self.work.join(name)).unwrap());
        self.git("add --all");
        self.git("commit --allow-empty --message Change");
        self.git("rev-parse HEAD")
    }

    /// Checks `branch` out as the server has it. A new one begins at `main`.
    pub fn switch(&self, branch: &str) {
        let listed = self.git("ls-remote --heads origin");
        let start = [branch, "main"]
            .into_iter()
            .find(|name| listed.lines().any(|it| it.ends_with(&format!("refs/heads/{name}"))));
        if let Some(start) = start {
            self.git(&format!("fetch origin {start}"));
            self.git(&format!("checkout -B {branch} FETCH_HEAD"));
        }
    }

    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        self.switch(branch);
        let commit = self.commit(files);
        self.git(&format!("push origin {branch}"));
        commit
    }

    /// Pushes to a new branch, and opens a pull request for it.
    pub fn open(&self, branch: &str, files: &[(&str, &str)]) -> Pull<'_> {
        self.push(branch, files);
        self.open_from("author", branch)
    }

    pub fn open_from(&self, role: &str, head: &str) -> Pull<'_> {
        // The server hears of a new branch a moment after the push.
        let made = until("the pull request", || {
            self.try_api(role, "POST", "/pulls", &json!({"head": head, "base": "main", "title": head}))
        });
        Pull { project: self, number: made["number"].as_u64().unwrap() }
    }
}

fn api(user: &str, method: &str, path: &str, body: &Value) -> Result<Value, String> {
    let mut curl = Command::new("curl");
    curl.args(["-sS", "--fail-with-body", "--cacert", SERVER.join("ca.crt").to_str().unwrap(), "-X", method]);
    curl.args(["--user", &format!("{user}:test-password"), &format!("https://{HOST}/api/v1{path}")]);
    if !body.is_null() {
        curl.args(["--json", &body.to_string()]);
    }
    let said = try_run(&mut curl, "").map_err(|cause| format!("{method} {path}: {cause}"))?;
    Ok(serde_json::from_str(&said).unwrap_or_default())
}

pub struct Pull<'a> {
    project: &'a Project,
    pub number: u64,
}

impl Pull<'_> {
    #[track_caller]
    pub fn api(&self, role: &str, method: &str, path: &str, body: &Value) -> Value {
        self.project.api(role, method, &format!("/pulls/{}{path}", self.number), body)
    }

    pub fn comments(&self) -> Vec<Value> {
        let all = self.project.api("reader", "GET", &format!("/issues/{}/comments", self.number), &Value::Null);
        all.as_array().unwrap().clone()
    }

    /// Waits until the only comment has all these words, and returns it.
    #[track_caller]
    pub fn says(&self, words: &[&str]) -> String {
        until(&format!("a comment with {words:?}"), || {
            let comments = self.comments();
            assert!(comments.len() <= 1, "{comments:#?}");
            let body = comments.first().and_then(|it| it["body"].as_str()).unwrap_or_default().to_string();
            if words.iter().all(|word| body.contains(word)) { Ok(body) } else { Err(body) }
        })
    }

    /// The statuses of its head, newest first.
    pub fn statuses(&self) -> Vec<Value> {
        let head = self.api("reader", "GET", "", &Value::Null)["head"]["sha"].as_str().unwrap().to_string();
        let mut all =
            self.project.api("reader", "GET", &format!("/statuses/{head}"), &Value::Null).as_array().unwrap().clone();
        all.sort_by_key(|status| std::cmp::Reverse(status["id"].as_u64()));
        all
    }

    #[track_caller]
    pub fn has_status(&self, state: &str, words: &str) {
        until(&format!("the status {state}: {words}"), || {
            let last = self.statuses().first().cloned().unwrap_or_default();
            let holds = last["status"] == state && last["description"].as_str().unwrap().contains(words);
            holds.then_some(()).ok_or_else(|| last.to_string())
        });
    }

    /// Returns the review's id. The forge counts whole seconds, and a review must not share one with an edit.
    pub fn approve(&self, role: &str) -> u64 {
        thread::sleep(Duration::from_millis(1100));
        let review = self.api(role, "POST", "/reviews", &json!({"event": "APPROVED"}));
        thread::sleep(Duration::from_millis(1100));
        review["id"].as_u64().unwrap()
    }

    /// The server refuses until it has checked for conflicts.
    #[track_caller]
    pub fn merge(&self, style: &str) {
        until("the merge", || {
            self.project.try_api("author", "POST", &format!("/pulls/{}/merge", self.number), &json!({"Do": style}))
        });
    }
}
