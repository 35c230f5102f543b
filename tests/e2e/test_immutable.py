"""What the function takes for immutable, the API server refuses to change."""

import copy
import json
from functools import reduce

import pytest
from harness.api import ApiError
from harness.manifests import INPUT, composition, step, write
from harness.processes import run

LABELS = {"a": "1", "b": "2"}
POD = {"containers": [{"name": "a", "image": "a"}]}
WORKLOAD = {
    "selector": {"matchLabels": {"a": "1"}},
    "template": {"metadata": {"labels": LABELS}, "spec": POD},
}
JOB = WORKLOAD | {
    "manualSelector": True,
    "template": WORKLOAD["template"] | {"spec": POD | {"restartPolicy": "Never"}},
    "completions": 2,
}
INDEXED = JOB | {"completionMode": "Indexed", "backoffLimitPerIndex": 1}
OTHER_SELECTOR = {"spec.selector": {"matchLabels": LABELS}}
SIZE = {"storage": "1Gi"}
VOLUME = {"accessModes": ["ReadWriteOnce"], "capacity": SIZE}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": SIZE}}
ROLE = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "a"}
RULE = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}
SEALED = {"immutable": True, "data": {"a": "YQ=="}}

# A kind, an object of it, and another value for each immutable field.
CASES = [
    (
        "v1 PersistentVolume",
        {"spec": VOLUME | {"hostPath": {"path": "/a"}}},
        {"spec.hostPath": {"path": "/b"}, "spec.volumeMode": "Block"},
    ),
    (
        "v1 PersistentVolume",
        {"spec": VOLUME | {"nfs": {"server": "a", "path": "/a"}}},
        {"spec.nfs": {"server": "b", "path": "/a"}},
    ),
    (
        "v1 PersistentVolume",
        {"spec": VOLUME | {"csi": {"driver": "a", "volumeHandle": "a"}}},
        {"spec.csi": {"driver": "a", "volumeHandle": "b"}},
    ),
    (
        "v1 PersistentVolumeClaim",
        {"spec": CLAIM | {"storageClassName": "a", "volumeName": "a"}},
        {
            "spec.accessModes": ["ReadWriteMany"],
            "spec.dataSource": {"kind": "PersistentVolumeClaim", "name": "b"},
            "spec.storageClassName": "b",
            "spec.volumeMode": "Block",
            "spec.volumeName": "b",
        }
        | OTHER_SELECTOR,
    ),
    ("v1 Secret", {"type": "a"}, {"type": "b"}),
    ("v1 Secret", SEALED, {"data": {"a": "Yg=="}, "immutable": False}),
    ("v1 ConfigMap", SEALED, {"data": {"a": "b"}, "binaryData": {"b": "Yg=="}}),
    ("v1 Service", {"spec": {"ports": [{"port": 80}]}}, {"spec.clusterIP": "None"}),
    *(
        (f"apps/v1 {kind}", {"spec": WORKLOAD}, OTHER_SELECTOR)
        for kind in ["DaemonSet", "Deployment", "ReplicaSet"]
    ),
    (
        "apps/v1 StatefulSet",
        {"spec": WORKLOAD},
        {
            "spec.podManagementPolicy": "Parallel",
            "spec.serviceName": "b",
            "spec.volumeClaimTemplates": [{"metadata": {"name": "a"}, "spec": CLAIM}],
        }
        | OTHER_SELECTOR,
    ),
    (
        "batch/v1 Job",
        {"spec": JOB},
        {
            "spec.completionMode": "Indexed",
            "spec.completions": 3,
            "spec.podFailurePolicy": {"rules": [RULE]},
            "spec.template.spec.containers": [{"name": "a", "image": "b"}],
        }
        | OTHER_SELECTOR,
    ),
    (
        "batch/v1 Job",
        {"spec": INDEXED},
        {"spec.backoffLimitPerIndex": 2, "spec.successPolicy": {"rules": [{"succeededCount": 1}]}},
    ),
    (
        "networking.k8s.io/v1 IngressClass",
        {"spec": {"controller": "a.org/a"}},
        {"spec.controller": "a.org/b"},
    ),
    ("node.k8s.io/v1 RuntimeClass", {"handler": "a"}, {"handler": "b"}),
    *(
        (f"rbac.authorization.k8s.io/v1 {kind}", {"roleRef": ROLE}, {"roleRef.name": "b"})
        for kind in ["ClusterRoleBinding", "RoleBinding"]
    ),
    ("scheduling.k8s.io/v1 PriorityClass", {"value": 1}, {"preemptionPolicy": "Never", "value": 2}),
    (
        "storage.k8s.io/v1 StorageClass",
        {"provisioner": "a"},
        {
            "parameters": LABELS,
            "provisioner": "b",
            "reclaimPolicy": "Retain",
            "volumeBindingMode": "WaitForFirstConsumer",
        },
    ),
]


def with_value(body, path, value):
    changed, (*parents, field) = copy.deepcopy(body), path.split(".")
    reduce(dict.__getitem__, parents, changed)[field] = value
    return changed


def replaced_by_plan(folder, old, new):
    xr = {"apiVersion": "example.org/v1", "kind": "Shop", "metadata": {"name": "shop"}}
    for name, bodies in [("old", old), ("new", new)]:
        resources = [{"name": key, "resource": body} for key, body in bodies.items()]
        sections = {"resources": resources, "replace": [{"match": [".*"]}], "allowRemoval": [".*"]}
        (folder / name).mkdir()
        write(folder / name / "xr.yaml", xr)
        steps = [step("function-rollout", INPUT | sections)]
        write(folder / name / "composition.yaml", composition("shop", xr, steps))
    plan = run(
        "function-rollout", "plan", folder / "new", "--from", folder / "old", "--output=json"
    )
    return {each["key"] for each in json.loads(plan)["changes"] if each["action"] == "replace"}


@pytest.mark.parametrize(
    ("number", "case"), list(enumerate(CASES)), ids=[each[0] for each in CASES]
)
def test_a_change_that_the_api_server_refuses_is_a_replacement(api, tmp_path, number, case):
    (api_version, kind), changes = case[0].split(), case[2]
    body = {"apiVersion": api_version, "kind": kind} | case[1]
    namespace = {"namespace": "default"} if api.is_namespaced(body) else {}
    live = api.apply(body | {"metadata": {"name": f"immutable-{number}"} | namespace})
    changed = {path: with_value(body, path, value) for path, value in changes.items()}
    refusals = "immutable|not change|may not|Forbidden|cannot change"
    for each in changed.values():
        with pytest.raises(ApiError, match=f"^422.*({refusals})"):
            api.dry_run_patch(live, each)
    api.delete(live)
    assert replaced_by_plan(tmp_path, dict.fromkeys(changed, body), changed) == changed.keys()
