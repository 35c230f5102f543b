//! Only what is wanted is created: whole, and once all that a rule puts before it is ready.

use super::{Finding, Round};
use crate::{simulate::Reconciled, tests::combined::oracle::covers};

pub fn check(round: &Round, done: &Reconciled) -> Finding {
    // What the cache still shows is applied as if it were live.
    let mut created = done.created.iter().filter(|key| !round.is_stale(key));
    created.find_map(|key| {
        let (wanted, live) = (round.oracle.body(key, round.seen)?, &round.after[&**key]);
        if !round.oracle.wants(key) || !covers(live, &wanted) {
            return Some(format!("{key} was created as\n  {live}\nand not as\n  {wanted}"));
        }
        let blocker = round.oracle.blocker(key, round.seen)?;
        Some(format!("{key} was created before {blocker} was ready"))
    })
}
