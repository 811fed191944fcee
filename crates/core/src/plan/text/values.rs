//! Writes the difference between two values, as far down as they have parts.

use std::collections::BTreeSet;

use serde_json::Value;

use super::one_line;

const NULL: &Value = &Value::Null;
const INDENT: usize = 4;

/// A value before and after a change, with the masks that say which parts are unknown or sensitive.
#[derive(Clone, Copy)]
pub(super) struct Sides<'a> {
    pub before: &'a Value,
    pub after: &'a Value,
    pub unknown: &'a Value,
    pub before_sensitive: &'a Value,
    pub after_sensitive: &'a Value,
}

impl<'a> Sides<'a> {
    pub(super) const NONE: Self =
        Self { before: NULL, after: NULL, unknown: NULL, before_sensitive: NULL, after_sensitive: NULL };

    /// The part that was at `old` and will be at `new`. A mask that is `true` covers all the parts below it.
    fn part<I: serde_json::value::Index>(self, old: Option<&I>, new: Option<&I>) -> Self {
        let at = |value: &'a Value, step: Option<&I>| step.and_then(|step| value.get(step)).unwrap_or(NULL);
        let mask = |mask: &'a Value, step| if *mask == true { mask } else { at(mask, step) };
        Self {
            before: at(self.before, old),
            after: at(self.after, new),
            unknown: mask(self.unknown, new),
            before_sensitive: mask(self.before_sensitive, old),
            after_sensitive: mask(self.after_sensitive, new),
        }
    }

    fn is_unchanged(self) -> bool {
        self.before == self.after && !has_true(self.unknown)
    }

    fn was_compound(self) -> bool {
        self.before.is_object() || self.before.is_array()
    }

    fn is_sensitive(self) -> bool {
        *self.before_sensitive == true || *self.after_sensitive == true
    }

    fn has_sensitive_part(self) -> bool {
        has_true(self.before_sensitive) || has_true(self.after_sensitive)
    }

    fn sign(self) -> char {
        match (self.before.is_null(), self.after.is_null() && !has_true(self.unknown)) {
            (true, _) => '+',
            (false, true) => '-',
            (false, false) => '~',
        }
    }

    /// Whether each side that is there has this shape.
    fn are(self, has_shape: fn(&Value) -> bool) -> bool {
        let sides = [self.before, self.after];
        sides.iter().any(|side| has_shape(side)) && sides.iter().all(|side| side.is_null() || has_shape(side))
    }
}

fn has_true(mask: &Value) -> bool {
    match mask {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(fields) => fields.values().any(has_true),
        other => *other == true,
    }
}

#[derive(Default)]
pub(super) struct Writer {
    text: String,
    /// The steps from the resource to the value that is being written.
    path: Vec<Value>,
    /// The paths whose change forces the resource's replacement.
    forcing: Vec<Value>,
}

impl Writer {
    pub(super) fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub(super) fn finish(self) -> String {
        self.text
    }

    pub(super) fn block(&mut self, title: &str, sides: Sides, forcing: &Value) {
        self.forcing = forcing.as_array().cloned().unwrap_or_default();
        self.line(&format!("{} {{", one_line(title)));
        self.fields(sides, 1);
        self.line("    }\n");
    }

    pub(super) fn output(&mut self, name: &str, sides: Sides) {
        self.forcing.clear();
        self.entry(&label(name), sides, 0);
    }

    fn indented(&mut self, depth: usize, sign: char, text: &str) {
        self.line(&format!("{:width$}{sign} {}", "", one_line(text), width = 2 + depth * INDENT));
    }

    fn fields(&mut self, sides: Sides, depth: usize) {
        let objects = [sides.before, sides.after, sides.unknown].into_iter().filter_map(Value::as_object);
        let mut unchanged = 0;
        for name in objects.flat_map(serde_json::Map::keys).collect::<BTreeSet<_>>() {
            let part = sides.part(Some(name), Some(name));
            // These say which thing it is. An item of a list has no name, so there all its plain values do, such as a port.
            let is_in_item =
                self.path.last().is_some_and(Value::is_number) && !part.was_compound() && part.before != "";
            let is_telling = (is_in_item && !part.before.is_null())
                || (depth == 1 && ["id", "name"].contains(&name.as_str()) && part.before.is_string());
            if !part.is_unchanged() {
                self.path.push(name.as_str().into());
                self.entry(&label(name), part, depth);
                self.path.pop();
            } else if is_telling && !part.is_sensitive() {
                self.indented(depth, ' ', &format!("{}{}", label(name), part.before));
            } else if !part.before.is_null() {
                unchanged += 1;
            }
        }
        self.unchanged(depth, unchanged);
    }

