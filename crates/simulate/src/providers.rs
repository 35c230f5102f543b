//! Providers as they are: slow, fallible, and not always honest about it.

use rollout_wire::{ObjectCondition, Value};
use serde_json::{Value as Json, json};

use super::{Cluster, object::Object};

pub const PROVIDER: &str = "provider";
const FINALIZER: &str = "finalizer.managedresource.crossplane.io";

/// One move of an object's controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    /// It sees the current spec and starts on it, or tries again after a failure.
    Start,
    /// The work succeeds. A terminating object goes.
    Finish,
    /// The work fails.
    Fail,
    /// An error leaves `Synced` without its `observedGeneration`.
    LoseStamp,
    /// The thing itself goes down.
    Degrade,
}

/// Whose manners an object's controller has, by the object's API group.
#[derive(Clone, Copy, PartialEq)]
enum Controller {
    /// Asynchronous: during an update only `status.atProvider` tells.
    Upjet,
    /// Not Ready while it is out of date.
    Helm,
    /// provider-kubernetes: Ready once created.
    Object,
    Workload,
    /// Data, such as a Secret, and Usages, which have a controller of their own.
    Nobody,
}

impl Cluster {
    /// Returns whether the object changed.
    pub fn act(&mut self, key: &str, act: Act) -> bool {
        let Some(object) = self.objects.get_mut(key).filter(|object| !object.is_usage()) else {
            return false;
        };
        if object.live.is_being_deleted() && act == Act::Finish {
            self.remove(key);
            return true;
        }
        let before = object.live.clone();
        match object.controller() {
            Controller::Nobody => {}
            Controller::Workload => object.act_as_workload(act, self.now),
            managed => object.act_as_provider(managed, act, self.now),
        }
        object.live.seal();
        let status = |live: &rollout_wire::Document| live.get("status").map(|it| it.to_json());
        status(&before) != status(&object.live)
    }
}

fn condition(kind: &str, is_true: bool, reason: &str) -> Json {
    json!({"type": kind, "status": if is_true { "True" } else { "False" }, "reason": reason})
}

impl Object {
    fn controller(&self) -> Controller {
        match self.identity.kind.group.split('.').next().unwrap_or_default() {
            "apps" => Controller::Workload,
            "helm" => Controller::Helm,
            "kubernetes" => Controller::Object,
            "" | "apiextensions" => Controller::Nobody,
            _ => Controller::Upjet,
        }
    }

    fn act_as_provider(&mut self, controller: Controller, act: Act, now: i64) {
        if !self.live.is_being_deleted() {
            self.add_finalizer(PROVIDER, FINALIZER);
        }
        let generation = self.generation();
        let synced = |is_true| {
            let reason = if is_true { "ReconcileSuccess" } else { "ReconcileError" };
            let mut synced = condition("Synced", is_true, reason);
            synced["observedGeneration"] = json!(generation);
            synced
        };
        let exists = self.live.at(&["status", "atProvider"]).is_some();
        let mut reports: Vec<Json> = match act {
            Act::Start | Act::Finish => vec![synced(true)],
            Act::Fail => vec![synced(false)],
            Act::LoseStamp => vec![condition("Synced", false, "ReconcileError")],
            Act::Degrade => vec![condition("Ready", false, "Unavailable")],
        };
        let stamped = |mut condition: Json| {
            condition["observedGeneration"] = json!(generation);
            condition
        };
        reports.extend(match (act, controller) {
            (Act::Start, _) if self.live.is_being_deleted() => {
                Some(stamped(condition("Ready", false, "Deleting")))
            }
            (Act::Finish, _) | (Act::Start, Controller::Object) => {
                Some(condition("Ready", true, "Available"))
            }
            (Act::Start | Act::Fail, _) if !exists => {
                Some(stamped(condition("Ready", false, "Creating")))
            }
            (Act::Start | Act::Fail, Controller::Helm) if !self.is_mirrored() => {
                Some(condition("Ready", false, "Unavailable"))
            }
            _ => None,
        });
        if controller == Controller::Upjet {
            self.report_as_upjet(act, &mut reports);
        }
        for report in reports {
            self.report(report, now).unwrap();
        }
        if act == Act::Finish {
            self.live.set(&["status", "atProvider"], &self.outcome()).unwrap();
            self.report_manifest(now).unwrap();
            self.report_read().unwrap();
        }
    }

    /// Follows tests/fixtures/upjet-statuses.yaml. `reports` starts with `Synced`, if it has that.
    fn report_as_upjet(&self, act: Act, reports: &mut Vec<Json>) {
        let has_failed = self.live.condition("LastAsyncOperation").is_some_and(|it| it.is_false());
        let succeeded = condition("LastAsyncOperation", true, "Success");
        match act {
            // An operation's callback knows no generation. The cloud's error names what it refuses.
            Act::Fail => {
                let mut failed = [
                    condition("Synced", false, "ReconcileError"),
                    condition("LastAsyncOperation", false, "AsyncUpdateFailure"),
                ];
                for report in &mut failed {
                    report["message"] = format!("refused {}", self.outcome()).into();
                }
                reports.splice(..1, failed);
            }
            Act::Start if has_failed && self.is_mirrored() => {
                reports.splice(..1, [condition("Synced", true, "ReconcileSuccess"), succeeded]);
            }
            Act::Finish => reports.push(succeeded),
            Act::Start | Act::LoseStamp | Act::Degrade => {}
        }
        // A condition without a generation gets none while it says the same.
        let is_unstamped =
            |it: ObjectCondition| it.is_true() && it.0.get("observedGeneration").is_none();
        if self.live.condition("Synced").is_some_and(is_unstamped) {
            reports.retain(|it| it["type"] != "Synced" || it["status"] != "True");
        }
    }

    /// What the provider observes once the spec has taken effect.
    fn outcome(&self) -> Json {
        let mut outcome = self.live.map(&["spec", "forProvider"]).unwrap_or_default();
        outcome.set(&["id"], format!("id-of-{}", self.identity.name)).unwrap();
        outcome.to_json().unwrap()
    }

    fn is_mirrored(&self) -> bool {
        self.live.at(&["status", "atProvider"]).map(|it| it.to_json().unwrap())
            == Some(self.outcome())
    }

    fn act_as_workload(&mut self, act: Act, now: i64) {
        let generation = self.generation();
        let is_new = self.live.number(&["status", "observedGeneration"]) < Some(generation);
        let mut set =
            |field, number| self.live.set(&["status", field], Value::Number(number)).unwrap();
        match act {
            Act::Finish => self.become_healthy(now).unwrap(),
            Act::Start | Act::Fail if is_new => {
                set("observedGeneration", generation);
                set("updatedReplicas", 0.0);
            }
            Act::Degrade => set("availableReplicas", 0.0),
            Act::Start | Act::Fail | Act::LoseStamp => {}
        }
        if act == Act::Fail {
            let stuck = json!({"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"});
            self.report(stuck, now).unwrap();
        }
    }

    pub(super) fn add_finalizer(&mut self, manager: &str, finalizer: &'static str) -> bool {
        !self.has_finalizer(finalizer)
            && self.append(manager, &["metadata", "finalizers"], finalizer.into())
    }

    pub(super) fn append(&mut self, manager: &str, path: &[&str], item: Value) -> bool {
        let mut items = self.live.list(path).items().unwrap().to_vec();
        items.push(item);
        self.update(manager, |live| live.set(path, items)).unwrap()
    }
}
