//! A socket that tells whether it is moving, and that can be closed from outside. hyper offers
//! neither, and only closing takes back a response that it has buffered.

use std::{
    io::{self, IoSlice},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    task::{Context, Poll},
};

use futures_util::task::AtomicWaker;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tonic::transport::server::Connected;

use super::admission::{Caller, Pools};

/// What the calls on a connection can see of it, and do to it.
#[derive(Default)]
pub struct Link {
    traffic: AtomicUsize,
    is_closed: AtomicBool,
    task: AtomicWaker,
}

impl Link {
    /// The bytes read and written since the start. The count wraps.
    pub fn traffic(&self) -> usize {
        self.traffic.load(Ordering::Relaxed)
    }

    /// Ends every call on the connection.
    pub fn close(&self) {
        if !self.is_closed.swap(true, Ordering::AcqRel) {
            tracing::warn!("closing a connection that has stalled");
            self.task.wake();
        }
    }
}

pub struct Connection<S> {
    socket: S,
    caller: Arc<Caller>,
}

impl<S: Unpin> Connection<S> {
    pub fn new(socket: S, pools: &Arc<Pools>) -> Self {
        Self { socket, caller: Arc::new(Caller::new(Arc::clone(pools))) }
    }

    /// Reads or writes, and counts the bytes.
    fn transfer(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let link = &self.caller.link;
        link.task.register(context.waker());
        if link.is_closed.load(Ordering::Acquire) {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        poll(Pin::new(&mut self.socket), context).map_ok(|bytes| {
            link.traffic.fetch_add(bytes, Ordering::Relaxed);
            bytes
        })
    }
}

/// tonic hands this to each request, as an extension.
impl<S> Connected for Connection<S> {
    type ConnectInfo = Arc<Caller>;

    fn connect_info(&self) -> Arc<Caller> {
        Arc::clone(&self.caller)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Connection<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let read = self.transfer(context, |socket, context| {
            socket.poll_read(context, buffer).map_ok(|()| buffer.filled().len() - before)
        });
        read.map_ok(drop)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Connection<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.transfer(context, |socket, context| socket.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.transfer(context, |socket, context| socket.poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
