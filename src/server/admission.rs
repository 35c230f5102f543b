//! Bounds the memory of the calls in progress. A large message waits for its share before it is
//! read or encoded; a small one never queues behind it.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::{Status, body::Body};

use crate::limits::MIB;

const POOL_BYTES: usize = 64 * MIB;
/// HTTP/2 buffers this much for a stream in any case.
const SMALL_BYTES: usize = super::STREAM_WINDOW as usize;
/// A flag, and the message's length.
const PREFIX_BYTES: usize = 5;

pub type Share = Option<OwnedSemaphorePermit>;

pub struct Pool(Arc<Semaphore>);

impl Default for Pool {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(POOL_BYTES)))
    }
}

impl Pool {
    /// A message that is larger than the pool takes all of it.
    pub async fn share(&self, bytes: usize) -> Share {
        let bytes = u32::try_from(bytes.min(POOL_BYTES)).ok().filter(|_| bytes > SMALL_BYTES)?;
        Arc::clone(&self.0).acquire_many_owned(bytes).await.ok()
    }
}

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
