//! `FunctionRunnerService`, in both of its versions.

use std::{
    convert::Infallible,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{FutureExt, future::BoxFuture};
use http_body_util::BodyExt;
use tokio::sync::Semaphore;
use tonic::{
    Code, Status,
    body::Body,
    codegen::Service,
    server::{Grpc, UnaryService},
    service::Routes,
};

use super::{
    admission::{Pool, Share, peek_length},
    codec::LazyCodec,
    metrics::Metrics,
};
use crate::{
    function::{self, Function},
    limits::MIB,
    wire::{Request, Response, SERVICES},
};

/// Up to this size, a call is first tried on the thread that read it. Waking another thread costs
/// more than most calls do.
const INLINE_BYTES: usize = MIB;

/// A caller that stalls must give its share back. Crossplane gives a whole reconcile this long.
const SHARE_TIMEOUT: Duration = Duration::from_mins(2);

pub struct Runner {
    function: Function,
    pub metrics: Arc<Metrics>,
    max_request_bytes: usize,
    requests: Pool,
    responses: Pool,
    heavy_calls: Semaphore,
}

impl Runner {
    pub fn new(max_request_bytes: usize, heavy_calls: usize) -> Self {
        Self {
            function: Function::default(),
            metrics: Arc::default(),
            max_request_bytes,
            requests: Pool::default(),
            responses: Pool::default(),
            heavy_calls: Semaphore::new(heavy_calls),
        }
    }

    /// Resolves once no call has been in progress for long enough to flush the last response. A
    /// connection that never spoke would otherwise hold up a drain.
    pub async fn stays_idle(&self) {
        const CHECKS: usize = 20;
        let mut idle_checks = 0;
        while idle_checks < CHECKS {
            tokio::time::sleep(Duration::from_millis(100)).await;
            idle_checks = if self.metrics.calls_in_progress() == 0 { idle_checks + 1 } else { 0 };
        }
    }

    async fn handle(
        self: Arc<Self>,
        version: usize,
        request: http::Request<Body>,
    ) -> http::Response<Body> {
        let mut call = self.metrics.start(version);
        let (mut response, share) =
            self.admit(request).await.unwrap_or_else(|status| (status.into_http(), None));
        call.finish(
            Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code()),
        );
        if http_body::Body::is_end_stream(response.body()) {
            return response;
        }
        let held = Arc::new((share, response.extensions_mut().remove::<Arc<Share>>(), call));
        let keep = move |data| Bytes::from_owner(Holding { data, _held: Arc::clone(&held) });
        response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&keep))))
    }

    async fn admit(
        self: &Arc<Self>,
        request: http::Request<Body>,
    ) -> Result<(http::Response<Body>, Share), Status> {
        let (head, body) = request.into_parts();
        let (length, body) = peek_length(body).await?;
        if length > self.max_request_bytes {
            return Err(Status::resource_exhausted(format!(
                "the request has {length} bytes, over the limit of {} MiB; raise --max-recv-message-size \
                 or MAX_RECV_MESSAGE_SIZE",
                self.max_request_bytes / MIB
            )));
        }
        let share = self.requests.share(length).await;
        let mut grpc = Grpc::new(LazyCodec).max_decoding_message_size(self.max_request_bytes);
        let call = grpc.unary(Method(Arc::clone(self)), http::Request::from_parts(head, body));
        if share.is_none() {
            return Ok((call.await, None));
        }
        let response = tokio::time::timeout(SHARE_TIMEOUT, call).await;
        Ok((
            response
                .map_err(|_| Status::deadline_exceeded("the request took too long to arrive"))?,
            share,
        ))
    }

    async fn run(self: Arc<Self>, bytes: Bytes) -> Result<tonic::Response<Response>, Status> {
        let light =
            (bytes.len() <= INLINE_BYTES).then(|| self.attempt(&bytes, Function::respond_if_light));
        let (response, _turn) = if let Some(response) = light.transpose()?.flatten() {
            (response, None)
        } else {
            // The turn lasts until the response has its share, or unsent responses would pile up.
            let turn = self.heavy_calls.acquire().await.ok();
            let runner = Arc::clone(&self);
            let respond = move || {
                runner
                    .attempt(&bytes, |function, request, now| Some(function.respond(request, now)))
            };
            let response = tokio::task::spawn_blocking(respond).await.map_err(|_| bug())??;
            (response.ok_or_else(bug)?, turn)
        };
        let share = self.responses.share(response.wire_len()).await;
        let mut response = tonic::Response::new(response);
        if share.is_some() {
            response.extensions_mut().insert(Arc::new(share));
        }
        Ok(response)
    }

    fn attempt(
        &self,
        bytes: &Bytes,
        respond: fn(&Function, &Request, i64) -> Option<Response>,
    ) -> Result<Option<Response>, Status> {
        let request = Request::decode(bytes)
            .map_err(|error| Status::invalid_argument(format!("the request is {error}")))?;
        // No request is known to cause a panic. If one does, only its own call fails.
        let response =
            catch_unwind(AssertUnwindSafe(|| respond(&self.function, &request, function::now())))
                .map_err(|_| bug())?;
        if let Some(response) = &response {
            self.metrics.count_response(response);
            tracing::debug!(
                tag = request.meta.tag,
                xr = &*request.observed.xr().meta("name"),
                observed = request.observed.resources.len(),
                desired = request.desired.resources.len(),
                returned = response.desired.resources.len(),
                fatal = response.fatal(),
                "ran"
            );
        }
        Ok(response)
    }
}

/// Keeps a call's shares, and the call in progress, until its bytes are written. HTTP/2 takes a
/// whole body at once, and buffers it for as long as the caller is slow.
struct Holding<T> {
    data: Bytes,
    _held: T,
}

impl<T> AsRef<[u8]> for Holding<T> {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

fn bug() -> Status {
    Status::internal("function-rollout has hit a bug; nothing was changed")
}

struct Method(Arc<Runner>);

impl UnaryService<Bytes> for Method {
    type Response = Response;
    type Future = BoxFuture<'static, Result<tonic::Response<Response>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        Box::pin(Arc::clone(&self.0).run(request.into_inner()))
    }
}

/// Takes RunFunction itself, to keep the router off the hot path, and hands it the rest.
#[derive(Clone)]
pub struct Dispatch {
    pub runner: Arc<Runner>,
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
            Some(version) => Box::pin(Arc::clone(&self.runner).handle(version, request).map(Ok)),
            None => Box::pin(self.others.call(request)),
        }
    }
}
