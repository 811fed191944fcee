//! Lists the folders of a commit that are to have a Stack, with what each says about that Stack.

use std::collections::{BTreeMap, BTreeSet};

use super::world::{File, Git, Outcome};
use crate::{
    api::repository::{Folder, Folders},
    repository::selection::Selection,
    terragrunt::dependencies::{self, Files, Units},
    text,
};

const MOST_FOLDERS: usize = 1000;
const SETTINGS_KIB: usize = 64;
const UNIT_BYTES: usize = 128 << 10;
/// People type either.
const SETTINGS: [&str; 2] = ["terrace.yaml", "terrace.yml"];
const UNITS: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
const MODULE_ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

/// A file's folder and its name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}

/// Whether such a file makes its folder a root module.
pub(super) fn is_sign(path: &str) -> bool {
    let (_, name) = split(path);
    SETTINGS.contains(&name) || UNITS.contains(&name) || MODULE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn path_in(folder: &str, name: &str) -> String {
    if folder == "." { name.into() } else { format!("{folder}/{name}") }
}

/// With `only`, no other folder is looked at.
pub(super) async fn list(
    git: &impl Git,
    tree: &str,
    selection: &Selection<'_>,
    only: Option<&BTreeSet<&str>>,
) -> Outcome<Folders> {
    if selection.is_empty() {
        return Ok(Folders::new());
    }
    let is_selected =
        |folder: &str| only.is_none_or(|only| only.contains(folder)) && selection.set_of(folder).is_some();
    let signs = git.files(tree, &|path| is_sign(path) && is_selected(split(path).0)).await?;
    let paths: BTreeSet<&str> = signs.keys().map(|path| split(path).0).collect();
    if paths.len() > MOST_FOLDERS {
        return Err(format!("spec.stacks selects {} folders, and a Repository can have {MOST_FOLDERS}.", paths.len()));
    }
    let settings = signs.iter().filter(|(path, _)| SETTINGS.contains(&split(path).1));
    let blobs: Vec<&str> = settings.map(|(_, file)| file.blob.as_str()).collect();
    let contents = git.read(&blobs, SETTINGS_KIB << 10).await?;
    let mut folders = Folders::new();
    for path in paths {
        let files: Vec<&File> = SETTINGS.iter().filter_map(|name| signs.get(&path_in(path, name))).collect();
        let mut folder = Folder::default();
        match settings_in(&files, &contents) {
            Ok(settings) => folder.settings = settings,
            Err(cause) => folder.unreadable = cause,
        }
        folders.insert(path.into(), folder);
    }
    if signs.keys().any(|path| UNITS.contains(&split(path).1)) {
        add_dependencies(git, tree, &signs, &mut folders).await?;
    }
    Ok(folders)
}

fn settings_in(files: &[&File], contents: &BTreeMap<String, Vec<u8>>) -> Result<String, String> {
    match files {
        [] => Ok(String::new()),
        [file] if file.is_link => Err("it is a link. Put what folders share into the template".into()),
        [file] => decode(contents.get(&file.blob).ok_or_else(|| format!("it is larger than {SETTINGS_KIB} KiB"))?),
        _ => Err("the folder has a terrace.yml too. Keep one".into()),
    }
}

/// Editors on Windows write a byte order mark, and some write UTF-16.
fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged { Err("it is not UTF-8. Save it as that".into()) } else { Ok(text.into_owned()) }
}

/// This also takes out a folder whose Terragrunt file is only there to be included.
async fn add_dependencies(
    git: &impl Git,
    tree: &str,
    signs: &BTreeMap<String, File>,
    folders: &mut Folders,
) -> Outcome<()> {
    let files = git.files(tree, &|_| true).await?;
    let paths = files.keys().cloned().collect();
    // Few units need a file of data, and a repository may have any amount of those.
    for with_data in [false, true] {
        let is_wanted = |path: &str| dependencies::may_read(path) && (with_data || path.contains(".hcl"));
        let wanted = || files.iter().filter(|(path, file)| is_wanted(path) && !file.is_link);
        let contents = git.read(&wanted().map(|(_, file)| file.blob.as_str()).collect::<Vec<_>>(), UNIT_BYTES).await?;
        let texts =
            wanted().filter_map(|(path, file)| Some((path.clone(), decode(contents.get(&file.blob)?).ok()?))).collect();
        let mut units = Units::new(Files { paths: &paths, texts: &texts });
        let has_other_sign =
            |folder: &str| signs.keys().map(|path| split(path)).any(|it| it.0 == folder && !UNITS.contains(&it.1));
        folders.retain(|path, _| units.is_unit(path) || has_other_sign(path));
        for (path, folder) in folders.iter_mut() {
            (folder.dependencies, folder.unknown_dependencies) = match units.dependencies(path) {
                Ok(found) => (found.into_iter().filter(|other| other != path).collect(), String::new()),
                Err(cause) => (Vec::new(), text::shorten(&cause, 300)),
            };
        }
        if folders.values().all(|folder| folder.unknown_dependencies.is_empty()) {
            break;
        }
    }
    Ok(())
}
