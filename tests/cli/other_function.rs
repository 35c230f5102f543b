//! A function of somebody else's, on loopback. It shares no code with the product.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use prost::Message;
use rollout_testkit::{from_struct, to_struct};
use rollout_wire::proto::{Resource, RunFunctionRequest, RunFunctionResponse};
use serde_json::Value as Json;
use tokio::runtime::Runtime;
use tonic::{
    Status,
    body::Body,
    codegen::{BoxFuture, Service},
    server::{Grpc, UnaryService},
    transport::{Server, server::TcpIncoming},
};

use crate::support::grpc::RawCodec;

type Answer = dyn Fn(&RunFunctionRequest, &mut RunFunctionResponse) + Send + Sync;

/// It serves until it is dropped.
pub struct OtherFunction {
    pub address: String,
    _runtime: Runtime,
}

#[derive(Clone)]
struct Handler {
    path: &'static str,
    answer: Arc<Answer>,
}

impl OtherFunction {
    /// `answer` gets a response that hands on the desired state and the context.
    pub fn serve(
        path: &'static str,
        answer: impl Fn(&RunFunctionRequest, &mut RunFunctionResponse) + Send + Sync + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let incoming =
            runtime.block_on(async { TcpIncoming::bind(([127, 0, 0, 1], 0).into()) }).unwrap();
        let address = incoming.local_addr().unwrap().to_string();
        let handler = Handler { path, answer: Arc::new(answer) };
        runtime.spawn(Server::builder().serve_with_incoming(handler, incoming));
        Self { address, _runtime: runtime }
    }

    /// For a step that calls `other`.
    pub fn flag(&self) -> String {
        format!("--function=other={}", self.address)
    }
}

pub fn compose(response: &mut RunFunctionResponse, key: &str, body: &Json) {
    let resource = Resource { resource: Some(to_struct(body)), ..Resource::default() };
    response.desired.get_or_insert_default().resources.insert(key.to_owned(), resource);
}

pub fn body(resource: Option<&Resource>) -> Json {
    resource.and_then(|it| it.resource.as_ref()).map(from_struct).unwrap_or_default()
}

impl UnaryService<Bytes> for Handler {
    type Response = Bytes;
    type Future = Ready<Result<tonic::Response<Bytes>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        let request = RunFunctionRequest::decode(request.into_inner()).unwrap();
        let mut response = RunFunctionResponse {
            desired: request.desired.clone(),
            context: request.context.clone(),
            ..RunFunctionResponse::default()
        };
        (self.answer)(&request, &mut response);
        ready(Ok(tonic::Response::new(response.encode_to_vec().into())))
    }
}

impl Service<http::Request<Body>> for Handler {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let handler = self.clone();
        Box::pin(async move {
            Ok(if request.uri().path() == handler.path {
                Grpc::new(RawCodec).unary(handler, request).await
            } else {
                Status::unimplemented("").into_http()
            })
        })
    }
}
