"""Templates and schemas that Crossplane's core fetches for the function."""

import pytest
from harness.api import ref
from harness.features import Feature
from harness.manifests import FIXTURES, read
from harness.provider import widget


def template(scenario, size):
    name = ref("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig", scenario.name)
    return name | {"data": {"spec": {"forProvider": {"size": size}}}}


def templated(scenario, **options):
    return {
        "groups": [{"name": "web", "replicas": "${xr.spec.replicas}", "template": widget()}],
        "templates": {"apply": [{"match": ["group/web"], "names": [scenario.name]} | options]},
    }


def sizes(scenario):
    return {key: each["spec"]["forProvider"]["size"] for key, each in scenario.widgets().items()}


@pytest.mark.claimed_if_legacy
def test_a_pin_survives_a_change_of_its_template_and_its_deletion(scenario):
    scenario.api.apply(template(scenario, "small"))
    scenario.start(templated(scenario), replicas=1)
    scenario.finish()

    scenario.api.apply(template(scenario, "large"))
    scenario.settle()
    scenario.change(replicas=2)
    assert sizes(scenario) == {"web-1": "small", "web-2": "large"}

    scenario.api.delete(template(scenario, "large"))
    scenario.settle()
    assert sizes(scenario) == {"web-1": "small", "web-2": "large"}
    assert {each["metadata"]["generation"] for each in scenario.widgets().values()} == {1}


def test_always_follows_the_template(scenario):
    scenario.api.apply(template(scenario, "small"))
    scenario.start(templated(scenario, updateStrategy="always"), replicas=1)
    scenario.finish()
    assert sizes(scenario) == {"web-1": "small"}

    scenario.api.apply(template(scenario, "large"))
    scenario.settle()
    assert sizes(scenario) == {"web-1": "large"}


def test_a_missing_template_is_named_and_creates_nothing_until_it_exists(scenario):
    scenario.start(templated(scenario), replicas=1)
    scenario.wait("the failure", lambda: "fatal result" in scenario.failure())
    assert f'"{scenario.name}"' in scenario.failure().partition("fatal result")[2]
    assert scenario.widgets() == {}

    scenario.api.apply(template(scenario, "small"))
    scenario.settle()
    assert sizes(scenario) == {"web-1": "small"}


@pytest.mark.crossplane_has(Feature.SCHEMAS)
def test_labels_are_discovered_in_the_schema(scenario):
    (crd,) = read(FIXTURES / "unlisted-gcp-crd.yaml")
    scenario.api.define(crd)
    kind = {"apiVersion": "unlisted.gcp.m.upbound.io/v1beta1", "kind": "Gadget"}
    selector = {"selector": {"labels": {"Not GCP's": "Kept"}}}
    scenario.start(
        {
            "resources": [
                {"name": "gadget", "resource": kind | {"spec": {"forProvider": selector}}}
            ],
            "labels": {"defaults": {"Team": "Retail"}, "discover": True},
        }
    )
    scenario.settle()

    scenario.wait_for_schema(
        crd, lambda: "userLabels" in scenario.resources()["gadget"]["spec"]["forProvider"]
    )
    labelled = scenario.resources()["gadget"]["spec"]["forProvider"]
    assert labelled == selector | {"userLabels": {"team": "retail"}}
