//! Says what the names in a file stand for: its locals, its includes, and the parts of a file that it has read.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    file::Block,
    places::join,
    scope::{Evaluation, Include, Merge},
    value::{Fault, Outcome, Value},
};

/// What `terragrunt stack generate` leaves beside a unit.
const VALUES_FILE: &str = "terragrunt.values.hcl";

impl Evaluation<'_> {
    /// The attribute `name` of a block in the scope's file, as `convert` takes it, unless it is absent or null.
    pub(crate) fn setting<T>(
        &mut self,
        scope: usize,
        block: &Block,
        name: &str,
        convert: impl Fn(&Value) -> Outcome<T>,
    ) -> Outcome<Option<T>> {
        let Some(expression) = block.attributes.get(name) else { return Ok(None) };
        match self.evaluate(scope, expression)? {
            Value::Null => Ok(None),
            value => convert(&value).map(Some).map_err(|fault| fault.within(self.name(scope))),
        }
    }

    pub(crate) fn includes(&mut self, scope: usize) -> Outcome<Arc<[Include]>> {
        if let Some(includes) = &self.scopes[scope].includes {
            return Ok(includes.clone());
        }
        let file = self.scopes[scope].file.clone();
        let includes = file.blocks("include").iter().map(|block| self.include(scope, block));
        let includes: Outcome<Arc<[Include]>> = includes.collect();
        let includes = includes.map_err(|fault| fault.within(self.name(scope)))?;
        self.scopes[scope].includes = Some(includes.clone());
        Ok(includes)
    }

    fn include(&mut self, scope: usize, block: &Block) -> Outcome<Include> {
        if self.scopes[scope].is_included {
            return Err(Fault::unknown("is included and has an include itself, which Terragrunt does not allow"));
        }
        let path = self.setting(scope, block, "path", Value::text)?;
        let path =
            join(&self.scopes[scope].folder, &path.ok_or_else(|| Fault::unknown("has an include with no path"))?);
        let merge = match self.setting(scope, block, "merge_strategy", Value::text)?.as_deref() {
            None | Some("shallow") => Merge::Shallow,
            Some("no_merge") => Merge::None,
            Some("deep") => Merge::Deep,
            Some(_) => return Err(Fault::unknown("has a merge_strategy that is not known")),
        };
        Ok(Include { label: block.label.clone(), scope: self.open(&path, Some(scope))?, merge })
    }

    pub(super) fn variable(&mut self, scope: usize, name: &str) -> Outcome {
        if let Some((.., value)) = self.bound.iter().rev().find(|(own, bound, _)| *own == scope && bound == name) {
            return value.clone().known();
        }
        match name {
            "local" => Ok(Value::Locals(scope)),
            "include" => Ok(match &*self.includes(scope)? {
                [only] if only.label.is_empty() => Value::Config(only.scope),
                all => Value::Map(all.iter().map(|one| (one.label.clone(), Value::Config(one.scope))).collect()),
            }),
            "values" => {
                let values = self.open(&join(&self.scopes[scope].folder, VALUES_FILE), None)?;
                let file = self.scopes[values].file.clone();
                let mut fields = BTreeMap::new();
                for (name, expression) in file.blocks("").iter().flat_map(|block| &block.attributes) {
                    self.spend(1)?;
                    fields.insert(name.clone(), Value::item(self.evaluate(values, expression))?);
                }
                Ok(Value::Map(fields))
            }
            _ => Err(Fault::unknown(format!("uses `{name}`, which is not known before a run"))),
        }
    }

    pub(super) fn member(&mut self, of: Value, key: &str) -> Outcome {
        let missing = || Fault::certain(format!("asks for `{key}`, which is not there"));
        match of {
            Value::Locals(scope) => self.local(scope, key).unwrap_or_else(|| Err(missing())),
            Value::Config(scope) if key == "locals" => Ok(Value::Locals(scope)),
            Value::Config(scope) => {
                let file = self.scopes[scope].file.clone();
                match file.attribute("", key) {
                    // Those of a file with includes would have to be merged.
                    Some(inputs) if key == "inputs" && file.blocks("include").is_empty() => {
                        self.evaluate(scope, inputs)
                    }
                    _ => Err(Fault::unknown(format!("uses `{key}` of another file, which is not known before a run"))),
                }
            }
            Value::Map(mut fields) => fields.remove(key).ok_or_else(missing)?.known(),
            Value::List(items) => {
                key.parse().ok().and_then(|at| items.into_iter().nth(at)).ok_or_else(missing)?.known()
            }
            Value::Unknown(fault) => Err(fault),
            _ => Err(missing()),
        }
    }

    fn local(&mut self, scope: usize, name: &str) -> Option<Outcome> {
        if let Some(outcome) = self.scopes[scope].locals.get(name) {
            return Some(outcome.clone());
        }
        let file = self.scopes[scope].file.clone();
        let expression = file.attribute("locals", name)?;
        let around = std::mem::take(&mut self.bound);
        let outcome = self.evaluate(scope, expression);
        self.bound = around;
        self.scopes[scope].locals.insert(name.into(), outcome.clone());
        Some(outcome)
    }

    /// Makes a map of a file's locals, for what takes them all at once.
    pub(super) fn unfold(&mut self, value: Value) -> Outcome {
        let Value::Locals(scope) = value else { return Ok(value) };
        let file = self.scopes[scope].file.clone();
        let mut fields = BTreeMap::new();
        for name in file.blocks("locals").iter().flat_map(|block| block.attributes.keys()) {
            let field = self.member(Value::Locals(scope), name).unwrap_or_else(Value::Unknown);
            self.spend(field.weight(0))?;
            fields.insert(name.clone(), field);
        }
        Ok(Value::Map(fields))
    }
}
