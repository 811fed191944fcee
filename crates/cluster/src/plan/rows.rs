//! Reads the lines of one resource in a plan's text as a table: each attribute, before and after.

use serde::Serialize;

/// The engines indent by four, and put the sign two columns before the text.
const SIGN_WIDTH: usize = 2;
const INDENT: usize = 4;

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
    is_text: bool,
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
        self.read.rows.push(Row { depth: self.open.len(), sign, before, after, ..Row::default() });
    }

    fn add(&mut self, sign: Option<char>, text: &str, column: usize) {
        let mut row = Row { depth: self.open.len(), sign, ..Row::default() };
        if let Some(note) = text.strip_prefix("# ") {
            return self.read.rows.push(Row { note: note.into(), ..row });
        }
        let (text, comment) = split_unquoted(text, " # ").unwrap_or((text, ""));
        let (mut name, value) = split_unquoted(text, " = ").unwrap_or(("", text));
        let is_text = value == "<<-EOT";
        let opens = is_text || value.ends_with(['{', '[', '(']);
        if !opens {
            let value = value.strip_suffix(',').unwrap_or(value);
            (row.before, row.after) = match split_unquoted(value, " -> ") {
                Some((before, "null")) if sign == Some('-') => (Some(before.into()), None),
                Some((before, after)) => (Some(before.into()), Some(after.into())),
                None => sides(sign, value),
            };
        } else if name.is_empty() && !is_text {
            // A block has no `=`: it is `timeouts {`.
            name = value.trim_end_matches(['{', '[', '(']);
        }
        let name = name.trim_end();
        row.name = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')).unwrap_or(name).into();
        self.read.rows.push(row);
        let row = self.read.rows.len() - 1;
        self.annotate(row, comment);
        self.open.extend(opens.then_some(Open { row, column, is_text }));
    }

    /// What follows a closing bracket is about the whole, as in `] -> (known after apply) # forces replacement`.
    fn close(&mut self, rest: &str) {
        let Some(Open { row, .. }) = self.open.pop() else { return };
        let (rest, comment) = split_unquoted(rest, " # ").unwrap_or((rest, ""));
        let after = rest.trim_end_matches(',').trim_start_matches(" -> ");
        let is_merely_removed = after == "null" && self.read.rows[row].sign == Some('-');
        if !after.is_empty() && !is_merely_removed {
            self.read.rows[row].after = Some(after.into());
        }
        self.annotate(row, comment);
    }

    fn annotate(&mut self, row: usize, comment: &str) {
        let Read { rows, forced_by } = &mut self.read;
        if comment.ends_with(" replacement") {
            rows[row].forces = true;
            let names = self.open.iter().map(|open| open.row).chain([row]).map(|row| rows[row].name.as_str());
            let path = names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(".");
            if !forced_by.contains(&path) {
                forced_by.push(path);
            }
        }
        if !comment.is_empty() && comment != "forces replacement" {
            rows[row].note = comment.into();
        }
    }
}

/// Where a value belongs that the text gives only once.
fn sides(sign: Option<char>, value: &str) -> (Option<String>, Option<String>) {
    let is_only_after = sign == Some('+') || (sign == Some('~') && value.ends_with("(known after apply)"));
    ((!is_only_after).then(|| value.into()), (sign != Some('-')).then(|| value.into()))
}
