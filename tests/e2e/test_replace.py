"""Objects are deleted and created again, under Crossplane's core."""

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import EXAMPLES, condition, read
from harness.pacing import IMAGE, RELEASED
from harness.provider import TIME, image_of, widget

ORDERING = next(path for path in EXAMPLES if path.name == "ordering")
CHAIN = ["net", "vm", "dns"]
QUICK = {"settleTime": "0s"}
namespaced = pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)


def finalizers(live):
    return live["metadata"].get("finalizers", [])


def next_run(scenario, image, before):
    """Waits for a Job with this image that is not the one `before`."""

    def found():
        job = scenario.resources().get("migrate")
        is_new = job and job["metadata"]["uid"] != before["metadata"]["uid"]
        return is_new and image_of(job) == image

    scenario.wait(f"a migration to {image}", found)
    scenario.settle()
    return scenario.resources()["migrate"]


def fail(scenario, job):
    failed = [{"type": kind, "status": "True"} for kind in ["FailureTarget", "Failed"]]
    scenario.api.set_status(job, {"conditions": failed, "startTime": TIME})
    scenario.settle()


def app(scenario):
    return image_of(scenario.resources()["app"])


@namespaced
def test_a_failed_migration_stops_the_app_is_retried_and_blocks_no_rollback(scenario):
    scenario.start_example(ORDERING, image="v1")
    scenario.finish()
    job = scenario.resources()["migrate"]

    scenario.edit(image="v2")
    job = next_run(scenario, "v2", job)
    fail(scenario, job)
    assert (app(scenario), scenario.reason()) == ("v1", "Paused")

    scenario.api.delete(job, propagation="Background")
    job = next_run(scenario, "v2", job)
    assert (app(scenario), scenario.reason()) == ("v1", "Waiting")
    scenario.make_ready("migrate")
    assert app(scenario) == "v2"

    scenario.edit(image="v1")
    job = next_run(scenario, "v1", job)
    assert app(scenario) == "v1"
    assert not [each for each in scenario.warnings() if "immutable" in each]


@namespaced
def test_a_running_migration_finishes_before_the_next_starts(scenario):
    scenario.start_example(ORDERING, image="v1")
    scenario.finish()
    job = scenario.resources()["migrate"]
    scenario.edit(image="v2")
    job = next_run(scenario, "v2", job)

    scenario.change(image="v3")
    assert scenario.uids()["migrate"] == job["metadata"]["uid"]
    scenario.make_ready("migrate")
    next_run(scenario, "v3", job)
    assert app(scenario) == "v1"
    scenario.finish()
    assert app(scenario) == "v3"


@namespaced
def test_without_replace_the_app_waits_and_the_xr_says_what_to_add(scenario):
    (composed,) = read(ORDERING / "composition.yaml")
    step_input = composed["spec"]["pipeline"][0]["input"]
    scenario.start(step_input | {"replace": []}, image="v1")
    scenario.finish()
    job = scenario.resources()["migrate"]
    scenario.edit(image="v2")
    scenario.settle(refused=True)
    assert (app(scenario), "app waits for migrate" in scenario.sequenced()[1]) == ("v1", True)
    entry = 'add to replace: {match: ["migrate"]}'
    scenario.wait("the entry", lambda: entry in condition(scenario.live(), "Configured")["message"])

    scenario.recompose(scenario.step(step_input))
    next_run(scenario, "v2", job)


def start_between_usages(scenario, *, later=()):
    """The fields in `later` go in a second step."""
    fields = {
        "resources": [{"name": key, "resource": widget(image=IMAGE)} for key in CHAIN],
        "rules": [{"sequence": CHAIN}],
        "replace": [{"match": ["vm"], "when": ["spec.forProvider.image"]}],
        "enableDeletionSequencing": True,
        "suspendWhen": "'changes' in xr.spec.without",
    }
    second = {field: fields.pop(field) for field in later}
    steps = [scenario.later_step(second | QUICK)] if second else []
    scenario.compose(scenario.step(fields | QUICK), *steps)
    scenario.create(image="v1")
    scenario.finish()


@pytest.mark.parametrize("later", [["suspendWhen"], ["rules", "enableDeletionSequencing"]])
def test_usages_make_way_only_once_every_step_lets_the_replacement_go(scenario, later):
    start_between_usages(scenario, later=later)
    uids = scenario.uids()
    scenario.change(image="v2", without=["changes"])
    assert scenario.uids().items() >= uids.items()

    scenario.change(without=[])
    scenario.finish()
    assert (scenario.deleted(), scenario.uids().keys()) == (["vm"], uids.keys())


def test_usages_come_back_if_a_freeze_stops_the_replacement(scenario):
    start_between_usages(scenario)
    uids, usage = scenario.uids(), scenario.resources()["dns-vm-usage"]
    scenario.api.patch(usage, {"metadata": {"finalizers": [*finalizers(usage), "test/slow"]}})
    scenario.change(image="v2")
    provider.make_ready(scenario.api, scenario.widgets()["net"])
    scenario.wait(
        "the Usage's deletion", lambda: finalizers(scenario.api.get(usage)) == ["test/slow"]
    )

    old = uids["dns-vm-usage"]
    scenario.change(without=["changes"])
    scenario.api.patch(usage, {"metadata": {"finalizers": None}})
    scenario.wait("a new Usage", lambda: scenario.uids().get("dns-vm-usage", old) != old)
    scenario.settle()
    assert scenario.uids()["vm"] == uids["vm"]

    # One that is applied again while it terminates stays like this, and goes on protecting.
    scenario.api.delete(scenario.resources()["vm-net-usage"])
    scenario.settle()
    assert "deletionTimestamp" in scenario.resources()["vm-net-usage"]["metadata"]
    scenario.change(without=[])
    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(CHAIN, "v2")
    assert not [each for each in scenario.warnings() if "in-use" in each]


def test_a_resource_between_usages_is_replaced_once_its_old_object_is_gone(scenario):
    start_between_usages(scenario)
    uids = scenario.uids()
    old = scenario.api.patch(scenario.widgets()["vm"], {"metadata": {"finalizers": ["test/slow"]}})

    scenario.change(image="v2")
    provider.make_ready(scenario.api, scenario.widgets()["net"])
    scenario.wait("the deletion", lambda: "deletionTimestamp" in scenario.api.get(old)["metadata"])
    scenario.settle()
    assert scenario.settings("image") == {"net": "v2", "vm": "v1", "dns": "v1"}

    scenario.api.patch(old, {"metadata": {"finalizers": None}})
    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(CHAIN, "v2")
    replaced = {key for key, uid in scenario.uids().items() if uid != uids[key]}
    assert replaced == {"vm", "vm-net-usage", "dns-vm-usage"}
    assert scenario.sequenced() == RELEASED
    assert not [each for each in scenario.warnings() if "in-use" in each]
