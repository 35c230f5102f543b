"""A Fleet gives up a revision that fails, and keeps to it."""

import pytest
from harness import provider
from harness.features import Feature
from harness.fleet import BAD
from harness.manifests import KEY, is_true
from harness.pacing import GATE
from harness.tokens import RETRY

pytestmark = pytest.mark.crossplane_has(Feature.OPERATIONS)
EVERY_XR = ["t1", "t2", "t3"]


def wait_until_back(fleet, version):
    fleet.wait_until(version, "RolledBack", updated=0, inFlight=0)
    fleet.let_run(5)
    assert (fleet.output()["state"], fleet.on("v1")) == ("RolledBack", EVERY_XR)


def test_it_rolls_back_and_stays_back_until_its_token_or_a_fix(fleet):
    def moves():
        return {name: xr["metadata"]["generation"] for name, xr in fleet.members().items()}

    def after_tries(tries):
        return before | {"t1": before["t1"] + 2 * tries}

    fleet.enrol(onFailure="Rollback", pacing={"stages": GATE})
    before = moves()
    fleet.publish(BAD)
    wait_until_back(fleet, BAD)
    assert is_true(fleet.members()["t1"], "Synced")

    fleet.api.delete(fleet.ledger)
    fleet.let_run()
    wait_until_back(fleet, BAD)
    assert moves() == after_tries(1)

    fleet.overrule(BAD, RETRY)
    fleet.wait("the second try", lambda: moves() == after_tries(2))
    wait_until_back(fleet, BAD)
    assert moves() == after_tries(2)

    fleet.publish("v2")
    fleet.overrule("v2")
    fleet.wait_until("v2", "Released", updated=3)


def test_it_waits_for_the_check_of_an_xr_and_goes_back_when_that_fails(scenario, fleet):
    def publish(version):
        template = scenario.config_kind | {"data": {"version": version}}
        pacing = {"stages": [{"count": 1, "checks": ["probe"]}]}
        group = {"name": "web", "template": template, "pacing": pacing}
        probe = {"name": "probe", "resource": provider.widget()}
        fleet.publish(version, groups=[group], checks=[probe])

    def versions():
        members = [it for it in scenario.all(scenario.config_kind) if "version" in it["data"]]
        assert all(it["metadata"]["annotations"][KEY] == "web-1" for it in members)
        return [it["data"]["version"] for it in members]

    publish("v1")
    fleet.wait("the members", lambda: versions() == ["v1"] * 3)
    fleet.enrol(onFailure="Rollback")
    publish("v2")
    fleet.wait("the check", lambda: scenario.all(provider.WIDGET))
    fleet.let_run(5)
    assert fleet.on("v2") == ["t1"]

    provider.make_failed(fleet.api, *scenario.all(provider.WIDGET))
    wait_until_back(fleet, "v2")
    assert (versions(), scenario.all(provider.WIDGET)) == (["v1"] * 3, [])
