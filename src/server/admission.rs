//! Reads a request's body, within the limits on its size, its time, and all that is in flight.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes, HttpBody},
    http::StatusCode,
};
use bytesize::ByteSize;
use http_body_util::BodyExt;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use super::{limits::Limits, problem::Problem};

/// Past this size, a chunked body gets a buffer for the largest body at once.
const GROWN_BYTES: usize = 256 << 10;

pub(super) struct Admission {
    limits: Limits,
    requests: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
}

/// A whole body. It holds its share of the limits until it is dropped.
pub(super) struct Admitted {
    pub body: Vec<u8>,
    _place: OwnedSemaphorePermit,
    room: OwnedSemaphorePermit,
}

impl Admission {
    pub(super) fn new(limits: Limits) -> Self {
        let semaphore = |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self { limits, requests: semaphore(limits.requests_in_flight), bytes: semaphore(limits.bytes_in_flight) }
    }

    /// Nothing waits for room: Metacontroller queues a refused sync itself, and meanwhile has its worker back.
    pub(super) async fn admit(&self, body: Body) -> Result<Admitted, Problem> {
        let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        self.check_size(declared)?;
        let place = self.requests.clone().try_acquire_owned().map_err(|_| {
            let most = self.limits.requests_in_flight;
            Problem::new(StatusCode::TOO_MANY_REQUESTS, format!("busy: {most} requests are in flight (--max-requests)"))
        })?;
        let room = self.take_room(declared)?;
        let mut admitted = Admitted { body: Vec::with_capacity(declared), _place: place, room };
        let patience = self.limits.read_timeout;
        timeout(patience, self.read(body, &mut admitted)).await.map_err(|_| {
            let cause = format!("the body did not arrive within {patience:?} (--read-timeout)");
            Problem::new(StatusCode::REQUEST_TIMEOUT, cause)
        })??;
        Ok(admitted)
    }

    async fn read(&self, mut body: Body, admitted: &mut Admitted) -> Result<(), Problem> {
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "the body is cut short or badly chunked"))?;
            let Some(data) = frame.data_ref() else { continue };
            // A chunked body declares no size, and takes its room as it comes.
            let size = admitted.body.len() + data.len();
            if size > admitted.room.num_permits() {
                self.check_size(size)?;
                admitted.room.merge(self.take_room(size - admitted.room.num_permits())?);
            }
            // Growing by steps leaves freed copies with the allocator. Pages that are never written cost nothing.
            if size > admitted.body.capacity().max(GROWN_BYTES) {
                admitted.body.reserve_exact(self.limits.body_bytes - admitted.body.len());
            }
            admitted.body.extend_from_slice(data);
        }
        Ok(())
    }

    fn check_size(&self, bytes: usize) -> Result<(), Problem> {
        if bytes <= self.limits.body_bytes {
            return Ok(());
        }
        let most = ByteSize(self.limits.body_bytes as u64);
        Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {most} (--max-body-size)")))
    }

    fn take_room(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
        u32::try_from(bytes).ok().and_then(|bytes| self.bytes.clone().try_acquire_many_owned(bytes).ok()).ok_or_else(
            || {
                let most = ByteSize(self.limits.bytes_in_flight as u64);
                let cause = format!("busy: the bodies in flight would take more than {most} (--max-bytes-in-flight)");
                Problem::new(StatusCode::TOO_MANY_REQUESTS, cause)
            },
        )
    }
}

impl Admitted {
    /// Frees the request, and lets the response hold its share until it is sent: a client may be slow to read.
    pub(crate) fn exchange_for(self, response: String) -> Bytes {
        Bytes::from_owner(Self { body: response.into_bytes(), ..self })
    }
}

impl AsRef<[u8]> for Admitted {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
