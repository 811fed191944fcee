//! Implements `terrace outputs`, which prints a Stack's outputs, and sensitive values only when it is asked to.

use anyhow::{Context, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use terrace_cluster::{
    Cluster, Stack, Target,
    outputs::{self, ValueType},
};
use terrace_core::text;

use super::{flags, terminal};
use crate::cli::{
    json,
    output::{self, Exit, Format, Output},
    yaml,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    /// Print only this output's value.
    key: Option<String>,
    /// Also print the values that are sensitive, or that hold a value from a Secret.
    #[arg(long)]
    show_sensitive: bool,
    /// Print a string as it is, without quotes or a line end, and any other type as JSON.
    #[arg(long, requires = "key", conflicts_with = "format")]
    raw: bool,
    #[command(flatten)]
    output: Output,
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { target, key, show_sensitive, raw, output: Output { format } } = arguments;
    let entries = outputs::read(&Stack::read(cluster, &target).await?, show_sensitive).await?;
    let Some(key) = key else {
        match format {
            Some(format) => print_exactly(&entries, format)?,
            None if entries.is_empty() => terminal::tell(format!("{target} has no outputs.")),
            None => entries.iter().try_for_each(|(name, entry)| {
                let value = entry.value.as_deref().map_or("<sensitive>", RawValue::get);
                terminal::say(format!("{name} = {}", json::escape_controls(value)))
            })?,
        }
        return Ok(Exit::Done);
    };
    let entry = entries.get(&key).with_context(|| {
        let names: Vec<&String> = entries.keys().collect();
        let others = if names.is_empty() { "none".into() } else { text::first_few(&names, names.len()) };
        format!("{target} has no output {key}. It has {others}")
    })?;
    let value = entry.value.as_ref().with_context(|| format!("the output {key} is sensitive: add --show-sensitive"))?;
    if raw {
        ensure!(entry.kind != ValueType::Null, "the output {key} is null, which has no raw form");
        terminal::dump(&serde_json::from_str::<String>(value.get()).unwrap_or_else(|_| value.get().into()))?;
    } else {
        print_exactly(value, format.unwrap_or(Format::Json))?;
    }
    Ok(Exit::Done)
}

fn print_exactly(data: &impl Serialize, format: Format) -> anyhow::Result<()> {
    let json = json::write(data)?;
    // The YAML writer would round a long number. JSON is YAML too.
    let text = if format == Format::Json || has_long_number(&json) {
        json
    } else {
        yaml::write(&serde_json::from_str::<Value>(&json)?)?
    };
    Ok(output::print(text.strip_suffix('\n').unwrap_or(&text))?)
}

fn has_long_number(json: &str) -> bool {
    let unescaped = json.replace("\\\\", "").replace("\\\"", "");
    let mut numbers =
        unescaped.split('"').step_by(2).flat_map(|outside| outside.split(|c: char| !c.is_ascii_digit() && c != '.'));
    numbers.any(|number| number.len() > 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_in_a_string_are_no_number() {
        assert!(has_long_number(r#"{"a\\": [12345678901234567890123]}"#) && has_long_number("0.33333333333333333333"));
        assert!(!has_long_number(r#"{"a": "x\"12345678901234567890123", "b": 1.5}"#));
    }
}
