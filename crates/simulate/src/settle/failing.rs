//! A provider that fails at once.

use rollout_core::kube::{check, health};
use rollout_wire::Value;
use serde_json::json;

use crate::{Cluster, object::ApplyError};

impl Cluster {
    /// The object reports that its present spec has failed. Returns whether that is news.
    pub fn fail(&mut self, key: &str) -> Result<bool, ApplyError> {
        let Some(object) = self.objects.get_mut(key).filter(|object| !object.is_settled) else {
            return Ok(false);
        };
        let (generation, kind) = (object.generation(), object.identity.kind.clone());
        let is_new = object.live.get("status").is_none() && generation <= 1.0;
        // A kind that is ready once it exists can fail only by being refused.
        if is_new && health::judge(&object.live) == Some(Ok(())) {
            self.remove(key);
            return Ok(self.refusing.insert(key.into()));
        }
        let mut reports = vec![("Ready", "False", if is_new { "Creating" } else { "Unavailable" })];
        reports.push(("Synced", "False", "ReconcileError"));
        if kind.group == "apps" {
            object.live.set(&["status", "observedGeneration"], Value::Number(generation))?;
            for count in ["updatedReplicas", "readyReplicas", "updatedNumberScheduled"] {
                object.live.set(&["status", count], 0)?;
            }
            reports.push(("Progressing", "False", "ProgressDeadlineExceeded"));
        } else if kind.is("batch", "Job") {
            reports.extend([("Complete", "False", ""), ("Failed", "True", "BackoffLimitExceeded")]);
        } else if check::is_disposable_request(&object.live) {
            let tries = object.live.at(&check::REQUEST_TRIES).unwrap_or(Value::Number(1.0));
            object.live.set(&["status", "failed"], tries)?;
        }
        for (name, status, reason) in reports {
            let condition = json!({
                "type": name, "status": status, "reason": reason, "observedGeneration": generation,
            });
            object.report(condition, self.now)?;
        }
        object.show_failure(self.now)?;
        object.live.seal();
        object.is_settled = true;
        Ok(true)
    }
}
