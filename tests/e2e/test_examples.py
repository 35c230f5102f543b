"""The examples, from creation to Ready, under Crossplane's core."""

import shutil

import pytest
from harness.features import Feature
from harness.manifests import EXAMPLES, is_true, plan, write
from harness.scenario import PAUSED

# The one that needs another function has its own tests.
SELF_CONTAINED = [example for example in EXAMPLES if example.name != "sequencer"]
BUILT_IN_KINDS_ONLY = {"canary", "checks", "ordering", "pacing"}


@pytest.fixture(autouse=True)
def pause_requests_afterwards(scenario):
    """They name GCP's real address, and a later test starts the real provider-http."""
    yield
    for each in scenario.resources().values() if scenario.live() else []:
        if each["kind"] == "Request":
            scenario.api.patch(each, {"metadata": {"annotations": {PAUSED: "true"}}})


@pytest.mark.parametrize("example", SELF_CONTAINED, ids=lambda path: path.name)
@pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
def test_an_example_ends_with_the_resources_of_its_plan(scenario, example, request, tmp_path):
    if example.name == "tags":
        request.getfixturevalue("tag_crds")
    elif example.name not in BUILT_IN_KINDS_ONLY:
        request.getfixturevalue("provider_crds")
    scenario.start_example(example)
    # The API server drops each from the kinds that don't declare it.
    scenario.finish(selfLink="https://example.com/network", connectionName="acme:db")

    # A RolloutKind's key depends on the XR's namespace.
    moved = shutil.copytree(example, tmp_path / "example")
    write(moved / "xr.yaml", scenario.xr)
    assert scenario.resources().keys() == plan(moved).keys()
    assert is_true(scenario.live(), "Configured")
