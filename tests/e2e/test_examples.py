"""The examples, from creation to Ready, under Crossplane's core."""

import pytest
from harness.manifests import EXAMPLES, is_true, plan, read

# The one that needs another function has its own tests.
ONE_STEP = [example for example in EXAMPLES if example.name != "sequencer"]
BUILT_IN_KINDS_ONLY = {"ordering", "pacing"}


@pytest.mark.parametrize("example", ONE_STEP, ids=lambda path: path.name)
def test_an_example_ends_with_the_resources_of_its_plan(scenario, example, request):
    if example.name not in BUILT_IN_KINDS_ONLY:
        request.getfixturevalue("provider_crds")
    xrd, composition, xr = read(
        *(example / f"{name}.yaml" for name in ["xrd", "composition", "xr"])
    )
    schema = xrd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["properties"]["spec"]["properties"]["poke"] = {"type": "integer"}
    scenario.api.define(xrd)
    for required in read(*example.glob("required-resources.yaml")):
        scenario.api.apply(required)

    xr["metadata"]["namespace"] = scenario.name
    scenario.xr = xr
    scenario.compose(*(scenario.step(each["input"]) for each in composition["spec"]["pipeline"]))
    scenario.create(**xr["spec"])
    # The API server drops each from the kinds that don't declare it.
    scenario.finish(selfLink="https://example.com/network", connectionName="acme:db")

    assert scenario.resources().keys() == plan(example).keys()
    assert is_true(scenario.live(), "Configured")
