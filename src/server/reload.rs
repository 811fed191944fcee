//! Keeps a value in step with the files that it is made from.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
    thread,
    time::Duration,
};

use anyhow::Context;

/// The contents are compared, since a mounted Secret changes by a swap of links that a watch on the file would miss.
const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Reloaded<T>(Arc<RwLock<T>>);

impl<T: Clone + Send + Sync + 'static> Reloaded<T> {
    /// Fails if the files are bad now. Files that turn bad later are logged, and the last good value stays.
    pub(super) fn watch(
        what: &'static str,
        paths: Vec<PathBuf>,
        parse: fn(&[Vec<u8>]) -> anyhow::Result<T>,
    ) -> anyhow::Result<Self> {
        let names = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(" and ");
        let load = move |contents: &Contents| match contents {
            Ok(contents) => parse(contents).with_context(|| format!("cannot use {names} as the {what}")),
            Err(cause) => Err(anyhow::anyhow!("{cause}")),
        };
        let mut seen = read(&paths);
        let value = Arc::new(RwLock::new(load(&seen)?));
        let shared = Self(value.clone());
        thread::Builder::new().name("reload".into()).spawn(move || {
            loop {
                thread::sleep(INTERVAL);
                let contents = read(&paths);
                if contents == seen {
                    continue;
                }
                seen = contents;
                match load(&seen) {
                    Ok(new) => {
                        *value.write().unwrap_or_else(PoisonError::into_inner) = new;
                        tracing::info!(what, "reloaded");
                    }
                    Err(error) => tracing::error!(what, cause = format!("{error:#}"), "not reloaded"),
                }
            }
        })?;
        Ok(shared)
    }

    pub(super) fn current(&self) -> T {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

type Contents = Result<Vec<Vec<u8>>, String>;

fn read(paths: &[PathBuf]) -> Contents {
    paths
        .iter()
        .map(|path| fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display())))
        .collect()
}
