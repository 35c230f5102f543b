"""A member that waits for its turn is sent again as last applied, and must not change at all."""

import base64

import pytest
from harness.api import ref_to
from harness.features import Feature
from harness.manifests import content, revision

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
