"""Order of creation and of deletion, under Crossplane's core."""

import time

import pytest
from harness import provider
from harness.api import ApiError
from harness.manifests import is_true
from harness.provider import widget


def chain(*keys):
    resources = [{"name": key, "resource": widget()} for key in keys]
    return {"resources": resources, "rules": [{"sequence": list(keys)}]}


@pytest.mark.claimed_if_legacy
def test_waves_are_created_in_order_and_the_xr_is_ready_after_the_last(scenario):
    waves = [["network"], ["db-a", "db-b"], ["app"]]
    xr_changes = scenario.watch(scenario.xr)
    rules = [{"sequence": ["network", "db-.*", "app"]}]
    scenario.start(chain("app", "db-a", "db-b", "network") | {"rules": rules})
    scenario.settle()

    created = set()
    for wave in waves:
        created |= set(wave)
        for key in wave:
            assert scenario.widgets().keys() == created
            assert not any(is_true(xr, "Ready") for _, xr in xr_changes)
            scenario.make_ready(key)

    assert scenario.is_ready()
    assert scenario.sequenced() == ("Released", "nothing waits")
    scenario.wait("the watch to see Ready", lambda: is_true(xr_changes[-1][1], "Ready"))


def test_a_waiting_xr_names_its_blocker(scenario):
    scenario.start(chain("network", "db", "app") | {"statusField": "rollout"})
    scenario.settle()
    provider.make_failed(scenario.api, scenario.widgets()["network"])
    scenario.settle()

    reason, message = scenario.sequenced()
    assert reason == "Paused"
    assert message.startswith("others wait for what has failed; ")
    assert "; app, db wait for network, which " in message
    assert "Synced=False: ReconcileError" in message
    assert scenario.live()["status"]["rollout"]["waiting"] == ["app", "db"]


@pytest.mark.claimed_if_legacy
def test_a_settled_xr_causes_no_writes_and_no_events(scenario):
    # Ready at once, so that Crossplane's own events leave room for ours.
    template = scenario.config_kind | {"data": {"index": "${string(index)}"}}
    group = {"name": "web", "replicas": "${xr.spec.replicas}", "template": template}
    scenario.start(
        {
            "resources": [{"name": "config", "resource": scenario.config_kind}],
            "groups": [group | {"pacing": {"maxConcurrent": 3}}],
            "rules": [{"sequence": ["config", "group/web"]}],
            "statusField": "rollout",
            "cacheTTL": "1s",
        },
        replicas=3,
    )
    scenario.finish()

    def after_calls(count):
        goal = scenario.function.calls_answered() + count
        scenario.wait("the TTL to cause calls", lambda: scenario.function.calls_answered() >= goal)
        return scenario.live(), scenario.versions(), scenario.events()

    # Crossplane's own writes from a lagging cache echo for a moment, and cause calls too.
    time.sleep(2)
    assert after_calls(2) == after_calls(5)

    # Kubernetes' client drops events once an object has had many, which would hide ours.
    scenario.change(replicas=2)
    scenario.wait("an event", lambda: "Removing replica web-3 from web" in scenario.events())


def test_a_flap_deletes_nothing(scenario):
    scenario.start(chain("network", "db", "app") | {"enableDeletionSequencing": True})
    scenario.finish()
    before = scenario.uids()
    assert len(before) == 5

    for key in ["network", "db"]:
        provider.make_unavailable(scenario.api, scenario.widgets()[key])
        scenario.settle()
        assert not scenario.is_ready()
        assert scenario.uids() == before

    scenario.finish()
    assert scenario.uids() == before
    assert scenario.deleted() == []


def test_a_deleted_predecessor_comes_back_while_its_dependent_stays(scenario):
    reader = widget(network="${observed.resources.network.resource.status.atProvider.id}")
    resources = [{"name": "network", "resource": widget()}, {"name": "app", "resource": reader}]
    scenario.start({"resources": resources, "rules": [{"sequence": ["network", "app"]}]})
    scenario.finish(id="first")
    before = scenario.widgets()
    assert before["app"]["spec"]["forProvider"] == {"network": "first"}

    scenario.api.delete(before["network"])
    scenario.settle()
    after = scenario.widgets()
    assert after["network"]["metadata"]["uid"] != before["network"]["metadata"]["uid"]
    assert after["app"]["spec"] == before["app"]["spec"]
    assert after["app"]["metadata"]["generation"] == before["app"]["metadata"]["generation"]

    scenario.finish(id="second")
    assert scenario.widgets()["app"]["spec"]["forProvider"] == {"network": "second"}
    assert scenario.deleted() == ["network"]


@pytest.mark.claimed_if_legacy
def test_usages_order_the_teardown(scenario):
    api = scenario.api
    options = {"enableDeletionSequencing": True, "replayDeletion": True}
    scenario.start(chain("network", "db", "app") | options)
    scenario.finish()
    widgets = scenario.widgets()
    with pytest.raises(ApiError, match="in-use"):
        api.delete(widgets["network"])

    # A finalizer stands for the time that a provider takes.
    for each in widgets.values():
        api.patch(each, {"metadata": {"finalizers": ["e2e.example.org/provider"]}})
    scenario.delete()

    def terminating():
        live = scenario.widgets()
        return [key for key in live if "deletionTimestamp" in live[key]["metadata"]]

    for key in ["app", "db", "network"]:
        scenario.wait(f"the deletion of {key}", terminating)
        assert terminating() == [key]
        api.patch(widgets[key], {"metadata": {"finalizers": None}})
        # Crossplane looks at a waiting Usage twice a minute, or when it changes.
        for usage in scenario.all(scenario.usage_kind):
            api.patch_if_present(usage, {"metadata": {"annotations": {"deleted": key}}})

    steps = [
        (kind, key)
        for kind, key, each in scenario.history()
        if kind == "DELETED" or "deletionTimestamp" in each["metadata"]
    ]
    assert list(dict.fromkeys(steps)) == [
        (kind, key) for key in ["app", "db", "network"] for kind in ["MODIFIED", "DELETED"]
    ]
    scenario.wait("the Usages to go", lambda: not scenario.all(scenario.usage_kind))


@pytest.mark.claimed_if_legacy
def test_a_protected_resource_survives_leaving_the_composition(scenario):
    database = {"name": "db", "condition": "xr.spec.replicas > 0", "resource": widget()}
    scenario.start({"resources": [database], "preventRemoval": ["db"]}, replicas=1)
    scenario.finish()

    scenario.edit(replicas=0)
    scenario.reconcile()
    assert "allow-deletion" in scenario.failure()
    assert scenario.deleted() == []

    allowed = {"rollout.fn.crossplane.io/allow-deletion": "true"}
    scenario.api.patch(scenario.widgets()["db"], {"metadata": {"annotations": allowed}})
    scenario.wait("the deletion", lambda: scenario.deleted() == ["db"])
