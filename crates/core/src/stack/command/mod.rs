//! Reads the command of `terrace exec`, and says what it would do to a state.
//!
//! Only listed commands and flags are taken. The engine gets arguments that are put together anew from what was
//! understood, so it does nothing that the policy has not seen.

mod effect;

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::effect::aliases;
pub use self::effect::{Instance, as_plan};
use crate::{
    api::stack::{PlanStatus, record::HIDDEN},
    plan::address::Address,
};

/// The version of [`Input`] and [`Reply`].
pub const FORMAT_VERSION: u32 = 1;
/// The roles of the Secrets that carry them.
pub const INPUT_ROLE: &str = "command";
pub const REPLY_ROLE: &str = "reply";

/// What a person sends to a command's run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Input {
    pub version: u32,
    pub arguments: Vec<String>,
    /// The state that `state push` is to write.
    pub state: String,
}

/// What that run sends back. It is not scrubbed.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reply {
    pub version: u32,
    /// The run's outcome.
    pub result: String,
    pub message: String,
    /// The engine's. There is none if the command was not run.
    pub exit_code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// What the policy has made of a command that changes the state.
    pub plan: Option<PlanStatus>,
    /// Each change to the state, in words.
    pub changes: Vec<String>,
    /// The name of the copy of the state from before the command.
    pub copy: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    name: &'static str,
    flags: Vec<String>,
    pub action: Operation,
}

/// What a command acts on.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// It changes nothing, and these are its operands.
    Read(Vec<String>),
    Unlock(String),
    Remove(Vec<Address>),
    Move {
        from: Address,
        to: Address,
    },
    Import {
        address: Address,
        id: String,
    },
    Untaint(Address),
    ReplaceProvider {
        from: String,
        to: String,
    },
    /// The state comes on its standard input.
    Push,
}

/// Each command with its flags. One that ends in `=` takes a value.
const LISTED: [(&str, &[&str]); 14] = [
    ("state list", &["-id="]),
    ("state show", &["-show-sensitive"]),
    ("state pull", &[]),
    ("state push", &["-force", "-lock-timeout="]),
    ("state mv", &["-dry-run", "-lock-timeout="]),
    ("state rm", &["-dry-run", "-lock-timeout="]),
    ("state replace-provider", &["-auto-approve", "-lock-timeout="]),
    ("import", &["-lock-timeout="]),
    ("untaint", &["-lock-timeout="]),
    ("force-unlock", &["-force"]),
    ("output", &["-json", "-raw", "-show-sensitive"]),
    ("show", &["-json", "-show-sensitive"]),
    ("providers", &[]),
    ("version", &["-json"]),
];

/// Every command is run without colours or questions, so these ask for nothing more.
const IMPLIED_FLAGS: [&str; 2] = ["-no-color", "-input=false"];

impl Command {
    /// An error never quotes an operand that may be secret.
    pub fn parse(arguments: &[String]) -> Result<Self, String> {
        let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let words = words.strip_prefix(&["tofu"]).or(words.strip_prefix(&["terraform"])).unwrap_or(&words);
        let found = LISTED.iter().find_map(|(name, flags)| {
            Some((*name, *flags, words.strip_prefix(name.split(' ').collect::<Vec<_>>().as_slice())?))
        });
        let (name, known_flags, rest) = found.ok_or_else(|| not_listed(words.first().copied()))?;
        let mut flags = Vec::new();
        let mut operands = Vec::new();
        for word in rest {
            // As in the engines, the flags end at the first operand. So an import's id may begin with a dash.
            if !operands.is_empty() || !word.starts_with('-') || *word == "-" {
                operands.push(*word);
                continue;
            }
            let flag = word.strip_prefix('-').filter(|flag| flag.starts_with('-')).unwrap_or(word);
            let flag_name = flag.split_inclusive('=').next().unwrap_or_default();
            if known_flags.contains(&flag_name) {
                flags.push(flag.to_string());
            } else if !IMPLIED_FLAGS.contains(&flag) {
                let known = if known_flags.is_empty() { "no flags".into() } else { known_flags.join(", ") };
                return Err(format!("the flag {flag_name} is not allowed: `{name}` takes {known}"));
            }
        }
        let action = Operation::of(name, &operands).map_err(|cause| format!("{name}: {cause}"))?;
        Ok(Self { name, flags, action })
    }

    pub fn changes_state(&self) -> bool {
        !matches!(self.action, Operation::Read(_) | Operation::Unlock(_)) && !self.has_flag("-dry-run")
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// What the engine is called with.
    pub fn arguments(&self) -> Vec<String> {
        // Nobody is there to answer the question that these would ask.
        let answer = match self.action {
            Operation::Unlock(_) => Some("-force"),
            Operation::ReplaceProvider { .. } => Some("-auto-approve"),
            Operation::Import { .. } => Some("-input=false"),
            _ => None,
        };
        let own = self.name.split(' ').chain(["-no-color"]).chain(answer.filter(|flag| !self.has_flag(flag)));
        own.map(String::from).chain(self.flags.iter().cloned()).chain(self.action.operands()).collect()
    }
}

/// As the history shows it. A resource's id is left out, since for some types it is the secret itself.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = self.flags.iter().map(|flag| if flag.starts_with("-id=") { "-id=***" } else { flag });
        let operands = match &self.action {
            Operation::Import { address, .. } => vec![address.to_string(), HIDDEN.into()],
            Operation::Push => Vec::new(),
            other => other.operands(),
        };
        f.write_str(self.name)?;
        flags.chain(operands.iter().map(String::as_str)).try_for_each(|word| write!(f, " {word}"))
    }
}

