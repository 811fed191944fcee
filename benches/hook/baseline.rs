//! Builds the Go hook in `benches/baseline`.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};

/// Returns the program's path.
pub fn build() -> anyhow::Result<PathBuf> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/baseline");
    let found = Command::new(source.join("find-go")).stderr(Stdio::inherit()).output().context("cannot look for Go")?;
    ensure!(found.status.success(), "the baseline needs Go. Install it, or name another hook with --baseline");
    let go = String::from_utf8(found.stdout)?;

    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("baseline");
    let mut command = Command::new(go.trim());
    // Without cgo the program is static, as it would be in an image, and the same whichever Go was found.
    command.current_dir(source).env("CGO_ENABLED", "0").args(["build", "-buildvcs=false", "-o"]).arg(&program);
    ensure!(command.status().context("cannot start Go")?.success(), "the baseline did not build");
    Ok(program)
}
