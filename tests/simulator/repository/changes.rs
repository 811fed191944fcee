//! What a commit may change.

use super::{
    git::Tree,
    module::{self, APP, CALL, NETWORK, SHARED, VAULT},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Readme,
    Shared,
    Server,
    Disk,
    /// Changes a module and its `terrace.yaml` together.
    ServerAndSize,
    /// Has a folder begin or cease to call the shared module.
    Call,
    /// Breaks a `terrace.yaml`, or mends it.
    Break,
    Add,
    Remove,
    Move,
    MoveWithName,
}

impl Change {
    pub fn draw(random: &mut fastrand::Rng) -> Self {
        match random.u8(..24) {
            0 | 1 => Self::Readme,
            2 | 3 => Self::Shared,
            4 | 5 => Self::Server,
            6..=13 => Self::Disk,
            14..=17 => Self::ServerAndSize,
            18 => Self::Call,
            19 => Self::Break,
            20 => Self::Add,
            21 => Self::Remove,
            22 => Self::Move,
            _ => Self::MoveWithName,
        }
    }

    /// `value` is one that no file has yet.
    pub fn make(self, tree: &mut Tree, folder: &str, value: u64) {
        let file = |name: &str| format!("{folder}/{name}");
        let settings = module::settings(tree, folder);
        let calls = tree.get(&file("main.tf")).is_some_and(|main| main.starts_with(CALL));
        let main = |calls: bool| format!("{}{value}", if calls { CALL } else { "" });
        // The other two could not be destroyed afterwards, for their dependant and their policy.
        let may_go = ![NETWORK, VAULT].contains(&folder) && !folder.ends_with("-moved");
        match (self, settings) {
            (Self::Shared, _) => drop(tree.insert(format!("{SHARED}/main.tf"), value.to_string())),
            (Self::Server, _) => drop(tree.insert(file("main.tf"), main(calls))),
            (Self::Call, _) => drop(tree.insert(file("main.tf"), main(!calls))),
            (Self::Disk, _) => drop(tree.insert(file("disk.tf"), value.to_string())),
            (Self::ServerAndSize, Some(mut settings)) => {
                settings["spec"]["vars"]["size"] = value.into();
                tree.extend([(file("main.tf"), main(calls)), (file("terrace.yaml"), settings.to_string())]);
            }
            (Self::Break, Some(settings)) => drop(tree.insert(file("terrace.yaml"), format!("[{settings}"))),
            (Self::Break | Self::ServerAndSize, None) => drop(tree.get_mut(&file("terrace.yaml")).unwrap().remove(0)),
            (Self::Add, _) => add(tree, &format!("envs/extra{value}")),
            (Self::Remove, _) if may_go => tree.retain(|path, _| !path.starts_with(&file(""))),
            (Self::Move | Self::MoveWithName, Some(mut settings)) if may_go => {
                if self == Self::MoveWithName {
                    settings["metadata"]["name"] = module::default_name(folder).into();
                    tree.insert(file("terrace.yaml"), settings.to_string());
                }
                for name in ["main.tf", "disk.tf", "terrace.yaml"] {
                    let content = tree.remove(&file(name)).unwrap();
                    tree.insert(format!("{folder}-moved/{name}"), content);
                }
            }
            _ => drop(tree.insert("README.md".into(), value.to_string())),
        }
    }
}

pub fn first_tree(folders: &[&str]) -> Tree {
    let mut tree = Tree::from([(format!("{SHARED}/main.tf"), "0".into())]);
    for folder in folders {
        add(&mut tree, folder);
    }
    tree
}

fn add(tree: &mut Tree, folder: &str) {
    let main = if [NETWORK, APP].contains(&folder) { format!("{CALL}0") } else { "0".into() };
    let settings = module::first_settings(folder).to_string();
    let files = [("main.tf", main), ("disk.tf", "0".into()), ("terrace.yaml", settings)];
    tree.extend(files.map(|(name, content)| (format!("{folder}/{name}"), content)));
}
