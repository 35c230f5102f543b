//! The floor: tonic with our server's HTTP/2 settings, returning the desired state's bytes unread.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use prost::encoding::decode_varint;
use tonic::{
    Status,
    body::Body,
    codegen::Service,
    server::{Grpc, UnaryService},
    transport::Server,
};

use crate::support::grpc::RawCodec;

const STREAM_WINDOW: u32 = 256 * 1024;

pub fn serve(address: &str) {
    let server = Server::builder()
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(257 * STREAM_WINDOW)
        .serve(address.parse().unwrap(), Echo);
    tokio::runtime::Runtime::new().unwrap().block_on(server).unwrap();
}

#[derive(Clone)]
struct Echo;

impl Service<http::Request<Body>> for Echo {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        Box::pin(async {
            Ok(Grpc::new(RawCodec)
                .max_decoding_message_size(usize::MAX)
                .unary(Method, request)
                .await)
        })
    }
}

struct Method;

impl UnaryService<Bytes> for Method {
    type Response = Bytes;
    type Future = Ready<Result<tonic::Response<Bytes>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        ready(Ok(tonic::Response::new(desired_field(request.get_ref()))))
    }
}

/// The request's field 3 as it is. It keeps its number, which nobody here reads, to save a copy.
fn desired_field(request: &Bytes) -> Bytes {
    let mut start = 0;
    while let Some((tag, mut rest)) = request[start..].split_first() {
        let length = usize::try_from(decode_varint(&mut rest).unwrap()).unwrap();
        let end = request.len() - rest.len() + length;
        if tag >> 3 == 3 {
            return request.slice(start..end);
        }
        start = end;
    }
    Bytes::new()
}
