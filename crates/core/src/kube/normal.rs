//! How the API server stores the values of its built-in kinds, where that is not as they were sent.

use rollout_expr::Quantity;
use rollout_wire::Value;
use serde_json::Value as Json;

/// Besides those without a dot. Other groups under `k8s.io` may be served by CRDs.
const GROUPS: [&str; 5] = [
    "admissionregistration.k8s.io",
    "networking.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// Defaults, as JSON, by the map or list that holds the field. `managedFields` shows the others, but
/// doesn't look inside an atomic value.
const DEFAULTS: [(&str, &str, &str); 22] = [
    ("", "type", r#""Opaque""#),
    ("fieldRef", "apiVersion", r#""v1""#),
    ("ports", "protocol", r#""TCP""#),
    ("resourceFieldRef", "divisor", r#""0""#),
    ("roleRef", "apiGroup", r#""rbac.authorization.k8s.io""#),
    ("rules", "scope", r#""*""#),
    ("serviceAccountToken", "expirationSeconds", "3600"),
    ("spec", "completionMode", r#""NonIndexed""#),
    ("spec", "podManagementPolicy", r#""OrderedReady""#),
    ("spec", "volumeMode", r#""Filesystem""#),
    ("strategy", "rollingUpdate", r#"{"maxSurge":"25%","maxUnavailable":"25%"}"#),
    ("strategy", "type", r#""RollingUpdate""#),
    ("subjects", "apiGroup", r#""""#),
    ("subjects", "apiGroup", r#""rbac.authorization.k8s.io""#),
    ("tolerations", "effect", r#""""#),
    ("tolerations", "key", r#""""#),
    ("tolerations", "value", r#""""#),
    ("updateStrategy", "rollingUpdate", r#"{"partition":0}"#),
    ("updateStrategy", "type", r#""RollingUpdate""#),
    ("volumeClaimTemplates", "apiVersion", r#""v1""#),
    ("volumeClaimTemplates", "kind", r#""PersistentVolumeClaim""#),
    ("volumeClaimTemplates", "status", r#"{"phase":"Pending"}"#),
];

/// The maps whose values are all quantities.
const RESOURCE_LISTS: [&str; 10] = [
    "capacity",
    "default",
    "defaultRequest",
    "hard",
    "limits",
    "max",
    "maxLimitRequestRatio",
    "min",
    "overhead",
    "requests",
];

pub fn is_built_in(group: &str) -> bool {
    !group.contains('.') || GROUPS.contains(&group)
}

/// The key of a list that is applied item by item, for where `managedFields` doesn't show it.
pub fn list_key(parent: &str, field: &str) -> Option<&'static [&'static str]> {
    Some(match (parent, field) {
        ("spec", "containers" | "initContainers" | "volumes" | "imagePullSecrets")
        | ("containers" | "initContainers", "env")
        | ("", "webhooks") => &["name"],
        ("containers" | "initContainers", "ports") => &["containerPort", "protocol"],
        ("containers" | "initContainers", "volumeMounts") => &["mountPath"],
        ("spec", "ports") => &["port", "protocol"],
        _ => return None,
    })
}

/// Whether leaving the field out gives it this value.
pub fn is_default(parent: &str, field: &str, value: &Value) -> bool {
    let mut defaults = DEFAULTS.iter().filter(|it| (it.0, it.1) == (parent, field));
    defaults.any(|(.., default)| default.parse::<Json>().ok() == value.to_json().ok())
}

/// Whether Go leaves it out of an object, unless its field is a pointer.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Number(number) => *number == 0.0,
        Value::Text(text) => text.is_empty(),
        Value::Map(map) => map.is_empty(),
        Value::List(list) => list.len() == 0,
        Value::Bool(true) | Value::Opaque(_) => false,
    }
}

/// The stored form of a value, if its field is a quantity.
pub fn quantity(parent: &str, field: &str, value: &Value) -> Option<String> {
    let is_quantity = RESOURCE_LISTS.contains(&parent)
        || matches!(
            (parent, field),
            ("emptyDir", "sizeLimit")
                | ("resourceFieldRef", "divisor")
                | ("target", "averageValue" | "value")
        );
    let text = value.scalar_text().filter(|_| is_quantity)?;
    Quantity::parse(&text).ok().map(|quantity| quantity.to_string())
}
