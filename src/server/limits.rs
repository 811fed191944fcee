//! Defines the limits that the server sets on its clients.

use std::time::Duration;

/// The most that a request's line and headers may take, which is also the size of each connection's read buffer.
pub(crate) const HEAD_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub body_bytes: usize,
    pub bytes_in_flight: usize,
    pub requests_in_flight: usize,
    pub connections: usize,
    /// For each of: the TLS handshake, the headers, the body, and the client's reading of the response.
    pub read_timeout: Duration,
    pub idle_timeout: Duration,
    pub stop_timeout: Duration,
}
