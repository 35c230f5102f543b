"""The order of updates, and rollbacks, under Crossplane's core."""

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import content, revision
from harness.needs import ROOT
from harness.provider import widget

IMAGE = "${xr.spec.image}"
NO_FAILURES = {"errorBudget": {"allowedCount": 0}}
RELEASED = ("Released", "nothing waits")


def paced(name, replicas, cap=1, **options):
    group = {"name": name, "replicas": replicas, "template": widget(image=IMAGE)}
    return group | {"pacing": {"maxConcurrent": cap}} | options


def database_and_app(**app_fields):
    return {
        "resources": [
            {"name": "db", "resource": widget(image=IMAGE)},
            {"name": "app", "resource": widget(image=IMAGE, **app_fields)},
        ],
        "rules": [{"sequence": ["db", "app"]}],
    }


def running(scenario, image):
    return sorted(key for key, each in scenario.settings("image").items() if each == image)


def fail(scenario, key):
    provider.make_failed(scenario.api, scenario.widgets()[key])
    scenario.settle()


@pytest.mark.parametrize("allowed", [0, 1], ids=["over budget", "within budget"])
def test_a_failing_canary_protects_the_next_group(scenario, allowed):
    groups = [paced("canary", 1, errorBudget={"allowedCount": allowed}), paced("prod", 3, cap=3)]
    rules = [{"sequence": ["group/canary", "group/prod"]}]
    scenario.start({"groups": groups, "rules": rules}, image="v1")
    scenario.finish()

    scenario.change(image="bad")
    fail(scenario, "canary-1")
    assert scenario.sequenced()[0] == "Paused"
    assert "prod-1, prod-2, prod-3 wait for canary-1, which has failed" in scenario.sequenced()[1]

    scenario.change(image="good")
    assert running(scenario, "v1") == ["prod-1", "prod-2", "prod-3"]
    scenario.make_ready("canary-1")
    assert running(scenario, "good") == ["canary-1", "prod-1", "prod-2", "prod-3"]
    assert scenario.ever_ran("bad") == ["canary-1"]
    assert scenario.deleted() == []


@pytest.mark.parametrize("reads", [False, True], ids=["sendable", "waits for a field"])
def test_a_rule_orders_the_updates_within_a_group(scenario, reads):
    # Only the updated database reports this field.
    reader = {"schema": "${observed.resources.db.resource.status.atProvider[xr.spec.image]}"}
    group = {"name": "stack", "members": ["db", "app"], "pacing": {"maxConcurrent": 1}}
    scenario.start(database_and_app(**reader if reads else {}) | {"groups": [group]}, image="v1")
    scenario.finish(v1="first")

    scenario.change(image="v2")
    assert scenario.settings("image") == {"db": "v2", "app": "v1"}
    scenario.finish(v2="second")
    assert scenario.ever_ran("v2") == ["db", "app"]


@pytest.mark.parametrize("budget", [{}, NO_FAILURES], ids=["no budget", "budget"])
def test_a_rollback_reaches_the_broken_member_while_another_is_unready(scenario, budget):
    scenario.start({"groups": [paced("web", 4, **budget)]}, image="v1")
    scenario.finish()
    scenario.change(image="bad")
    fail(scenario, "web-1")
    assert running(scenario, "bad") == ["web-1"]

    provider.make_unavailable(scenario.api, scenario.widgets()["web-4"])
    scenario.settle()
    scenario.change(image="v1")
    assert running(scenario, "v1") == ["web-1", "web-2", "web-3", "web-4"]
    scenario.finish()
    assert scenario.ever_ran("bad") == ["web-1"]


def test_late_initialization_does_not_lift_a_pause(scenario):
    scenario.start({"groups": [paced("web", 5, cap=2, **NO_FAILURES)]}, image="v1")
    scenario.finish()
    scenario.change(image="bad")
    fail(scenario, "web-1")
    scenario.make_ready("web-2")
    assert scenario.sequenced()[0] == "Paused"

    failed = scenario.widgets()["web-1"]
    initialized = scenario.api.patch(failed, {"spec": {"forProvider": {"diskSize": 20}}})
    assert initialized["metadata"]["generation"] > failed["metadata"]["generation"]
    scenario.settle()
    assert scenario.sequenced()[0] == "Paused"
    assert sorted(scenario.ever_ran("bad")) == ["web-1", "web-2"]


@pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
def test_the_platform_example_finishes_beside_a_reference_resolver(scenario, provider_crds):
    def instances():
        return [each for each in scenario.resources().values() if each["kind"] == "Instance"]

    def resolve(instance):
        (interface,) = instance["spec"]["forProvider"]["networkInterface"]
        resolved = interface | {"subnetwork": "subnets/main", "subnetworkRef": {"name": "main"}}
        return provider.resolve_references(scenario.api, instance, networkInterface=[resolved])

    def provide():
        """Crossplane takes the atomic list back, so each report is of an older generation."""
        resolved = [resolve(each) for each in instances()]
        scenario.reconcile()
        for each in resolved:
            machine_type = each["spec"]["forProvider"]["machineType"]
            provider.make_ready(scenario.api, each, machineType=machine_type)
        for each in scenario.resources().values():
            if each["kind"] != "Instance":
                provider.make_ready(scenario.api, each, connectionName="acme:db")
        scenario.settle()
        return scenario.is_ready() and scenario.sequenced() == RELEASED

    def resized():
        return sum(each["spec"]["forProvider"]["machineType"] == "e2-small" for each in instances())

    scenario.start_example(ROOT / "examples/platform", replicas=3)
    scenario.wait("the creation to finish", provide)
    before = scenario.uids()

    scenario.change(machineType="e2-small")
    for count in [2, 3]:
        assert resized() == count
        provide()
    assert scenario.sequenced() == RELEASED
    assert scenario.uids() == before
    for each in instances():
        reported = each["status"]["conditions"][0]["observedGeneration"]
        assert reported < each["metadata"]["generation"], "the two managers did contend"


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_refused_update_does_not_stop_a_deleted_member_from_returning(scenario):
    frozen = {"apiVersion": "v1", "kind": "ConfigMap", "immutable": True, "data": {"image": IMAGE}}

    def images():
        return {key: each["data"]["image"] for key, each in scenario.resources().items()}

    scenario.start({"groups": [paced("web", 3, template=frozen)]}, image="v1")
    scenario.finish()
    scenario.edit(image="v2")
    scenario.reconcile()
    assert "not landed yet: web-1" in scenario.sequenced()[1]

    # A reconcile that is under way would put the held body back.
    with scenario.paused():
        scenario.api.delete(scenario.resources()["web-3"])
    scenario.wait("web-3 to return", lambda: "web-3" in images())
    assert images() == {"web-1": "v1", "web-2": "v1", "web-3": "v2"}


def test_turning_order_updates_on_changes_metadata_only(scenario):
    unordered = database_and_app() | {"orderUpdates": False, "orderRemovals": False}
    scenario.start(unordered, image="v1")
    scenario.finish()
    before = scenario.widgets()

    scenario.recompose(scenario.step(unordered | {"orderUpdates": True}))
    scenario.settle()
    assert scenario.sequenced() == RELEASED
    assert scenario.is_ready()
    for key, each in scenario.widgets().items():
        assert (revision(before[key]), bool(revision(each))) == (None, True)
        assert content(each) == content(before[key]) | {"revision": revision(each)}

    scenario.change(image="v2")
    assert scenario.settings("image") == {"db": "v2", "app": "v1"}
    scenario.make_ready("db")
    assert scenario.settings("image") == {"db": "v2", "app": "v2"}
    assert scenario.deleted() == []
