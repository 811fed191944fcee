//! Reads a tag as `[prefix][v]numbers[pre-release][variant][revision]`.
//!
//! Each tag is read by itself, and the parts are compared one after another, which keeps the order transitive.

use std::cmp::Ordering;

const SEPARATORS: [char; 3] = ['-', '.', '_'];
/// Git shortens a hash to seven characters, and one in 27 of those has only digits.
const HASH_LENGTH: usize = 7;
/// Layouts, in which `0` is any digit. The longer come first.
const DATES: [&str; 2] = ["0000-00-00", "00000000"];
const TIMES: [&str; 5] = ["00-00-00", "000000", "00-00", "0000", ""];
/// The words of pre-releases, with the place of those that have an agreed one.
const STAGES: [(&str, Option<u8>); 6] =
    [("alpha", Some(0)), ("beta", Some(1)), ("rc", Some(2)), ("preview", None), ("pre", None), ("snapshot", None)];

pub(super) struct Version<'a> {
    prefix: &'a str,
    scheme: Scheme,
    numbers: Vec<Number<'a>>,
    pre_release: Option<PreRelease<'a>>,
    variant: &'a str,
    revision: Option<Number<'a>>,
}

/// A project that changes its scheme may well go from a large number to a small one.
#[derive(PartialEq)]
enum Scheme {
    Plain,
    /// `2024.5.1`
    Calendar,
    /// A date, with this many digits in it and its time of day.
    Stamp(usize),
}

/// Of any size: without its leading zeros, the longer is the greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Number<'a> {
    length: usize,
    digits: &'a str,
}

struct PreRelease<'a> {
    word: &'static str,
    place: Option<u8>,
    numbers: Vec<Number<'a>>,
}

impl<'a> Number<'a> {
    fn new(digits: &'a str) -> Self {
        let digits = digits.trim_start_matches('0');
        Self { length: digits.len(), digits }
    }
}

impl<'a> Version<'a> {
    /// Nothing for a tag that is not clearly a version. The tag is ASCII.
    pub(super) fn read(tag: &'a str) -> Option<Self> {
        let (prefix, rest) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
        let prefix = prefix.strip_suffix(['v', 'V']).unwrap_or(prefix);
        if !prefix.is_empty() && !prefix.ends_with(SEPARATORS) {
            return None;
        }
        let (scheme, numbers, rest) = stamp(rest).or_else(|| release(rest, !prefix.is_empty()))?;
        let (pre_release, rest) = pre_release(rest).map_or((None, rest), |(found, rest)| (Some(found), rest));
        let (variant, revision) = revision(rest);
        is_boundary(rest).then_some(Self { prefix, scheme, numbers, pre_release, variant, revision })
    }

    pub(super) fn compare(&self, other: &Self) -> Option<Ordering> {
        if self.prefix != other.prefix || self.scheme != other.scheme {
            return None;
        }
        if self.numbers != other.numbers {
            return Some(self.numbers.cmp(&other.numbers));
        }
        if self.variant != other.variant || self.revision.is_some() != other.revision.is_some() {
            return None;
        }
        let by_stage = match (&self.pre_release, &other.pre_release) {
            (None, None) => Ordering::Equal,
            (None, Some(_)) => Ordering::Greater,
            (Some(_), None) => Ordering::Less,
            (Some(left), Some(right)) if left.word == right.word => left.numbers.cmp(&right.numbers),
            (Some(left), Some(right)) => left.place?.cmp(&right.place?),
        };
        Some(by_stage.then(self.revision.cmp(&other.revision)))
    }
}

fn is_boundary(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(SEPARATORS)
}

/// The runs of digits in a leading `1.2.3`, and what follows them.
fn dotted(text: &str) -> (Vec<&str>, &str) {
    let (mut runs, mut rest, mut next) = (Vec::new(), text, Some(text));
    while let Some(text) = next.filter(|text| text.starts_with(|c: char| c.is_ascii_digit())) {
        rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        runs.push(&text[..text.len() - rest.len()]);
        next = rest.strip_prefix('.');
    }
    (runs, rest)
}

fn release(text: &str, has_prefix: bool) -> Option<(Scheme, Vec<Number<'_>>, &str)> {
    let (runs, rest) = dotted(text);
    let (first, is_alone) = (runs.first()?, runs.len() == 1);
    // A lone number behind a word, as in `pr-142`, need not be a version.
    if first.len() >= HASH_LENGTH || (has_prefix && is_alone) {
        return None;
    }
    let scheme = if first.len() == 4 && !is_alone { Scheme::Calendar } else { Scheme::Plain };
    let mut numbers: Vec<Number> = runs.into_iter().map(Number::new).collect();
    while numbers.pop_if(|last| last.length == 0).is_some() {}
    Some((scheme, numbers, rest))
}

/// What follows `layout` at the start of `text`.
fn after<'a>(layout: &str, text: &'a str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(layout.len())?;
    let fits = |(want, found): (u8, u8)| if want == b'0' { found.is_ascii_digit() } else { want == found };
    layout.bytes().zip(start.bytes()).all(fits).then_some(rest)
}

/// `20240510`, `2024-05-10T01-41-38Z` and their kin, as pairs of digits.
fn stamp(text: &str) -> Option<(Scheme, Vec<Number<'_>>, &str)> {
    let after_date = DATES.iter().find_map(|layout| after(layout, text))?;
    let rest = TIMES.iter().find_map(|layout| {
        let time = after_date.strip_prefix(['T', '-', '_', '.']).filter(|_| !layout.is_empty());
        let rest = after(layout, time.unwrap_or(after_date))?;
        Some(rest.strip_prefix('Z').unwrap_or(rest)).filter(|rest| is_boundary(rest))
    })?;
    let runs = text[..text.len() - rest.len()].split(|c: char| !c.is_ascii_digit());
    let pairs: Vec<&str> = runs.flat_map(|run| (0..run.len() / 2).map(move |at| &run[2 * at..2 * at + 2])).collect();
    let is_date = matches!(pairs[..], ["19" | "20", _, month, day, ..]
        if ("01"..="12").contains(&month) && ("01"..="31").contains(&day));
    is_date.then(|| (Scheme::Stamp(2 * pairs.len()), pairs.into_iter().map(Number::new).collect(), rest))
}

fn pre_release(text: &str) -> Option<(PreRelease<'_>, &str)> {
    let text = text.strip_prefix(SEPARATORS).unwrap_or(text);
    STAGES.into_iter().find_map(|(word, place)| {
        let (_, after_word) =
            text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word))?;
        let (runs, rest) = dotted(after_word.strip_prefix(SEPARATORS).unwrap_or(after_word));
        if !runs.is_empty() && is_boundary(rest) && runs.iter().all(|run| run.len() < HASH_LENGTH) {
            Some((PreRelease { word, place, numbers: runs.into_iter().map(Number::new).collect() }, rest))
        } else {
            is_boundary(after_word).then_some((PreRelease { word, place, numbers: Vec::new() }, after_word))
        }
    })
}

/// Splits off a packager's count: `-r3` at the end, or `-3` alone. Other numbers, as in `-jdk17`, name a variant.
fn revision(text: &str) -> (&str, Option<Number<'_>>) {
    let (variant, digits) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    if (1..HASH_LENGTH).contains(&digits.len()) && (variant.len() == 1 || variant.ends_with("-r")) {
        (variant, Some(Number::new(digits)))
    } else {
        (text, None)
    }
}
