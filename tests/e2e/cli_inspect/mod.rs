//! The commands that only read: `status`, `watch`, `logs`, `history` and `doctor`.

pub mod doctor;
mod status;
mod watch;

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use tempfile::NamedTempFile;

use crate::support::*;

/// A command that is under way. Both of its streams are kept in files.
pub struct Running {
    child: Child,
    streams: [NamedTempFile; 2],
}

#[derive(Debug)]
pub struct Said {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Running {
    pub fn terrace(space: &Space, arguments: &[&str]) -> Self {
        Self::start(Command::new("terrace").args(arguments).args(["-n", &space.name]))
    }

    fn in_terminal(space: &Space, arguments: &str) -> Self {
        let line = format!("stty cols 200 rows 50; terrace {arguments} -n {}", space.name);
        Self::start(
            Command::new("script").args(["-qec", &line, "/dev/null"]).env("TERM", "xterm").env_remove("NO_COLOR"),
        )
    }

    fn start(command: &mut Command) -> Self {
        assert!(std::env::var_os("CLUSTER_DIR").is_some(), "these tests run only in the test cluster");
        let streams = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [out, err] = streams.each_ref().map(|file| file.reopen().unwrap());
        Self { child: command.stdin(Stdio::piped()).stdout(out).stderr(err).spawn().unwrap(), streams }
    }

    fn so_far(&self) -> [String; 2] {
        self.streams.each_ref().map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned())
    }

    #[track_caller]
    pub fn shows(&self, words: &str) {
        until(words, || Some(self.so_far().concat()).filter(|all| !all.contains(words)).map_or(Ok(()), Err));
    }

    #[track_caller]
    pub fn ends(mut self, code: i32) -> Said {
        let status = until("its end", || self.child.try_wait().unwrap().ok_or_else(|| self.so_far().concat()));
        let [out, err] = self.so_far();
        println!("{out}{err}");
        let said = Said { code: status.code().unwrap(), out, err };
        assert_eq!(said.code, code, "{said:?}");
        said
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Said {
    #[track_caller]
    pub fn with(self, phrases: &[&str]) -> Self {
        for words in phrases {
            assert!(self.out.contains(words) || self.err.contains(words), "no {words:?} in\n{}{}", self.out, self.err);
        }
        self
    }

    #[track_caller]
    pub fn without(self, words: &str) -> Self {
        assert!(!self.out.contains(words) && !self.err.contains(words), "{words:?} in\n{}{}", self.out, self.err);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// Runs a command to its end. Whatever it is, it may print no control character.
#[track_caller]
pub fn terrace(space: &Space, arguments: &[&str], code: i32) -> Said {
    let said = Running::terrace(space, arguments).ends(code);
    assert!(!said.out.chars().chain(said.err.chars()).any(|c| c.is_control() && !"\n\t".contains(c)), "{said:?}");
    said
}

/// Applying goes through YAML, which has no room for control characters.
fn create(space: &Space, object: Value) {
    space.try_kubectl(&["create", "-f", "-"], &object.to_string()).unwrap();
}

/// The flag for a kubeconfig whose user has the role `view`, in this namespace alone.
fn as_viewer(space: &Space) -> String {
    space.kubectl(&["create", "serviceaccount", "viewer"]);
    let account = format!("--serviceaccount={}:viewer", space.name);
    space.kubectl(&["create", "rolebinding", "viewer", "--clusterrole=view", &account]);
    let mut config: Value =
        serde_json::from_str(&kubectl(&["config", "view", "--minify", "--flatten", "-o", "json"])).unwrap();
    config["users"][0]["user"] = json!({"token": space.kubectl(&["create", "token", "viewer"]).trim()});
    fs::write(space.world("viewer.conf"), config.to_string()).unwrap();
    format!("--kubeconfig={}", space.world("viewer.conf").display())
}
