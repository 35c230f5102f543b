//! Listens on a Unix socket.

use std::{
    fs, io,
    os::unix::{fs::FileTypeExt, net::UnixStream as StdUnixStream},
    path::PathBuf,
};

use futures_util::Stream;
use tokio::net::{UnixListener, UnixStream};

/// Removes its file when it is dropped.
pub struct UnixSocket {
    listener: UnixListener,
    pub path: PathBuf,
}

impl UnixSocket {
    pub fn bind(path: &str) -> io::Result<Self> {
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
