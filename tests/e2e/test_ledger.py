"""The composed object in which an XR remembers its rollouts, and what it costs."""

import itertools
import json

import pytest
from harness import provider
from harness.cluster_scoped import in_each_scope
from harness.features import Feature
from harness.manifests import LEDGER, OUR_PREFIX, by_key
from harness.pacing import (
    GATE,
    IMAGE,
    members,
    overrule,
    provide_until,
    provide_until_released,
    start_change,
    web,
)
from harness.provider import deployment, widget
from harness.tokens import EMERGENCY

pytestmark = pytest.mark.usefixtures("kubectl")


def assert_state(scenario, state):
    """The condition, the ledger's label and the status agree."""
    assert scenario.reason() == state
    assert scenario.ledger()["metadata"]["labels"][f"{OUR_PREFIX}state"] == state
    assert scenario.live()["status"]["rollout"]["state"] == state


@in_each_scope
@pytest.mark.claimed_if_legacy
def test_the_ledger_follows_a_gated_rollout(scenario):
    stages = [*GATE, {"count": 2, "soak": "1h"}]
    start_change(scenario, web(stages) | {"statusField": "rollout"}, replicas=4)
    (ledger,) = scenario.all(scenario.config_kind)
    assert ledger == scenario.ledger()
    assert LEDGER in ledger["metadata"]["labels"]
    assert json.loads(ledger["data"]["ledger"])
    assert_state(scenario, "Waiting")

    provider.make_failed(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()
    assert_state(scenario, "Paused")

    scenario.make_ready("web-1")
    assert_state(scenario, "AwaitingApproval")
    status = scenario.live()["status"]["rollout"]
    assert (status["stage"], status["groups"]["web"]["token"]) == (1, status["token"])
    scenario.api.annotate(scenario.xr, f"{OUR_PREFIX}approve", status["token"])
    scenario.settle()
    # The ledger has the approval now.
    scenario.api.annotate(scenario.xr, f"{OUR_PREFIX}approve", None)
    scenario.make_ready("web-2")
    assert_state(scenario, "Soaking")
    assert scenario.running("v2") == members(1, 2)
    assert not scenario.live()["status"]["rollout"].get("token")

    overrule(scenario, EMERGENCY)
    scenario.finish()
    assert_state(scenario, "Released")
    assert scenario.running("v2") == members(1, 2, 3, 4)
    assert scenario.ledger()["metadata"]["uid"] == ledger["metadata"]["uid"]

    scenario.delete()
    scenario.wait("the ledger to go with its XR", lambda: not scenario.api.get(ledger))


def test_an_xr_that_only_orders_its_updates_has_no_ledger(scenario):
    resources = [{"name": key, "resource": widget(image=IMAGE)} for key in ["db", "app"]]
    rules = [{"sequence": ["db", "app"]}]
    changes = scenario.watch(scenario.config_kind)
    scenario.start({"resources": resources, "rules": rules, "orderUpdates": True}, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    scenario.finish()
    assert changes == []


@pytest.mark.parametrize(
    "template",
    [
        widget(image=IMAGE),
        pytest.param(
            deployment(IMAGE), marks=pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
        ),
    ],
    ids=lambda template: template["kind"],
)
def test_a_member_is_written_twice_at_most_and_nothing_at_rest(scenario, template):
    changes = scenario.watch(template)

    def writes():
        """To each member so far. The test's own are those that change the status."""
        scenario.settle()
        live = scenario.resources()
        scenario.wait("the watch", lambda: by_key(each for _, each in list(changes)) == live)
        counts = dict.fromkeys(live, 0)
        for key in live:
            statuses = [each.get("status") for _, each in changes if key in by_key([each])]
            counts[key] = 1 + sum(old == new for old, new in itertools.pairwise(statuses))
        return counts

    stages = [{"count": 1, "soak": "1s"}, {"percent": 50, "approval": True}]
    scenario.start(web(stages, template), replicas=6, image="v1")
    provide_until_released(scenario, "v1", 6)
    created = writes()
    scenario.edit(image="v2")
    provide_until(scenario, "the gate", lambda: scenario.reason() == "AwaitingApproval")
    overrule(scenario)
    provide_until_released(scenario, "v2", 6)
    updated = writes()

    spent = {key: updated[key] - created[key] for key in sorted(updated)}
    assert {*created.values(), *spent.values()} <= {1, 2}, (created, spent)
    assert {each["metadata"]["generation"] for each in scenario.resources().values()} == {2}

    at_rest = scenario.versions()
    assert LEDGER in at_rest
    # A time that is rewritten would show only in the next second.
    scenario.outlast(1)
    assert scenario.versions() == at_rest
