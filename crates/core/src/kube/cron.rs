//! The Jobs that a CronJob has started run on with the template that it had then.

use rollout_wire::Document;

use super::reports::MANIFEST;

/// Whether the CronJob, or the one that this Object wraps, runs a Job from before that time.
pub fn runs_job_from_before(live: &Document, time: i64) -> bool {
    let cron_job = live.map(&MANIFEST).unwrap_or_else(|| live.clone());
    // A Job's name ends in the minute for which it was scheduled.
    let is_newer = |job: Document| {
        let minute = job.str(&["name"]).rsplit('-').next().and_then(|it| it.parse::<i64>().ok());
        minute.is_some_and(|minute| minute.saturating_mul(60) > time)
    };
    cron_job.group_and_kind() == ("batch", "CronJob")
        && !cron_job.list(&["status", "active"]).maps().all(is_newer)
}
