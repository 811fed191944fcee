//! Divides the engine's own text of a plan into resources.
//!
//! The text is the only form of a plan that is kept, and its secrets are hidden already. What is not recognised in it
//! becomes a remark, so nothing is left out.

use serde::Serialize;
use terrace_core::api::stack::{Action, PlanStatus};

use super::rows::{self, Row, split_unquoted};

/// The words of a heading, with what they stand for. The first that fits counts.
const FATES: [(&str, Action); 11] = [
    ("must be replaced", Action::Replace),
    ("will be replaced", Action::Replace),
    ("will no longer be managed", Action::Forget),
    ("will be removed from", Action::Forget),
    ("will be destroyed", Action::Delete),
    ("will be invoked", Action::Invoke),
    ("will be created", Action::Create),
    ("will be updated", Action::Update),
    ("will be imported", Action::Import),
    ("has moved", Action::Move),
    ("will be moved", Action::Move),
];
/// How the lines below a heading begin that tell of a further action.
const ALSO: [(Action, &[&str]); 2] = [
    (Action::Import, &["(imported from", "(will be imported", "imported using", "and will be imported"]),
    (Action::Move, &["(moved from", "and has moved"]),
];
/// The headings of what the engine only reports or reads.
const NO_FATES: [&str; 4] = ["has changed", "has been deleted", "will be read", "will be opened"];

#[derive(Debug, Default, Serialize)]
pub struct Outline {
    /// The destructive ones come first, then those that change, the new ones, and those that the plan does nothing to.
    pub resources: Vec<Resource>,
    pub outputs: Vec<Row>,
    /// The rest of the text.
    pub remarks: String,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub address: String,
    /// There is none for a data source, or for a change that was made outside the engine.
    pub action: Option<Action>,
    /// An import or a move that comes with it.
    pub also: Vec<Action>,
    pub is_destructive: bool,
    /// What the heading says of it, such as `must be replaced`, and then the reasons that it gives.
    pub fate: Vec<String>,
    /// The attributes whose change forces its replacement.
    pub forced_by: Vec<String>,
    pub rows: Vec<Row>,
}

/// The address in a resource's heading, and the words after it. No value is indented so little, so none can pose as one.
pub fn heading(line: &str) -> Option<(&str, &str)> {
    let text = line.strip_prefix("  # ").or_else(|| line.strip_prefix(" # "))?;
    Some(split_unquoted(text, " ").unwrap_or((text, "")))
}

/// Whether it can go on from a heading. OpenTofu gives one of its reasons without a `#`.
fn is_reason(line: &str) -> bool {
    heading(line).is_some() || line.starts_with(" (")
}

/// Words that this version does not know count as an unknown action, which is among the destructive ones.
pub fn action_of(words: &str) -> Option<Action> {
    // What follows may be another address, whose key can hold any words.
    let words = words.split('"').next().unwrap_or_default();
    let known = FATES.iter().find(|(fate, _)| words.contains(fate)).map(|(_, action)| *action);
    known.or_else(|| (!NO_FATES.iter().any(|fate| words.contains(fate))).then_some(Action::Unknown))
}

impl Outline {
    /// `summary` adds the destructive changes that the text lacks, as one that was cut short may.
    pub fn of(text: &str, summary: &PlanStatus) -> Self {
        let (mut outline, lines) = (Self::default(), text.split_terminator('\n').collect::<Vec<_>>());
        let is_prose = |line: &str| line.starts_with(char::is_alphabetic) || line.starts_with(['─', '╷']);
        let begins_part = |before: &str, line: &str| is_prose(line) || (heading(line).is_some() && !is_reason(before));
        for part in lines.chunk_by(|before, line| !begins_part(before, line)) {
            match heading(part[0]) {
                Some((address, words)) => outline.resources.push(Resource::of(address, words, &part[1..])),
                None if part[0] == "Changes to Outputs:" => outline.outputs = rows::read(&part[1..]).rows,
                None => outline.remarks.extend(part.iter().flat_map(|line| [line, "\n"])),
            }
        }
        // A Release's Proposal has a text of another kind, which lists its objects itself.
        if !outline.resources.is_empty() || text.is_empty() {
            for listed in &summary.destructive {
                if !outline.resources.iter().any(|own| own.is_destructive && own.address == listed.address) {
                    outline.resources.push(Resource::without_text(&listed.address, listed.action));
                }
            }
        }
        outline
            .resources
            .sort_by_key(|it| (!it.is_destructive, it.action.is_none(), it.action == Some(Action::Create)));
        outline
    }
}

impl Resource {
    fn of(address: &str, words: &str, rest: &[&str]) -> Self {
        let (reasons, body) = rest.split_at(rest.iter().take_while(|line| is_reason(line)).count());
        let reasons = reasons.iter().map(|line| line.trim_start_matches([' ', '#']));
        // A Proposal's text gives a further action a heading of its own.
        let reasons =
            reasons.map(|reason| reason.strip_prefix(address).map_or(reason.into(), |more| format!("and{more}")));
        let mut fate: Vec<String> = [words.into()].into_iter().chain(reasons).collect();
        // Only the sign says which comes first, and so whether there is a time with neither.
        fate.extend(match body.first().and_then(|title| title.get(..3)) {
            Some("-/+") => Some("(the old one is destroyed first)".into()),
            Some("+/-") => Some("(the new one is created first)".into()),
            _ => None,
        });
        let says = |openings: &[&str]| fate.iter().any(|said| openings.iter().any(|opening| said.starts_with(opening)));
        let also = ALSO.iter().filter(|(_, openings)| says(openings)).map(|(action, _)| *action).collect();
        let (action, rows::Read { rows, forced_by }) = (action_of(words), rows::read_block(body));
        Self {
            address: address.into(),
            action,
            also,
            is_destructive: action.is_some_and(Action::is_destructive),
            fate,
            forced_by,
            rows,
        }
    }

    fn without_text(address: &str, action: Action) -> Self {
        Self { action: Some(action), ..Self::of(address, "is known only from the plan's summary", &[]) }
    }
}
