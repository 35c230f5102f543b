//! Runs a request with the least effort that answers it. The greater the effort, the more memory
//! it may take, and the fewer calls get it at once.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use bytes::Bytes;
use rollout_base::limits::{Budget, Cancellation, Effort, MIB};
use rollout_core::Function;
use rollout_wire::{Request, Response};
use tonic::Status;

use super::{
    admission::{Caller, Pool, Share},
    metrics::Metrics,
};

/// Up to this size, a call is first tried on the thread that read it. Waking another thread costs
/// more than most calls do.
const INLINE_BYTES: usize = MIB;

#[derive(Default)]
pub struct Runner {
    function: Function,
    pub metrics: Arc<Metrics>,
}

/// A request that has been read.
#[derive(Clone)]
pub struct Admitted {
    pub bytes: Bytes,
    pub caller: Arc<Caller>,
    /// Work that outlives its call keeps the bytes, and so their share.
    pub share: Arc<Share>,
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Runner {
    /// The response, and the share to encode it in. Dropping the future stops the work.
    pub async fn run(self: &Arc<Self>, call: Admitted) -> Result<(Response, Share), Status> {
        if call.bytes.len() <= INLINE_BYTES {
            let request = decode(&call.bytes)?;
            // A response that waited for its share here would be in no pool. So it is made again.
            if let Some(response) = self.attempt(&request, &Budget::new(Effort::Light))?
                && let Some(share) = call.caller.try_share(Pool::ResponseBytes, response.wire_len())
            {
                self.report(&request, &response);
                return Ok((response, share));
            }
        }
        for effort in [Effort::Medium, Effort::Full] {
            if let Some(answer) = self.take_turn(&call, effort).await? {
                return Ok(answer);
            }
        }
        Err(bug())
    }

    async fn take_turn(
        self: &Arc<Self>,
        call: &Admitted,
        effort: Effort,
    ) -> Result<Option<(Response, Share)>, Status> {
        let pool = if effort == Effort::Full { Pool::FullTurns } else { Pool::MediumTurns };
        let turn = call.caller.turn(pool).await;
        let cancellation = Cancellation::default();
        let _cancel = CancelOnDrop(cancellation.clone());
        let (runner, Admitted { bytes, share, .. }) = (Arc::clone(self), call.clone());
        // The work owns its turn, so a caller that gives up can't free it early.
        let work = move || {
            let _share = share;
            let request = decode(&bytes)?;
            let response = runner.attempt(&request, &Budget::new(effort).until(cancellation))?;
            // The allocator would keep what the call has freed for seconds, beside the next one's.
            if effort == Effort::Full || response.is_none() {
                mimalloc::collect(true);
            }
            let response = response.inspect(|response| runner.report(&request, response));
            Ok::<_, Status>(response.map(|response| (response, turn)))
        };
        let task = tokio::task::spawn_blocking(work);
        // The turn lasts until the response has its share, or unsent responses would pile up.
        let Some((response, _turn)) = task.await.map_err(|_| bug())?? else { return Ok(None) };
        let share = call.caller.share(Pool::ResponseBytes, response.wire_len()).await;
        Ok(Some((response, share)))
    }

    fn attempt(&self, request: &Request, budget: &Budget) -> Result<Option<Response>, Status> {
        let respond = || self.function.respond_within(request, now(), budget);
        // No request is known to cause a panic. If one does, only its own call fails.
        catch_unwind(AssertUnwindSafe(respond)).map_err(|_| bug())
    }

    fn report(&self, request: &Request, response: &Response) {
        self.metrics.count_response(request, response, now());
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
}

fn decode(bytes: &Bytes) -> Result<Request, Status> {
    Request::decode(bytes)
        .map_err(|error| Status::invalid_argument(format!("the request is {error}")))
}

pub fn bug() -> Status {
    Status::internal("function-rollout has hit a bug; nothing was changed")
}

/// The time in Unix seconds. It is read once for each call, since the core has no clock.
fn now() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    elapsed.as_secs().try_into().unwrap_or(i64::MAX)
}
