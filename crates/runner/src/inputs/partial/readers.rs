//! Finds what in a module could meet a placeholder in mid-apply, or without failing.

use std::fs;

use terrace_core::{job::runner_pod::WORK_DIR, stack::run::Attempt};
use walkdir::{DirEntry, WalkDir};

use crate::{
    engine::{Engine, lock_file, module, providers::INSTALLED},
    inputs::reach,
};

/// These providers run commands.
const RUNNING_PROVIDERS: [&str; 2] = ["/external=", "/shell="];
const FILE_FUNCTIONS: [&str; 4] = ["file(", "filebase64", "filemd5(", "filesha"];
const FORGIVING: &str = "a file function inside `try` or `can`";
/// A larger file is taken for an archive or for data.
const MOST_TEMPLATE_BYTES: u64 = 4 << 20;

/// The first such thing, in words. Call it after `init`.
pub(super) fn unforeseeable(engine: &Engine) -> Attempt<Option<&'static str>> {
    let providers = lock_file::versions(&engine.folder);
    if RUNNING_PROVIDERS.iter().any(|name| providers.contains(name)) {
        return Ok(Some("a provider that runs commands"));
    }
    let mut has_templates = false;
    for (_, file) in module::loaded_files(&engine.folder, engine.name)? {
        let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
        if text.contains("provisioner\"") || text.lines().any(|line| line.trim_start().starts_with("provisioner")) {
            return Ok(Some("a provisioner"));
        }
        if reach::strings_of_file(&file).iter().any(|expression| forgives_a_file(expression)) {
            return Ok(Some(FORGIVING));
        }
        has_templates |= text.contains("templatefile(") || text.contains("templatestring(");
    }
    Ok((has_templates && any_template_forgives_a_file(engine)).then_some(FORGIVING))
}

fn forgives_a_file(text: &str) -> bool {
    ["try(", "can("].iter().any(|call| text.contains(call)) && FILE_FUNCTIONS.iter().any(|call| text.contains(call))
}

/// Any text that has been fetched may be a template, but for the configuration itself and its documentation.
fn any_template_forgives_a_file(engine: &Engine) -> bool {
    let providers = engine.folder.join(INSTALLED);
    let entries = WalkDir::new(WORK_DIR).into_iter().filter_entry(|entry| entry.path() != providers).flatten();
    let may_be_template = |entry: &DirEntry| {
        let is_other = entry.path().extension().is_some_and(|it| it == "tf" || it == "tofu" || it == "md");
        !is_other && entry.metadata().is_ok_and(|it| it.is_file() && (1..MOST_TEMPLATE_BYTES).contains(&it.len()))
    };
    entries
        .filter(may_be_template)
        .any(|entry| fs::read_to_string(entry.path()).is_ok_and(|text| forgives_a_file(&text)))
}
