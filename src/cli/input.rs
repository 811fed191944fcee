//! Reads a file as people save it.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, bail};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

pub fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

/// The text of `path`, or of standard input for `-`, in UTF-8 or UTF-16.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {}", name(path)))?;
    // A byte order mark wins over this guess.
    let encoding = match bytes[..] {
        [1..=127, 0, ..] => UTF_16LE,
        [0, 1..=127, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, malformed) = encoding.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        bail!("{}: line {line} is neither UTF-8 nor UTF-16", name(path));
    }
    // Files that were joined each bring their own mark.
    Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n"))
}
