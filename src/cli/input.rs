//! Reads a file as people save it.

use std::{
    fs,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, bail};

/// The text of `path`, or of standard input for `-`. A byte order mark says whether it is UTF-8 or UTF-16.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let read = if path == "-" {
        io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
        bail!("{}: line {line} is neither UTF-8 nor UTF-16 with a byte order mark", path.display());
    }
    Ok(text.into_owned())
}
