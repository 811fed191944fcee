//! Texts that a YAML writer is apt to get wrong. The end-to-end tests give the same ones to kubectl.

const WORDS: &str = "on On oN y Y n yes No off true TRUE null Null ~ 0o17 0O17 0644 089 0.10 +1 -0 1e3 1E+3 1. .5 1:30 \
    190:20:30.15 1_000 1__0 0x1F 0X1F 0b11 << = .inf -.Inf .NaN nan 2026-01-01 2026-01-01T00:00:00Z 12e4567 \
    18446744073709551616 !!str &a *a --- ... - ? : # , [ ] { } | > % @ ` \" ' \\ a é 😀";
const SPACES: [&str; 6] = [" ", "  ", "\t", "\n", "\n\n", "\r\n"];
const CONTROLS: &str = "\0\u{7}\u{1b}\u{7f}\u{85}\u{9b}\u{a0}\u{200f}\u{2028}\u{2029}\u{202e}\u{feff}\u{ffff}";

/// Each piece alone, and then `count` texts of several pieces.
pub fn texts(seed: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let long = ["many words  and more ".repeat(9), "x".repeat(1100)];
    let others = WORDS.split(' ').map(String::from).chain(CONTROLS.chars().map(String::from)).chain(long);
    let pieces: Vec<String> = others.chain(SPACES.map(String::from)).chain([String::new()]).collect();
    let piece = |random: &mut fastrand::Rng| match random.u8(..5) {
        0 | 1 => SPACES[random.usize(..SPACES.len())],
        _ => &pieces[random.usize(..pieces.len())],
    };
    let joined = (0..count).map(|_| (0..random.usize(2..7)).map(|_| piece(&mut random)).collect());
    pieces.iter().cloned().chain(joined).collect()
}
