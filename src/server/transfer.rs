//! Moves a call's messages within their shares, and gives up those that stall.

use std::{sync::Arc, task::Poll};

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tokio::sync::oneshot;
use tonic::{Status, body::Body};

use super::{
    admission::{Caller, Waiting},
    stall::{self, Direction},
};

/// A flag, and the message's length.
const PREFIX_BYTES: usize = 5;

/// The length that the body's first message declares, and the body as it was.
pub async fn peek_length(mut body: Body) -> Result<(usize, Body), Status> {
    let (mut frames, mut prefix) = (Vec::new(), Vec::with_capacity(PREFIX_BYTES));
    while prefix.len() < PREFIX_BYTES {
        let Some(frame) = body.frame().await.transpose()? else { break };
        if let Some(data) = frame.data_ref().filter(|data: &&Bytes| !data.is_empty()) {
            prefix.extend(data.iter().take(PREFIX_BYTES - prefix.len()));
            frames.push(Ok(frame));
        }
    }
    let length = match prefix[..] {
        [_, a, b, c, d] => u32::from_be_bytes([a, b, c, d]) as usize,
        _ => 0,
    };
    // tonic would read any further message in full, although no share was taken for it.
    let mut room = PREFIX_BYTES + length;
    let bounded = stream::iter(frames).chain(BodyStream::new(body)).map(move |frame| {
        let frame = frame?;
        let left = room.checked_sub(frame.data_ref().map_or(0, Bytes::len));
        room = left.ok_or_else(|| Status::invalid_argument("RunFunction takes one message"))?;
        Ok::<_, Status>(frame)
    });
    Ok((length, Body::new(StreamBody::new(bounded))))
}

/// The same request body, but it fails if it stalls.
pub fn watch_request(body: Body, caller: Arc<Caller>) -> Body {
    let stalled = async move {
        // The connection's other requests would take the share next, and stall in their turn.
        if stall::too_long(&caller, Direction::Request).await == Waiting::OtherConnections {
            caller.link.close();
        }
        Err(Status::deadline_exceeded("the request took too long to arrive"))
    };
    let (mut frames, mut stalled) = (BodyStream::new(body), Box::pin(stalled.fuse()));
    Body::new(StreamBody::new(stream::poll_fn(move |context| {
        match frames.poll_next_unpin(context) {
            Poll::Pending => stalled.poll_unpin(context).map(Some),
            ready @ Poll::Ready(_) => ready,
        }
    })))
}

/// Closes the connection if a response stalls before the result of this is dropped.
pub fn watch_response(caller: Arc<Caller>) -> impl Send + Sync {
    let (watch, written) = oneshot::channel::<()>();
    tokio::spawn(async move {
        tokio::select! {
            _ = written => {}
            _ = stall::too_long(&caller, Direction::Response) => caller.link.close(),
        }
    });
    watch
}

/// The same response body, but it keeps `held` until its bytes are written. HTTP/2 takes a whole
/// body at once, and buffers it for as long as the caller is slow.
pub fn keep_until_written(body: Body, held: impl Send + Sync + 'static) -> Body {
    let held = Arc::new(held);
    let keep = move |data| Bytes::from_owner(Holding { data, _held: Arc::clone(&held) });
    Body::new(body.map_frame(move |frame| frame.map_data(&keep)))
}

struct Holding<T> {
    data: Bytes,
    _held: T,
}

impl<T> AsRef<[u8]> for Holding<T> {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