    /// Items that both lists begin or end with are passed over. The others are paired if there are as many on each side.
    fn items(&mut self, sides: Sides, depth: usize) {
        let [old, new] = [sides.before, sides.after].map(|side| side.as_array().map_or(0, Vec::len));
        let is_same = |from: usize, to: usize| sides.part(Some(&from), Some(&to)).is_unchanged();
        let start = (0..old.min(new)).take_while(|index| is_same(*index, *index)).count();
        let end = (1..=old.min(new) - start).take_while(|back| is_same(old - back, new - back)).count();
        let (leaving, coming) = (start..old - end, start..new - end);
        let pairs: Vec<_> = if old == new {
            leaving.map(|index| (Some(index), Some(index))).collect()
        } else {
            leaving.map(|index| (Some(index), None)).chain(coming.map(|index| (None, Some(index)))).collect()
        };
        let mut unchanged = start + end;
        for (from, to) in pairs {
            let part = sides.part(from.as_ref(), to.as_ref());
            if from == to && part.is_unchanged() {
                unchanged += 1;
                continue;
            }
            self.path.push(to.or(from).into());
            self.entry("", part, depth);
            self.path.pop();
        }
        self.unchanged(depth, unchanged);
    }

    fn unchanged(&mut self, depth: usize, count: usize) {
        if count > 0 {
            self.indented(depth, ' ', &format!("# ({count} unchanged)"));
        }
    }

    fn entry(&mut self, label: &str, sides: Sides, depth: usize) {
        let is_forcing = self.forcing.iter().any(|path| path.as_array() == Some(&self.path));
        let (sign, remark) = (sides.sign(), if is_forcing { " # forces replacement" } else { "" });
        let is_whole = sides.is_sensitive() || *sides.unknown == true;
        let decoded = [sides.before, sides.after].map(decode);
        let documents = Sides { before: &decoded[0], after: &decoded[1], ..Sides::NONE };
        let mut nest = |brackets: [&str; 2], write: &dyn Fn(&mut Self)| {
            self.indented(depth, sign, &format!("{label}{}{remark}", brackets[0]));
            write(self);
            self.indented(depth, ' ', brackets[1]);
        };
        let is_filled = |value: &Value| value.as_object().is_some_and(|it| !it.is_empty()) || value.get(0).is_some();
        let has_parts = [sides.before, sides.after, sides.unknown].into_iter().any(is_filled);
        if !is_whole && has_parts && sides.are(Value::is_object) {
            nest(["{", "}"], &|writer| writer.fields(sides, depth + 1));
        } else if !is_whole && has_parts && sides.are(Value::is_array) {
            nest(["[", "]"], &|writer| writer.items(sides, depth + 1));
        } else if !is_whole
            && !sides.has_sensitive_part()
            && sign == '~'
            && documents.are(Value::is_object)
            && documents.sign() == '~'
            && !documents.is_unchanged()
        {
            nest(["jsonencode({", "})"], &|writer| writer.fields(documents, depth + 1));
        } else {
            self.indented(depth, sign, &format!("{label}{}{remark}", whole(sides)));
        }
    }
}

/// A map's key may be any text, and without quotes it could pass for a value or a comment.
fn label(name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| c != '-') && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if is_plain { format!("{name} = ") } else { format!("{} = ", Value::from(name)) }
}

/// The object in a text that is JSON, as a policy document is.
fn decode(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(Value::is_object).unwrap_or_default()
}

/// Both sides on one line. A value of which any part is sensitive, on either side, is hidden whole.
fn whole(sides: Sides) -> String {
    let is_hidden = sides.has_sensitive_part();
    let show =
        |value: &Value| if is_hidden && !value.is_null() { "(sensitive value)".into() } else { value.to_string() };
    let after = if has_true(sides.unknown) { "(known after apply)".into() } else { show(sides.after) };
    if sides.before.is_null() { after } else { format!("{} -> {after}", show(sides.before)) }
}
