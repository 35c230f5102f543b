"""A live XR moves from the real function-sequencer to function-rollout."""

import pytest
from harness.functions import go_function
from harness.manifests import step
from harness.provider import widget

KEYS = ["network", "db-a", "db-b", "app"]
RESOURCES = {
    "apiVersion": "pt.fn.crossplane.io/v1beta1",
    "kind": "Resources",
    "resources": [{"name": key, "base": widget(role=key)} for key in KEYS],
}
SEQUENCE = {
    "apiVersion": "sequencer.fn.crossplane.io/v1beta1",
    "kind": "Input",
    "enableDeletionSequencing": True,
    "replayDeletion": True,
    "resetCompositeReadiness": True,
    "rules": [{"sequence": ["network", "db-.*", "app"]}],
}


@pytest.fixture(scope="module")
def go_functions(needs, crossplane):
    needs("function-patch-and-transform", "function-sequencer")
    certificates = crossplane.server_certificates
    with (
        go_function("function-patch-and-transform", certificates) as compose,
        go_function("function-sequencer", certificates) as sequencer,
    ):
        crossplane.register("patch-and-transform", compose)
        crossplane.register("sequencer", sequencer)
        yield


def identities(scenario):
    return {
        key: (each["metadata"]["uid"], each["metadata"]["generation"], each["spec"])
        for key, each in scenario.resources().items()
    }


@pytest.mark.usefixtures("go_functions")
@pytest.mark.parametrize("ready", [KEYS[:2], KEYS], ids=["mid-rollout", "finished"])
def test_changing_the_function_replaces_no_object(scenario, ready):
    compose = step("patch-and-transform", RESOURCES)
    scenario.compose(compose, step("sequencer", scenario.fitted(SEQUENCE)))
    scenario.create()
    scenario.settle()
    for key in ready:
        scenario.make_ready(key)
    before = identities(scenario)
    assert ("app" in before) == (ready == KEYS)
    assert "db-a-network-usage" in before
    assert scenario.function.calls_answered() == 0

    scenario.compose(compose, scenario.step(SEQUENCE))
    scenario.wait("a call of the new function", scenario.function.calls_answered)
    scenario.settle()
    assert identities(scenario) == before

    scenario.finish()
    assert scenario.widgets().keys() == set(KEYS)
    assert scenario.deleted() == []
