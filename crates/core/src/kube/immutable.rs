//! The fields of Kubernetes' own kinds that the API server refuses to change.

use rollout_wire::{Document, FieldPath, Value};

use super::recognize::wrapped_manifest;

/// API group, kinds and paths. `tests/e2e/test_immutable.py` holds them to a real API server.
const FIELDS: [(&str, &[&str], &[&str]); 12] = [
    ("", &["PersistentVolume"], &["spec.csi", "spec.hostPath", "spec.nfs", "spec.volumeMode"]),
    (
        "",
        &["PersistentVolumeClaim"],
        &[
            "spec.accessModes",
            "spec.dataSource",
            "spec.selector",
            "spec.storageClassName",
            "spec.volumeMode",
            "spec.volumeName",
        ],
    ),
    ("", &["Secret"], &["type"]),
    ("", &["Service"], &["spec.clusterIP", "spec.loadBalancerClass"]),
    ("apps", &["DaemonSet", "Deployment", "ReplicaSet"], &["spec.selector"]),
    (
        "apps",
        &["StatefulSet"],
        &[
            "spec.podManagementPolicy",
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
        ],
    ),
    (
        "batch",
        &["Job"],
        &[
            "spec.backoffLimitPerIndex",
            "spec.completionMode",
            "spec.completions",
            "spec.podFailurePolicy",
            "spec.selector",
            "spec.successPolicy",
            "spec.template",
        ],
    ),
    ("networking.k8s.io", &["IngressClass"], &["spec.controller"]),
    ("node.k8s.io", &["RuntimeClass"], &["handler"]),
    ("rbac.authorization.k8s.io", &["ClusterRoleBinding", "RoleBinding"], &["roleRef"]),
    ("scheduling.k8s.io", &["PriorityClass"], &["preemptionPolicy", "value"]),
    (
        "storage.k8s.io",
        &["StorageClass"],
        &["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"],
    ),
];

/// What `immutable: true` adds for a `ConfigMap` or a `Secret`.
const SEALED: [&str; 3] = ["binaryData", "data", "immutable"];

/// Those of the object, or of the manifest that it wraps.
pub fn fields(object: &Document) -> Vec<FieldPath> {
    let manifest = wrapped_manifest(object);
    let prefix = if manifest.is_some() { "spec.forProvider.manifest." } else { "" };
    let object = manifest.as_ref().unwrap_or(object);
    let (group, kind) = object.group_and_kind();
    let rows = FIELDS.iter().filter(|row| row.0 == group && row.1.contains(&kind));
    let is_sealed =
        can_be_sealed(object) && matches!(object.get("immutable"), Some(Value::Bool(true)));
    let paths = rows.flat_map(|row| row.2).chain(SEALED.iter().filter(|_| is_sealed));
    paths.filter_map(|path| format!("{prefix}{path}").parse().ok()).collect()
}

/// Whether some object of its kind has such fields.
pub fn is_known(object: &Document) -> bool {
    !fields(object).is_empty() || can_be_sealed(wrapped_manifest(object).as_ref().unwrap_or(object))
}

fn can_be_sealed(object: &Document) -> bool {
    matches!(object.group_and_kind(), ("", "ConfigMap" | "Secret"))
}
