//! Plays a Repository's watcher: a story says what it has seen, and this writes that down.

use serde_json::{Value, json};
use terrace::names;
use terrace_core::{
    api::repository::{self, Effect, Folder, Index, Pull, Pulls, Push, RepositorySpec, VERSION},
    repository::selection::Selection,
};

use crate::world::World;

pub const URL: &str = "https://git.example.com/acme/infra.git";

pub fn folder(settings: &str) -> Folder {
    Folder { settings: settings.into(), ..Folder::default() }
}

impl World {
    fn write_page(&mut self, name: &str, key: &str, page: &Value) -> &mut Self {
        let labels = json!({names::ROLE_LABEL: names::INDEX_ROLE});
        self.write("ConfigMap", name, &json!({"metadata": {"labels": labels}, "data": {key: page.to_string()}}))
    }

    pub fn index(&self) -> Index {
        let new = || Index { version: VERSION, url: URL.into(), default_branch: "main".into(), ..Index::default() };
        let stored = self.get("ConfigMap", &names::index("infra"))["data"][Index::KEY].as_str();
        stored.map_or_else(new, |text| repository::parse(text).unwrap())
    }

    pub fn edit_index(&mut self, edit: impl FnOnce(&mut Index)) -> &mut Self {
        let mut index = self.index();
        edit(&mut index);
        self.write_page(&names::index("infra"), Index::KEY, &json!(index))
    }

    /// A push to `main` that changes these paths.
    pub fn see_push(&mut self, paths: &[&str]) -> &mut Self {
        self.edit_index(|index| {
            let pushes = &mut index.refs.entry("main".into()).or_default().pushes;
            let commit = names::digest([pushes.last().map_or("", |last| &last.commit)], 40);
            pushes.push(Push { commit, paths: paths.iter().map(ToString::to_string).collect() });
        })
    }

    /// A push that gives a folder this `terrace.yaml`, or else removes the folder.
    pub fn push_folder(&mut self, path: &str, settings: Option<&str>) -> &mut Self {
        self.see_push(&[path]).put_folder(path, settings.map(folder))
    }

    pub(super) fn put_folder(&mut self, path: &str, folder: Option<Folder>) -> &mut Self {
        self.edit_index(|index| {
            let folders = &mut index.refs.get_mut("main").unwrap().folders;
            drop(match folder {
                Some(folder) => folders.insert(path.into(), folder),
                None => folders.remove(path),
            });
        })
    }

    /// A look for the Repository's present spec.
    pub(super) fn look(&mut self) -> &mut Self {
        let spec: RepositorySpec = serde_json::from_value(self.parent["spec"].clone()).unwrap();
        let generation = self.parent["metadata"]["generation"].as_i64().unwrap();
        self.edit_pulls(|pulls| pulls.generation = generation).edit_index(|index| {
            let patterns = Selection::of(&spec.stacks, index, "main").digest();
            index.refs.get_mut("main").unwrap().patterns = patterns;
        })
    }

    pub(super) fn edit_pulls(&mut self, edit: impl FnOnce(&mut Pulls)) -> &mut Self {
        let stored = self.get("ConfigMap", &names::pulls("infra"))["data"][Pulls::KEY].as_str();
        let new = || Pulls { version: VERSION, url: URL.into(), ..Pulls::default() };
        let mut pulls = stored.map_or_else(new, |text| repository::parse(text).unwrap());
        edit(&mut pulls);
        self.write_page(&names::pulls("infra"), Pulls::KEY, &json!(pulls))
    }

    /// A pull request is opened, or pushed to, and would now change these paths.
    pub(super) fn see_pull(&mut self, number: u64, paths: &[&str]) -> &mut Self {
        let base = self.index().head("").unwrap().to_string();
        self.edit_pull(number, |pull| {
            pull.head = names::digest([&pull.head, &number.to_string()], 40);
            pull.effect = Effect {
                head: pull.head.clone(),
                base,
                paths: paths.iter().map(ToString::to_string).collect(),
                ..Effect::default()
            };
            (pull.base, pull.branch) = ("main".into(), "feature".into());
        })
    }

    pub(super) fn edit_pull(&mut self, number: u64, edit: impl FnOnce(&mut Pull)) -> &mut Self {
        self.edit_pulls(|pulls| edit(pulls.pulls.entry(number).or_default()))
    }
}
