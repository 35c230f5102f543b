//! Bounds the memory of all calls together. A call takes a share of a pool before it reads its
//! request, leaves the thread that read it, or encodes its response. It takes them in that order,
//! so no two calls wait for each other.

use std::sync::{
    Arc, MutexGuard, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use rollout_base::limits::MIB;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use super::connection::Link;

/// Calls that may run at once with a medium budget.
pub const MEDIUM_TURNS: usize = 3;
pub const FULL_TURNS: usize = 1;

/// Bytes that keep small messages out of the queues. Nobody waits for these.
const RESERVE_BYTES: usize = 16 * MIB;
/// A message may take this fraction of what is left of the reserve: 1 MiB of all of it, or 4 KiB
/// of the last 64. So there is always room for a smaller one.
const RESERVE_DIVISOR: usize = 16;

/// HTTP/2 buffers a window for each call that waits to be read. One connection can't reach this.
const MAX_WAITING: usize = 384;
/// A connection may have this many calls waiting, however many the others have.
const ALWAYS_WAITING: usize = 4;

#[derive(Clone, Copy)]
pub enum Pool {
    RequestBytes,
    MediumTurns,
    FullTurns,
    ResponseBytes,
}

impl Pool {
    const ALL: [Self; 4] =
        [Self::RequestBytes, Self::MediumTurns, Self::FullTurns, Self::ResponseBytes];

    const fn size(self) -> usize {
        match self {
            Self::RequestBytes => 64 * MIB,
            Self::MediumTurns => MEDIUM_TURNS,
            Self::FullTurns => FULL_TURNS,
            Self::ResponseBytes => 32 * MIB,
        }
    }

    /// A message that is larger than the pool takes all of it.
    fn permits(self, amount: usize) -> u32 {
        u32::try_from(amount.min(self.size())).unwrap_or(u32::MAX)
    }
}

pub struct Pools {
    queued: [Arc<Semaphore>; Pool::ALL.len()],
    reserve: Arc<Semaphore>,
    /// The calls that wait. Its lock also guards each caller's count, which is compared with it.
    waiting: std::sync::Mutex<usize>,
}

impl Default for Pools {
    fn default() -> Self {
        Self {
            queued: Pool::ALL.map(|pool| Arc::new(Semaphore::new(pool.size()))),
            reserve: Arc::new(Semaphore::new(RESERVE_BYTES)),
            waiting: 0.into(),
        }
    }
}

/// A share of a pool, which is returned when this is dropped.
pub struct Share {
    _permit: Option<OwnedSemaphorePermit>,
    /// Whether others may have to wait for it, which they never do for the reserve.
    pub can_block: bool,
}

/// Whose calls wait for a share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    Nobody,
    ThisConnection,
    OtherConnections,
}

/// One connection's access to the pools.
pub struct Caller {
    pub link: Link,
    pools: Arc<Pools>,
    /// Only the first of a connection's calls stands in a pool's queue, so connections take turns.
    lines: [Mutex<()>; Pool::ALL.len()],
    waiting: AtomicUsize,
}

impl Caller {
    pub fn new(pools: Arc<Pools>) -> Self {
        Self { link: Link::default(), pools, lines: Default::default(), waiting: 0.into() }
    }

    /// A share for a message, if that takes no waiting.
    pub fn try_share(&self, pool: Pool, bytes: usize) -> Option<Share> {
        let reserve = &self.pools.reserve;
        if bytes <= reserve.available_permits() / RESERVE_DIVISOR
            && let Ok(permit) = Arc::clone(reserve).try_acquire_many_owned(pool.permits(bytes))
        {
            return Some(Share { _permit: Some(permit), can_block: false });
        }
        self.try_take(pool, bytes)
    }

    pub async fn share(&self, pool: Pool, bytes: usize) -> Share {
        match self.try_share(pool, bytes) {
            Some(share) => share,
            None => self.queue(pool, bytes).await,
        }
    }

    pub async fn turn(&self, pool: Pool) -> Share {
        match self.try_take(pool, 1) {
            Some(turn) => turn,
            None => self.queue(pool, 1).await,
        }
    }

    fn try_take(&self, pool: Pool, amount: usize) -> Option<Share> {
        let _first_in_line = self.lines[pool as usize].try_lock().ok()?;
        let semaphore = Arc::clone(&self.pools.queued[pool as usize]);
        let permit = semaphore.try_acquire_many_owned(pool.permits(amount)).ok()?;
        Some(Share { _permit: Some(permit), can_block: true })
    }

    async fn queue(&self, pool: Pool, amount: usize) -> Share {
        let _waiter = Waiter::new(self);
        let _first_in_line = self.lines[pool as usize].lock().await;
        let semaphore = Arc::clone(&self.pools.queued[pool as usize]);
        // It fails only on a semaphore that is closed, and these never are.
        let permit = semaphore.acquire_many_owned(pool.permits(amount)).await.ok();
        Share { _permit: permit, can_block: true }
    }

    pub fn who_waits(&self) -> Waiting {
        match self.counts() {
            [all, own] if all > own => Waiting::OtherConnections,
            [_, 0] => Waiting::Nobody,
            _ => Waiting::ThisConnection,
        }
    }

    pub fn may_queue(&self) -> bool {
        let [all, own] = self.counts();
        all < MAX_WAITING || own < ALWAYS_WAITING
    }

    /// How many calls wait: of all connections, and of this one.
    fn counts(&self) -> [usize; 2] {
        let all = self.all_waiting();
        [*all, self.waiting.load(Ordering::Relaxed)]
    }

    fn all_waiting(&self) -> MutexGuard<'_, usize> {
        self.pools.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Counts a call as waiting, until it has its share or is cancelled.
struct Waiter<'a>(&'a Caller);

impl<'a> Waiter<'a> {
    fn new(caller: &'a Caller) -> Self {
        let mut all = caller.all_waiting();
        *all += 1;
        caller.waiting.fetch_add(1, Ordering::Relaxed);
        Self(caller)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut all = self.0.all_waiting();
        *all -= 1;
        self.0.waiting.fetch_sub(1, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests;
