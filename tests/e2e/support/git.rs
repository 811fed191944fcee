//! Git repositories that the node serves over HTTPS and SSH. Tests share the servers, so each names its own repositories.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use super::{Space, Value, json, run};

pub const HOST: &str = "10.96.0.1:8443";

/// The folder of `tests/cluster/source-servers`, which are started when it is first used.
pub static SERVED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(std::env::var("CLUSTER_DIR").unwrap()).join("served");
    run("source-servers", &[folder.to_str().unwrap()]);
    folder
});

pub fn served(file: &str) -> String {
    fs::read_to_string(SERVED.join(file)).unwrap()
}

pub fn write_files(folder: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
}

/// Commits `files` to the branch `main` of a served repository, and returns the commit. Other files stay.
pub fn commit(repository: &str, files: &[(&str, &str)]) -> String {
    commit_to(repository, "main", files)
}

/// The same for another branch. The next commit to `main` follows this one, and so merges it.
pub fn commit_to(repository: &str, branch: &str, files: &[(&str, &str)]) -> String {
    let (bare, work) = (SERVED.join(format!("git/{repository}.git")), SERVED.join(format!("work/{repository}")));
    let (bare, folder) = (bare.to_str().unwrap(), work.to_str().unwrap());
    run("git", &["init", "--bare", "--initial-branch=main", bare]);
    run("git", &["init", "--initial-branch=main", folder]);
    write_files(&work, files);
    let git = |arguments: &[&str]| {
        run("git", &[&["-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"], arguments].concat())
    };
    git(&["add", "."]);
    git(&["commit", "--message", "Change"]);
    git(&["push", bare, &format!("main:refs/heads/{branch}")]);
    git(&["rev-parse", "HEAD"]).trim().into()
}

/// A spec that tracks `main` of a served repository. This also makes the Secret `https`, which it needs.
pub fn tracking(space: &Space, repository: &str) -> Value {
    let values = json!({"username": "terrace", "password": served("password"), "token": served("token"), "ca.crt": served("ca.crt")});
    space.secret("https", values);
    json!({
        "sources": [{"git": {"url": format!("https://{HOST}/git/{repository}.git"), "ref": "main"}}],
        "credentials": [{"host": HOST, "secretName": "https"}],
    })
}
