//! A refused delete stops the whole reconcile, and every Usage here is one of ours.

use rollout_simulate::Reconciled;

use super::Finding;

pub fn check(done: &Reconciled) -> Finding {
    done.blocked_by.as_ref().map(|key| format!("{key} was dropped while a Usage of it exists"))
}
