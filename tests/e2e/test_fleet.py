"""A Composition's change, rolled out across its XRs by Crossplane's own Operations."""

import time

import pytest
from harness.api import ApiError, ref
from harness.features import Feature
from harness.fleet import BAD, MARK, REVISIONS, Fleet
from harness.manifests import FIXTURES, condition, machinery, read
from harness.needs import ROOT

pytestmark = pytest.mark.crossplane_has(Feature.OPERATIONS)

SOAK_SECONDS = 6
STAGED = {
    "pacing": {
        "maxConcurrent": 3,
        "stages": [{"count": 1, "soak": f"{SOAK_SECONDS}s"}, {"percent": 50, "approval": True}],
    },
}


@pytest.fixture
def start(scenario):
    fleets = []

    def start(kind, fixture):
        scenario.api.define(*read(FIXTURES / fixture))
        fleets.append(Fleet(scenario, kind))
        fleets[0].publish("v1")
        return fleets[0]

    yield start
    for fleet in fleets:
        fleet.stop()


def policies(fleet):
    return {machinery(each).get("compositionUpdatePolicy") for each in fleet.members().values()}


def versions(fleet):
    objects = [fleet.api.get(fleet.ledger), *fleet.members().values(), *fleet.api.all(REVISIONS)]
    return {each["metadata"]["uid"]: each["metadata"]["resourceVersion"] for each in objects}


def test_twelve_xrs_from_enrolment_to_release(kubectl, start):
    fleet = start("Tenant", "tenant-xrd.yaml")
    names = [f"t{number}" for number in range(1, 13)]
    fleet.add_tenants(*names[:8])
    fleet.add_tenants(*names[8:], namespace=f"z-{fleet.name}")
    fleet.schedule(**STAGED)
    fleet.wait_until("v1", "Released", total=12, updated=12)
    assert policies(fleet) == {"Manual"}

    fleet.publish(BAD)
    fleet.wait_until(BAD, "Paused", failed=1)
    fleet.let_run()
    assert fleet.on(BAD) == ["t1"]

    fleet.schedule(**STAGED, revision=fleet.revisions["v1"])
    fleet.wait_until("v1", "Released", updated=12)
    assert fleet.on("v1") == names

    fleet.publish("v2")
    began = time.monotonic()
    fleet.schedule(**STAGED)
    fleet.wait("the second stage", lambda: len(fleet.on("v2")) > 1)
    assert time.monotonic() - began > SOAK_SECONDS
    fleet.wait_until("v2", "AwaitingApproval", updated=6)
    token = fleet.output()["token"]

    fleet.add_tenants("late")
    fleet.api.delete(fleet.members()["t12"])
    fleet.wait_until("v2", "AwaitingApproval", total=12, updated=7)
    fleet.let_run()
    assert fleet.on("v2") == [*names[:6], "late"]
    assert token in fleet.output()["message"]

    fleet.overrule("v2")
    fleet.wait_until("v2", "Released", total=12, updated=12)
    assert {each["status"]["version"] for each in fleet.members().values()} == {"v2"}
    assert "t12" not in fleet.members()

    fleet.let_run()
    at_rest = versions(fleet)
    fleet.let_run()
    assert versions(fleet) == at_rest
    assert not any(each.get("status", {}).get("appliedResourceRefs") for each in fleet.operations())

    fleet.schedule(release=True)
    fleet.wait("the release", lambda: policies(fleet) == {"Automatic"})
    fleet.wait_until("v2", "Released")
    fleet.api.delete(fleet.cron)
    fleet.publish("v3")
    fleet.wait("Crossplane's own update", lambda: len(fleet.on("v3")) == 12)


