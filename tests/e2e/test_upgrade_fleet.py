"""Fleets that the last release without a ledger left behind carry on, and skip no gate."""

import pytest
from harness.features import Feature
from harness.fleet import BAD, Fleet
from harness.manifests import FIXTURES, read
from harness.needs import PRE_LEDGER_RELEASE
from harness.pacing import GATE
from harness.tokens import APPROVAL, commands, kubectl
from harness.upgrade import from_release, needs_release

pytestmark = [
    needs_release(PRE_LEDGER_RELEASE),
    pytest.mark.crossplane_has(Feature.OPERATIONS),
    pytest.mark.usefixtures("kubectl"),
]

# The stages, the newest version, and the state before and after the upgrade.
STATES = {
    "at-rest": (GATE, "v1", "Released", "Released"),
    "soaking": ([{"count": 1, "soak": "1h"}], "v2", "Waiting", "Soaking"),
    "awaiting-approval": (GATE, "v2", "AwaitingApproval", "AwaitingApproval"),
    "paused": (GATE, BAD, "Paused", "Paused"),
    "mid-removal": (GATE, "v2", "AwaitingApproval", "AwaitingApproval"),
}


def specs(fleet):
    return {name: (it["metadata"]["uid"], it["spec"]) for name, it in fleet.members().items()}


@pytest.fixture
def upgraded(crossplane, request):
    """A Fleet that was upgraded in that state, which moved no XR."""
    state = request.param
    stages, version, before, after = STATES[state]
    name = f"fleet-{state}-{'back' if 'revert' in request.node.name else 'on'}"
    with from_release(crossplane, PRE_LEDGER_RELEASE, name) as upgrade:
        crossplane.api.define(*read(FIXTURES / "tenant-xrd.yaml"))
        fleet = Fleet(upgrade.scenario, "Tenant")
        try:
            fleet.defaults = {"pacing": {"stages": stages}, "errorBudget": {"allowedCount": 0}}
            fleet.publish("v1")
            fleet.add_tenants("t1", "t2", "t3")
            fleet.enrol()
            fleet.publish(version)
            fleet.wait_until(version, before, inFlight=0)
            if state == "mid-removal":
                fleet.add_tenants("t4")
                fleet.let_run()
                fleet.api.patch(
                    fleet.members()["t4"], {"metadata": {"finalizers": ["e2e.example.org/slow"]}}
                )
                fleet.api.delete(fleet.members()["t4"])
            fleet.let_run()
            left = specs(fleet)

            upgrade.switch()
            fleet.wait("the ledger", lambda: fleet.api.get(fleet.ledger))
            # Only now, since the older release refuses the field.
            fleet.defaults["settleTime"] = "1s"
            fleet.schedule()
            fleet.let_run(5)
            assert specs(fleet) == left
            fleet.wait_until(version, after)
            yield fleet
        finally:
            fleet.stop()


def in_states(*states):
    return pytest.mark.parametrize("upgraded", states, indirect=True)


@in_states("at-rest", "paused")
def test_the_next_revision_stops_at_its_canary(upgraded):
    upgraded.publish("v2")
    upgraded.wait_until("v2", "AwaitingApproval")
    assert upgraded.on("v2") == ["t1"]


@in_states("awaiting-approval", "mid-removal")
def test_the_printed_tokens_finish_the_rollout(upgraded):
    def is_finished():
        # An upgrade may ask again for an approval.
        for command in commands(upgraded.summary("v2"), APPROVAL):
            kubectl(upgraded.api, command)
        upgraded.let_run(1)
        return upgraded.output()["state"] == "Released"

    upgraded.wait("the rollout to finish", is_finished)
    assert {"t1", "t2", "t3"} <= set(upgraded.on("v2"))


@in_states("soaking")
def test_a_shorter_soak_finishes_the_rollout(upgraded):
    upgraded.schedule(pacing={"stages": [{"count": 1, "soak": "1s"}]})
    upgraded.wait_until("v2", "Released", updated=3)


@in_states("soaking", "awaiting-approval", "paused")
def test_a_revert_is_still_a_rollback(upgraded):
    upgraded.publish("v1")
    upgraded.wait_until("v1", "Released", updated=3)
    assert upgraded.on("v1") == ["t1", "t2", "t3"]
