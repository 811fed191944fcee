//! Keeps the last plan in a Secret: its text for people, and digests of its values for the next run.

use std::io;

use k8s_openapi::api::core::v1::Secret;

use crate::pod::{
    cluster::{Data, data_of},
    tree,
};

pub(crate) const ROLE: &str = "plan";

pub const TEXT_KEY: &str = "plan.txt";
/// The whole text in gzip. It is there only beside a `plan.txt` that was cut short.
const WHOLE_KEY: &str = "plan.txt.gz";

pub const ID_ANNOTATION: &str = "terrace.dev/plan";

/// How the text of a plan that is not whole begins.
const CUT_SHORT: &str = "This plan was cut short";

/// The most that `plan.txt` has of a plan. With its notices, one that was cut short is longer than this, and no other is.
pub const TEXT_BYTES: usize = 600 * 1024;
/// What a Secret has room for beside `plan.txt`.
const PACKED_BYTES: usize = 400 * 1024;

/// The entries that keep a plan's text. `extra` is added if there is room left, since reading a plan matters more.
pub(crate) fn entries(text: &str, extra: Option<(&str, Vec<u8>)>) -> io::Result<Data> {
    let mut data = Data::from([(TEXT_KEY.into(), cut_short(text).into_bytes())]);
    let whole = if text.len() > TEXT_BYTES { Some((WHOLE_KEY, tree::gzip(text.as_bytes())?)) } else { None };
    let mut room = PACKED_BYTES;
    for (key, packed) in whole.into_iter().chain(extra) {
        if let Some(left) = room.checked_sub(packed.len()) {
            room = left;
            data.insert(key.into(), packed);
        }
    }
    Ok(data)
}

/// As much of the text as the Secret has.
pub fn text_of(secret: &Secret) -> io::Result<String> {
    let data = data_of(secret);
    match data.get(WHOLE_KEY) {
        Some(packed) => tree::gunzip(packed),
        None => Ok(data.get(TEXT_KEY).map(|bytes| String::from_utf8_lossy(bytes).into()).unwrap_or_default()),
    }
}

/// Whether a text that was kept lacks its end.
pub fn is_cut_short(text: &str) -> bool {
    text.len() > TEXT_BYTES && text.starts_with(CUT_SHORT)
}

fn cut_short(plan: &str) -> String {
    if plan.len() <= TEXT_BYTES {
        return plan.into();
    }
    let kept = &plan[..plan.floor_char_boundary(TEXT_BYTES)];
    let notice =
        format!("{CUT_SHORT}: {} of its {} bytes are here. status.plan counts all of it.", kept.len(), plan.len());
    format!("{notice}\n\n{kept}\n\n{notice}\n")
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    /// The keys of the Secret, and the text that comes back from it.
    fn kept(text: &str, extra_bytes: usize) -> (Vec<String>, String) {
        let data = entries(text, Some(("extra", vec![0; extra_bytes]))).unwrap();
        assert!(data.values().map(Vec::len).sum::<usize>() < 1 << 20);
        let keys = data.keys().cloned().collect();
        let data = Some(data.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
        (keys, text_of(&Secret { data, ..Secret::default() }).unwrap())
    }

    #[test]
    fn a_plan_that_is_cut_short_says_so_at_both_ends() {
        let whole = "é".repeat(TEXT_BYTES / 2);
        assert_eq!(cut_short(&whole), whole);
        let cut = cut_short(&format!("x{whole}"));
        assert!(
            cut.starts_with("This plan was cut short: 614399 of its 614401 bytes")
                && cut.ends_with("counts all of it.\n")
        );
    }

    #[test]
    fn a_long_plan_comes_back_whole_if_it_can_be_compressed() {
        let long = "  # x.y will be destroyed\n".repeat(40_000);
        assert_eq!(kept(&long, 10), (vec!["extra".into(), TEXT_KEY.into(), WHOLE_KEY.into()], long.clone()));
        assert_eq!(kept(&long, PACKED_BYTES), (vec![TEXT_KEY.into(), WHOLE_KEY.into()], long.clone()));
        assert!(!is_cut_short(&long));
        assert_eq!(kept("short", PACKED_BYTES), (vec!["extra".into(), TEXT_KEY.into()], "short".into()));

        let noise: String = (0..20_000).map(|it| terrace_core::api::names::digest([it.to_string()], 60)).collect();
        let (keys, text) = kept(&noise, 10);
        assert!(keys == ["extra", TEXT_KEY] && is_cut_short(&text));
    }
}
