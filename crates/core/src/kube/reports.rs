//! What an object's controller says of its last update.

use rollout_wire::{Document, ObjectCondition, Text, Value};

use super::{
    guard::Level,
    health::{self, Rule, Verdict},
    ledger::RolloutState,
    mirror::fingerprint,
    names, recognize,
    record::Record,
    request, xr_protection,
};

/// Steps to read one condition.
pub const CONDITION_COST: usize = 10;

/// Where provider-kubernetes shows the object that it wraps.
pub const MANIFEST: [&str; 3] = ["status", "atProvider", "manifest"];

#[expect(clippy::struct_excessive_bools, reason = "independent facts, and no state machine")]
pub struct Reports {
    pub generation: f64,
    /// The lowest generation that `status.observedGeneration` and `Synced` speak of.
    pub synced_generation: f64,
    /// The same for `Ready`. Other conditions may stay behind for good, as Flux's `Released` does.
    pub ready_generation: f64,
    /// A fingerprint of each report of a failure. It changes when that is reported anew.
    pub failures: Vec<String>,
    /// The fingerprint of a failed operation from before the last update, which that has overcome.
    pub stale_failure: Option<String>,
    /// Why it is still at work, in words that complete "which …".
    pub activity: Verdict,
    /// Whether the object that it wraps is ready, if it is provider-kubernetes's.
    pub wrapped: Verdict,
    /// Whether its own rollouts have finished, if it is an XR.
    pub own_rollout: Verdict,
    /// It is an XR that is soaking, awaits approval or is suspended.
    pub is_at_gate: bool,
    pub is_reconcile_paused: bool,
    /// No controller has reported anything.
    pub is_silent: bool,
    /// The strongest protection among its resources, if it is an XR.
    pub protection: Option<Level>,
    /// How many it has.
    pub conditions: usize,
    is_asynchronous: bool,
}

/// The generation that a status or a condition speaks of; infinite if it names none, as with
/// Flux's -1.
fn stamp(of: &Document) -> f64 {
    of.observed_generation().filter(|generation| *generation > 0.0).unwrap_or(f64::INFINITY)
}

/// Whether its provider is Upjet's, which reports on a generation before the cloud has finished.
pub fn is_asynchronous(live: &Document) -> bool {
    live.group_and_kind().0.ends_with(".upbound.io")
        || live.conditions().any(|it| it.field("type").ends_with("AsyncOperation"))
}

impl Reports {
    pub fn read(live: &Document) -> Self {
        let (status, kind) = (live.map(&["status"]).unwrap_or_default(), live.group_and_kind());
        let is_asynchronous = is_asynchronous(live);
        let mut reports = Self {
            own_rollout: Ok(()),
            is_at_gate: false,
            is_asynchronous,
            generation: live.generation(),
            synced_generation: stamp(&status),
            ready_generation: f64::INFINITY,
            failures: Vec::new(),
            stale_failure: None,
            activity: Ok(()),
            wrapped: Ok(()),
            is_reconcile_paused: false,
            is_silent: stamp(&status).is_infinite(),
            protection: None,
            conditions: 0,
        };
        for condition in status.list(&["conditions"]).maps() {
            reports.is_silent = false;
            reports.conditions += 1;
            let [name, state, reason] = condition.strs(["type", "status", "reason"]);
            match name {
                names::RESOURCES_PROTECTED => reports.protection = xr_protection::level_of(reason),
                "Ready" => reports.ready_generation = stamp(&condition),
                "Synced" => {
                    reports.synced_generation = reports.synced_generation.min(stamp(&condition));
                }
                "AsyncOperation" | "LastAsyncOperation" if state == "False" => {
                    reports.activity = Err("has an operation that has not succeeded");
                }
                _ if name.ends_with("Sequenced") && state != "True" => {
                    use RolloutState::{AwaitingApproval, Soaking, Suspended};
                    reports.own_rollout = Err("has not finished a rollout of its own");
                    reports.is_at_gate |=
                        matches!(reason.parse(), Ok(Soaking | AwaitingApproval | Suspended));
                }
                _ => {}
            }
            let has_failed = match (name, state, reason) {
                ("Synced", "False", "ReconcilePaused") => {
                    reports.is_reconcile_paused = true;
                    false
                }
                ("Synced" | "LastAsyncOperation" | names::RESOURCES_HEALTHY, "False", _)
                | ("Stalled", "True", _) => true,
                (_, "False", _) if name.ends_with("Sequenced") => {
                    reason.parse() == Ok(RolloutState::Paused)
                }
                _ => false,
            };
            if has_failed {
                // Upjet answers an update with its last error, under the new generation.
                let is_repeatable = name == "Synced" && is_asynchronous;
                let message = condition.get("message").filter(|_| is_repeatable);
                reports.failures.push(fingerprint(&message.unwrap_or(Value::Map(condition))));
            }
        }
        if reports.is_asynchronous && !reports.failures.is_empty() {
            reports.discount_old_operation(live);
        }
        if let Some(rule) = health::rule_of(live).filter(|it| !it.failures.is_empty()) {
            reports.add_failures_of_kind(rule, live, &status);
        }
        if matches!(kind, (_, "Request")) {
            reports.failures.extend(request::failed_requests(live).as_ref().map(fingerprint));
        }
        if recognize::is_wrapper(live) {
            reports.add_wrapped(live.map(&MANIFEST));
        }
        reports
    }

