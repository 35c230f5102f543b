//! Callers that stop half-way through a call, on a connection that still answers pings.

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::task::JoinHandle;
use tonic::{
    Status,
    body::Body,
    codegen::Service,
    transport::{Channel, Error},
};

use super::grpc::V1;

/// A call whose response nobody reads, for as long as this is kept.
pub type Unread = JoinHandle<Result<http::Response<Body>, Error>>;

/// Declares a message of this length, and sends the chunks as its bytes.
pub async fn start_call(
    channel: &Channel,
    length: usize,
    chunks: impl Stream<Item = Bytes> + Send + 'static,
) -> Unread {
    let prefix = [&[0][..], &u32::try_from(length).unwrap().to_be_bytes()].concat();
    let chunks = stream::iter([Bytes::from(prefix)]).chain(chunks);
    let body = Body::new(StreamBody::new(chunks.map(|chunk| Ok::<_, Status>(Frame::data(chunk)))));
    let request = http::Request::post(V1).header("content-type", "application/grpc").body(body);
    let mut channel = channel.clone();
    std::future::poll_fn(|context| channel.poll_ready(context)).await.unwrap();
    tokio::spawn(channel.call(request.unwrap()))
}

pub async fn never_read(channel: &Channel, request: &Bytes) -> Unread {
    start_call(channel, request.len(), stream::iter([request.clone()])).await
}

/// Sends the first `sent` bytes of a request, and never ends it.
pub async fn stall_upload(channel: &Channel, request: &Bytes, sent: usize) -> Unread {
    let chunks = stream::iter([request.slice(..sent)]).chain(stream::pending());
    start_call(channel, request.len(), chunks).await
}
