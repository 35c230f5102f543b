"""Replacing and letting go under the real Upjet runtime, judged by what happens in the cloud."""

import re
from itertools import groupby

import pytest
import yaml
from harness.cloud import CREATE, DELETE
from harness.features import Feature
from harness.manifests import condition
from harness.needs import UPJET_PROVIDER
from harness.pacing import GATE, IMAGE, overrule, web
from harness.upjet import pool, provide

pytestmark = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)


@pytest.fixture
def cloud(needs, request):
    needs(UPJET_PROVIDER, "kubectl")
    scenario = request.getfixturevalue("scenario")
    with provide(scenario.api, scenario.name) as upjet:
        yield upjet.cloud


def wait_until(scenario, reason):
    scenario.wait(reason, lambda: scenario.reason() == reason)
    scenario.settle()


def start(scenario, step_input, **spec):
    scenario.start(step_input, **spec)
    scenario.wait("the Pools", scenario.is_ready)
    wait_until(scenario, "Released")


def calls(cloud):
    """Upjet may ask for one creation twice."""
    return [
        method for (method, _), _ in groupby((each.method, each.pool) for each in cloud.history)
    ]


def zones(cloud):
    return sorted(each["zone"] for each in list(cloud.pools.values()))


def test_a_replacement_is_paced_through_a_canary(cloud, scenario):
    entry = {"replace": [{"match": ["group/web"], "when": ["spec.forProvider.zone"]}]}
    start(
        scenario, web(GATE, pool(zone=IMAGE), {"maxConcurrent": 1}) | entry, replicas=3, image="a"
    )
    cloud.slow.add(DELETE)
    scenario.edit(image="b")
    scenario.wait("the canary's deletion", cloud.running)
    scenario.settle()
    (deletion,) = cloud.running().values()
    assert zones(cloud) == ["a", "a", "a"]

    cloud.slow.clear()
    cloud.end(deletion)
    wait_until(scenario, "AwaitingApproval")
    assert zones(cloud) == ["a", "a", "b"]
    overrule(scenario)
    scenario.wait("the others", lambda: zones(cloud) == ["b", "b", "b"])
    wait_until(scenario, "Released")
    assert calls(cloud)[-6:] == [DELETE, CREATE] * 3


def test_a_refusal_replaces_nothing_until_its_suggestion_is_pasted(cloud, scenario):
    step_input, changes = web([], pool(zone=IMAGE)), scenario.watch(pool())
    start(scenario, step_input, replicas=1, image="a")
    scenario.edit(image="b")
    wait_until(scenario, "Paused")
    message = condition(scenario.live(), "Configured")["message"]
    assert calls(cloud) == [CREATE], message

    entry = yaml.safe_load(re.search(r"add to replace: (\{.*\})", message)[1])
    scenario.recompose(scenario.step(step_input | {"replace": [entry]}))
    scenario.wait("the new Pool", lambda: zones(cloud) == ["b"])
    wait_until(scenario, "Released")
    assert calls(cloud) == [CREATE, DELETE, CREATE]
    assert len({each["metadata"]["uid"] for _, each in changes}) == 2


def test_an_orphaned_resource_is_still_in_the_cloud(cloud, scenario):
    resources = [{"name": key, "resource": pool(zone=key)} for key in ["kept", "other"]]
    start(scenario, {"resources": resources})
    scenario.recompose(scenario.step({"orphan": ["kept"]}))
    scenario.wait("both objects to go", lambda: not scenario.all(pool()))
    assert zones(cloud) == ["kept"]
