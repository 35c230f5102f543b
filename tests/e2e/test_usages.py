"""Usages that leave a living XR, and the resources at their ends."""

import time

import pytest
from harness.api import ApiError, ref_to
from harness.manifests import is_true, switchable
from harness.provider import make_ready, widget

ATTEMPT = "usage.crossplane.io/deletion-attempt-with-policy"
SEQUENCER = {"apiVersion": "sequencer.fn.crossplane.io/v1beta1"}
# Crossplane replays a deletion two seconds after the Usage has gone, and leaves no sign before.
REPLAY_SECONDS = 3


def usages(scenario):
    return scenario.all(scenario.usage_kind)


def pairs(scenario):
    """The keys of the user and of the used, for each Usage on the API server."""
    keys = {each["metadata"]["name"]: key for key, each in scenario.widgets().items()}
    return {
        tuple(keys.get(each["spec"][end]["resourceRef"]["name"]) for end in ["by", "of"])
        for each in usages(scenario)
    }


def finish_with_usages(scenario, count):
    scenario.finish()
    scenario.wait(
        f"{count} Usages to protect",
        lambda: [is_true(each, "Ready") for each in usages(scenario)] == [True] * count,
    )


def refused_deletions(scenario):
    history = scenario.history()
    return {key for _, key, each in history if ATTEMPT in each["metadata"]["annotations"]}


def resources(*keys):
    return {"resources": [switchable(key, widget(image="${xr.spec.image}")) for key in keys]}


def ordered(*keys):
    return {"rules": [{"sequence": list(keys)}], "enableDeletionSequencing": True}


@pytest.mark.parametrize("switched_off", ["user", "usages"])
@pytest.mark.parametrize("dialect", ["native", "sequencer"])
def test_a_refused_deletion_is_not_replayed_on_a_wanted_resource(scenario, dialect, switched_off):
    def steps(**options):
        composing = resources("db", "app") | {"preventRemoval": ["db"]}
        ordering = ordered("db", "app") | {"replayDeletion": True} | options
        if dialect == "native":
            return [scenario.step(composing | ordering)]
        return [scenario.step(composing), scenario.later_step(SEQUENCER | ordering)]

    scenario.compose(*steps())
    scenario.create(image="v1")
    finish_with_usages(scenario, 1)
    changes = scenario.watch(scenario.usage_kind)
    db = scenario.widgets()["db"]
    with pytest.raises(ApiError, match="in-use"):
        scenario.api.delete(db)
    scenario.settle()
    assert refused_deletions(scenario) == {"db"}
    assert usages(scenario)[0]["spec"]["replayDeletion"], "a teardown still needs the replay"

    if switched_off == "user":
        scenario.change(without=["app"])
    else:
        scenario.recompose(*steps(enableDeletionSequencing=False))
    scenario.wait("the Usage to go", lambda: changes[-1][0] == "DELETED")
    time.sleep(REPLAY_SECONDS)

    assert scenario.deleted() == (["app"] if switched_off == "user" else [])
    assert scenario.uids()["db"] == db["metadata"]["uid"]
    assert not changes[-1][1]["spec"].get("replayDeletion")


def test_a_scale_down_under_many_users_has_no_deletion_refused(scenario):
    groups = [
        {"name": "pool", "replicas": "${xr.spec.replicas}", "template": widget()},
        {"name": "user", "replicas": 4, "template": widget(image="${xr.spec.image}")},
    ]
    users = [f"user-{index}" for index in range(1, 5)]
    scenario.start(
        {"groups": groups} | ordered("group/pool", "group/user"), replicas=12, image="v1"
    )
    finish_with_usages(scenario, 48)

    scenario.change(replicas=2, image="v2")
    assert scenario.deleted() == [], "the users have not settled"
    for key in users:
        make_ready(scenario.api, scenario.widgets()[key])
    scenario.wait(
        "the scale-down", lambda: len(scenario.widgets()) == 6 or refused_deletions(scenario)
    )
    assert refused_deletions(scenario) == set()

    scenario.settle()
    assert sorted(scenario.deleted()) == sorted(f"pool-{index}" for index in range(3, 13))
    assert scenario.settings("image") == dict.fromkeys(users, "v2")
    assert pairs(scenario) == {(user, used) for user in users for used in ["pool-1", "pool-2"]}
    assert scenario.sequenced()[0] == "Released"


# Crossplane takes its in-use label off as it finalizes a lone Usage, and leaves it on for two.
@pytest.mark.parametrize("users", [["app-1"], ["app-1", "app-2"]], ids=["one", "two"])
def test_a_leaving_resource_is_held_until_its_usages_are_gone_while_updates_go_on(scenario, users):
    # So that only the Usages hold it, and not its users' updates.
    step_input = resources("db", *users) | ordered("db", "app-.*") | {"orderRemovals": False}
    scenario.start(step_input, image="v1")
    finish_with_usages(scenario, len(users))
    before = scenario.widgets()["db"]
    slow = [ref_to(each) for each in usages(scenario)]
    for each in slow:
        metadata = each["metadata"] | {"finalizers": ["e2e.example.org/slow"]}
        scenario.api.apply(each | {"metadata": metadata})

    for image in ["v2", "v3"]:
        scenario.change(without=["db"], image=image)
        assert scenario.settings("image") == {"db": "v1"} | dict.fromkeys(users, image)

    # A failed reconcile turns Sequenced Unknown, so nothing on the XR tells of the wait.
    scenario.recompose(scenario.step(step_input | {"rules": "misspelt"}))
    scenario.wait("a Fatal result", lambda: "rules" in scenario.failure())
    scenario.recompose(scenario.step(step_input))
    scenario.settle()
    assert scenario.deleted() == []
    assert all("deletionTimestamp" in scenario.api.get(each)["metadata"] for each in slow)
    assert scenario.uids()["db"] == before["metadata"]["uid"]
    reason, message = scenario.sequenced()
    assert reason == "Waiting"
    assert "db" in message
    assert "Usage" in message

    for each in slow:
        scenario.api.patch(each, {"metadata": {"finalizers": None}})
    scenario.wait("db to go", lambda: scenario.deleted() == ["db"])
    assert refused_deletions(scenario) == set()


@pytest.mark.claimed_if_legacy
def test_the_neighbours_of_a_removed_step_get_a_usage(scenario):
    keys = ["network", "db", "app"]
    scenario.start(resources(*keys) | ordered(*keys), image="v1")
    finish_with_usages(scenario, 2)
    assert pairs(scenario) == {("db", "network"), ("app", "db")}

    scenario.change(without=["db"])
    scenario.wait("db to go", lambda: scenario.deleted() == ["db"])
    scenario.settle()
    assert pairs(scenario) == {("app", "network")}

    finish_with_usages(scenario, 1)
    with pytest.raises(ApiError, match="in-use"):
        scenario.api.delete(scenario.widgets()["network"])
