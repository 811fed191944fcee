//! Finds the paths that a text spells out.
//!
//! [`Reach`](crate::inputs::reach::Reach) does the like for digests, and so must never change its mind. It would also
//! take in a Stack's neighbours, which costs a digest little, but here would start a run at each push to them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::inputs::reach::DELIMITERS;

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// The configuration of the module in this folder.
    Module(&'a Path),
    /// A variable's value. It may be secret, so it only ever gives a path that exists.
    Value,
    /// An argument of a command, which may be a whole script.
    Command,
}

/// The absolute paths in `text`, for a program that runs in `folder`.
pub(super) fn paths_in(text: &str, origin: Origin, folder: &Path) -> Vec<PathBuf> {
    let is_command = matches!(origin, Origin::Command);
    let is_about_paths =
        ["path.module", "path.root", "path.cwd", "fileset(", "abspath("].iter().any(|it| text.contains(it));
    let climbs = is_about_paths && text.contains("dirname(");
    let text = text.replace("%s", "%");
    let (mut paths, mut before) = (Vec::new(), "");
    for piece in text.split_inclusive(|character| DELIMITERS.contains(character)) {
        let bases = match origin {
            Origin::Module(module) if before == "path.module}" => vec![module],
            Origin::Module(module) if before != "path.root}" => vec![module, folder],
            _ => vec![folder],
        };
        before = piece;
        let whole = piece.trim_end_matches(|character| DELIMITERS.contains(character));
        let words = whole.split_whitespace().filter(|word| *word != whole && (is_command || word.contains('/')));
        // On their own, two dots are more often something to split at or to refuse than a folder.
        for path in words.chain([whole]).filter(|path| *path != ".." || is_command || is_about_paths) {
            let end = piece.chars().next_back().filter(|_| whole.ends_with(path));
            for base in &bases {
                // What follows `${path.module}` begins with a slash, as an absolute path does.
                let relative = path.trim_start_matches('/');
                add(&mut paths, base, relative, end);
                // A file that is not there yet may be one that `fileexists` or `try` waits for.
                let is_whole = !matches!(end, Some('$' | '%' | '*' | '?')) && !path.contains(' ');
                if matches!(origin, Origin::Module(_)) && is_whole && relative.starts_with("../") {
                    paths.push(base.join(relative));
                }
                if path.starts_with('/') {
                    // It may follow a folder that was computed, as in `${dirname(path.cwd)}/assets/code.zip`.
                    let above = base.ancestors().map(|above| above.join(relative));
                    paths.extend(above.filter(|path| path.is_file() || (climbs && path.exists())));
                }
            }
            if path.starts_with('/') {
                add(&mut paths, Path::new("/"), path, end);
            }
        }
    }
    paths
}

/// Adds `path` if it exists, and all that it may become if the character after its `end` says that it goes on.
fn add(paths: &mut Vec<PathBuf>, base: &Path, path: &str, end: Option<char>) {
    paths.extend(Some(base.join(path)).filter(|path| path.symlink_metadata().is_ok()));
    let Some((folder, start)) = path.rsplit_once('/') else { return };
    let folder = base.join(folder);
    match end {
        // A file that is added later may match the pattern.
        Some('*' | '?') if folder.is_dir() => paths.push(folder),
        Some('$' | '%') if !start.is_empty() => {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            paths.extend(entries.filter(|it| it.file_name().to_string_lossy().starts_with(start)).map(|it| it.path()));
        }
        _ => {}
    }
}
