//! Lays folders of source files over one another, hashes their content, and packs them.

use std::{
    fs,
    io::{self, Read, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, OpenOptionsExt, symlink},
    },
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, bail};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// Everything under `root` but Git's own files, in a fixed order, with its relative path.
fn entries(root: &Path) -> impl Iterator<Item = anyhow::Result<(PathBuf, DirEntry)>> {
    let walk = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.file_name() != ".git").map(move |entry| {
        let entry = entry?;
        Ok((entry.path().strip_prefix(root)?.to_owned(), entry))
    })
}

/// Makes the folder `relative` under `root`. It never follows a link, which an earlier source may have aimed anywhere.
pub(crate) fn make_folder(root: &Path, relative: &Path) -> anyhow::Result<PathBuf> {
    let mut path = root.to_owned();
    for component in relative.components() {
        match component {
            Component::CurDir => continue,
            Component::Normal(name) => path.push(name),
            _ => bail!("{} would leave the working directory", relative.display()),
        }
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {}
            Ok(_) => bail!("{} is a file or a link, where a folder is needed", path.strip_prefix(root)?.display()),
            Err(_) => fs::create_dir(&path)?,
        }
    }
    Ok(path)
}

/// Clears the place for the file `relative` under `root`.
pub(crate) fn make_room(root: &Path, relative: &Path) -> anyhow::Result<PathBuf> {
    let name = relative.file_name().with_context(|| format!("{} is not a file's name", relative.display()))?;
    let path = make_folder(root, relative.parent().unwrap_or(Path::new("")))?.join(name);
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => bail!("{} is a folder, where a file is needed", relative.display()),
        Ok(_) => fs::remove_file(&path)?,
        Err(_) => {}
    }
    Ok(path)
}

pub fn write(root: &Path, relative: impl AsRef<Path>, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    Ok(fs::write(make_room(root, relative.as_ref())?, content)?)
}

/// Writes an empty file that nobody may open, in the place of one that has not been fetched.
pub(crate) fn write_placeholder(root: &Path, relative: &Path) -> anyhow::Result<()> {
    fs::File::options().write(true).create_new(true).mode(0o000).open(make_room(root, relative)?)?;
    Ok(())
}

pub(crate) fn is_placeholder(path: &Path) -> bool {
    const ALL_RIGHTS: u32 = 0o777;
    path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0 && found.mode() & ALL_RIGHTS == 0)
}

/// Copies the files of `layer` into the folder `into` under `root`, over any that are there.
pub(crate) fn lay_over(layer: &Path, root: &Path, into: &Path) -> anyhow::Result<()> {
    for entry in entries(layer) {
        let (relative, entry) = entry?;
        let (kind, relative) = (entry.file_type(), into.join(relative));
        if kind.is_dir() {
            make_folder(root, &relative)?;
        } else if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, make_room(root, &relative)?)?;
        } else {
            fs::copy(entry.path(), make_room(root, &relative)?)?;
        }
    }
    Ok(())
}

/// `path` with its links resolved, if it exists and is under `root`.
pub(crate) fn resolve(root: &Path, path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().filter(|real| real.starts_with(root))
}

pub(crate) fn hash(root: &Path) -> anyhow::Result<String> {
    let mut hasher = Sha256::new();
    for entry in entries(root) {
        let (relative, entry) = entry?;
        let content = match entry.file_type() {
            kind if kind.is_symlink() => fs::read_link(entry.path())?.as_os_str().as_bytes().to_vec(),
            kind if kind.is_file() => fs::read(entry.path())?,
            _ => continue,
        };
        hasher.update(relative.as_os_str().as_bytes());
        hasher.update([0]);
        hasher.update(Sha256::digest(content));
    }
    Ok(format!("sha256:{}", hex::encode(hasher.finalize())))
}

/// A gzipped tar of `root`, the same for the same files; or nothing if it would pass `limit` bytes.
pub(crate) fn pack(root: &Path, limit: usize) -> anyhow::Result<Option<Vec<u8>>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.follow_symlinks(false);
    for entry in entries(root) {
        let (relative, entry) = entry?;
        if is_placeholder(entry.path()) {
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o000);
            header.set_size(0);
            archive.append_data(&mut header, relative, io::empty())?;
        } else {
            archive.append_path_with_name(entry.path(), relative)?;
        }
        if archive.get_ref().get_ref().len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(archive.into_inner()?.finish()?).filter(|packed| packed.len() <= limit))
}

pub(crate) fn unpack(packed: &[u8], root: &Path) -> io::Result<()> {
    tar::Archive::new(GzDecoder::new(packed)).unpack(root)
}

pub fn gzip(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    encoder.finish()
}

pub fn gunzip(bytes: &[u8]) -> io::Result<String> {
    let mut text = String::new();
    GzDecoder::new(bytes).read_to_string(&mut text).map(|_| text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_written_outside_the_root_even_through_a_link() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(outside.path().join("kept"), "old").unwrap();
        symlink(outside.path(), root.path().join("folder")).unwrap();
        symlink(outside.path().join("kept"), root.path().join("file")).unwrap();

        for escaping in ["../x", "/x", "a/../../x", "folder/x"] {
            assert!(write(root.path(), escaping, "new").is_err(), "{escaping}");
        }
        assert_eq!(resolve(root.path(), &root.path().join("folder")), None);
        write(root.path(), "file", "new").unwrap();
        assert_eq!(fs::read_to_string(outside.path().join("kept")).unwrap(), "old");
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_packed_tree_comes_back_whole_or_not_at_all() {
        let (root, copy) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        write(root.path(), "a/main.tf", "content").unwrap();
        symlink("a/main.tf", root.path().join("link")).unwrap();
        let packed = pack(root.path(), 1000).unwrap().unwrap();
        unpack(&packed, copy.path()).unwrap();
        assert_eq!(hash(copy.path()).unwrap(), hash(root.path()).unwrap());
        assert_eq!(pack(root.path(), packed.len() - 1).unwrap(), None);

        write(copy.path(), "a/main.tf", "other").unwrap();
        assert_ne!(hash(copy.path()).unwrap(), hash(root.path()).unwrap());

        write_placeholder(root.path(), Path::new("b/unfetched")).unwrap();
        unpack(&pack(root.path(), 1000).unwrap().unwrap(), copy.path()).unwrap();
        assert!(is_placeholder(&copy.path().join("b/unfetched")));
    }
}
