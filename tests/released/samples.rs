//! Reads the samples, and checks that nobody has changed them.

use std::{fs, path::PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use walkdir::WalkDir;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/40f5b33");
/// A digest of every sample's name and content.
const SEAL: &str = "12095084571e335d6f9fddd7dcb1a0be24f6cceaea04799847afccbfdbaf9699";

pub fn path(name: &str) -> PathBuf {
    PathBuf::from(FOLDER).join(name)
}

pub fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

pub fn json_lines(name: &str) -> Vec<Value> {
    text(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn unpack(name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let archive = flate2::read::GzDecoder::new(fs::File::open(path(name)).unwrap());
    tar::Archive::new(archive).unpack(&folder).unwrap();
    folder
}

/// What the release left in its cluster.
pub fn objects() -> Vec<Value> {
    let list: Value = serde_json::from_str(&text("objects.json")).unwrap();
    list["items"].as_array().unwrap().clone()
}

pub fn object(kind: &str, name: &str) -> Value {
    objects().into_iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name).unwrap()
}

#[test]
fn no_sample_was_changed_added_or_removed() {
    let mut seal = Sha256::new();
    let entries = WalkDir::new(FOLDER).sort_by_file_name().into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let digest = hex::encode(Sha256::digest(fs::read(file.path()).unwrap()));
        seal.update(format!("{digest} {}\n", file.path().strip_prefix(FOLDER).unwrap().display()));
    }
    assert_eq!(
        hex::encode(seal.finalize()),
        SEAL,
        "The samples stand for what users have, so they are never renewed. Put them back, and mend Terrace instead."
    );
}
