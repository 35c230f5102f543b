//! The Usage controller.

use rollout_wire::Value;
use serde_json::json;

use super::{DELETION_ATTEMPT, FINALIZER, IN_USE};
use crate::{
    Cluster,
    object::Object,
    reconcile::{COMPOSITE_LABEL, CROSSPLANE},
};

impl Cluster {
    /// Repeats the deletes that the last run planned, and reconciles every Usage. Returns whether
    /// anything changed.
    pub fn run_usage_controller(&mut self) -> bool {
        let replays = std::mem::take(&mut self.replays);
        for used in &replays {
            let key = self.objects.iter().find(|(_, object)| object.identity == *used);
            if let Some(key) = key.map(|(key, _)| key.clone()) {
                self.delete(&key).unwrap();
            }
        }
        let mut changed = !replays.is_empty();
        for usage in self.all().filter(|object| object.is_usage()).cloned().collect::<Vec<_>>() {
            changed |= if usage.live.is_being_deleted() {
                self.finalize(&usage)
            } else {
                self.protect(usage)
            };
        }
        changed
    }

    fn finalize(&mut self, usage: &Object) -> bool {
        // This orders the teardown of an XR. Collection strips the label, so then nothing waits.
        let has_user = usage.end("by").is_some_and(|by| self.find(&by).is_some());
        if has_user && usage.live.label(COMPOSITE_LABEL).is_some() {
            return false;
        }
        if let Some(of) = usage.end("of") {
            let is_last = self.usages_of(&of) < 2;
            let replays =
                matches!(usage.live.at(&["spec", "replayDeletion"]), Some(Value::Bool(true)));
            if let Some(used) = self.find(&of) {
                if is_last {
                    let label = ["metadata", "labels", IN_USE];
                    used.update(CROSSPLANE, |live| Ok(live.remove(&label)?)).unwrap();
                }
                if replays && used.live.annotation(DELETION_ATTEMPT).is_some() {
                    self.replays.push(of);
                }
            }
        }
        self.objects.retain(|_, object| object.identity != usage.identity);
        self.unreferenced.retain(|object| object.identity != usage.identity);
        true
    }

    /// It stops at the first end that doesn't exist.
    fn protect(&mut self, mut usage: Object) -> bool {
        let mut changed = usage.add_finalizer(CROSSPLANE, FINALIZER);
        let used = usage.end("of").and_then(|of| self.find(&of));
        let mut is_complete = used.is_some();
        if let Some(used) = used.filter(|used| used.live.label(IN_USE).is_none()) {
            let label = ["metadata", "labels", IN_USE];
            changed |= used.update(CROSSPLANE, |live| live.set(&label, "true")).unwrap();
        }
        if let Some(by) = usage.end("by").filter(|_| is_complete) {
            let owner = self.find(&by);
            is_complete = owner.is_some();
            changed |= owner.is_some_and(|owner| usage.add_owner(owner));
        }
        if is_complete && !usage.live.condition_is_true("Ready") {
            let ready = json!({"type": "Ready", "status": "True", "reason": "Available"});
            usage.report(ready, self.now).unwrap();
            changed = true;
        }
        let identity = usage.identity.clone();
        *self.find(&identity).unwrap() = usage;
        changed
    }
}

impl Object {
    fn add_owner(&mut self, owner: &Self) -> bool {
        let (path, uid) = (["metadata", "ownerReferences"], owner.live.meta("uid"));
        if self.live.list(&path).maps().any(|old| old.text(&["uid"]).as_ref() == Some(&uid)) {
            return false;
        }
        let (api_version, kind) = owner.live.type_meta();
        let name = &owner.identity.name;
        let reference =
            json!({"apiVersion": *api_version, "kind": *kind, "name": **name, "uid": *uid});
        self.append(CROSSPLANE, &path, (&reference).into())
    }
}
