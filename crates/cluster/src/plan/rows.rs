//! Reads the lines of one resource in a plan's text as a table: each attribute, before and after.

use serde::Serialize;

/// The engines indent by four, and put the sign two columns before the text.
const SIGN_WIDTH: usize = 2;
const INDENT: usize = 4;
/// Opens a text of several lines.
const TEXT: &str = "<<-EOT";

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Row {
    /// How many maps, lists and blocks it is in.
    pub depth: usize,
    /// `+`, `-` or `~`. There is none for what stays as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign: Option<char>,
    /// It is empty for an item of a list, and for a line of a longer text.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// What the engine says beside it or in its place, such as `(3 unchanged attributes hidden)`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    /// Whether its change forces the resource's replacement.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub forces: bool,
}

impl Row {
    /// Puts a value that has no sign of its own on the one side where it belongs.
    fn imply(&mut self, sign: char) {
        if let (None, Some(value)) = (self.sign, self.before.clone()) {
            (self.sign, (self.before, self.after)) = (Some(sign), sides(Some(sign), &value));
        }
    }
}

#[derive(Default)]
pub(super) struct Read {
    pub(super) rows: Vec<Row>,
    /// The path of each row that forces a replacement.
    pub(super) forced_by: Vec<String>,
}

/// A map, a list, a block or a text of several lines, whose end has not come yet.
struct Open {
    row: usize,
    column: usize,
    /// The depth of the rows within it.
    depth: usize,
    is_text: bool,
    /// It is `jsonencode(`, whose one bracket needs no row of its own.
    is_encoding: bool,
    /// The index of the first row within it.
    first: usize,
    /// The engines give no sign to the lines of a text that comes or goes whole, so they take this one.
    implied: Option<char>,
}

#[derive(Default)]
struct Reader {
    read: Read,
    open: Vec<Open>,
}

/// Leaves out the first line, such as `~ resource "a" "b" {`, which only repeats the heading.
pub(super) fn read_block(lines: &[&str]) -> Read {
    let has_title = lines.first().is_some_and(|line| line.ends_with('{') || line.ends_with("{}"));
    read(&lines[usize::from(has_title)..])
}

pub(super) fn read(lines: &[&str]) -> Read {
    let mut reader = Reader::default();
    for line in lines {
        reader.take(line);
    }
    // A text that was cut short leaves some open.
    while !reader.open.is_empty() {
        reader.close("");
    }
    reader.read
}

/// Splits at the first `pattern` that is outside any quoted string.
pub(super) fn split_unquoted<'a>(text: &'a str, pattern: &str) -> Option<(&'a str, &'a str)> {
    let (bytes, mut is_quoted, mut at) = (text.as_bytes(), false, 0);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => at += 1,
            _ if !is_quoted && bytes[at..].starts_with(pattern.as_bytes()) => {
                return Some((&text[..at], &text[at + pattern.len()..]));
            }
            _ => {}
        }
        at += 1;
    }
    None
}

fn sign_of(text: &str) -> Option<char> {
    let is_at_start =
        |sign: &char| text.strip_prefix(*sign).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    ['+', '-', '~'].into_iter().find(is_at_start)
}

impl Reader {
    fn take(&mut self, line: &str) {
        let text = line.trim_start_matches(' ');
        let column = line.len() - text.len();
        match self.open.last() {
            Some(open) if open.is_text && column == open.column && text.starts_with("EOT") => self.close(&text[3..]),
            Some(open) if open.is_text => self.add_line_of_text(line, open.column),
            _ if text.is_empty() => {}
            _ if text.starts_with(['}', ']', ')']) => self.close(text.trim_start_matches(['}', ']', ')', ','])),
            _ => match sign_of(text) {
                Some(sign) => self.add(Some(sign), text[1..].trim_start(), column + SIGN_WIDTH),
                None => self.add(None, text, column),
            },
        }
    }

    /// Such a line may itself begin with a dash, so only its column tells a sign from the text.
    fn add_line_of_text(&mut self, line: &str, opened_at: usize) {
        let is_laid_out = |margin: &&str| matches!(margin.trim(), "" | "+" | "-" | "~");
        let (sign, text) = match line.get(..line.len().min(opened_at + INDENT)).filter(is_laid_out) {
            Some(margin) => (sign_of(margin.trim()), &line[margin.len()..]),
            None => (None, line.trim_start()),
        };
        let (before, after) = sides(sign, text);
        self.read.rows.push(Row { depth: self.depth(), sign, before, after, ..Row::default() });
    }

