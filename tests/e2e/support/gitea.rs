//! A real Gitea on the node, which serves Git with LFS, Helm repositories and OCI. Tests share it.

use std::{path::PathBuf, sync::LazyLock};

use super::run;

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
