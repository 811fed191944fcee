//! Sets up the script that Terragrunt takes for the engine, and reads the calls that it has noted.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::pod::shell::Environment;

/// One call that Terragrunt has made.
pub(super) struct Call {
    pub folder: PathBuf,
    pub command: String,
    pub arguments: Vec<String>,
    /// Where the script has noted it.
    notes: PathBuf,
}

/// Writes the script into the empty folder `place`, and returns the variables that lead Terragrunt to it.
pub(super) fn install(place: &Path, unit: &Path, engine: &str) -> io::Result<Environment> {
    let script = place.join(engine);
    fs::write(&script, include_str!("stand-in.sh"))?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700))?;
    fs::create_dir(place.join("calls"))?;
    let variables = [
        ("TG_TF_PATH", script),
        ("TERRACE_ENGINE", engine.into()),
        ("TERRACE_UNIT", unit.into()),
        ("TERRACE_CALLS", place.join("calls")),
        ("TERRACE_ANSWERS", place.join("answers")),
    ];
    Ok(variables.map(|(name, value)| (name.into(), value.display().to_string())).into())
}

/// Has the script print `outputs` when Terragrunt asks for those of the unit in `folder`.
pub(super) fn answer(place: &Path, folder: &Path, outputs: &str) -> io::Result<()> {
    let answers = place.join("answers").join(folder.strip_prefix("/").unwrap_or(folder));
    fs::create_dir_all(&answers)?;
    fs::write(answers.join(".outputs.json"), outputs)
}

/// The calls so far, in no order.
pub(super) fn read(place: &Path) -> io::Result<Vec<Call>> {
    let mut calls = Vec::new();
    for entry in fs::read_dir(place.join("calls"))? {
        let notes = entry?.path();
        let arguments = note(&notes, "arguments");
        let mut words = arguments.split_terminator('\0').map(String::from);
        let command = words.next().unwrap_or_default();
        calls.push(Call { folder: note(&notes, "folder").into(), command, arguments: words.collect(), notes });
    }
    Ok(calls)
}

/// The script writes only the notes that apply to a call, so one that is missing counts as empty.
fn note(notes: &Path, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(notes.join(name)).unwrap_or_default()).into_owned()
}

impl Call {
    /// The folder of the unit for which it was made.
    pub(super) fn unit(&self) -> PathBuf {
        self.folder.iter().take_while(|part| *part != super::CACHE).collect()
    }

    /// The `TF_VAR_` variables of a call for the Stack's own unit.
    pub(super) fn variables(&self) -> Environment {
        let all = note(&self.notes, "environment");
        let pairs =
            all.split('\0').filter(|entry| entry.starts_with("TF_VAR_")).filter_map(|entry| entry.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// A variables file with the inputs that are null, which no variable of the environment can say. It may be empty.
    pub(super) fn null_inputs(&self) -> String {
        note(&self.notes, "nulls")
    }

    pub(super) fn stdout(&self) -> String {
        note(&self.notes, "stdout")
    }

    /// What the engine has complained of, if it has failed.
    pub(super) fn failure(&self) -> Option<String> {
        self.notes.join("failed").exists().then(|| note(&self.notes, "stderr"))
    }
}
