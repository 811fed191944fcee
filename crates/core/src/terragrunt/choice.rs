//! Decides whether a Stack's folder is run through Terragrunt or as a plain module.
//!
//! A folder may be fit for both, and the two ways can lead to different states. So a Stack keeps to the way in which it
//! was last run, until its spec asks for the other.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stack::run::{Attempt, Ending};

pub const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
pub const STACK_FILE: &str = "terragrunt.stack.hcl";
/// The variable in `spec.runner.env` that settles the choice.
pub const SWITCH: &str = "USE_TERRAGRUNT";
/// The saved inputs must fit into a Secret, and the sources matter more there.
const SAVED_BYTES: usize = 100 * 1024;

/// What the saved inputs keep of a run through Terragrunt. It is a stored format.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Saved {
    /// The dependencies' sensitive outputs. After a rotation, a plan still shows the old value as the one it replaces.
    pub secret_outputs: Vec<Value>,
}

impl Saved {
    /// Keeps as many of `secret_outputs` as fit, the shortest first.
    pub fn new(mut secret_outputs: Vec<Value>) -> Self {
        secret_outputs.sort_by_cached_key(|value| (value.to_string().len(), value.to_string()));
        secret_outputs.dedup();
        let mut bytes = 0;
        secret_outputs.retain(|value| {
            bytes += value.to_string().len();
            bytes <= SAVED_BYTES
        });
        Self { secret_outputs }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Plain,
    Terragrunt,
}

/// What the folder that `spec.path` names holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folder {
    /// No file of Terragrunt's.
    Module,
    Unit,
    /// A unit's file, and the engine's configuration files too.
    Both,
    /// Only a list of units for Terragrunt to generate.
    Stack,
}

#[derive(Clone, Copy)]
pub struct Signs<'a> {
    pub folder: Folder,
    pub is_installed: bool,
    /// The value of [`SWITCH`], which is empty if it is not set.
    pub switch: &'a str,
    /// How the saved inputs were run, if they are of this folder.
    pub earlier: Option<Way>,
    /// Whether this run destroys from the saved inputs.
    pub is_from_saved: bool,
}

pub fn choose(signs: Signs) -> Attempt<Way> {
    let way = match signs.folder {
        Folder::Module => Way::Plain,
        Folder::Unit => Way::Terragrunt,
        Folder::Both => between_both(signs)?,
        Folder::Stack => {
            return Err(Ending::invalid(format!(
                "spec.path: the folder has a {STACK_FILE}, and a Stack runs only one unit. Commit the units that \
                 `terragrunt stack generate` makes, and give each a Stack."
            )));
        }
    };
    if way == Way::Terragrunt && !signs.is_installed {
        return Err(Ending::invalid(
            "spec.path is a Terragrunt unit, and the image has no `terragrunt` on its PATH. Set spec.engine.image to \
             one that has both Terragrunt and the engine.",
        ));
    }
    Ok(way)
}

fn between_both(signs: Signs) -> Attempt<Way> {
    match (signs.switch, signs.earlier) {
        (_, Some(earlier)) if signs.is_from_saved => Ok(earlier),
        ("true", _) => Ok(Way::Terragrunt),
        ("false", _) => Ok(Way::Plain),
        ("", Some(earlier)) => Ok(earlier),
        ("", None) => Ok(if signs.is_installed { Way::Terragrunt } else { Way::Plain }),
        _ => Err(Ending::invalid(format!("spec.runner.env: {SWITCH} must be `true` or `false`."))),
    }
}

/// Judges what `terragrunt --version` has printed. A build that does not know its version is let through.
///
/// Before 1.0, Terragrunt's commands changed often, and for long it made a backend's bucket without being asked.
pub fn check_version(printed: &str) -> Attempt<()> {
    let version = printed.split_whitespace().last().unwrap_or_default().trim_start_matches('v');
    if version.starts_with("0.") {
        return Err(Ending::invalid(format!(
            "The image has Terragrunt {version}, and Terrace needs 1.0 or later. Check spec.engine.image."
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: Signs =
        Signs { folder: Folder::Both, is_installed: true, switch: "", earlier: None, is_from_saved: false };

    #[test]
    fn a_folder_that_is_fit_for_both_keeps_its_way_until_it_is_asked() {
        let (plain, terragrunt) = (Some(Way::Plain), Some(Way::Terragrunt));
        for (signs, way) in [
            (BOTH, Way::Terragrunt),
            (Signs { is_installed: false, ..BOTH }, Way::Plain),
            (Signs { earlier: plain, ..BOTH }, Way::Plain),
            (Signs { earlier: plain, switch: "true", ..BOTH }, Way::Terragrunt),
            (Signs { earlier: terragrunt, switch: "false", ..BOTH }, Way::Plain),
            (Signs { earlier: plain, switch: "true", is_from_saved: true, ..BOTH }, Way::Plain),
            (Signs { folder: Folder::Module, earlier: terragrunt, switch: "true", ..BOTH }, Way::Plain),
            (Signs { folder: Folder::Unit, earlier: plain, ..BOTH }, Way::Terragrunt),
        ] {
            assert_eq!(choose(signs).unwrap(), way);
        }
    }

    #[test]
    fn what_cannot_be_run_says_why() {
        for (signs, words) in [
            (Signs { folder: Folder::Unit, is_installed: false, ..BOTH }, "no `terragrunt`"),
            (Signs { earlier: Some(Way::Terragrunt), is_installed: false, ..BOTH }, "no `terragrunt`"),
            (Signs { folder: Folder::Stack, ..BOTH }, STACK_FILE),
            (Signs { switch: "yes", ..BOTH }, SWITCH),
        ] {
            assert!(choose(signs).unwrap_err().message.contains(words), "{words}");
        }
    }

    #[test]
    fn only_a_version_before_the_first_stable_one_is_refused() {
        assert!(check_version("terragrunt version v0.67.4\n").unwrap_err().message.contains("0.67.4"));
        assert!(
            check_version("terragrunt version v1.0.6\n").is_ok() && check_version("terragrunt version latest").is_ok()
        );
    }

    #[test]
    fn a_huge_output_is_not_saved() {
        let saved = Saved::new(vec!["x".repeat(SAVED_BYTES).into(), "short".into(), "short".into()]);
        assert_eq!(saved.secret_outputs, ["short"]);
    }
}
