//! Takes out of the server's messages the commands for which a page has buttons.

/// How each such sentence opens, and words that come after its last dot but one. A name may have dots.
const SENTENCES: [(&str, &str); 5] = [
    ("To apply it, run `terrace approve ", "spec.approvedPlan to plan-"),
    ("To try again now, run `terrace retry ", "to a new value"),
    ("Change the spec, or run `terrace retry ", "` to try again"),
    ("To read and approve it, run `terrace approve ", "`"),
    ("To read it, run `terrace plan ", "`"),
];

/// A message that is worded otherwise stays as it is.
pub(crate) fn without_commands(mut message: String) -> String {
    for (opening, closing) in SENTENCES {
        let shorter = message.rsplit_once(opening).and_then(|(before, rest)| {
            let after = rest.split_once(closing)?.1.split_once('.')?.1;
            Some(format!("{}{after}", before.trim_end()))
        });
        message = shorter.unwrap_or(message);
    }
    message
}
