"""A member that waits for its turn is sent again as last applied, and must not change at all."""

import base64
from copy import deepcopy

import pytest
from harness import provider
from harness.api import ref_to
from harness.features import Feature
from harness.manifests import OUR_PREFIX, content, revision

pytestmark = pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)

DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"labels": {"tier": "web"}},
    "spec": {
        "replicas": 2,
        "selector": {"matchLabels": {"app": "${key}"}},
        "template": {
            "metadata": {"labels": {"app": "${key}"}},
            "spec": {
                "containers": [
                    {
                        "name": "app",
                        "image": "${xr.spec.image}",
                        "args": ["--listen", ":80"],
                        "env": [{"name": "Z", "value": "1"}, {"name": "A", "value": "2"}],
                        "ports": [{"containerPort": 80}, {"containerPort": 53, "protocol": "UDP"}],
                        "resources": {"requests": {"cpu": "0.5"}},
                        "securityContext": {},
                    }
                ],
                "volumes": [{"name": "scratch", "emptyDir": {}}],
                # The API server stores the second without its key.
                "imagePullSecrets": [{"name": "registry"}, {"name": ""}],
            },
        },
    },
}
# An autoscaler takes a field over, and an injector adds to lists that Crossplane wrote.
DEPLOYMENT_CHANGE = {
    "replicas": 5,
    "template": {
        "spec": {
            "containers": [
                {"name": "app", "env": [{"name": "INJECTED", "value": "3"}]},
                {"name": "proxy", "image": "proxy"},
            ]
        }
    },
}
INSTANCE = {
    "apiVersion": "compute.gcp.m.upbound.io/v1beta1",
    "kind": "Instance",
    "spec": {
        "forProvider": {
            "zone": "europe-west1-b",
            "machineType": "e2-small",
            "bootDisk": {"initializeParams": {"image": "${xr.spec.image}", "size": 20}},
            "networkInterface": [{"network": "default", "accessConfig": [{}]}],
            "metadata": {"role": "web"},
            "tags": ["web", "ssh"],
        }
    },
}
# A provider fills in defaults, and someone else takes a field over.
INSTANCE_CHANGE = {
    "forProvider": {
        "project": "acme-prod",
        "machineType": "e2-medium",
        "bootDisk": {"autoDelete": True, "initializeParams": {"type": "pd-standard"}},
        "metadata": {"ssh-keys": "ops"},
        "tags": ["audited"],
    }
}
SECRET = {
    "apiVersion": "v1",
    "kind": "Secret",
    "stringData": {"password": "${xr.spec.image}", "note": 'two\nlines, "quoted", é'},
    "data": {"binary": base64.b64encode(b"\xff\x00").decode()},
}


def check_resend(scenario, template, change):
    # The annotation lets the test hold the only slot, also for a kind that is ready at once.
    updated = "!('e2e.example.org/busy' in object.metadata.annotations)"
    pacing = {"maxConcurrent": 1, "updatedWhen": updated}
    group = {"name": "web", "replicas": 3, "template": template, "pacing": pacing}
    scenario.start({"groups": [group]}, image="v1")
    scenario.finish()

    def meddle(key):
        scenario.api.apply(ref_to(scenario.resources()[key]) | change, manager="meddler")

    def set_busy(value):
        annotations = {"e2e.example.org/busy": value}
        scenario.api.patch(
            scenario.resources()["web-1"], {"metadata": {"annotations": annotations}}
        )

    before = scenario.resources()
    set_busy("true")
    scenario.change(image="v2")
    after = scenario.resources()
    assert scenario.sequenced()[1].startswith("web: 0 of 3 updated, 1 in flight")
    assert revision(after["web-1"]) != revision(before["web-1"])
    for key in ["web-2", "web-3"]:
        assert content(after[key]) == content(before[key])

    # Paused, so that the object is read before Crossplane has applied anything over the change.
    with scenario.paused():
        meddle("web-3")
        meddled = scenario.resources()["web-3"]
    assert content(meddled) != content(before["web-3"])
    scenario.settle()
    assert content(scenario.resources()["web-3"]) == content(meddled)

    set_busy(None)
    scenario.finish()
    for key, each in scenario.resources().items():
        assert revision(each) != revision(before[key])


def test_a_deployment_is_unchanged(scenario):
    check_resend(scenario, DEPLOYMENT, {"spec": DEPLOYMENT_CHANGE})


@pytest.mark.usefixtures("provider_crds")
def test_a_gcp_instance_is_unchanged(scenario):
    check_resend(scenario, INSTANCE, {"spec": INSTANCE_CHANGE})


def test_a_secret_with_string_data_is_unchanged(scenario):
    check_resend(scenario, SECRET, {"data": {"token": base64.b64encode(b"theirs").decode()}})