    /// Whether a healthy report is sure to be of the update that was to bring this generation.
    pub fn proves(&self, live: &Document, generation: u32) -> bool {
        // Crossplane can stamp an XR with a generation that its pipeline has not seen.
        if self.is_asynchronous || recognize::is_composite(live) {
            return false;
        }
        if self.is_silent {
            return health::judge(live).is_some()
                || live.map(&["status"]).is_none_or(|it| it.is_empty());
        }
        self.synced_generation.min(self.ready_generation).is_finite()
            && self.generation >= generation.into()
    }

    /// Upjet keeps `LastAsyncOperation=False` until another operation ends, and repeats that error in
    /// `Synced`. So while the condition is the one from before the update, nothing has failed anew.
    fn discount_old_operation(&mut self, live: &Document) -> Option<()> {
        let operation = live.condition("LastAsyncOperation").filter(ObjectCondition::is_false)?;
        let record = Record::read(live, &live.annotation(names::REVISION)?).ok()??;
        let old = Some(fingerprint(&operation.0.clone().into()))
            .filter(|it| record.failures.contains(it))?;
        // On Terraform's CLI it stays for good if there is nothing to apply. The other connectors,
        // whose reasons start with Async, show the same while they are at work.
        let is_shown =
            !record.mirrored.is_empty() && !record.mirrored.iter().any(|it| it.lags(live));
        let is_over = live.condition_is_true("Synced")
            && live.condition("AsyncOperation").is_none_or(|it| it.is_true())
            && (is_shown || !operation.field("reason").starts_with("Async"));
        if is_over {
            (self.failures, self.activity, self.stale_failure) = (Vec::new(), Ok(()), Some(old));
        } else {
            self.failures = vec![old];
        }
        Some(())
    }

    fn add_failures_of_kind(&mut self, rule: &Rule, live: &Document, status: &Document) {
        // A phase is a report too, and may be left from before an update.
        self.is_silent &= status.is_empty();
        for failure in rule.find_failures(live, status, self.generation) {
            if failure.overrides_status {
                self.synced_generation = self.synced_generation.max(self.generation);
            }
            self.failures.push(fingerprint(&failure.report));
        }
    }

    /// By default an Object is Ready as soon as it has been created.
    fn add_wrapped(&mut self, manifest: Option<Document>) {
        let Some(manifest) = manifest else {
            self.activity = Err("has not reported its manifest");
            return;
        };
        let verdict = health::judge(&manifest);
        self.wrapped = verdict.unwrap_or(Ok(()));
        if verdict != Some(Ok(())) {
            let inner = Self::read(&manifest);
            if inner.synced_generation >= inner.generation {
                self.failures.extend(inner.failures);
            }
        }
    }
}

/// When the object, or the one that it wraps, last changed its health, in Unix seconds.
pub fn steady_since(live: &Document) -> Option<i64> {
    let wrapped = live.map(&MANIFEST);
    let times = wrapped.iter().chain([live]).flat_map(changes_of_health);
    times.filter_map(|time| Some(time.parse::<prost_types::Timestamp>().ok()?.seconds)).max()
}

fn changes_of_health(object: &Document) -> Vec<Text> {
    let kind = object.group_kind();
    // These have no such condition, but their status changes only with their pods.
    if ["StatefulSet", "DaemonSet", "ReplicaSet"].iter().any(|name| kind.is("apps", name)) {
        let writes = object.list(&["metadata", "managedFields"]).maps();
        let writes = writes.filter(|it| it.text(&["subresource"]).is_some_and(|it| it == "status"));
        return writes.filter_map(|it| it.text(&["time"])).collect();
    }
    let conditions =
        ["Ready", "Synced", "Available"].into_iter().filter_map(|name| object.condition(name));
    conditions.filter_map(|it| it.0.text(&["lastTransitionTime"])).collect()
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::steady_since;

    #[test]
    fn a_workload_without_conditions_goes_by_the_last_write_of_its_status() {
        let writes =
            "[{subresource: status, time: '1970-01-01T00:01:00Z'}, {time: '1970-01-01T00:02:00Z'}]";
        for (kind, since) in [("StatefulSet", Some(60)), ("DaemonSet", Some(60)), ("Other", None)] {
            let object = format!(
                "{{apiVersion: apps/v1, kind: {kind}, metadata: {{managedFields: {writes}}}}}"
            );
            assert_eq!(steady_since(&(&yaml(&object)).into()), since, "{kind}");
        }
    }
}
