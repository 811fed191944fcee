//! Turns the log of a Terragrunt that has failed into the run's ending.
//!
//! This reads Terragrunt's words, which may change. Only the wording of a message and whether the run is tried again
//! rest on it: the run has ended either way.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::{stack::run::Ending, text};

const NO_MOCKS: &str = "Terrace never uses mock_outputs.";
const ADD_TO_NEEDS: &str = "Have a Stack apply that unit, and add it to spec.needs.";
const QUOTED_BYTES: usize = 1200;
/// What HCL says when an expression asks for a part that a value lacks.
const LACKING: [&str; 3] = ["Unsupported attribute", "Invalid index", "lookup failed"];

#[derive(Deserialize)]
struct Line {
    level: String,
    msg: String,
}

/// `log` is Terragrunt's standard error, in its JSON format. `scrub` hides secret values, before any text is cut.
pub fn ending(log: &str, scrub: impl Fn(&str) -> String) -> Ending {
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok());
    let mut errors: Vec<String> = lines.filter(|line| line.level == "error").map(|line| line.msg).collect();
    // The last error sums up the others, without the lines of source that they quote.
    let summary = errors.pop().unwrap_or_else(|| log.into());
    let quote = |words: &str| {
        let words = scrub(words).split_whitespace().collect::<Vec<_>>().join(" ");
        text::sentence(&text::shorten(words.trim_start_matches("error occurred: * "), QUOTED_BYTES))
    };

    let unapplied = summary.lines().filter(|line| line.contains("detected no outputs"));
    let unapplied: BTreeSet<&str> =
        unapplied.filter_map(|line| between(line, "resolving dependency \"", "\"")).collect();
    if !unapplied.is_empty() {
        return Ending::failed(format!("{} has no outputs. {NO_MOCKS} {ADD_TO_NEEDS}", subject(&unapplied)));
    }
    let attribute = between(&summary, "attribute named \"", "\"");
    let lacking = dependencies_in(&errors, attribute);
    if !lacking.is_empty() && LACKING.iter().any(|words| summary.contains(words)) {
        let subject = subject(&lacking);
        return if attribute == Some("outputs") {
            Ending::invalid(format!(
                "{subject} has skip_outputs or is not enabled, and the unit uses its outputs. {NO_MOCKS} Let it be \
                 read. {ADD_TO_NEEDS}"
            ))
        } else {
            let said = quote(&summary);
            Ending::failed(format!("{subject} lacks an output that the unit uses. {NO_MOCKS} {ADD_TO_NEEDS} {said}"))
        };
    }

    let message = format!("Terragrunt failed: {}", quote(&summary));
    // A function may have asked a server or run a command, and may do better next time.
    let is_in_files = errors.iter().any(|line| line.trim_start().starts_with("on ") && line.contains(" line "))
        && !summary.contains("Error in function call")
        && !summary.contains("resolving dependency");
    if is_in_files || summary.contains("is not compatible with") {
        Ending::invalid(message)
    } else {
        Ending::failed(message)
    }
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn subject(names: &BTreeSet<&str>) -> String {
    format!("The dependency \"{}\"", names.iter().copied().collect::<Vec<_>>().join("\" or \""))
}

/// The dependencies whose outputs the quoted lines of source use. If some are asked for `attribute`, it is only those.
fn dependencies_in<'a>(quoted: &'a [String], attribute: Option<&str>) -> BTreeSet<&'a str> {
    let (mut all, mut asked) = (BTreeSet::new(), BTreeSet::new());
    for rest in quoted.iter().flat_map(|line| line.split("dependency.").skip(1)) {
        let mut parts = rest.split(|character: char| !character.is_alphanumeric() && !"_-".contains(character));
        if let (Some(name), Some("outputs")) = (parts.next(), parts.next()) {
            all.insert(name);
            if attribute.is_some() && parts.next() == attribute {
                asked.insert(name);
            }
        }
    }
    if asked.is_empty() { all } else { asked }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::stack::record::Outcome;

    const PLACE: &str = "  on /w/app/terragrunt.hcl line 9:";
    const SOURCE: &str = "   9: ids = [dependency.vpc.outputs.id, dependency.db.outputs.host, \"literal\"]";

    fn end(errors: &[&str]) -> Ending {
        let lines: Vec<String> = errors.iter().map(|msg| json!({"level": "error", "msg": msg}).to_string()).collect();
        ending(&lines.join("\n"), |text| text.replace("hunter2", "***"))
    }

    #[test]
    fn a_missing_output_names_its_dependency_and_the_way_out() {
        let lacks = |name: &str| format!("* x.hcl:9,1-2: Unsupported attribute; no attribute named \"{name}\".");
        let unapplied = "* resolving dependency \"vpc\" outputs: a is a dependency of b but detected no outputs.";
        for (summary, start, outcome) in [
            (unapplied.into(), "The dependency \"vpc\" has no outputs.", Outcome::Failed),
            (lacks("host"), "The dependency \"db\" lacks", Outcome::Failed),
            (lacks("outputs"), "The dependency \"db\" or \"vpc\" has skip_outputs", Outcome::Invalid),
        ] {
            let ending = end(&[PLACE, SOURCE, &summary]);
            assert!(ending.message.starts_with(start) && ending.message.contains("spec.needs"), "{}", ending.message);
            assert_eq!(ending.outcome, outcome);
        }
    }

    #[test]
    fn any_other_error_is_quoted_without_secrets_or_source() {
        let syntax = end(&[PLACE, SOURCE, "error occurred:\n\n* x.hcl:9,1-2: Missing expression; hunter2\n"]);
        assert_eq!(syntax.message, "Terragrunt failed: x.hcl:9,1-2: Missing expression; ***.");
        assert_eq!(syntax.outcome, Outcome::Invalid);
        assert_eq!(end(&[PLACE, "x.hcl:9,1-2: Error in function call; run_cmd"]).outcome, Outcome::Failed);
        assert_eq!(end(&["downloading source url"]).outcome, Outcome::Failed);
        assert_eq!(ending("panic: oh\n", str::to_owned).message, "Terragrunt failed: panic: oh.");
    }
}
