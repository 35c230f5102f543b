//! `FunctionRunnerService`, in both of its versions.

use std::{
    convert::Infallible,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use rollout_base::limits::MIB;
use rollout_wire::{Response, SERVICES};
use tonic::{
    Code, Status,
    body::Body,
    codegen::Service,
    server::{Grpc, UnaryService},
    service::Routes,
};

use super::{
    admission::{Caller, Pool, Share},
    codec::LazyCodec,
    runner::{Admitted, Runner, bug},
    transfer,
};

/// One call of `RunFunction`, whose request has its share.
#[derive(Clone)]
struct Method {
    runner: Arc<Runner>,
    caller: Arc<Caller>,
    share: Arc<Share>,
}

impl UnaryService<Bytes> for Method {
    type Response = Response;
    type Future = BoxFuture<'static, Result<tonic::Response<Response>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        let Self { runner, caller, share } = self.clone();
        let call = Admitted { bytes: request.into_inner(), caller, share };
        Box::pin(async move {
            let (response, share) = runner.run(call).await?;
            let mut response = tonic::Response::new(response);
            response.extensions_mut().insert(Arc::new(share));
            Ok(response)
        })
    }
}

async fn handle(
    runner: Arc<Runner>,
    max_request_bytes: usize,
    version: usize,
    request: http::Request<Body>,
) -> http::Response<Body> {
    let mut call = runner.metrics.start(version);
    let answer = answer(runner, max_request_bytes, request).await;
    let (mut response, method) = match answer {
        Ok((response, method)) => (response, Some(method)),
        Err(status) => (status.into_http(), None),
    };
    call.finish(
        Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code()),
    );
    let (Some(method), Some(share)) = (method, response.extensions_mut().remove::<Arc<Share>>())
    else {
        return response;
    };
    let can_block = method.share.can_block || share.can_block;
    let watch = can_block.then(|| transfer::watch_response(method.caller));
    response.map(|body| transfer::keep_until_written(body, (method.share, share, watch, call)))
}

async fn answer(
    runner: Arc<Runner>,
    max_request_bytes: usize,
    request: http::Request<Body>,
) -> Result<(http::Response<Body>, Method), Status> {
    let (mut head, body) = request.into_parts();
    let caller = head.extensions.remove::<Arc<Caller>>().ok_or_else(bug)?;
    let (length, mut body) = transfer::peek_length(body).await?;
    if length > max_request_bytes {
        return Err(Status::resource_exhausted(format!(
            "the request has {length} bytes, over the limit of {} MiB; raise --max-recv-message-size \
             or MAX_RECV_MESSAGE_SIZE",
            max_request_bytes / MIB
        )));
    }
    let share = match caller.try_share(Pool::RequestBytes, length) {
        Some(share) => share,
        None if caller.may_queue() => caller.share(Pool::RequestBytes, length).await,
        None => return Err(Status::unavailable("too many calls are waiting; add replicas")),
    };
    if share.can_block {
        body = transfer::watch_request(body, Arc::clone(&caller));
    }
    let method = Method { runner, caller, share: Arc::new(share) };
    let mut grpc = Grpc::new(LazyCodec).max_decoding_message_size(max_request_bytes);
    Ok((grpc.unary(method.clone(), http::Request::from_parts(head, body)).await, method))
}

/// Takes RunFunction itself, to keep the router off the hot path, and hands it the rest.
#[derive(Clone)]
pub struct Dispatch {
    pub runner: Arc<Runner>,
    pub max_request_bytes: usize,
    pub others: Routes,
}

impl Service<http::Request<Body>> for Dispatch {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let service = request
            .uri()
            .path()
            .strip_prefix('/')
            .and_then(|path| path.strip_suffix("/RunFunction"));
        // The versions' messages are the same on the wire.
        match SERVICES.iter().position(|name| Some(*name) == service) {
            Some(version) => {
                let runner = Arc::clone(&self.runner);
                Box::pin(handle(runner, self.max_request_bytes, version, request).map(Ok))
            }
            None => Box::pin(self.others.call(request)),
        }
    }
}
