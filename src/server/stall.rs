//! Decides when a message that holds a share has been on its way for too long. A stall that keeps
//! nobody waiting is harmless, so the patience depends on who waits.

use std::time::Duration;

use super::admission::{Caller, Waiting};

/// A connection that moves less in a second is still. Pings and health checks come to less.
const MOVING_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Request,
    Response,
}

/// In seconds.
#[derive(Clone, Copy, Default)]
struct Delay {
    total: u32,
    /// Since the connection last moved.
    still: u32,
}

impl Delay {
    fn after_a_second(self, moved_bytes: usize) -> Self {
        let still = if moved_bytes < MOVING_BYTES { self.still + 1 } else { 0 };
        Self { total: self.total + 1, still }
    }

    fn is_too_long(self, direction: Direction, waiting: Waiting) -> bool {
        let limit = match (waiting, direction) {
            (Waiting::OtherConnections, _) => Self { still: 2, total: 30 },
            (Waiting::ThisConnection, Direction::Request) => Self { still: 5, total: 120 },
            // Giving up a response closes its connection, which is no help to the calls on that.
            // Crossplane gives a whole reconcile two minutes.
            (Waiting::ThisConnection, Direction::Response) | (Waiting::Nobody, _) => {
                Self { still: 120, total: 120 }
            }
        };
        self.still >= limit.still || self.total >= limit.total
    }
}

/// Resolves when the message must be given up, with who waits then.
pub async fn too_long(caller: &Caller, direction: Direction) -> Waiting {
    let mut delay = Delay::default();
    loop {
        let before = caller.link.traffic();
        // Counting sleeps, and not reading a clock, keeps a pause of ours from being blamed on them.
        tokio::time::sleep(Duration::from_secs(1)).await;
        delay = delay.after_a_second(caller.link.traffic().wrapping_sub(before));
        let waiting = caller.who_waits();
        if delay.is_too_long(direction, waiting) {
            return waiting;
        }
    }
}

#[cfg(test)]
mod tests;
