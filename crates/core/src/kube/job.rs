//! A Job, or an Object of provider-kubernetes that wraps one.

use rollout_wire::{Document, Malformed};

use super::{
    recognize::{is_wrapper, wrapped_manifest},
    reports::MANIFEST,
};

const TTL: [&str; 5] = ["spec", "forProvider", "manifest", "spec", "ttlSecondsAfterFinished"];

pub fn is_one(object: &Document) -> bool {
    wrapped_manifest(object).as_ref().unwrap_or(object).group_and_kind() == ("batch", "Job")
}

/// Whether deleting it could cut its work short. An Object that reports a failure and no Job has
/// started none.
pub fn may_be_running(live: &Document) -> bool {
    let job = if is_wrapper(live) { live.map(&MANIFEST) } else { Some(live.clone()) };
    let has_finished = match job {
        Some(job) => job.condition_is_true("Complete") || job.condition_is_true("Failed"),
        None => live.condition("Synced").is_some_and(|synced| synced.is_false()),
    };
    is_one(live) && !has_finished && !live.is_being_deleted()
}

/// Takes out what would delete a finished Job, which Crossplane would then create and run again.
/// Returns whether the body had that.
pub fn keep_when_finished(body: &mut Document) -> Result<bool, Malformed> {
    let path = if is_wrapper(body) { &TTL[..] } else { &TTL[3..] };
    let has_ttl = is_one(body) && body.at(path).is_some();
    if has_ttl {
        body.remove(path)?;
    }
    Ok(has_ttl)
}
