//! Finds a file that the spec names, such as one with variables or a backend's settings.

use std::path::{Path, PathBuf};

use terrace_core::{
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
};

use super::lfs;
use crate::pod::tree;

/// It lies beside the root module in `folder`, or else is named from the top of the sources.
pub(crate) fn find_file(folder: &Path, name: &str) -> Attempt<PathBuf> {
    let root = Path::new(WORK_DIR);
    let found =
        [folder, root].into_iter().find_map(|base| tree::resolve(root, &base.join(name)).filter(|path| path.is_file()));
    let found = found.ok_or_else(|| Ending::invalid(format!("there is no file {name} among the sources")))?;
    lfs::refuse_pointer(&found)?;
    Ok(found)
}
