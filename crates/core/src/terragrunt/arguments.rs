//! Sorts the arguments that Terragrunt would give the engine into those that are carried over, dropped or refused.

use crate::stack::run::{Attempt, Ending};

/// These only shape a command's output, its questions or its locking, all of which the runner sets itself.
const DROPPED: [&str; 10] = [
    "auto-approve",
    "compact-warnings",
    "concise",
    "detailed-exitcode",
    "input",
    "json",
    "lock",
    "no-color",
    "out",
    "reconfigure",
];
/// These change how the engine goes about a command, and not which changes it plans.
const PASSED_ON: [&str; 4] = ["lock-timeout", "lockfile", "parallelism", "upgrade"];
/// The value of these may be the next argument.
const WITH_VALUE: [&str; 7] = ["backend-config", "lock-timeout", "lockfile", "out", "parallelism", "var", "var-file"];

#[derive(Debug, PartialEq, Eq)]
pub enum Variable {
    File(String),
    Text { name: String, text: String },
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// In order, so a later one wins.
    pub variables: Vec<Variable>,
    /// The value of each `-backend-config`.
    pub backend: Vec<String>,
    /// Options for the same command of the runner's. None has a space or a quote in it.
    pub options: Vec<String>,
}

impl Arguments {
    /// Sorts the `words` that follow the engine's `command`. A refusal never quotes a value, which may be secret.
    pub fn sort(command: &str, words: &[String]) -> Attempt<Self> {
        let refuse = |what: &str| Ending::invalid(format!("The unit's extra_arguments give `{command}` {what}"));
        let mut sorted = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                return Err(refuse("an argument that is no option, which Terrace cannot honour."));
            }
            let option = word.trim_start_matches('-');
            let (name, value) = match option.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None if WITH_VALUE.contains(&option) => {
                    let value = words.next().ok_or_else(|| refuse(&format!("-{option} without a value.")))?;
                    (option, Some(value.as_str()))
                }
                None => (option, None),
            };
            match (name, value) {
                ("var-file", Some(file)) => sorted.variables.push(Variable::File(file.into())),
                ("var", Some(assignment)) => {
                    let (name, text) = assignment.split_once('=').ok_or_else(|| refuse("a -var without `=`."))?;
                    sorted.variables.push(Variable::Text { name: name.into(), text: text.into() });
                }
                ("backend-config", Some(setting)) if command == "init" => sorted.backend.push(setting.into()),
                ("refresh", None | Some("true")) => {}
                _ if DROPPED.contains(&name) => {}
                (_, None) if PASSED_ON.contains(&name) => sorted.options.push(format!("-{name}")),
                (_, Some(value)) if PASSED_ON.contains(&name) => {
                    if !value.chars().all(|character| character.is_ascii_alphanumeric() || character == '.') {
                        return Err(refuse(&format!("a value of -{name} that is not valid.")));
                    }
                    sorted.options.push(format!("-{name}={value}"));
                }
                _ => {
                    let name = name.split_whitespace().next().unwrap_or_default();
                    return Err(refuse(&format!("the option -{name}, which Terrace cannot honour.")));
                }
            }
        }
        Ok(sorted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sort(command: &str, line: &str) -> Attempt<Arguments> {
        Arguments::sort(command, &line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_usual_arguments_are_carried_over_in_order() {
        let line = "-no-color -var-file=a.tfvars -var b=x=y --var-file c -lock-timeout 20m -out plan -lock=false";
        let sorted = sort("plan", line).unwrap();
        let text = Variable::Text { name: "b".into(), text: "x=y".into() };
        assert_eq!(sorted.variables, [Variable::File("a.tfvars".into()), text, Variable::File("c".into())]);
        assert_eq!(sorted.options, ["-lock-timeout=20m"]);

        let sorted = sort("init", "-backend-config=key=a/b -upgrade").unwrap();
        assert_eq!((sorted.backend, sorted.options), (vec!["key=a/b".to_string()], vec!["-upgrade".to_string()]));
    }

    #[test]
    fn any_other_is_refused_by_its_name_and_without_its_value() {
        for (line, words) in [
            ("-target=hunter2", "-target"),
            ("-refresh=false", "-refresh"),
            ("-destroy", "-destroy"),
            ("-backend-config=a=hunter2", "-backend-config"),
            ("-var hunter2", "without `=`"),
            ("-var-file", "without a value"),
            ("-parallelism=1\t-target=hunter2", "-parallelism"),
            ("hunter2", "no option"),
        ] {
            let message = sort("plan", line).unwrap_err().message;
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
    }
}
