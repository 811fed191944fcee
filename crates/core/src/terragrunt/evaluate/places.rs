//! Answers the functions that depend on where a file is, or on which other files there are.

use relative_path::RelativePath;

use super::{
    file,
    scope::Evaluation,
    value::{Fault, Outcome, Value},
};

/// `path` as an absolute one with no `.` or `..`. If it is relative, it begins at the absolute `folder`.
pub(crate) fn join(folder: &str, path: &str) -> String {
    format!("/{}", RelativePath::new(if path.starts_with('/') { "" } else { folder }).join_normalized(path))
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn relative(from: &str, to: &str) -> String {
    let path = RelativePath::new(from).relative(to).into_string();
    if path.is_empty() { ".".into() } else { path }
}

impl Evaluation<'_> {
    /// Gives nothing if `name` is no such function.
    pub(super) fn call_about_places(
        &mut self,
        scope: usize,
        name: &str,
        arguments: &[Value],
    ) -> Outcome<Option<Value>> {
        let folder = self.scopes[scope].folder.clone();
        // Terraform's functions begin at the file that calls them, even if it is included. Terragrunt's own do not.
        let beside = folder_of(&self.scopes[scope].path).to_owned();
        let first = || arguments.first().unwrap_or(&Value::Null).text();
        Ok(Some(Value::Text(match name {
            "get_terragrunt_dir" => folder,
            "get_original_terragrunt_dir" => self.scopes[0].folder.clone(),
            "get_parent_terragrunt_dir" => self.included_folder(scope, arguments)?,
            "get_repo_root" => self.repository.clone(),
            "get_path_to_repo_root" => relative(&folder, &self.repository),
            "get_path_from_repo_root" => relative(&self.repository, &folder),
            "path_relative_to_include" => relative(&self.included_folder(scope, arguments)?, &folder),
            "path_relative_from_include" => relative(&folder, &self.included_folder(scope, arguments)?),
            "find_in_parent_folders" => self.find_above(&folder, arguments)?,
            "abspath" if first()?.starts_with('/') => join("", &first()?),
            "file" => file::text(self.tree, self.existing(&join(&beside, &first()?))?)?,
            "fileexists" => return Ok(Some(Value::Bool(self.exists(&join(&beside, &first()?))?))),
            "read_terragrunt_config" => {
                return self.read_config(&join(&folder, &first()?), arguments.get(1)).map(Some);
            }
            _ => return Ok(None),
        })))
    }

    fn included_folder(&mut self, scope: usize, arguments: &[Value]) -> Outcome<String> {
        let included = if self.scopes[scope].is_included {
            scope
        } else {
            match &*self.includes(scope)? {
                [] => scope,
                [only] => only.scope,
                several => {
                    self.spend(several.len())?;
                    let label = arguments.first().map(Value::text).transpose()?;
                    let named = several.iter().find(|include| Some(&include.label) == label.as_ref());
                    named.ok_or_else(|| Fault::unknown("has several includes, and does not say which it means"))?.scope
                }
            }
        };
        Ok(folder_of(&self.scopes[included].path).into())
    }

    fn find_above(&mut self, folder: &str, arguments: &[Value]) -> Outcome<String> {
        let name = arguments.first().map(Value::text).transpose()?.filter(|name| !name.is_empty());
        let names = name.as_deref().map_or(vec!["terragrunt.hcl.json", "terragrunt.hcl"], |name| vec![name]);
        let mut above = folder_of(folder);
        while self.inside(above).is_some() {
            for name in &names {
                let path = join(above, name.trim_start_matches('/'));
                let is_repository = *name == ".git" && above == self.repository;
                if is_repository || (self.inside(&path).is_some() && self.exists(&path)?) {
                    return Ok(path);
                }
            }
            above = folder_of(above);
        }
        match arguments.get(1) {
            Some(fallback) => fallback.text(),
            None => Err(Fault::certain(format!("looks for {}, which no folder above has", names[names.len() - 1]))),
        }
    }

    fn read_config(&mut self, path: &str, fallback: Option<&Value>) -> Outcome {
        match fallback {
            Some(fallback) if !self.exists(path)? => fallback.clone().known(),
            _ => {
                let unit = join(path, "terragrunt.hcl");
                let is_folder = self.inside(&unit).is_some_and(|inner| self.tree.has(inner));
                self.open(if is_folder { &unit } else { path }, None).map(Value::Config)
            }
        }
    }
}
