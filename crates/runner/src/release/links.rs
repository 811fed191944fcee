//! Follows the links among a chart's sources, as Helm does, to find what the chart is made of.

use std::{
    collections::BTreeSet,
    fs,
    path::{Component, Path, PathBuf},
};

use walkdir::WalkDir;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where `path` leads, relative to `root`. Nothing if it leaves `root` at any step, even to come back: a way through
/// `/proc` would lead elsewhere for each process. The links on the way are added to `passed`.
fn follow(root: &Path, path: &Path, passed: &mut Vec<PathBuf>) -> Option<PathBuf> {
    let (mut place, mut rest) = (PathBuf::new(), path.components());
    while let Some(component) = rest.next() {
        match component {
            Component::CurDir => continue,
            Component::ParentDir if place.pop() => continue,
            Component::Normal(name) => place.push(name),
            _ => return None,
        }
        if let Ok(target) = fs::read_link(root.join(&place)) {
            passed.push(place.clone());
            place.pop();
            return (passed.len() <= MOST_LINKS).then(|| follow(root, &place.join(target).join(rest), passed))?;
        }
    }
    Some(place)
}

fn links_under(root: &Path, place: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(root.join(place)).into_iter().flatten().filter(walkdir::DirEntry::path_is_symlink);
    entries.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())).collect()
}

/// What reading all of `paths` touches under `root`: the places that they lead to, and the links on the way. An error
/// has the path that leads out of `root`.
pub(super) fn reach(root: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Result<BTreeSet<PathBuf>, PathBuf> {
    let mut due: Vec<PathBuf> = paths.into_iter().collect();
    let mut reached = BTreeSet::new();
    while let Some(path) = due.pop() {
        let mut passed = Vec::new();
        let place = follow(root, &path, &mut passed).ok_or(path)?;
        reached.extend(passed);
        if reached.insert(place.clone()) {
            due.extend(links_under(root, &place));
        }
    }
    Ok(reached)
}

/// Removes every link that leads out of `root`, and returns where those were.
pub(super) fn remove_escaping(root: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut escaping = links_under(root, Path::new(""));
    escaping.retain(|link| follow(root, link, &mut Vec::new()).is_none());
    for link in &escaping {
        fs::remove_file(root.join(link))?;
    }
    Ok(escaping)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::pod::tree;

    fn sources(links: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in ["charts/shop/Chart.yaml", "shared/sql/1.sql", "other/2.sql", "unused/3.sql"] {
            tree::write(root.path(), file, "").unwrap();
        }
        for (link, target) in links {
            symlink(target, root.path().join(link)).unwrap();
        }
        root
    }

    #[test]
    fn a_chart_reaches_what_its_links_lead_to_and_the_links_on_the_way() {
        let root =
            sources(&[("charts/shop/sql", "../../now/sql"), ("now", "shared"), ("shared/sql/2", "../../other/2.sql")]);
        let reached = reach(root.path(), ["./charts/shop".into()]).unwrap();
        let expected = ["charts/shop", "charts/shop/sql", "now", "other/2.sql", "shared/sql", "shared/sql/2"];
        assert_eq!(reached, expected.map(PathBuf::from).into());
        assert_eq!(reach(root.path(), ["charts/../../x".into()]), Err("charts/../../x".into()));
    }

    #[test]
    fn only_the_links_that_leave_the_sources_are_removed() {
        let leaving = [("absolute", "/nowhere"), ("chain", "absolute/x"), ("circle", "circle"), ("up", "top/../x")];
        let root = sources(&[&leaving[..], &[("top", "."), ("dangling", "shared/none")]].concat());
        let mut removed = remove_escaping(root.path()).unwrap();
        removed.sort();
        assert_eq!(removed, leaving.map(|(link, _)| PathBuf::from(link)));
        assert_eq!(links_under(root.path(), Path::new("")).len(), 2);
    }
}
