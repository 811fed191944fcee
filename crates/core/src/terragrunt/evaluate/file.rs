//! Parses Terragrunt's files, in either syntax, and each only once.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use hcl::edit::{
    expr::{Expression, Null, Object, ObjectKey},
    structure::{Body, Structure},
    template::{StringTemplate, Template},
};
use serde_json::Value as Json;

use super::value::{Fault, Outcome};

/// A parsed file takes many times the room of its text.
const LARGEST_BYTES: usize = 128 * 1024;
const MOST_KEPT_BYTES: usize = 8 * 1024 * 1024;
/// The parser compares each key of an object with all before it. This many comparisons take a few seconds.
const MOST_COMPARISONS: usize = 250_000_000;

/// Files to read. Paths begin at their top, and have no `.` or `..` in them.
pub trait Tree {
    /// Whether there is such a file or folder.
    fn has(&self, path: &str) -> bool;
    fn text(&self, path: &str) -> Option<Cow<'_, str>>;
}

#[derive(Default)]
pub(crate) struct Block {
    pub label: String,
    pub attributes: BTreeMap<String, Expression>,
}

/// The blocks of each kind. The file's own attributes are a block of the kind `""`, and a block within another has a
/// kind such as `terraform.before_hook`.
#[derive(Default)]
pub(crate) struct File(BTreeMap<String, Vec<Block>>);

impl File {
    pub(crate) fn blocks(&self, kind: &str) -> &[Block] {
        self.0.get(kind).map_or(&[], Vec::as_slice)
    }

    /// An attribute of a kind of block that a file has only once.
    pub(crate) fn attribute(&self, kind: &str, name: &str) -> Option<&Expression> {
        self.blocks(kind).first()?.attributes.get(name)
    }

    pub(crate) fn attributes(&self) -> impl Iterator<Item = (&str, &str, &Expression)> {
        let blocks = self.0.iter().flat_map(|(kind, blocks)| blocks.iter().map(move |block| (kind.as_str(), block)));
        blocks.flat_map(|(kind, block)| block.attributes.iter().map(move |(name, value)| (kind, name.as_str(), value)))
    }

    fn parse(path: &str, text: &str) -> Outcome<Self> {
        let invalid = |line: usize| Fault::unknown(format!("cannot be parsed at line {line}"));
        let mut file = Self::default();
        if path.rsplit('.').next() == Some("json") {
            file.add_json(serde_json::from_str(text).map_err(|error| invalid(error.line()))?)?;
        } else {
            let body = text.replace("\r\n", "\n").parse::<Body>();
            file.add("", String::new(), body.map_err(|error| invalid(error.location().line()))?);
        }
        Ok(file)
    }

    fn add(&mut self, kind: &str, label: String, body: Body) {
        let mut block = Block { label, ..Block::default() };
        for structure in body {
            match structure {
                Structure::Attribute(one) => _ = block.attributes.insert(one.key.as_str().into(), one.value),
                Structure::Block(inner) => {
                    let label = inner.labels.first().map(|label| label.as_str().into()).unwrap_or_default();
                    // No kind of Terragrunt's is this long, and each inner block would copy it.
                    let kind = format!("{kind:.64}.{}", inner.ident.as_str());
                    self.add(kind.trim_start_matches('.'), label, inner.body);
                }
            }
        }
        self.0.entry(kind.into()).or_default().push(block);
    }

    fn add_json(&mut self, top: serde_json::Map<String, Json>) -> Outcome<()> {
        let mut own = Block::default();
        for (kind, value) in top {
            if !["dependencies", "dependency", "include", "locals", "terraform"].contains(&kind.as_str()) {
                own.attributes.insert(kind, expression(&value)?);
                continue;
            }
            let blocks = self.0.entry(kind.clone()).or_default();
            for body in bodies(&value) {
                let is_bare_include = kind == "include" && body.get("path").is_some_and(Json::is_string);
                if kind == "dependency" || (kind == "include" && !is_bare_include) {
                    for (label, inner) in body {
                        for body in bodies(inner) {
                            blocks.push(block(label, body)?);
                        }
                    }
                } else {
                    blocks.push(block("", body)?);
                }
            }
        }
        self.0.insert(String::new(), vec![own]);
        Ok(())
    }
}

/// In JSON, a block is an object or a list of them.
fn bodies(json: &Json) -> impl Iterator<Item = &serde_json::Map<String, Json>> {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter().filter_map(Json::as_object)
}

fn block(label: &str, body: &serde_json::Map<String, Json>) -> Outcome<Block> {
    let attributes = body.iter().map(|(name, value)| Ok((name.clone(), expression(value)?)));
    Ok(Block { label: label.into(), attributes: attributes.collect::<Outcome<_>>()? })
}

fn expression(json: &Json) -> Outcome<Expression> {
    Ok(match json {
        Json::Null => Expression::Null(Null.into()),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.to_string().into(), Expression::from),
        Json::String(text) => {
            let template: Template = text.parse().map_err(|_| Fault::unknown("has a string that cannot be parsed"))?;
            template.into_iter().collect::<StringTemplate>().into()
        }
        Json::Array(items) => items.iter().map(expression).collect::<Outcome<Vec<_>>>()?.into(),
        Json::Object(fields) => {
            let mut object = Object::new();
            for (name, field) in fields {
                object.insert(ObjectKey::Expression(name.as_str().into()), expression(field)?);
            }
            object.into()
        }
    })
}

/// The files of one tree that have been parsed.
#[derive(Default)]
pub(crate) struct Shelf {
    files: BTreeMap<String, Outcome<Arc<File>>>,
    bytes: usize,
    comparisons: usize,
}

impl Shelf {
    pub(super) fn get(&mut self, tree: &dyn Tree, path: &str) -> Outcome<Arc<File>> {
        if let Some(file) = self.files.get(path) {
            return file.clone();
        }
        let file = text(tree, path).and_then(|text| {
            self.bytes += text.len();
            self.comparisons = self.comparisons.saturating_add(text.matches(['=', ':']).count().saturating_pow(2) / 2);
            if self.bytes > MOST_KEPT_BYTES || self.comparisons > MOST_COMPARISONS {
                return Err(Fault::unknown("is not read, because the units' files are too large in all"));
            }
            File::parse(path, &text).map(Arc::new)
        });
        let file = file.map_err(|fault| fault.within(path));
        self.files.insert(path.into(), file.clone());
        file
    }
}

pub(super) fn text(tree: &dyn Tree, path: &str) -> Outcome<String> {
    match tree.text(path) {
        Some(text) if text.len() <= LARGEST_BYTES => Ok(text.trim_start_matches('\u{feff}').into()),
        Some(_) => Err(Fault::unknown("is larger than 128 KiB").within(path)),
        None => Err(Fault::unknown("is not among the files that Terrace reads").within(path)),
    }
}
