"""An update that the API server refuses neither wedges a rollout nor hinders its revert."""

import pytest
from harness import provider
from harness.admission import frozen
from harness.pacing import GATE, members, overrule, stop_at_the_gate, web


def make_ready(scenario, key):
    provider.make_ready(scenario.api, scenario.widgets()[key])
    scenario.settle(refused=True)


def test_a_refused_member_fails_at_its_deadline_and_the_others_go_on(scenario):
    pacing = {"maxConcurrent": 1, "deadline": "5s"}
    scenario.start(web([], pacing=pacing, errorBudget={"allowedCount": 1}), replicas=3, image="v1")
    scenario.finish()

    with frozen(scenario.api, scenario.widgets()["web-1"], "spec"):
        scenario.edit(image="v2")
        scenario.reconcile()
        assert scenario.running("v2") == set()
        scenario.wait("the next member", lambda: scenario.running("v2") == members(2))
        make_ready(scenario, "web-2")
        assert scenario.running("v2") == members(2, 3)
        assert "1 failed" in scenario.sequenced()[1]


@pytest.mark.usefixtures("kubectl")
def test_a_revert_is_a_rollback_while_the_last_batch_has_a_refused_member(scenario):
    stop_at_the_gate(scenario, web(GATE), replicas=3)
    with frozen(scenario.api, scenario.widgets()["web-3"], "spec"):
        overrule(scenario)
        scenario.settle(refused=True)
        make_ready(scenario, "web-2")
        assert scenario.running("v2") == members(1, 2)

        scenario.change(image="v1")
        assert scenario.running("v2") == set()
        scenario.finish()
