//! What really happened to a tenant, in one file outside the cluster.
//!
//! Jobs and workloads append their own lines. The Stack's things are files with random names, as a cloud's resources have
//! random ids, and their coming and going is copied into the log before each line of the campaign's own.

use std::{collections::BTreeSet, fs, io::Write, os::unix::fs::PermissionsExt, path::PathBuf};

use crate::support::Space;

pub struct Witness {
    log: PathBuf,
    folder: PathBuf,
    things: BTreeSet<String>,
}

impl Witness {
    pub fn open(space: &Space) -> Self {
        let (log, folder) = (space.world("log"), space.world("things"));
        fs::write(&log, "").unwrap();
        fs::create_dir(&folder).unwrap();
        for path in [&log, &folder] {
            fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
        }
        Self { log, folder, things: BTreeSet::new() }
    }

    /// Those that exist, each as `NAME.ID`.
    pub fn things(&mut self) -> BTreeSet<String> {
        let files = fs::read_dir(&self.folder).unwrap();
        let found: BTreeSet<String> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        for (verb, things) in [("destroy", self.things.difference(&found)), ("create", found.difference(&self.things))]
        {
            things.for_each(|thing| self.append(&format!("{verb} {thing}")));
        }
        self.things.clone_from(&found);
        found
    }

    pub fn write(&mut self, line: &str) {
        self.things();
        self.append(line);
    }

    pub fn remove_by_hand(&mut self, thing: &str) {
        self.write(&format!("remove {thing}"));
        fs::remove_file(self.folder.join(thing)).unwrap();
        self.things.remove(thing);
    }

    pub fn read(&self) -> String {
        let mut log = fs::read_to_string(&self.log).unwrap();
        log.truncate(log.rfind('\n').map_or(0, |end| end + 1));
        log
    }

    /// One write, so that it cannot mix with a Job's.
    fn append(&self, line: &str) {
        let line = format!("{}\n", line.replace('\n', " "));
        fs::OpenOptions::new().append(true).open(&self.log).unwrap().write_all(line.as_bytes()).unwrap();
    }
}