/// Why the engines would not push one state over another unless forced, as far as each one's lineage and serial tell.
pub fn push_conflict((old_lineage, old_serial): (&str, u64), (lineage, serial): (&str, u64)) -> Option<String> {
    if lineage != old_lineage {
        Some(format!("it is unrelated to the present state: its lineage is {lineage}, not {old_lineage}"))
    } else if serial < old_serial {
        Some(format!("it is older than the present state: its serial is {serial}, not {old_serial}"))
    } else {
        None
    }
}

fn not_listed(first: Option<&str>) -> String {
    let instead = match first {
        Some("plan" | "apply") => {
            " A Stack plans and applies by itself, and `terrace replan` takes options for one run."
        }
        Some("taint") => " Use `terrace replan --replace`.",
        Some("refresh") => " Use `terrace replan --refresh-only`.",
        Some("destroy") => " Use `terrace destroy`.",
        _ => "",
    };
    format!("only these commands can be run: {}.{instead}", LISTED.map(|(name, _)| name).join(", "))
}

impl Operation {
    fn of(name: &str, operands: &[&str]) -> Result<Self, String> {
        let address = |text: &&str| match text.parse::<Address>() {
            _ if text.starts_with('-') => Err("flags go before the addresses".to_string()),
            parsed => parsed.map_err(|cause| cause.to_string()),
        };
        let resource = |text| match address(text)? {
            address if address.managed_kind().is_some() => Ok(address),
            _ => Err("expected the address of a managed resource".to_string()),
        };
        let addresses = || operands.iter().map(address).collect::<Result<Vec<_>, _>>();
        let is_plain = |word: &str| !word.is_empty() && !word.starts_with('-') && !word.contains(char::is_control);
        Ok(match (name, operands) {
            ("state list", _) | ("state show", [_]) => {
                Self::Read(addresses()?.iter().map(Address::to_string).collect())
            }
            ("state pull" | "output" | "show" | "providers" | "version", []) => Self::Read(Vec::new()),
            ("output", [output]) if is_plain(output) => Self::Read(vec![(*output).into()]),
            ("force-unlock", [id]) if is_plain(id) => Self::Unlock((*id).into()),
            ("state rm", [_, ..]) => Self::Remove(addresses()?),
            ("state mv", [from, to]) => Self::Move { from: address(from)?, to: address(to)? },
            ("import", [address, id]) => Self::Import { address: resource(address)?, id: (*id).into() },
            ("untaint", [address]) => Self::Untaint(resource(address)?),
            ("state replace-provider", [from, to]) if is_plain(from) && is_plain(to) => {
                Self::ReplaceProvider { from: (*from).into(), to: (*to).into() }
            }
            ("state push", ["-"]) => Self::Push,
            _ => return Err(format!("expected {}", expected_operands(name))),
        })
    }

    fn operands(&self) -> Vec<String> {
        match self {
            Self::Read(operands) => operands.clone(),
            Self::Unlock(id) => vec![id.clone()],
            Self::Remove(addresses) => addresses.iter().map(Address::to_string).collect(),
            Self::Move { from, to } => vec![from.to_string(), to.to_string()],
            Self::Import { address, id } => vec![address.to_string(), id.clone()],
            Self::Untaint(address) => vec![address.to_string()],
            Self::ReplaceProvider { from, to } => vec![from.clone(), to.clone()],
            Self::Push => vec!["-".into()],
        }
    }
}

fn expected_operands(name: &str) -> &'static str {
    match name {
        "state show" | "untaint" => "one address",
        "state rm" => "one or more addresses",
        "state mv" => "the old address and the new one",
        "import" => "an address and an id",
        "force-unlock" => "the lock's id",
        "output" => "at most one output's name, after any flags",
        "state replace-provider" => "the old provider and the new one",
        "state push" => "`-`, with the state on standard input. `terrace state push` takes a file",
        _ => "nothing after its flags",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Command, String> {
        Command::parse(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_engine_gets_only_what_was_understood() {
        for (typed, called, changes_state) in [
            ("tofu state list --id=7 module.a", "state list -no-color -id=7 module.a", false),
            (r#"state rm -no-color t.n["\u0061"]"#, r#"state rm -no-color t.n["a"]"#, true),
            ("state rm -dry-run t.n", "state rm -no-color -dry-run t.n", false),
            ("import t.n -id", "import -no-color -input=false t.n -id", true),
            ("force-unlock 1-2", "force-unlock -no-color -force 1-2", false),
            ("state push -force -", "state push -no-color -force -", true),
        ] {
            let command = parse(typed).unwrap();
            assert_eq!((command.arguments().join(" ").as_str(), command.changes_state()), (called, changes_state));
        }
    }

    #[test]
    fn whatever_could_pass_the_policy_by_is_refused() {
        for (typed, words) in [
            ("apply -auto-approve", "only these commands"),
            ("taint t.n", "terrace replan --replace"),
            ("-chdir=/ state list", "only these commands"),
            ("console", "only these commands"),
            ("providers mirror /tmp", "nothing after its flags"),
            ("show /terrace/private/plan", "nothing after its flags"),
            ("state rm -lock=false t.n", "the flag -lock= is not allowed"),
            ("state rm -dry-run=false t.n", "the flag -dry-run= is not allowed"),
            ("state rm t.n -dry-run", "flags go before"),
            ("state mv -state-out=x t.a t.b", "the flag -state-out= is not allowed"),
            ("state push other.tfstate", "terrace state push"),
            ("import module.a id", "managed resource"),
        ] {
            let error = parse(typed).unwrap_err();
            assert!(error.contains(words), "{typed}: {error}");
        }
    }

    #[test]
    fn an_id_is_not_shown() {
        let shown =
            ["import random_password.db hunter2", "state list -id=hunter2"].map(|it| parse(it).unwrap().to_string());
        assert_eq!(shown, ["import random_password.db ***", "state list -id=***"]);
    }
}
