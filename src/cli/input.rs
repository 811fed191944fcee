//! Reads a file as people save it.

use std::{
    fmt, fs,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, bail};
use encoding_rs::UTF_8;

/// What is wrong in a file that could be opened.
#[derive(Debug)]
pub(super) struct Flaw {
    pub file: String,
    pub line: Option<u64>,
    pub cause: String,
}

impl Flaw {
    pub(super) fn new(file: &str, cause: impl Into<String>) -> Self {
        Self { file: file.into(), line: None, cause: cause.into() }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for Flaw {}

pub(super) fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// The text of `path`, or of standard input for `-`. It is UTF-8, unless a byte order mark says UTF-16.
pub(super) fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {}", name(path)))?;
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    // No text holds a NUL, but UTF-16 without its mark is full of them, and is often valid UTF-8.
    if let Some(at) = text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        let line = text[..at].split('\n').count();
        let cause = format!("line {line} is neither UTF-8 nor UTF-16 with a byte order mark. Save the file as UTF-8");
        bail!(Flaw::new(&name(path), cause));
    }
    // Files that were joined each bring their own mark.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}
