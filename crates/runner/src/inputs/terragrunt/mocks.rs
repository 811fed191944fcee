//! Takes every `mock_outputs` out of the run's copy of the sources, before Terragrunt reads them.
//!
//! Terragrunt does not always say when it has used a mock, and does not list the dependencies of a file that is read
//! with `read_terragrunt_config`. With no mock to fall back on, it fails wherever it would have used one.

use std::{fs, ops::Range, path::Path};

use hcl::edit::{Span, structure::Body};
use serde_json::Value;
use walkdir::WalkDir;

use crate::pod::tree;

const ATTRIBUTE: &str = "mock_outputs";
/// An included file may have any name, so each file is looked at, unless it is too large to be configuration.
const LARGEST_BYTES: u64 = 4 * 1024 * 1024;

pub(super) fn remove_all(top: &Path) -> anyhow::Result<()> {
    // The files are listed first, because a folder may list a file again that is replaced meanwhile.
    for entry in WalkDir::new(top).into_iter().collect::<Result<Vec<_>, _>>()? {
        let name = entry.file_name().to_string_lossy();
        if !entry.file_type().is_file() || (entry.metadata()?.len() > LARGEST_BYTES && !name.contains(".hcl")) {
            continue;
        }
        let bytes = fs::read(entry.path())?;
        if let Some(text) = without_mocks(&name, &String::from_utf8_lossy(&bytes)) {
            tree::write(top, entry.path().strip_prefix(top)?, text)?;
        }
    }
    Ok(())
}

/// The `text` of the file `name` without its mocks, if it has any. Each line keeps its number, for Terragrunt's errors.
fn without_mocks(name: &str, text: &str) -> Option<String> {
    if !text.contains(ATTRIBUTE) {
        return None;
    }
    let text = text.trim_start_matches('\u{feff}');
    let extension = Path::new(name).extension().unwrap_or_default();
    if extension == "json" {
        // In HCL's JSON form, a property with this name is a comment.
        let has_dependency = serde_json::from_str::<Value>(text).is_ok_and(|file| file.get("dependency").is_some());
        return has_dependency.then(|| text.replace(&format!("\"{ATTRIBUTE}\""), "\"//\""));
    }
    let Ok(body) = text.parse::<Body>() else {
        // Terragrunt might still be able to read it. It then refuses the unknown name, and uses no mock.
        return (extension == "hcl").then(|| text.replace(ATTRIBUTE, "mock_outputs_that_terrace_cannot_parse"));
    };
    let mut spans = Vec::new();
    find_mocks(&body, &mut spans);
    let mut text = text.to_owned();
    for span in spans.iter().rev() {
        let line_ends = "\n".repeat(text[span.clone()].matches('\n').count());
        text.replace_range(span.clone(), &line_ends);
    }
    (!spans.is_empty()).then_some(text)
}

fn find_mocks(body: &Body, spans: &mut Vec<Range<usize>>) {
    for block in body.blocks() {
        if block.has_ident("dependency") {
            spans.extend(block.body.get_attribute(ATTRIBUTE).and_then(Span::span));
        } else {
            find_mocks(&block.body, spans);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_mocks_go_and_each_line_keeps_its_number() {
        let text = "# é mock_outputs\ndependency \"a\" {\n  mock_outputs = merge({\n    id = \"}fake\"\n  }, local.b) # why\n  \
                    mock_outputs_merge_with_state = true\n}\ndependency \"b\" { mock_outputs = local.fake }\n\
                    dependency \"c\" {\n  mock_outputs = <<END\nfake\nEND\n}\ninputs = { mock_outputs = 1 }\n";
        for text in [text.to_string(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let left = without_mocks("common.anything", &text).unwrap();
            assert!(!left.contains("fake") && left.parse::<Body>().is_ok(), "{left}");
            assert!(left.contains("mock_outputs_merge_with_state = true") && left.contains("{ mock_outputs = 1 }"));
            assert_eq!(left.lines().count(), text.lines().count());
        }
    }

    #[test]
    fn no_form_of_file_keeps_a_mock_and_no_other_file_is_touched() {
        let json = without_mocks("terragrunt.hcl.json", r#"{"dependency": {"a": {"mock_outputs": {"id": 1}}}}"#);
        assert_eq!(json.unwrap(), r#"{"dependency": {"a": {"//": {"id": 1}}}}"#);
        let broken = "dependency \"a\" {\n mock_outputs = {";
        assert!(!without_mocks("root.hcl", broken).unwrap().contains("mock_outputs ="));
        assert_eq!(without_mocks("README.md", broken), None);
        assert_eq!(without_mocks("data.json", r#"{"mock_outputs": 1}"#), None);
        assert_eq!(without_mocks("main.tf", "locals { mock_outputs = 1 }"), None);
    }
}
