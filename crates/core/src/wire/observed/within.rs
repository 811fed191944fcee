//! Finds out, without building either, whether an object that Metacontroller has applied is all there in the live one.
//!
//! Go writes JSON with no spaces and with sorted keys, so the two texts can be read side by side. Any other text is only
//! taken to differ.

/// Whether `live` has each field of `applied` with the same value, so that applying it again would change nothing.
///
/// `live` must be valid JSON. If the answer is yes, so is `applied`.
pub(crate) fn is_within(applied: &str, live: &str) -> bool {
    let mut texts = Texts { applied: applied.as_bytes(), live: live.as_bytes() };
    texts.value().is_some() && texts.applied.is_empty()
}

/// What is left to read of each.
struct Texts<'a> {
    applied: &'a [u8],
    live: &'a [u8],
}

/// How two values that fit compare.
#[derive(Clone, Copy, Default)]
struct Fit {
    live_has_more: bool,
    has_name: bool,
}

impl Texts<'_> {
    fn value(&mut self) -> Option<Fit> {
        if self.both(b'{') {
            self.fields()
        } else if self.both(b'[') {
            self.items()
        } else if self.same_string() {
            Some(Fit::default())
        } else {
            let (own, rest) = self.applied.split_at(length_of_value(self.applied)?);
            self.live =
                self.live.strip_prefix(own).filter(|after| matches!(after.first(), None | Some(b',' | b'}' | b']')))?;
            self.applied = rest;
            Some(Fit::default())
        }
    }

    fn fields(&mut self) -> Option<Fit> {
        let mut fit = Fit::default();
        while !self.both(b'}') {
            let is_name = self.applied.starts_with(br#""name":"#);
            if self.same_string() {
                self.both(b':').then_some(())?;
                fit.has_name |= is_name;
                fit.live_has_more |= self.value()?.live_has_more;
                self.applied = match self.applied {
                    [b',', b'"', ..] => &self.applied[1..],
                    [b'}', ..] => self.applied,
                    _ => return None,
                };
            } else {
                fit.live_has_more = true;
                self.live = self.live[length_of_value(self.live)?..].strip_prefix(b":")?;
                self.live = &self.live[length_of_value(self.live)?..];
            }
            self.live = self.live.strip_prefix(b",").unwrap_or(self.live);
        }
        Some(fit)
    }

    /// Metacontroller merges a list whose items have names, and replaces any other whole.
    fn items(&mut self) -> Option<Fit> {
        let (mut live_has_more, mut is_merged) = (false, true);
        while !self.both(b']') {
            let item = self.value()?;
            (live_has_more, is_merged) = (live_has_more || item.live_has_more, is_merged && item.has_name);
            self.both(b',');
        }
        (is_merged || !live_has_more).then_some(Fit { live_has_more, has_name: false })
    }

    /// Reads past `byte` if both go on with it.
    fn both(&mut self, byte: u8) -> bool {
        let rests = self.applied.strip_prefix(&[byte]).zip(self.live.strip_prefix(&[byte]));
        rests.inspect(|rests| (self.applied, self.live) = *rests).is_some()
    }

    /// Reads past a string if both go on with the same one.
    fn same_string(&mut self) -> bool {
        let ([b'"', applied @ ..], [b'"', live @ ..]) = (self.applied, self.live) else { return false };
        let mut in_escape = false;
        for (at, (&own, &other)) in applied.iter().zip(live).enumerate() {
            if own != other {
                break;
            }
            if own == b'"' && !in_escape {
                (self.applied, self.live) = (&applied[at + 1..], &live[at + 1..]);
                return true;
            }
            in_escape = own == b'\\' && !in_escape;
        }
        false
    }
}

/// Of the value or the key with which `text` begins. There is none at the end of an object or a list.
fn length_of_value(text: &[u8]) -> Option<usize> {
    let (mut at, mut depth) = (0, 0_usize);
    loop {
        match text.get(at) {
            Some(b'"') => {
                at += 1;
                while *text.get(at)? != b'"' {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
            }
            Some(b'{' | b'[') => depth += 1,
            None | Some(b',' | b':' | b'}' | b']') if depth == 0 => return Some(at).filter(|length| *length > 0),
            Some(b'}' | b']') => depth -= 1,
            other => drop(other?),
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::merge;

    fn any_value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let size = random.usize(..4);
        match random.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => random.choice([json!(1), json!(12), json!(true), Value::Null]).unwrap(),
            1 => random.choice(["", "a", "a\"},", "\\"]).into(),
            2 => (0..size).map(|_| any_value(random, depth - 1)).collect(),
            3 => (0..size).map(|name| json!({"name": name, "value": any_value(random, depth - 1)})).collect(),
            _ => (0..size)
                .map(|_| (random.choice(["a", "ab", "b", "z"]).unwrap(), any_value(random, depth - 1)))
                .collect(),
        }
    }

    /// As defaults and admission would change it.
    fn disturb(value: &mut Value, random: &mut fastrand::Rng) {
        match value {
            _ if random.u8(..30) == 0 => *value = any_value(random, 1),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| disturb(field, random));
                if let Some(key) = random.choice(["", "", "aa", "c", "zz"]).filter(|key| !key.is_empty()) {
                    fields.insert(key.into(), any_value(random, 1));
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| disturb(item, random)),
            _ => {}
        }
    }

    #[test]
    fn it_says_so_only_where_following_the_live_object_would_change_nothing() {
        let (mut random, mut fitting) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let applied = json!({"spec": any_value(&mut random, 3)});
            let (mut live, mut followed) = (applied.clone(), applied.clone());
            assert!(is_within(&applied.to_string(), &live.to_string()));
            disturb(&mut live, &mut random);
            merge::follow(&mut followed, &live);
            if is_within(&applied.to_string(), &live.to_string()) {
                assert_eq!(followed, applied, "{live}");
                fitting += usize::from(live != applied);
            }
            assert!(!is_within(&format!("{applied:#}"), &live.to_string()));
        }
        assert!(fitting > 1000, "{fitting}");
    }

    #[test]
    fn no_damaged_text_is_within_anything() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..300 {
            let live = json!({"spec": any_value(&mut random, 3), "z": any_value(&mut random, 1)}).to_string();
            for at in 0..live.len() {
                let (start, end) = live.split_at(at);
                for (new, dropped) in [("", 1), (",", 0), (":", 0), ("\"", 0), ("}", 0), ("]", 1), ("\"z\"", 0)] {
                    let damaged = [start, new, &end[dropped..]].concat();
                    let is_json = || serde_json::from_str::<Value>(&damaged).is_ok();
                    assert!(!is_within(&damaged, &live) || is_json(), "{damaged} in {live}");
                }
            }
        }
    }
}
