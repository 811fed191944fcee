//! The commands that need no cluster, run as a user runs them.

#![allow(clippy::unwrap_used, clippy::panic)]

mod awkward;
#[path = "../e2e/support/https.rs"]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod https;
mod import;
mod kubeconfigs;
mod limits;
mod manifests;
#[path = "../packaging/programs.rs"]
#[allow(dead_code, reason = "the tests of packaging use the rest")]
mod programs;
mod render;
mod requests;
mod text;

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

/// A scratch folder, in which the project's `examples`, `fixtures` and `tests` are at hand.
struct Desk(TempDir);

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        for name in ["examples", "fixtures", "tests"] {
            std::os::unix::fs::symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join(name), desk.0.path().join(name))
                .unwrap();
        }
        desk
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Runs a line of shell, with the binaries on the PATH.
    fn run(&self, line: &str) -> Ran {
        let binaries = Path::new(env!("CARGO_BIN_EXE_terrace")).parent().unwrap();
        let mut command = Command::new("/bin/sh");
        command.env_clear().env("PATH", format!("{}:/usr/bin:/bin", binaries.display())).env("HOME", self.0.path());
        let Output { status, stdout, stderr } = command.args(["-c", line]).current_dir(self.0.path()).output().unwrap();
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let steers = |c: char| (c.is_control() && c != '\n' && c != '\t') || "\u{200f}\u{2028}\u{202e}".contains(c);
        assert!(!out.contains(steers) && !err.contains(steers), "{out:?} {err:?}");
        Ran { code: status.code().unwrap(), out, err }
    }
}

impl Ran {
    #[track_caller]
    fn says(self, code: i32, words: &str) -> Self {
        assert!(
            self.code == code && (self.out.contains(words) || self.err.contains(words)),
            "{}\n{}{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    fn json(self) -> Value {
        serde_json::from_str(&self.says(0, "").out).unwrap()
    }
}

#[test]
fn it_has_kubectls_habits() {
    let desk = Desk::new();
    desk.run("kubectl-terrace --help").says(0, "Usage: kubectl terrace");
    desk.run("terrace completion bash > script && bash -n script && cat script").says(0, "check-plan");
    desk.run("terrace no-such-command").says(2, "unrecognized subcommand");
    desk.run("terrace history release/shop").says(1, "Set KUBECONFIG or --kubeconfig");
    desk.run("terrace -n prod validate - < examples/hello.yaml").says(0, "1 object checked");
}
