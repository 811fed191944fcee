//! Every subcommand, argument, flag and variable in the release's help is in today's, and no more of them are required.

use std::collections::BTreeSet;

use crate::{compare::assert_none, samples, support::terrace};

/// The engines' default images move with their releases, as docs/install.md says under Upgrading.
const MOVING_DEFAULTS: [&str; 2] = ["--opentofu-image", "--terraform-image"];

/// What the help of one command says, as sentences that can be compared.
#[derive(Default)]
struct Help {
    offers: BTreeSet<String>,
    demands: BTreeSet<String>,
}

impl Help {
    fn parse(text: &str) -> Self {
        let mut help = Self::default();
        let mut positions = 1..;
        let mut subject = String::new();
        for line in text.lines().map(str::trim) {
            // Two spaces part the syntax of a flag or an argument from its description.
            let syntax = line.split("  ").next().unwrap();
            if let Some(usage) = line.strip_prefix("Usage: ") {
                help.read_usage(usage);
            } else if syntax.starts_with('-') {
                subject = help.read_flag(syntax);
            } else if syntax.starts_with(['<', '[']) && !syntax.contains(' ') {
                subject = format!("argument {}", positions.next().unwrap());
                help.offers.insert(subject.clone());
                help.offers.extend(syntax.ends_with("...").then(|| format!("{subject} repeats")));
            }
            help.read_notes(&subject, line);
        }
        help
    }

    /// Reads `terrace import [OPTIONS] --name <NAME> <FILE>`.
    fn read_usage(&mut self, usage: &str) {
        let (mut words, mut positions) = (usage.split(' '), 1..);
        while let Some(word) = words.next() {
            if word.starts_with("--") {
                self.demands.insert(word.into());
                words.next();
            } else if word.starts_with('<') {
                self.demands.insert(format!("argument {}", positions.next().unwrap()));
            }
        }
    }

    /// Reads `-o, --output <FORMAT>`, and returns the flag's long name.
    fn read_flag(&mut self, syntax: &str) -> String {
        let (short, rest) = syntax.split_once(", ").map_or((None, syntax), |(short, rest)| (Some(short), rest));
        let (long, value) = rest.split_at(rest.find([' ', '[', '=']).unwrap_or(rest.len()));
        let takes = match value.trim_start().chars().next() {
            None => "no value",
            Some('[') => "an optional value",
            Some(_) => "a value",
        };
        self.offers.insert(format!("{long} takes {takes}"));
        self.offers.extend(short.map(|short| format!("{short} stands for {long}")));
        long.into()
    }

    /// Reads `[env: TERRACE_LISTEN=]` and the like.
    fn read_notes(&mut self, subject: &str, line: &str) {
        let note = |label: &str| Some(line.split_once(&format!("[{label}: "))?.1.split_once(']')?.0);
        self.offers.extend(note("env").map(|variable| format!("{subject} is read from {variable}")));
        if !MOVING_DEFAULTS.contains(&subject) {
            self.offers.extend(note("default").map(|default| format!("{subject} is {default} by default")));
        }
        for value in note("possible values").into_iter().flat_map(|values| values.split(", ")) {
            self.offers.insert(format!("{subject} may be {value}"));
        }
    }
}

#[test]
fn every_command_takes_what_it_took() {
    let (mut found, mut offers) = (Vec::new(), 0);
    for page in samples::text("help.txt").split("$ terrace ").skip(1) {
        let (command, text) = page.split_once('\n').unwrap();
        let output = terrace().args(command.split_whitespace()).arg("-h").output().unwrap();
        if !output.status.success() {
            found.push(format!("terrace {command} is gone"));
            continue;
        }
        let (released, today) = (Help::parse(text), Help::parse(&String::from_utf8(output.stdout).unwrap()));
        let lost = released.offers.difference(&today.offers);
        found.extend(lost.map(|offer| format!("terrace {command}: no longer true: {offer}")));
        let added = today.demands.difference(&released.demands);
        found.extend(added.map(|demand| format!("terrace {command}: now required: {demand}")));
        offers += released.offers.len();
    }
    assert_none(&found);
    assert!(offers > 400, "only {offers} facts were read from the release's help");
}
