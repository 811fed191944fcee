//! Keeps what `TF_LOG` makes the engine write in a Secret.
//!
//! Such a log has the providers' requests and answers, with tokens that scrubbing has never heard of. So it must reach
//! neither the Job's log nor the engine's standard error, which is quoted in the status.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    time::Duration,
};

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use terrace_core::api::{names, stack::record::Outcome};
use tokio::time::timeout;

use super::rescued::FORMAT;
use crate::pod::{Run, cluster::OwnSecret, secrets::Secrets, shell::Environment, tree};

pub(crate) const ROLE: &str = "debug";
const KEY: &str = "log.gz";
const FILE: &str = "/terrace/private/debug.log";
const SWITCHES: [&str; 4] = ["TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_CLOUD"];
const LEVELS: [&str; 7] = ["JSON", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"];
/// What a Secret holds, less a margin.
const PACKED_BYTES: usize = 900 * 1024;
/// More than this would not fit once it is compressed.
const READ_BYTES: u64 = 16 * 1024 * 1024;
const CUT_NOTICE: &str = "The start of this log was dropped, to fit it into a Secret.\n";
/// The run's result matters more than its log, and is written after it.
const PATIENCE: Duration = Duration::from_secs(10);

/// The variables that lead the engine's log into a file.
pub(crate) fn environment() -> Environment {
    let mut environment = Environment::new();
    let mut is_wanted = false;
    for switch in SWITCHES {
        let level = env::var(switch).unwrap_or_default().to_uppercase();
        is_wanted |= !level.is_empty() && level != "OFF";
        if !level.is_empty() && !LEVELS.contains(&level.as_str()) {
            // The engine takes an unknown level for this one, but first complains of it on standard error.
            environment.push((switch.into(), "TRACE".into()));
        }
    }
    if is_wanted && !has_own_file() {
        environment.push(("TF_LOG_PATH".into(), FILE.into()));
    }
    environment
}

/// Whether the user has named a file that works. The engine would write to standard error if it could not open it.
fn has_own_file() -> bool {
    let Some(path) = env::var_os("TF_LOG_PATH").map(std::path::PathBuf::from) else { return false };
    if !path.is_absolute() || path.starts_with("/dev") || path.starts_with("/proc") {
        return false;
    }
    let opened = File::options().create(true).append(true).open(&path);
    opened.is_ok() && fs::metadata(&path).is_ok_and(|metadata| metadata.is_file())
}

/// Writes this run's log to the Stack's Secret. Once no log is asked for, it removes that Secret.
pub(crate) async fn keep(run: &Run, outcome: Outcome) {
    // A destroy has just removed the Stack's Secrets, and must leave none behind.
    if outcome == Outcome::Destroyed {
        return;
    }
    match timeout(PATIENCE, store(run)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => run.secrets.log(&format!("The Secret for the debug log was not updated: {error:#}")),
        Err(_) => run.secrets.log("The Secret for the debug log was not updated: the API server does not answer."),
    }
}

async fn store(run: &Run) -> anyhow::Result<()> {
    let name = names::debug_secret(&run.assignment.stack);
    if !environment().iter().any(|(_, value)| value == FILE) {
        let is_ours = |old: &Secret| {
            run.cluster.owns(old) && old.labels().get(names::ROLE_LABEL).is_some_and(|role| role == ROLE)
        };
        return match run.cluster.get::<Secret>(&name).await? {
            Some(old) if is_ours(&old) => run.cluster.delete(&old).await,
            _ => Ok(()),
        };
    }
    // A run that never started the engine leaves the last log in place.
    let Ok(file) = File::open(FILE) else { return Ok(()) };
    let data = [(KEY.into(), pack(file, &run.secrets)?)].into();
    let annotations = BTreeMap::from([(FORMAT.0.into(), "1".into())]);
    run.cluster.put(OwnSecret { name: &name, role: ROLE, data, annotations }).await?;
    println!(
        "The debug log may hold secrets, so it is in a Secret: kubectl get secret {name} -n {} -o \
         jsonpath='{{.data.log\\.gz}}' | base64 -d | gunzip",
        run.assignment.namespace
    );
    Ok(())
}

/// As much of the log's end as fits, scrubbed and compressed. It is cut only between lines.
fn pack(mut log: impl Read + Seek, secrets: &Secrets) -> io::Result<Vec<u8>> {
    let skipped = log.seek(SeekFrom::End(0))?.saturating_sub(READ_BYTES);
    log.seek(SeekFrom::Start(skipped))?;
    let mut bytes = Vec::new();
    log.read_to_end(&mut bytes)?;
    let scrubbed = secrets.scrub(&String::from_utf8_lossy(&bytes));
    let (mut kept, mut notice) = (scrubbed.as_str(), "");
    if skipped > 0 {
        (kept, notice) = (after_first_line(kept), CUT_NOTICE);
    }
    loop {
        let packed = tree::gzip(format!("{notice}{kept}").as_bytes())?;
        if packed.len() <= PACKED_BYTES {
            return Ok(packed);
        }
        let later_half = &kept[kept.floor_char_boundary(kept.len() / 2)..];
        (kept, notice) = (after_first_line(later_half), CUT_NOTICE);
    }
}

fn after_first_line(text: &str) -> &str {
    text.split_once('\n').map_or("", |(_, rest)| rest)
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    #[test]
    fn a_log_that_does_not_fit_keeps_its_end_in_whole_lines() {
        let secrets = Secrets::default();
        secrets.add_text("hunter2");
        let unpacked = |log: &str| tree::gunzip(&pack(Cursor::new(log), &secrets).unwrap()).unwrap();
        assert_eq!(unpacked("first hunter2\nlast\n"), "first ***\nlast\n");

        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = || (0..1000).map(|_| random.alphanumeric()).collect::<String>();
        let log = (0..1500).map(|_| format!("line {}\n", noise())).collect::<Vec<_>>().concat() + "last hunter2\n";
        let kept = unpacked(&log);
        assert!(kept.starts_with(&format!("{CUT_NOTICE}line ")) && kept.ends_with("\nlast ***\n"));
        assert!(kept.len() > PACKED_BYTES / 2);
    }
}
