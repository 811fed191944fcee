//! The programs that these tests run, installed on first use.

use std::{
    io::{Write, stderr},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub struct Program(pub PathBuf);

impl Program {
    pub fn helm() -> Option<Self> {
        Self::find("tests/conda-program", &["kubernetes-helm", "helm"])
    }

    pub fn kustomize() -> Option<Self> {
        Self::find("tests/conda-program", &["kustomize", "kustomize"])
    }

    /// The version that Argo CD's gopher-lua implements.
    pub fn lua() -> Option<Self> {
        Self::find("tests/conda-program", &["lua=5.1", "lua"])
    }

    pub fn promtool() -> Option<Self> {
        Self::find("tests/packaging/find-promtool", &[])
    }

    /// Its path is all the lines that `tests/console/find-browser` prints.
    #[allow(dead_code, reason = "only the tests of the console use it")]
    pub fn browser() -> Option<Self> {
        Self::find("tests/console/find-browser", &[])
    }

    /// A program that cannot be installed skips the test, or fails it if `NO_SKIPS` is set.
    fn find(installer: &str, arguments: &[&str]) -> Option<Self> {
        let found = Self(project(installer)).try_run(arguments).inspect_err(|cause| {
            let may_skip = std::env::var_os("NO_SKIPS").is_none_or(|value| value.is_empty());
            assert!(may_skip, "NO_SKIPS is set, and a program could not be installed: {}", cause.trim());
            let thread = std::thread::current();
            let test = thread.name().unwrap_or("A test");
            // Unlike `eprintln!`, this is shown for a test that passes.
            let notice = format!("\n******** {test} was SKIPPED: {} ********\n", cause.trim());
            stderr().write_all(notice.as_bytes()).unwrap();
        });
        Some(Self(found.ok()?.trim().into()))
    }

    /// Its output, or all that it said if it failed.
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(&self.0).args(arguments).current_dir(project("")).output().unwrap();
        let said = String::from_utf8(output.stdout).unwrap();
        if output.status.success() { Ok(said) } else { Err(said + &String::from_utf8_lossy(&output.stderr)) }
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        self.try_run(arguments).unwrap_or_else(|said| panic!("{} {arguments:?} failed:\n{said}", self.0.display()))
    }
}

/// A temporary folder, in which `terrace` is the checkout, as in the docs.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(project(""), folder.path().join("terrace")).unwrap();
        Self(folder)
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    /// Returns the file's path.
    pub fn write(&self, name: &str, content: &str) -> String {
        let path = format!("{}/{name}", self.path());
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn build(&self, kustomize: &Program, kustomization: &str) -> Vec<Value> {
        self.write("kustomization.yaml", kustomization);
        documents(&kustomize.run(&["build", self.path()]))
    }
}

/// The block of YAML on a page of the docs that holds the word.
pub fn documented_yaml(page: &str, word: &str) -> String {
    let page = read(page);
    let mut blocks = page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains(word)).unwrap().into()
}
