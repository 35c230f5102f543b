//! What an object's controller says of its last update.

use rollout_wire::{Document, Text, Value};

use super::{
    health::{self, Verdict},
    mirror::fingerprint,
    request,
};

/// Steps to read one condition.
pub const CONDITION_COST: usize = 10;

/// Where provider-kubernetes shows the object that it wraps.
pub const MANIFEST: [&str; 3] = ["status", "atProvider", "manifest"];

pub struct Reports {
    pub generation: f64,
    /// The lowest generation that `status.observedGeneration` and `Synced` speak of.
    pub synced_generation: f64,
    /// The same for `Ready`. Other conditions may stay behind for good, as Flux's `Released` does.
    pub ready_generation: f64,
    /// A fingerprint of each report of a failure. It changes when that is reported anew.
    pub failures: Vec<String>,
    /// Why it is still at work, in words that complete "which …".
    pub activity: Verdict,
    /// Whether the object that it wraps is ready, if it is provider-kubernetes's.
    pub wrapped: Verdict,
    pub is_reconcile_paused: bool,
    /// No controller has reported anything.
    pub is_silent: bool,
}

impl Reports {
    pub fn read(live: &Document) -> Self {
        let stamp = |of: &Document| of.number(&["observedGeneration"]).unwrap_or(f64::INFINITY);
        let status = live.map(&["status"]).unwrap_or_default();
        let mut reports = Self {
            generation: live.number(&["metadata", "generation"]).unwrap_or(0.0),
            synced_generation: stamp(&status),
            ready_generation: f64::INFINITY,
            failures: Vec::new(),
            activity: Ok(()),
            wrapped: Ok(()),
            is_reconcile_paused: false,
            is_silent: stamp(&status).is_infinite(),
        };
        let kind = live.group_and_kind();
        for condition in status.list(&["conditions"]).maps() {
            reports.is_silent = false;
            let [name, state, reason] = condition.strs(["type", "status", "reason"]);
            match name {
                "Ready" => reports.ready_generation = stamp(&condition),
                "Synced" => {
                    reports.synced_generation = reports.synced_generation.min(stamp(&condition));
                }
                "AsyncOperation" | "LastAsyncOperation" if state == "False" => {
                    reports.activity = Err("has an operation that has not succeeded");
                }
                _ if name.ends_with("Sequenced") && state == "False" => {
                    reports.activity = Err("has not finished a rollout of its own");
                }
                _ => {}
            }
            let has_failed = match (name, state, reason) {
                ("Synced", "False", "ReconcilePaused") => {
                    reports.is_reconcile_paused = true;
                    false
                }
                ("Synced" | "LastAsyncOperation", "False", _) | ("Stalled", "True", _) => true,
                (_, "False", "Paused") => name.ends_with("Sequenced"),
                ("Progressing", "False", "ProgressDeadlineExceeded")
                | ("ReplicaFailure", "True", _) => kind == ("apps", "Deployment"),
                ("Failed", "True", _) => kind == ("batch", "Job"),
                _ => false,
            };
            reports.failures.extend(has_failed.then(|| fingerprint(&Value::Map(condition))));
        }
        if matches!(kind, (_, "Request")) {
            reports.failures.extend(request::failed_requests(live).as_ref().map(fingerprint));
        }
        if matches!(kind, ("kubernetes.crossplane.io" | "kubernetes.m.crossplane.io", "Object")) {
            reports.add_wrapped(live.map(&MANIFEST));
        }
        reports
    }

    /// By default an Object is Ready as soon as it has been created.
    fn add_wrapped(&mut self, manifest: Option<Document>) {
        let Some(manifest) = manifest else {
            self.activity = Err("has not reported its manifest");
            return;
        };
        if let Some(Err(why)) = health::judge(&manifest) {
            self.wrapped = Err(why);
            let inner = Self::read(&manifest);
            if inner.synced_generation >= inner.generation {
                self.failures.extend(inner.failures);
            }
        }
    }
}

/// When the object, or the one that it wraps, last changed its readiness, in Unix seconds.
pub fn ready_since(live: &Document) -> Option<i64> {
    let wrapped = live.map(&MANIFEST);
    let times = wrapped.iter().chain([live]).flat_map(changes_of_readiness);
    times.filter_map(|time| Some(time.parse::<prost_types::Timestamp>().ok()?.seconds)).max()
}

fn changes_of_readiness(object: &Document) -> Vec<Text> {
    let kind = object.group_kind();
    // These have no such condition, but their status changes only with their pods.
    if ["StatefulSet", "DaemonSet", "ReplicaSet"].iter().any(|name| kind.is("apps", name)) {
        let writes = object.list(&["metadata", "managedFields"]).maps();
        let writes = writes.filter(|it| it.text(&["subresource"]).is_some_and(|it| it == "status"));
        return writes.filter_map(|it| it.text(&["time"])).collect();
    }
    let conditions = ["Ready", "Available"].into_iter().filter_map(|name| object.condition(name));
    conditions.filter_map(|it| it.0.text(&["lastTransitionTime"])).collect()
}

#[cfg(test)]
mod tests {
    use rollout_testkit::yaml;

    use super::ready_since;

    #[test]
    fn a_workload_without_conditions_goes_by_the_last_write_of_its_status() {
        let writes =
            "[{subresource: status, time: '1970-01-01T00:01:00Z'}, {time: '1970-01-01T00:02:00Z'}]";
        for (kind, since) in [("StatefulSet", Some(60)), ("DaemonSet", Some(60)), ("Other", None)] {
            let object = format!(
                "{{apiVersion: apps/v1, kind: {kind}, metadata: {{managedFields: {writes}}}}}"
            );
            assert_eq!(ready_since(&(&yaml(&object)).into()), since, "{kind}");
        }
    }
}
