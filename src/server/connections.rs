//! Tracks the open connections, and enforces the limit on their number.

use std::sync::Arc;

use tokio::{net::TcpStream, task::JoinHandle};

use super::{
    connection::Endpoint,
    phase::{Phase, Progress},
};

pub(super) struct Connections {
    endpoint: Arc<Endpoint>,
    open: Vec<(JoinHandle<()>, Arc<Progress>)>,
}

impl Connections {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        Self { endpoint: Arc::new(endpoint), open: Vec::new() }
    }

    /// A new connection is always served, since it may be a probe. At the limit, an old one gives way.
    pub(super) fn serve(&mut self, stream: TcpStream) {
        self.open.retain(|(task, _)| !task.is_finished());
        if self.open.len() >= self.endpoint.limits.connections {
            self.close_longest_waiting();
        }
        let progress = Arc::new(Progress::new());
        self.open.push((tokio::spawn(self.endpoint.clone().serve(stream, progress.clone())), progress));
    }

    fn close_longest_waiting(&mut self) {
        let phases = self.open.iter().map(|(_, progress)| progress.get()).enumerate();
        let waiting = phases.filter(|(_, (phase, _))| *phase != Phase::Answering);
        if let Some((index, _)) = waiting.min_by_key(|(_, (_, since))| *since) {
            self.open.swap_remove(index).0.abort();
            tracing::warn!("closed the connection that had waited longest (--max-connections)");
        }
    }

    pub(crate) async fn all_closed(self) {
        for (task, _) in self.open {
            // A panic is already in the log.
            let _ = task.await;
        }
    }
}
