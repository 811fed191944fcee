//! Follows each log that some tab is showing, once, and hands out the lines that a tab does not have yet.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use terrace_cluster::{Cluster, Progress, logs, overview::Key};
use terrace_core::text;
use tokio::time::sleep;

/// Of a longer log, the end is kept.
const MOST_LINES: usize = 50_000;
const MOST_LINE_BYTES: usize = 10_000;
/// A log that no tab has asked for in this time is let go.
const IDLE: Duration = Duration::from_secs(15);
/// After this time a log that could not be read is tried again.
const RETRY: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
pub(super) struct Wanted {
    key: Key,
    job: Option<String>,
    run: Option<u64>,
    /// When the Job was made. A chart's hook has the same name in each revision.
    started: Option<String>,
    /// These two are from the excerpt before.
    reading: Option<u64>,
    #[serde(default)]
    from: usize,
}

type Subject = (Key, Option<String>, Option<u64>, Option<String>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Excerpt {
    /// If this is not the number that the tab has sent, the log is being read anew, and so starts over.
    reading: u64,
    /// How many lines come before these.
    from: usize,
    lines: Vec<String>,
    has_ended: bool,
    failure: Option<String>,
}

struct Transcript {
    reading: u64,
    dropped: usize,
    lines: VecDeque<String>,
    ended_at: Option<Instant>,
    failure: Option<String>,
    asked_at: Instant,
}

#[derive(Default)]
pub(super) struct Logs {
    followed: Arc<Mutex<BTreeMap<Subject, Arc<Mutex<Transcript>>>>>,
    readings: AtomicU64,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Logs {
    pub(super) fn read(&self, cluster: &Cluster, wanted: Wanted) -> Excerpt {
        let subject = (wanted.key, wanted.job, wanted.run, wanted.started);
        let shared =
            Arc::clone(lock(&self.followed).entry(subject.clone()).or_insert_with(|| self.start(cluster, subject)));
        let mut transcript = lock(&shared);
        transcript.asked_at = Instant::now();
        let known = if wanted.reading == Some(transcript.reading) { wanted.from } else { 0 };
        let from = known.max(transcript.dropped);
        Excerpt {
            reading: transcript.reading,
            from,
            lines: transcript.lines.iter().skip(from - transcript.dropped).cloned().collect(),
            has_ended: transcript.ended_at.is_some(),
            failure: transcript.failure.clone(),
        }
    }

    fn start(&self, cluster: &Cluster, subject: Subject) -> Arc<Mutex<Transcript>> {
        let shared = Arc::new(Mutex::new(Transcript {
            reading: self.readings.fetch_add(1, Ordering::Relaxed),
            dropped: 0,
            lines: VecDeque::new(),
            ended_at: None,
            failure: None,
            asked_at: Instant::now(),
        }));
        let (transcript, followed, cluster) = (Arc::clone(&shared), Arc::clone(&self.followed), cluster.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = follow(&cluster, &subject, &transcript) => {}
                () = until_unwanted(&transcript) => {}
            }
            lock(&followed).remove(&subject);
        });
        shared
    }
}

/// It never returns, since a log that has ended is still there to be read.
async fn follow(cluster: &Cluster, (key, job, run, _): &Subject, transcript: &Arc<Mutex<Transcript>>) {
    let ((cluster, target), own) = (key.locate(cluster), Arc::clone(transcript));
    let options = logs::Options { job: job.clone(), run: *run, follow: true };
    if let Err(error) = logs::read(&cluster, &target, &options, move |progress| lock(&own).take(progress)).await {
        lock(transcript).failure = Some(format!("{error:#}"));
    }
    lock(transcript).ended_at = Some(Instant::now());
    std::future::pending::<()>().await;
}

async fn until_unwanted(transcript: &Mutex<Transcript>) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let Transcript { asked_at, ended_at, failure, .. } = &*lock(transcript);
        if asked_at.elapsed() >= IDLE || (failure.is_some() && ended_at.is_some_and(|at| at.elapsed() >= RETRY)) {
            return;
        }
    }
}

impl Transcript {
    fn take(&mut self, progress: Progress) {
        match progress {
            Progress::Log { source, line } => {
                // A page has no use for a terminal's colours.
                let line = text::shorten(anstream::adapter::strip_str(&line).to_string().trim_end(), MOST_LINE_BYTES);
                self.lines.push_back(source.map_or_else(String::new, |source| format!("[{source}] ")) + &line);
                if self.lines.len() > MOST_LINES {
                    self.lines.pop_front();
                    self.dropped += 1;
                }
            }
            Progress::LogUnreadable { pod, container, cause } => {
                self.failure = Some(format!("cannot read the log of {container} in Pod {pod}: {cause}"));
            }
            _ => {}
        }
    }
}
