//! Given what the release stored, today's commands print all that the release's did, and exit as they did.
//!
//! That opens the rescued and the replaced state, the outputs with their index, and the plan's text.

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{
    api_server,
    compare::{assert_none, losses},
    samples,
    support::terrace,
};

#[test]
fn every_command_prints_what_it_printed() {
    let kubeconfig = NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, api_server::start()).unwrap();
    let mut found = Vec::new();
    for sample in samples::json_lines("commands.jsonl") {
        let line = sample["line"].as_str().unwrap();
        let mut command = terrace();
        // No proxy of the caller's may come between the command and the stand-in.
        command.env_clear().env("KUBECONFIG", kubeconfig.path()).current_dir(samples::path(""));
        let output = command.args(line.split(' ')).output().unwrap();
        if output.status.code().map(i64::from) != sample["code"].as_i64() {
            let said = String::from_utf8_lossy(&output.stderr);
            found.push(format!("terrace {line} gave {} and gives {}: {said}", sample["code"], output.status));
            continue;
        }
        let printed: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        found.extend(losses(&format!("terrace {line}: "), &sample["printed"], &printed));
    }
    assert_none(&found);
}
