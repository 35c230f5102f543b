"""What a user sees who asks an older Crossplane for something that it lacks."""

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.manifests import FIXTURES, INPUT, condition, read, step, switchable
from harness.provider import widget


@pytest.mark.crossplane_lacks(Feature.NAMESPACED_RESOURCES)
def test_crossplane_refuses_a_resource_in_a_namespace(scenario):
    config = ref("v1", "ConfigMap", "config", scenario.name)
    scenario.start({"resources": [{"name": "config", "resource": config}]})
    refusal = "namespace: field not declared in schema"
    scenario.wait("the refusal", lambda: refusal in scenario.failure())
    assert not scenario.api.get(config)


@pytest.mark.crossplane_lacks(Feature.COMPOSED_CRDS)
def test_the_api_server_refuses_a_composed_crd(scenario):
    (crd,) = read(FIXTURES / "widget-crd.yaml")
    crd["metadata"]["name"] = "widgets.composed.example.org"
    crd["spec"]["group"] = "composed.example.org"
    scenario.start({"resources": [{"name": "crd", "resource": crd}]})
    scenario.wait("the refusal", scenario.warnings)
    assert "metadata.generateName: Invalid value" in scenario.warnings()[0]


@pytest.mark.crossplane_lacks(Feature.NAMESPACED_LOOKUPS)
def test_a_secret_looked_up_by_name_alone_fails_the_reconcile(scenario):
    lookup = {"name": "source", "apiVersion": "v1", "kind": "Secret", "matchName": "source"}
    scenario.start({"lookups": [lookup | {"namespace": scenario.name}]})
    scenario.wait("the failure", scenario.failure)
    assert "an empty namespace may not be set" in scenario.failure()


@pytest.mark.crossplane_lacks(Feature.NAMESPACED_XRS)
def test_usages_of_the_default_version_are_refused_until_the_composition_is_corrected(scenario):
    step_input = {
        "resources": [{"name": key, "resource": widget()} for key in ["db", "app"]],
        "rules": [{"sequence": ["db", "app"]}],
        "enableDeletionSequencing": True,
    }
    scenario.compose(step(scenario.name, INPUT | step_input))
    scenario.create()
    scenario.settle()
    provider.make_ready(scenario.api, scenario.widgets()["db"])
    scenario.wait("the failure", scenario.failure)
    assert "set usageVersion: v1" in scenario.failure()

    scenario.recompose(scenario.step(step_input))
    scenario.finish()
    assert scenario.resources().keys() == {"db", "app", "app-db-usage"}


@pytest.mark.crossplane_lacks(Feature.NAMESPACED_XRS)
def test_a_removal_asks_for_no_usages_of_the_default_version(scenario):
    resources = [switchable(key, widget()) for key in ["db", "extra"]]
    step_input = {"resources": resources, "enableDeletionSequencing": True}
    scenario.compose(step(scenario.name, INPUT | step_input))
    scenario.create()
    scenario.finish()
    scenario.change(without=["extra"])
    assert scenario.deleted() == ["extra"]


@pytest.mark.crossplane_lacks(Feature.SCHEMAS)
def test_known_labels_are_written_and_discovery_is_a_warning(scenario):
    (crd,) = read(FIXTURES / "unlisted-gcp-crd.yaml")
    crd["spec"]["scope"] = "Namespaced" if scenario.scope(scenario.xr) else "Cluster"
    scenario.api.define(crd)
    gadget = ref("unlisted.gcp.m.upbound.io/v1beta1", "Gadget", scenario.name)
    bodies = {"gadget": gadget | {"spec": {"forProvider": {}}}, "widget": widget()}
    paths = [{"match": ["widget"], "path": "spec.forProvider.labels", "rules": "gcp"}]
    scenario.start(
        {
            "resources": [{"name": key, "resource": body} for key, body in bodies.items()],
            "labels": {"defaults": {"Team": "Retail"}, "paths": paths, "discover": True},
        }
    )
    scenario.settle()
    assert scenario.settings("labels") == {"widget": {"team": "retail"}}
    assert scenario.resources()["gadget"]["spec"]["forProvider"] == {}
    assert "needs Crossplane 2.2" in condition(scenario.live(), "Configured")["message"]
