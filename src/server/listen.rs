//! Binds an address as Go's `net.Listen` reads it.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

#[cfg(unix)]
use super::unix_socket::UnixSocket;

const BACKLOG: i32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Network {
    Tcp,
    Tcp4,
    Tcp6,
    #[cfg(unix)]
    Unix,
}

pub enum Listener {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(UnixSocket),
}

impl Listener {
    pub fn bind(network: Network, address: &str) -> io::Result<Self> {
        match network {
            #[cfg(unix)]
            Network::Unix => UnixSocket::bind(address).map(Self::Unix),
            Network::Tcp | Network::Tcp4 | Network::Tcp6 => tcp(network, address).map(Self::Tcp),
        }
    }

    pub fn address(&self) -> String {
        match self {
            Self::Tcp(listener) => listener.local_addr().map(|a| a.to_string()).unwrap_or_default(),
            #[cfg(unix)]
            Self::Unix(socket) => socket.path.display().to_string(),
        }
    }
}

/// `:9443` is every address of both families, or of IPv4 alone where there is no IPv6.
pub fn tcp(network: Network, address: &str) -> io::Result<TcpListener> {
    let malformed = || io::Error::other("write it like :9443, 127.0.0.1:9443 or [::1]:9443");
    let (host, port) = address.rsplit_once(':').ok_or_else(malformed)?;
    let port: u16 = port.parse().map_err(|_| malformed())?;
    let mut candidates: Vec<SocketAddr> = if host.is_empty() {
        vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]
    } else {
        let mut resolved: Vec<_> = address.to_socket_addrs()?.collect();
        resolved.sort_by_key(SocketAddr::is_ipv6);
        resolved
    };
    candidates.retain(|candidate| {
        network != if candidate.is_ipv6() { Network::Tcp4 } else { Network::Tcp6 }
    });
    let mut outcome = Err(io::Error::other("it has no address on that network"));
    for candidate in candidates {
        outcome = bind(network, candidate);
        // Another family would hide that the port is taken.
        if outcome.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::AddrInUse) {
            break;
        }
    }
    outcome
}

fn bind(network: Network, address: SocketAddr) -> io::Result<TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.is_ipv6() {
        socket.set_only_v6(network == Network::Tcp6)?;
    }
    // On Windows that would let two servers share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}
