"""A failure stands until the member recovers, the target changes or a person accepts it."""

import pytest
from harness import provider
from harness.api import ref
from harness.pacing import members, overrule, start_change, web
from harness.scenario import PAUSED
from harness.tokens import ACCEPTANCE

SOAK_SECONDS = 1
SOAK = [{"count": 1, "soak": f"{SOAK_SECONDS}s"}]


def fail_the_canary(scenario):
    start_change(scenario, web(SOAK), replicas=3)
    provider.make_unsynced(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()
    assert scenario.reason() == "Paused"
    return scenario.widgets()["web-1"]


def test_pausing_a_failed_canary_does_not_clear_its_failure(scenario):
    canary = fail_the_canary(scenario)
    scenario.api.annotate(canary, PAUSED, "true")
    provider.make_unsynced(scenario.api, canary, "ReconcilePaused")
    scenario.outlast(SOAK_SECONDS)
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("Paused", ["web-1"])


def test_deleting_the_metric_that_failed_a_canary_moves_nothing(scenario):
    metric, lookup = scenario.findable(ref("v1", "ConfigMap"), "metric")
    scenario.api.apply(metric | {"data": {"failing": "v2"}})
    failed_when = "object.spec.forProvider.image == lookups.metric.data.failing"
    step_input = web(SOAK, failedWhen=failed_when) | {"lookups": [lookup | {"name": "metric"}]}
    start_change(scenario, step_input, replicas=3)
    scenario.make_ready("web-1")
    assert scenario.reason() == "Paused"

    scenario.api.delete(metric)
    scenario.outlast(SOAK_SECONDS)
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("Paused", ["web-1"])

    scenario.api.apply(metric | {"data": {"failing": "none"}})
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3)


@pytest.mark.usefixtures("kubectl")
def test_an_accepted_canary_gives_its_room_to_the_next(scenario):
    fail_the_canary(scenario)
    overrule(scenario, ACCEPTANCE)
    scenario.outlast(SOAK_SECONDS)
    assert scenario.running("v2") == members(1, 2)

    scenario.make_ready("web-2")
    scenario.wait("the soak to end", lambda: scenario.running("v2") == members(1, 2, 3))
    scenario.make_ready("web-3")
    assert scenario.reason() == "Released"
