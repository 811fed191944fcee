//! Compares and shortens lists of relative paths. A path stands for all that lies in it, and `""` for everything.

use std::collections::{BTreeMap, BTreeSet};

/// Whether either is the other or lies in it, by whole names.
pub fn overlap(one: &str, other: &str) -> bool {
    holds(one, other) || holds(other, one)
}

fn holds(folder: &str, path: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// At most `most` paths that cover all of `paths`, sorted, of which none lies in another.
///
/// Where there are too many, folders take the place of what is in them: the deepest first, and of those the most
/// crowded. A folder with a single entry never does, since that would save nothing. The least answer is `[""]`.
pub fn covering(paths: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let all: BTreeSet<String> = paths.into_iter().collect();
    let mut kept = outermost(all.iter().map(String::as_str).collect());
    let mut excess = kept.len().saturating_sub(most);
    // Each place at the current depth, with the number of entries that it stands for or holds.
    let mut places: Vec<(&str, usize)> = Vec::new();
    let mut by_depth: Vec<Vec<&str>> = Vec::new();
    for path in kept.iter().filter(|path| !path.is_empty()) {
        let depth = path.matches('/').count();
        by_depth.resize(by_depth.len().max(depth + 1), Vec::new());
        by_depth[depth].push(path);
    }
    while excess > 0
        && let Some(entries) = by_depth.pop()
    {
        let mut folders: BTreeMap<&str, usize> = BTreeMap::new();
        for path in entries.into_iter().chain(places.iter().map(|(path, _)| *path)) {
            *folders.entry(parent(path)).or_default() += 1;
        }
        places = folders.into_iter().collect();
        places.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        for (folder, count) in &places {
            if excess > 0 && *count > 1 {
                kept.insert(folder);
                excess = excess.saturating_sub(count - 1);
            }
        }
    }
    outermost(kept).into_iter().map(String::from).collect()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn outermost(paths: BTreeSet<&str>) -> BTreeSet<&str> {
    if paths.contains("") {
        return BTreeSet::from([""]);
    }
    // In the order of whole names, what lies in a folder comes right after it. In that of bytes, `a-b` precedes `a/b`.
    let mut sorted: Vec<&str> = paths.into_iter().collect();
    sorted.sort_by(|one, other| one.split('/').cmp(other.split('/')));
    sorted.dedup_by(|path, folder| holds(folder, path));
    sorted.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cover(paths: &[&str], most: usize) -> Vec<String> {
        covering(paths.iter().map(|path| (*path).into()), most)
    }

    #[test]
    fn paths_overlap_by_whole_names() {
        for (one, other, expected) in
            [("a", "a", true), ("a", "a/b", true), ("", "a", true), ("a", "ab", false), ("a/b", "a/c", false)]
        {
            assert_eq!((overlap(one, other), overlap(other, one)), (expected, expected), "{one}, {other}");
        }
    }

    #[test]
    fn what_another_path_covers_is_left_out() {
        assert_eq!(cover(&["b", "a/b", "a-b", "a", "b"], 9), ["a", "a-b", "b"]);
        assert_eq!(cover(&["a", ""], 9), [""]);
        assert_eq!(cover(&[], 0), [""; 0]);
    }

    #[test]
    fn deep_and_crowded_folders_give_way_first() {
        let paths = ["a/x/1", "a/x/2", "a/y/1", "a/y/2", "a/y/3", "b/c/d/e", "f"];
        assert_eq!(cover(&paths, 7), paths);
        assert_eq!(cover(&paths, 5), ["a/x/1", "a/x/2", "a/y", "b/c/d/e", "f"]);
        assert_eq!(cover(&paths, 4), ["a/x", "a/y", "b/c/d/e", "f"]);
        assert_eq!(cover(&paths, 3), ["a", "b/c/d/e", "f"]);
        assert_eq!(cover(&paths, 2), [""]);
    }

    #[test]
    fn a_long_list_is_still_covered() {
        let paths: Vec<String> = (0..100_000).map(|n| format!("envs/{}/{}/{n}.tf", n % 7, n % 1000)).collect();
        let few = covering(paths.clone(), 100);
        assert_eq!(few.len(), 7);
        assert!(paths.iter().all(|path| few.iter().any(|folder| holds(folder, path))));
    }
}
