//! Matches types and addresses against a policy's patterns, in which only `*` is special.

use wildmatch::WildMatchPattern;

// NUL stands in for the single-character wildcard, so that `?` in a key is plain text.
type Glob = WildMatchPattern<'*', '\0'>;

/// Matches what any of its patterns matches, or everything if it has none.
pub(super) struct Patterns(Vec<Glob>);

impl Patterns {
    pub(crate) fn of_names(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|pattern| Glob::new(pattern)).collect())
    }

    /// As with `-target`, an address also covers its instances and what it holds.
    pub(crate) fn of_addresses(patterns: &[String]) -> Self {
        let widened = patterns.iter().flat_map(|pattern| ["", ".*", "[*"].map(|tail| format!("{pattern}{tail}")));
        Self(widened.map(|pattern| Glob::new(&pattern)).collect())
    }

    pub(crate) fn match_name(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| pattern.matches(name))
    }

    /// Adding `count` to a module must not slip its resources past a rule, so indexes may be left out.
    pub(crate) fn match_address(&self, address: &str) -> bool {
        self.match_name(address) || (address.contains('[') && self.match_name(&without_indexes(address)))
    }
}

/// The address of the block that declares an instance.
pub(crate) fn without_indexes(address: &str) -> String {
    let mut plain = String::new();
    let (mut in_index, mut in_quotes, mut escaped) = (false, false, false);
    for c in address.chars() {
        match c {
            _ if escaped => escaped = false,
            '\\' if in_quotes => escaped = true,
            '"' if in_index => in_quotes = !in_quotes,
            '[' if !in_quotes => in_index = true,
            ']' if !in_quotes => in_index = false,
            _ if !in_index => plain.push(c),
            _ => {}
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_covers_its_instances_and_contents_but_not_its_namesakes() {
        for (pattern, address, expected) in [
            ("module.db.*", "module.db.aws_db.main", true),
            ("module.db.*", r#"module.db["a]\".b"].aws_db.main[0]"#, true),
            ("module.db", "module.db.aws_db.main", true),
            ("module.db", "module.db2.aws_db.main", false),
            ("aws_db.main", "aws_db.main[3]", true),
            ("aws_db.main", "aws_db.main_copy", false),
            ("aws_db.main", "module.x.aws_db.main", false),
            ("aws_db.main[1]", "aws_db.main[1]", true),
            ("aws_db.main[1]", "aws_db.main[2]", false),
            (r#"a.b["?"]"#, r#"a.b["x"]"#, false),
        ] {
            assert_eq!(
                Patterns::of_addresses(&[pattern.into()]).match_address(address),
                expected,
                "{pattern} {address}"
            );
        }
    }
}