def pod(**spec):
    """With values that the API server rewrites, drops or completes."""
    env = [
        {"name": "EMPTY", "value": ""},
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
    ]
    container = {
        "name": "app",
        "image": "app",
        "args": [],
        "env": env,
        "envFrom": [],
        "ports": [{"containerPort": 80}, {"containerPort": 53, "protocol": "UDP"}],
        "readinessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
        "resources": {"limits": {"cpu": 1, "memory": "1024Mi"}, "requests": {"cpu": "0.5"}},
        "securityContext": {},
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp", "readOnly": False}],
    }
    token = {"sources": [{"serviceAccountToken": {"path": "token"}}]}
    return {
        "metadata": {"labels": {"app": "a"}, "annotations": {}, "creationTimestamp": None},
        "spec": {
            "containers": [container],
            "hostNetwork": False,
            "imagePullSecrets": [],
            "initContainers": [],
            "nodeSelector": {},
            "tolerations": [{"key": "a", "operator": "Exists", "value": ""}],
            "volumes": [
                {"name": "scratch", "emptyDir": {"sizeLimit": "2048Mi"}},
                {"name": "token", "projected": token},
                {"name": "config", "configMap": {"name": "config"}},
            ],
        }
        | spec,
    }


def of_kind(api_version, kind, **fields):
    metadata = {"labels": {}, "annotations": {}, "finalizers": []}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata} | fields


WORKLOAD = {"replicas": 1, "selector": {"matchLabels": {"app": "a"}}, "template": pod()}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
NORMALIZED = {
    "deployment": of_kind("apps/v1", "Deployment", spec=WORKLOAD | {"strategy": {}}),
    "stateful-set": of_kind(
        "apps/v1",
        "StatefulSet",
        spec=WORKLOAD | {"volumeClaimTemplates": [{"metadata": {"name": "a"}, "spec": CLAIM}]},
    ),
    "service": of_kind(
        "v1",
        "Service",
        spec={"type": "NodePort", "ports": [{"port": 80}], "selector": {}, "externalIPs": []},
    ),
    "secret": of_kind("v1", "Secret", stringData={"a": "é", "b": ""}, data={"c": "/wA="}),
    "config": of_kind("v1", "ConfigMap", data={"a": "", "b": "1024Mi"}, binaryData={}),
    "empty-config": of_kind("v1", "ConfigMap", data={}),
    "job": of_kind("batch/v1", "Job", spec={"template": pod(restartPolicy="Never")}),
    "policy": of_kind(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        spec={"podSelector": {}, "ingress": [{"ports": [{"port": 80}], "from": []}]},
    ),
    "widget": provider.widget(disk={}, tags=[], networkSelector={"matchControllerRef": True}),
    "instance": INSTANCE,
}


@pytest.mark.usefixtures("provider_crds")
def test_resources_at_rest_get_only_marks_when_they_are_first_ordered(scenario):
    def composing(bodies):
        return {"resources": [{"name": key, "resource": body} for key, body in bodies.items()]}

    # Some of these get a new resourceVersion from every apply, so `finish` would never end.
    def provide_until(holds):
        def provide():
            for each in scenario.resources().values():
                provider.make_ready(scenario.api, each)
            scenario.reconcile()
            return holds()

        scenario.wait("the resources to be ready", provide)

    bodies = NORMALIZED | dict.fromkeys(["paced", "ordered"], NORMALIZED["deployment"])
    scenario.start(composing(bodies), image="v1")
    provide_until(scenario.is_ready)
    live = scenario.resources()
    provider.resolve_references(scenario.api, live["widget"], network="networks/main")
    scenario.api.patch(live["widget"], {"spec": {"forProvider": {"disk": {"size": 20}}}})
    scenario.api.patch(live["instance"], {"spec": {"forProvider": {"project": "acme-prod"}}})
    sidecar = {"spec": {"template": DEPLOYMENT_CHANGE["template"]}}
    scenario.api.apply(ref_to(live["deployment"]) | sidecar, manager="meddler")
    provide_until(scenario.is_ready)

    def container(of):
        return of["spec"]["template"]["spec"]["containers"][0]

    bodies["paced"] = bodies["ordered"] = deepcopy(NORMALIZED["deployment"])
    del container(bodies["paced"])["readinessProbe"]
    rules = [{"sequence": [*NORMALIZED, "paced", "ordered"]}]
    groups = [{"name": "web", "members": ["paced"], "pacing": {}}]
    ordered = composing(bodies) | {"rules": rules, "groups": groups, "settleTime": "0s"}
    scenario.recompose(scenario.step(ordered))
    provide_until(lambda: all(map(revision, scenario.resources().values())))

    # Only an update leaves a record. Without pacing, merely dropping a field is none at first.
    live = scenario.resources()
    marks = {key: each["metadata"]["annotations"] for key, each in live.items()}
    assert [key for key in marks if f"{OUR_PREFIX}record" in marks[key]] == ["paced"]
    assert not any("readinessProbe" in container(live[key]) for key in ["paced", "ordered"])
