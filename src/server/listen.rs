//! Binds an address as Go's `net.Listen` reads it.

use std::{
    fs, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    os::unix::{fs::FileTypeExt, net::UnixStream as StdUnixStream},
    path::PathBuf,
};

use futures_util::Stream;
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, UnixListener, UnixStream};

const BACKLOG: i32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Network {
    Tcp,
    Tcp4,
    Tcp6,
    Unix,
}

pub enum Listener {
    Tcp(TcpListener),
    Unix(UnixSocket),
}

impl Listener {
    pub fn bind(network: Network, address: &str) -> io::Result<Self> {
        match network {
            Network::Unix => UnixSocket::bind(address).map(Self::Unix),
            _ => tcp(network, address).map(Self::Tcp),
        }
    }

    pub fn address(&self) -> String {
        match self {
            Self::Tcp(listener) => listener.local_addr().map(|a| a.to_string()).unwrap_or_default(),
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
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    TcpListener::from_std(socket.into())
}

/// Removes its file when it is dropped.
pub struct UnixSocket {
    listener: UnixListener,
    path: PathBuf,
}

impl UnixSocket {
    fn bind(path: &str) -> io::Result<Self> {
        let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
        let is_refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
        // A server that was killed leaves its socket behind.
        if is_socket && StdUnixStream::connect(path).is_err_and(is_refused) {
            fs::remove_file(path)?;
        }
        Ok(Self { listener: UnixListener::bind(path)?, path: path.into() })
    }

    pub fn incoming(self) -> impl Stream<Item = io::Result<UnixStream>> {
        futures_util::stream::poll_fn(move |context| {
            let socket = &self;
            socket
                .listener
                .poll_accept(context)
                .map(|accepted| Some(accepted.map(|(stream, _)| stream)))
        })
    }
}

impl Drop for UnixSocket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