    fn add(&mut self, sign: Option<char>, text: &str, column: usize) {
        let mut row = Row { depth: self.depth(), sign, ..Row::default() };
        if let Some(note) = text.strip_prefix("# ") {
            return self.read.rows.push(Row { note: note.into(), ..row });
        }
        let Uncommented { text, forces, note } = Uncommented::of(text);
        let (name, value) = name_and_value(&text);
        let (value, opens) = (value.strip_suffix(',').unwrap_or(value), opens(value));
        (row.before, row.after) = match split_unquoted(value, " -> ") {
            // A plain value may give way to a map or a list, whose rows follow.
            Some((before, after)) if opens || (after == "null" && sign == Some('-')) => (Some(before.into()), None),
            Some((before, after)) => (Some(before.into()), Some(after.into())),
            None if opens => (None, None),
            None => sides(sign, value),
        };
        row.name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name).into();
        let (first, is_bare) = (self.read.rows.len(), opens && row.name.is_empty() && row.before.is_none());
        let (row, depth, first) = if let Some(outer) = self.open.last().filter(|outer| outer.is_encoding && is_bare) {
            (outer.row, outer.depth, first)
        } else {
            self.read.rows.push(row);
            (first, self.depth() + 1, first + 1)
        };
        self.annotate(row, forces, &note);
        let has_other_type = split_unquoted(value, " -> ").is_some();
        let implied = if has_other_type { Some('+') } else { sign.filter(|sign| *sign != '~') };
        let (is_text, is_encoding) = (value.ends_with(TEXT), value.ends_with('('));
        self.open.extend(opens.then_some(Open { row, column, depth, is_text, is_encoding, first, implied }));
    }

    fn depth(&self) -> usize {
        self.open.last().map_or(0, |open| open.depth)
    }

    /// What follows a closing bracket is about the whole, as in `] -> (known after apply)`, or `] -> {` for another type.
    fn close(&mut self, rest: &str) {
        let Some(closed @ Open { row, first, implied, .. }) = self.open.pop() else { return };
        let Uncommented { text, forces, note } = Uncommented::of(rest);
        let after = text.trim_end_matches(',').trim_start_matches(" -> ");
        let is_merely_removed = after == "null" && self.read.rows[row].sign == Some('-');
        self.annotate(row, forces, &note);
        // What gives way to something else goes whole.
        if let Some(sign) = implied.or((!after.is_empty()).then_some('-')) {
            self.read.rows[first..].iter_mut().for_each(|row| row.imply(sign));
        }
        if opens(after) {
            let first = self.read.rows.len();
            let (is_text, is_encoding) = (after.ends_with(TEXT), after.ends_with('('));
            self.open.push(Open { is_text, is_encoding, first, implied: Some('+'), ..closed });
        } else if !after.is_empty() && !is_merely_removed {
            self.read.rows[row].after = Some(after.into());
        }
    }

    fn annotate(&mut self, row: usize, forces: bool, note: &str) {
        let Read { rows, forced_by } = &mut self.read;
        if forces {
            rows[row].forces = true;
            let mut within: Vec<usize> = self.open.iter().map(|open| open.row).chain([row]).collect();
            within.dedup();
            let names = within.into_iter().map(|row| rows[row].name.as_str());
            let path = names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(".");
            if !forced_by.contains(&path) {
                forced_by.push(path);
            }
        }
        rows[row].note += note;
    }
}

struct Uncommented {
    text: String,
    forces: bool,
    note: String,
}

impl Uncommented {
    /// A comment may stand in the middle too, as in `"a" # forces replacement -> (known after apply)`.
    fn of(line: &str) -> Self {
        let (mut found, mut rest) = (Self { text: String::new(), forces: false, note: String::new() }, line);
        while let Some((text, after)) = split_unquoted(rest, " # ") {
            let (comment, next) = after.split_at(after.find(" -> ").unwrap_or(after.len()));
            found.text += text;
            found.forces |= comment.contains(" replacement");
            found.note += comment.trim_start_matches("forces replacement").trim_start_matches(',');
            rest = next;
        }
        found.text += rest;
        found
    }
}

fn opens(value: &str) -> bool {
    value.ends_with(TEXT) || value.ends_with(['{', '[', '('])
}

/// An item of a list has no name, and a block has no `=`: it is `timeouts {`, or `disk (known after apply)`.
fn name_and_value(text: &str) -> (&str, &str) {
    if let Some((name, value)) = split_unquoted(text, " = ") {
        return (name.trim_end(), value);
    }
    let is_block = split_unquoted(text, " -> ").is_none() && !text.starts_with('"');
    let value = [" {", " {}", " (known after apply)"].into_iter().find(|value| is_block && text.ends_with(value));
    value.map_or(("", text), |value| (&text[..text.len() - value.len()], value.trim_start()))
}

/// Where a value belongs that the text gives only once.
fn sides(sign: Option<char>, value: &str) -> (Option<String>, Option<String>) {
    let is_only_after = sign == Some('+') || (sign == Some('~') && value.ends_with("(known after apply)"));
    ((!is_only_after).then(|| value.into()), (sign != Some('-')).then(|| value.into()))
}
