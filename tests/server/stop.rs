//! The graceful stop.

use std::net::TcpStream;

use rustix::process::Signal;

use crate::support::{Server, request};

#[test]
fn a_request_in_flight_is_finished_and_nothing_new_is_taken() {
    for signal in [Signal::TERM, Signal::INT] {
        let mut server = Server::start(&["--read-timeout", "1h", "--stop-timeout", "1h"]);
        let body = request().to_string();
        let mut idle = server.connect();
        assert_eq!(idle.get("/healthz").code, 200);
        let mut busy = server.connect().in_flight(body.len());

        server.signal(signal);
        server.await_log("stopping");

        assert!(TcpStream::connect(server.address).is_err());
        assert_eq!(idle.rest(), "");
        busy.send(&body).reply().assert_answered();
        assert_eq!(busy.rest(), "");
        assert_eq!(server.await_exit().last().unwrap()["message"], "decided");
    }
}

#[test]
fn a_request_that_never_ends_does_not_hold_up_the_stop() {
    let server = Server::start(&["--read-timeout", "1h", "--stop-timeout", "100ms"]);
    let mut stalled = server.connect().in_flight(100);

    let log = server.stop();

    assert_eq!(log.last().unwrap()["message"], "stopped with connections open (--stop-timeout)");
    assert_eq!(stalled.rest(), "");
}
