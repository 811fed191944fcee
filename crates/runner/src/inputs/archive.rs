//! Unpacks a gzipped tar that someone else made.

use std::{
    fs::OpenOptions,
    io::{self, Read},
    os::unix::fs::{OpenOptionsExt, symlink},
    path::Path,
};

use anyhow::{Context, bail, ensure};
use flate2::read::MultiGzDecoder;
use tar::{Archive, Entry, EntryType};

use crate::pod::tree;

const UNREADABLE: &str = "it is not a whole gzipped tar";

/// Writes only under `root`, and reads no more than `limit` bytes of tar. Of a file's mode, only `x` is kept.
pub(super) fn unpack(packed: impl Read, root: &Path, limit: u64) -> anyhow::Result<()> {
    let mut archive = Archive::new(MultiGzDecoder::new(packed).take(limit));
    let written = archive.entries()?.try_for_each(|entry| write(entry.context(UNREADABLE)?, root));
    ensure!(archive.into_inner().limit() > 0, "it unpacks to more than {} MiB", limit >> 20);
    written
}

fn write(mut entry: Entry<impl Read>, root: &Path) -> anyhow::Result<()> {
    let path = entry.path()?.into_owned();
    match entry.header().entry_type() {
        EntryType::Directory => drop(tree::make_folder(root, &path)?),
        EntryType::Regular => {
            let mode = if entry.header().mode()? & 0o111 == 0 { 0o644 } else { 0o755 };
            let mut file =
                OpenOptions::new().write(true).create_new(true).mode(mode).open(tree::make_room(root, &path)?)?;
            let length =
                io::copy(&mut entry, &mut file).with_context(|| format!("cannot unpack {}", path.display()))?;
            ensure!(length == entry.size(), UNREADABLE);
        }
        EntryType::Symlink => symlink(entry.link_name()?.context(UNREADABLE)?, tree::make_room(root, &path)?)?,
        // `git archive` puts the commit in one.
        EntryType::XGlobalHeader => {}
        _ => bail!("{} is not a file, a folder or a symbolic link", path.display()),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    /// Each entry has a kind, a name that is not checked, and its content or target.
    fn packed(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, name, text) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            let content = if kind.is_file() { text } else { "" };
            if kind.is_symlink() || kind.is_hard_link() {
                header.set_link_name(text).unwrap();
            }
            header.set_entry_type(*kind);
            header.set_mode(0o4500);
            header.set_size(content.len() as u64);
            header.set_cksum();
            builder.append(&header, content.as_bytes()).unwrap();
        }
        tree::gzip(&builder.into_inner().unwrap()).unwrap()
    }

    #[test]
    fn an_archive_is_unpacked_inside_its_folder_or_refused() {
        use EntryType::{Directory, Fifo, Link, Regular, Symlink};
        let outside = tempfile::tempdir().unwrap();
        let refusal = |packed: &[u8]| {
            let root = tempfile::tempdir_in(outside.path()).unwrap();
            unpack(packed, root.path(), 1 << 20).unwrap_err().to_string()
        };
        let (absolute, large) = (format!("{}/x", outside.path().display()), "x".repeat(1 << 20));
        for (entries, cause) in [
            (&[(Regular, "../x", "")][..], "would leave"),
            (&[(Regular, &absolute, "")], "would leave"),
            (&[(Symlink, "up", ".."), (Regular, "up/x", "")], "is a file or a link"),
            (&[(Link, "x", "../x")], "is not a file"),
            (&[(Fifo, "x", "")], "is not a file"),
            (&[(Regular, "x", &large)], "more than 1 MiB"),
        ] {
            let said = refusal(&packed(entries));
            assert!(said.contains(cause), "{said}");
        }
        assert_eq!(refusal(b"<html>Not an archive</html>"), UNREADABLE);
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);

        let good = packed(&[(Directory, "./", ""), (Regular, "./a/run", "text"), (Symlink, "link", "a/run")]);
        unpack(&good[..], outside.path(), 1 << 20).unwrap();
        assert_eq!(fs::read_to_string(outside.path().join("link")).unwrap(), "text");
        assert_eq!(fs::metadata(outside.path().join("a/run")).unwrap().permissions().mode() & 0o7700, 0o700);
    }
}