def test_claims_are_moved_rolled_back_and_released(start):
    fleet = start("XLegacy", "legacy-xrd.yaml")
    for name in ["c1", "c2"]:
        fleet.add(ref("e2e.example.org/v1", "Legacy", name, fleet.name))
    fleet.add(ref("e2e.example.org/v1", "XLegacy", f"unclaimed-{fleet.name}"))
    fleet.schedule()
    fleet.wait_until("v1", "Released", total=3)
    fleet.let_run()

    fleet.publish(BAD)
    fleet.wait_until(BAD, "Paused", failed=1)
    assert fleet.on(BAD) == ["c1"]
    fleet.publish("v2")
    fleet.wait_until("v2", "Released", updated=3)
    fleet.wait(
        "the claims' status",
        lambda: {each["status"]["version"] for each in fleet.members().values()} == {"v2"},
    )

    fleet.schedule(release=True)
    fleet.wait("the release", lambda: policies(fleet) == {"Automatic"})
    fleet.let_run()
    fleet.publish("v3")
    fleet.wait("Crossplane's own update", lambda: len(fleet.on("v3")) == 3)


def test_overlapping_operations_move_cluster_scoped_xrs_and_leave_other_pins_alone(start):
    fleet = start("Region", "region-xrd.yaml")
    regions = [ref("e2e.example.org/v1", "Region", f"{fleet.name}-{name}") for name in "abc"]
    fleet.add(regions[0], compositionUpdatePolicy="Manual")
    for region in regions[1:]:
        fleet.add(region)
    fleet.schedule("Allow")
    fleet.wait_until("v1", "Released", total=3, skipped=1)

    for version in ["v2", "v3", "v4", "v5"]:
        fleet.publish(version)
        fleet.wait_until(version, "Released", updated=2, skipped=1)
    assert fleet.on("v1") == [f"{fleet.name}-a"]
    # Each Operation is another manager, and their entries must not pile up.
    for written in [regions[1], fleet.ledger]:
        entries = fleet.api.get(written)["metadata"]["managedFields"]
        assert sum(each["manager"].startswith("ops.") for each in entries) <= 4, written


def test_a_write_of_ours_neither_revives_an_xr_nor_undoes_a_newer_edit(start):
    fleet = start("Tenant", "tenant-xrd.yaml")
    xr = fleet.add(ref("e2e.example.org/v1", "Tenant", "only", fleet.name))
    read_before = fleet.api.get(xr)["metadata"]
    conditions = {name: read_before[name] for name in ["uid", "resourceVersion"]}
    stale = xr | {"metadata": xr["metadata"] | conditions}

    fleet.api.patch(xr, {"metadata": {"labels": {"edited": "true"}}})
    with pytest.raises(ApiError, match=r"^409"):
        fleet.api.apply(stale)
    fleet.api.delete(xr)
    fleet.wait("the deletion", lambda: not fleet.api.get(xr))
    with pytest.raises(ApiError):
        fleet.api.apply(stale)
    assert not fleet.api.get(xr)


def test_a_missing_revision_fails_the_operation_and_moves_nothing(start):
    fleet = start("Tenant", "tenant-xrd.yaml")
    fleet.add_tenants("only")
    fleet.schedule(revision="nope")

    def failures():
        return [condition(each, "Synced").get("message", "") for each in fleet.operations()]

    fleet.wait("the failure", lambda: any('no revision "nope"' in each for each in failures()))
    assert policies(fleet) == {"Automatic"}
    assert MARK not in fleet.members()["only"]["metadata"].get("annotations", {})


def test_the_example_and_its_input_are_valid(crossplane):
    (cron,) = read(ROOT / "examples/network/fleet.yaml")
    crossplane.api.dry_run(cron)
    crossplane.api.define(*read(ROOT / "package/input/rollout.fn.crossplane.io_fleets.yaml"))
    fleet = cron["spec"]["operationTemplate"]["spec"]["pipeline"][0]["input"]
    stored = crossplane.api.dry_run(fleet | {"metadata": {"name": "a", "namespace": "default"}})
    assert stored["pacing"] == fleet["pacing"]
