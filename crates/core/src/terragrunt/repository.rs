//! Finds the top of the repository that a unit is in, which `get_repo_root()` and its kin ask Git for.

use std::path::{Component, Path, PathBuf};

use crate::api::stack::Source;

/// The folder of the innermost Git or Flux source that holds `path`, or else the top of the sources.
pub fn root(sources: &[Source], path: &str) -> PathBuf {
    let repositories =
        sources.iter().filter(|source| source.git.is_some() || source.repository.is_some() || source.flux.is_some());
    let holders = repositories.map(|source| folder(&source.into)).filter(|into| folder(path).starts_with(into));
    holders.max_by_key(|into| into.components().count()).unwrap_or_default()
}

/// A folder that a spec names, in the one form that can be compared.
pub(super) fn folder(path: &str) -> PathBuf {
    Path::new(path).components().filter(|part| *part != Component::CurDir).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_that_of_the_innermost_repository() {
        let sources = r#"[
            {"git": {"url": "a"}, "into": "./live"},
            {"git": {"url": "b"}, "into": "live/vendor"},
            {"files": {}, "into": "live/prod"}
        ]"#;
        let sources: Vec<Source> = serde_json::from_str(sources).unwrap();
        for (path, expected) in [("live/prod/db", "live"), ("live/vendor/db", "live/vendor"), ("lively", "")] {
            assert_eq!(root(&sources, path), Path::new(expected));
        }
    }
}
