//! Finds the files that Terragrunt may read for a unit, from the unit's files alone. It errs towards yes.

use std::collections::BTreeSet;

use hcl::edit::{
    expr::{Expression, FuncCall},
    visit::{self, Visit},
};

pub use super::evaluate::Tree;
use super::evaluate::{Evaluation, Shelf, Value, folder_of, join};

/// Besides those whose names begin with `file`, these read the path that they are given first.
const READERS: [&str; 4] = ["mark_as_read", "read_tfvars_file", "sops_decrypt_file", "templatefile"];
/// The attributes under `terraform` that hold a command's words. In JSON, the blocks around them are attributes too.
const WORDS: [&str; 6] = ["after_hook", "arguments", "before_hook", "execute", "extra_arguments", "required_var_files"];

#[derive(Debug, Default)]
pub struct Reads {
    /// Absolute paths of files and folders. One that was looked for in vain is among them, since it may yet be added.
    pub paths: BTreeSet<String>,
    /// The arguments of commands and hooks, which may name files from the unit's folder.
    pub words: BTreeSet<String>,
}

/// What the unit in `folder` reads, or nothing if that may be anything.
///
/// `tree` lies at the absolute path `top`. `folder` and the `repository` that it is in begin there.
pub fn of(folder: &str, tree: &dyn Tree, top: &str, repository: &str) -> Option<Reads> {
    let mut shelf = Shelf::default();
    let mut unit = Evaluation::of(folder, tree, &mut shelf, top).ok()??;
    unit.repository = join(top, repository);
    let mut search = Search { unit, scope: 0, reads: Reads::default(), is_lost: false };
    // Each file that is included or read adds a scope.
    while search.scope < search.unit.scopes.len() {
        search.unit.includes(search.scope).ok()?;
        let file = search.unit.scopes[search.scope].file.clone();
        for (kind, name, expression) in file.attributes() {
            search.visit_expr(expression);
            if kind.starts_with("terraform") && WORDS.contains(&name) {
                search.add_words(expression);
            } else if name == "optional_var_files" {
                search.add_paths(expression);
            }
        }
        search.scope += 1;
    }
    if search.is_lost || search.unit.is_spent() {
        return None;
    }
    search.reads.paths.extend(search.unit.sought);
    Some(search.reads)
}

struct Search<'a> {
    unit: Evaluation<'a>,
    scope: usize,
    reads: Reads,
    /// Whether something is read of which nothing is known.
    is_lost: bool,
}

impl Search<'_> {
    /// Adds the path or the list of paths that `expression` gives.
    fn add_paths(&mut self, expression: &Expression) {
        match self.unit.evaluate(self.scope, expression).unwrap_or_else(Value::Unknown) {
            Value::List(items) => items.iter().for_each(|item| self.add_path(item)),
            single => self.add_path(&single),
        }
    }

    fn add_path(&mut self, value: &Value) {
        let path = match value.text() {
            Ok(path) => path,
            Err(fault) if fault.is_certain => return,
            Err(fault) => {
                self.is_lost |= fault.start.is_empty();
                folder_of(&fault.start).to_owned()
            }
        };
        // Some functions begin at the file that calls them, and some at the unit.
        let scope = &self.unit.scopes[self.scope];
        self.reads.paths.extend([join(folder_of(&scope.path), &path), join(&scope.folder, &path)]);
    }

    fn add_words(&mut self, expression: &Expression) {
        let mut values = vec![self.unit.evaluate(self.scope, expression).unwrap_or_else(Value::Unknown)];
        while let Some(value) = values.pop() {
            match value {
                Value::Text(word) => _ = self.reads.words.insert(word),
                // The rest is computed, as the end of a pattern is.
                Value::Unknown(fault) => _ = self.reads.words.insert(fault.start + "*"),
                Value::List(items) => values.extend(items),
                Value::Map(fields) => values.extend(fields.into_values()),
                _ => {}
            }
        }
    }
}

impl Visit for Search<'_> {
    fn visit_func_call(&mut self, call: &FuncCall) {
        let name = call.name.name.as_str();
        let first = call.args.iter().next();
        match (name, first) {
            ("read_terragrunt_config" | "find_in_parent_folders", _) => {
                let outcome = self.unit.evaluate(self.scope, &call.clone().into());
                self.is_lost |= outcome.is_err_and(|fault| !fault.is_certain);
            }
            ("run_cmd", _) => call.args.iter().for_each(|argument| self.add_words(argument)),
            ("fileset", Some(folder)) => {
                self.add_paths(folder);
                // A pattern may lead out of its folder.
                let pattern = call.args.get(1).and_then(|pattern| self.unit.evaluate(self.scope, pattern).ok());
                self.is_lost |= matches!(pattern, Some(Value::Text(pattern)) if pattern.contains("../"));
            }
            ("mark_glob_as_read", _) => self.is_lost = true,
            (_, Some(path)) if name.starts_with("file") || READERS.contains(&name) => self.add_paths(path),
            _ => {}
        }
        visit::visit_func_call(self, call);
    }
}
