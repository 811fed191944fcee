//! Opens the listening socket.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use rustix::io::Errno;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket};

/// Linux lowers this to `net.core.somaxconn`.
const BACKLOG: u32 = 1024;

/// `[::]` stands for every address of both families, so that one manifest serves every cluster.
pub(super) async fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    if address.ip() != Ipv6Addr::UNSPECIFIED {
        return TcpListener::bind(address).await;
    }
    let socket = match TcpSocket::new_v6() {
        // A kernel that was started with `ipv6.disable=1` makes no such socket.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::AFNOSUPPORT) => {
            return TcpListener::bind((Ipv4Addr::UNSPECIFIED, address.port())).await;
        }
        other => other?,
    };
    // Left alone, this follows the sysctl `net.ipv6.bindv6only`.
    SockRef::from(&socket).set_only_v6(false)?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
