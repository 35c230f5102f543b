//! Whether a provider deletes the external resource along with its managed resource.

use rollout_wire::{Document, Value, WriteError};

use super::recognize::is_composite;

/// What a provider puts into the API group of its namespaced kinds.
pub const NAMESPACED: &str = ".m.";
const DELETION: [&str; 2] = ["spec", "deletionPolicy"];
const MANAGEMENT: [&str; 2] = ["spec", "managementPolicies"];
const ALL_BUT_DELETE: [&str; 4] = ["Observe", "Create", "Update", "LateInitialize"];

/// Other kinds may have fields with the policies' names, which no provider reads.
pub fn is_managed(object: &Document) -> bool {
    let (group, _) = object.group_and_kind();
    let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
    let has = |field| object.map(&["spec", field]).is_some();
    !is_built_in && (has("forProvider") || has("providerConfigRef")) && !is_composite(object)
}

/// Follows `ShouldDelete` in crossplane-runtime's `pkg/reconciler/managed/policies.go`: a list of
/// actions beats `deletionPolicy`, which decides only under the default, `*`.
pub fn keeps_external(managed: &Document) -> bool {
    let Ok(policies) = managed.list(&MANAGEMENT).items() else {
        return false;
    };
    let has = |action| policies.iter().any(|policy| policy.as_str() == Some(action));
    // An empty list only puts the deletion off, and a provider without the feature ignores it.
    let is_default = policies.is_empty() || has("*");
    let orphans = has_deletion_policy(managed) && managed.str(&DELETION) == "Orphan";
    !has("Delete") && (orphans || !is_default)
}

/// Changes the held body of a managed resource so that its external resource stays.
pub fn orphan(live: &Document, held: &mut Document) -> Result<(), WriteError> {
    let policies = live.list(&MANAGEMENT).items()?;
    let is_default = policies.is_empty() || policies.iter().any(|it| it.as_str() == Some("*"));
    // A provider without management policies refuses any but the default.
    if is_default && has_deletion_policy(live) && live.at(&DELETION).is_some() {
        return held.set(&DELETION, "Orphan");
    }
    let kept: Vec<Value> = if is_default {
        ALL_BUT_DELETE.map(Value::from).into()
    } else {
        policies.iter().filter(|it| it.as_str() != Some("Delete")).cloned().collect()
    };
    // An empty list would pause it, and its deletion would never end.
    held.set(&MANAGEMENT, if kept.is_empty() { vec!["Observe".into()] } else { kept })
}

fn has_deletion_policy(managed: &Document) -> bool {
    !managed.group_and_kind().0.contains(NAMESPACED)
}
