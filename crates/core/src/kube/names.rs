//! The annotations, labels and keys that are part of our API. They never change.

pub const API_GROUP: &str = "rollout.fn.crossplane.io";
pub const API_VERSION: &str = "rollout.fn.crossplane.io/v1beta1";
pub const PREFIX: &str = "rollout.fn.crossplane.io/";

pub const ALLOW_DELETION: &str = "rollout.fn.crossplane.io/allow-deletion";
pub const APPROVE: &str = "rollout.fn.crossplane.io/approve";
/// The label that names the check which an object is a run of, and the start of that object's key.
pub const CHECK: &str = "rollout.fn.crossplane.io/check";
pub const CHECK_PREFIX: &str = "rollout.fn.crossplane.io/check.";
pub const CONFINED: &str = "rollout.fn.crossplane.io/confined";
pub const EARLIER_REVISIONS: &str = "rollout.fn.crossplane.io/revision.earlier";
pub const FIELDS: &str = "rollout.fn.crossplane.io/fields";
pub const FLEET: &str = "rollout.fn.crossplane.io/fleet";
pub const FLEET_MEMBER: &str = "rollout.fn.crossplane.io/fleet.member";
pub const FORMER_PINS: &str = "rollout.fn.crossplane.io/former-pins";
pub const GROUP: &str = "rollout.fn.crossplane.io/group";
pub const GUARD: &str = "rollout.fn.crossplane.io/guard";
pub const HANDOVER: &str = "rollout.fn.crossplane.io/handover";
pub const INDEX: &str = "rollout.fn.crossplane.io/index";
/// The key of the ledger, and its label.
pub const LEDGER: &str = "rollout.fn.crossplane.io/ledger";
pub const MOVED: &str = "rollout.fn.crossplane.io/moved";
pub const ORDER_PREFIX: &str = "rollout.fn.crossplane.io/order.";
pub const PINS: &str = "rollout.fn.crossplane.io/template.pins";
pub const PROGRESS: &str = "rollout.fn.crossplane.io/progress";
/// The key of the Usage that protects the XR.
pub const PROTECTION: &str = "rollout.fn.crossplane.io/protection";
pub const RECORD: &str = "rollout.fn.crossplane.io/record";
pub const REMOVE_NOW: &str = "rollout.fn.crossplane.io/remove-now";
pub const REPLACE: &str = "rollout.fn.crossplane.io/replace";
pub const REVISION: &str = "rollout.fn.crossplane.io/revision";
pub const STATE: &str = "rollout.fn.crossplane.io/state";
pub const STEP: &str = "rollout.fn.crossplane.io/step";
pub const SUSPEND: &str = "rollout.fn.crossplane.io/suspend";
pub const TEMPLATE_PREFIX: &str = "rollout.fn.crossplane.io/template.";
pub const WAVE: &str = "rollout.fn.crossplane.io/wave";

/// The XR's condition that says whether any of its resources reports a failure.
pub const RESOURCES_HEALTHY: &str = "ResourcesHealthy";
/// The one that says what deleting the XR would lose.
pub const RESOURCES_PROTECTED: &str = "ResourcesProtected";
/// Its message is the XR's generation that our other conditions speak of. Crossplane 2 stamps them
/// with the one that the XR has when a reconcile ends, and Crossplane 1 with none.
pub const OBSERVED: &str = "RolloutObserved";

/// Crossplane's own.
pub const CLAIM: [&str; 2] = ["crossplane.io/claim-name", "crossplane.io/claim-namespace"];
pub const COMPOSITE: &str = "crossplane.io/composite";
pub const DELETION_ATTEMPT: &str = "usage.crossplane.io/deletion-attempt-with-policy";
pub const EXTERNAL_NAME: &str = "crossplane.io/external-name";
pub const IN_USE: &str = "crossplane.io/in-use";
pub const PAUSED: &str = "crossplane.io/paused";
pub const RESOURCE_KEY: &str = "crossplane.io/composition-resource-name";
/// The conditions of an XR that a function can't set.
pub const RESERVED_CONDITIONS: [&str; 5] = ["Healthy", "Ready", "Responsive", "Synced", "UpToDate"];

/// Whether the key is the ledger's or a check's, which are no resources of the pipeline.
pub fn is_own_key(key: &str) -> bool {
    key == LEDGER || key.starts_with(CHECK_PREFIX)
}

/// Whether the label is one that we write after a body is rendered, and read back later.
pub fn is_mark(label: &str) -> bool {
    [PROGRESS, GUARD, CONFINED].contains(&label) || label.starts_with(ORDER_PREFIX)
}
