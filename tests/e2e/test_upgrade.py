"""XRs that the first release left behind carry on under this one, and nothing of theirs changes."""

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.freeze import freeze
from harness.manifests import OUR_PREFIX, revision
from harness.needs import OLDER_RELEASE
from harness.provider import widget
from harness.upgrade import from_release, needs_release, snapshot

pytestmark = needs_release(OLDER_RELEASE)

GROUPS = {"web": ["web-1", "web-2", "web-3"], "api": ["api-1", "api-2", "api-3"]}
PODS = {"labels": {"app": "${key}"}}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "spec": {
        "replicas": 2,
        "selector": {"matchLabels": PODS["labels"]},
        "template": {
            "metadata": PODS,
            "spec": {"containers": [{"name": "app", "image": "${xr.spec.image}"}]},
        },
    },
}
BUCKET = {
    "apiVersion": "storage.gcp.m.upbound.io/v1beta1",
    "kind": "Bucket",
    "spec": {"forProvider": {"location": "EU", "labels": {"App.io/Tier": "Assets"}}},
}
READER = widget(network="${observed.resources.network.resource.status.atProvider.id}")
PACED = {"replicas": 3, "pacing": {"maxConcurrent": 1}, "errorBudget": {"allowedCount": 0}}


def every_feature(template_name):
    return {
        "resources": [
            {"name": "network", "resource": widget()},
            {"name": "db", "resource": READER},
            {"name": "assets", "resource": BUCKET},
        ],
        "groups": [
            PACED | {"name": "web", "template": widget(image="${xr.spec.image}")},
            PACED | {"name": "api", "template": DEPLOYMENT},
        ],
        "rolloutKinds": [{"name": "stores", "project": "acme-prod", "unitKind": "store"}],
        "templates": {"apply": [{"match": ["db", "group/web"], "names": [template_name]}]},
        "labels": {
            # Valid by any rules, since the older release applies GCP's to every path.
            "defaults": {"team": "retail"},
            "ownership": True,
            "paths": [{"match": ["group/web"], "path": "spec.forProvider.labels"}],
        },
        "rules": [
            {"sequence": ["network", "db", "group/web"]},
            {"sequence": ["db", "group/api"], "createOnly": True},
        ],
        "enableDeletionSequencing": True,
        "replayDeletion": True,
        "preventRemoval": ["db"],
        "statusField": "rollout",
    }


def set_template(scenario, size):
    name = ref("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig", scenario.name)
    scenario.api.apply(name | {"data": {"spec": {"forProvider": {"size": size}}}})


def report_ready(scenario, keys):
    resources = scenario.resources()
    for key in keys:
        provider.make_ready(scenario.api, resources[key], id="net-1")
    scenario.settle()


def leave_creating(scenario):
    scenario.settle()
    report_ready(scenario, ["network", "assets", "stores"])
    report_ready(scenario, ["db"])
    report_ready(scenario, ["web-1", "api-1"])


def leave_settled(scenario):
    scenario.finish(id="net-1")
    # From here on, only the pins keep the size.
    set_template(scenario, "large")


def leave_mid_rollout(scenario):
    leave_settled(scenario)
    scenario.change(image="v2")
    report_ready(scenario, ["web-1", "api-1"])


def leave_paused(scenario):
    leave_mid_rollout(scenario)
    provider.make_failed(scenario.api, scenario.widgets()["web-2"])
    scenario.settle()


# How to get there, the reason of `Sequenced`, and how many of each group have the XR's image.
STATES = {
    "creating": (leave_creating, "Waiting", 2),
    "settled": (leave_settled, "Released", 3),
    "mid-rollout": (leave_mid_rollout, "Waiting", 2),
    "paused": (leave_paused, "Paused", 2),
}


def updated(scenario):
    """The members of each group that have the XR's image."""

    def image(of):
        spec = of["spec"]
        return (spec.get("forProvider") or spec["template"]["spec"]["containers"][0])["image"]

    wanted, live = scenario.live()["spec"]["image"], scenario.resources()
    return {
        name: [key for key in members if key in live and image(live[key]) == wanted]
        for name, members in GROUPS.items()
    }


def finish_one_at_a_time(scenario):
    def is_finished():
        before = updated(scenario)
        report_ready(scenario, [key for members in before.values() for key in members])
        for name, members in updated(scenario).items():
            assert members in (before[name], GROUPS[name][: len(before[name]) + 1])
        return scenario.sequenced()[0] == "Released"

    scenario.wait("the rollout to finish", is_finished)
    assert updated(scenario) == GROUPS
    assert scenario.is_ready()


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
@pytest.mark.usefixtures("provider_crds")
@pytest.mark.parametrize("state", STATES)
def test_an_upgrade_changes_nothing_and_the_rollout_finishes(crossplane, state):
    leave, reason, count = STATES[state]
    with from_release(crossplane, OLDER_RELEASE, f"upgrade-{state}") as upgrade:
        scenario = upgrade.scenario
        step_input = every_feature(scenario.name)
        set_template(scenario, "small")
        scenario.start(step_input, image="v1")
        leave(scenario)
        assert scenario.reason() == reason
        assert updated(scenario) == {name: keys[:count] for name, keys in GROUPS.items()}
        before, was_ready = snapshot(scenario), scenario.is_ready()
        assert "web-1-db-usage" in before
        if state != "creating":
            freeze(scenario, OLDER_RELEASE, step_input, state)

        upgrade.switch_and_settle()
        # What a rule orders gets its first revision. Without a record, that is no update.
        for key in ["network", "db"]:
            live = scenario.resources()[key]
            assert (before[key]["revision"], bool(revision(live))) == (None, True)
            assert f"{OUR_PREFIX}record" not in live["metadata"]["annotations"]
            before[key]["revision"] = revision(live)
        assert snapshot(scenario) == before
        assert (scenario.reason(), scenario.is_ready()) == (reason, was_ready)

        if state == "settled":
            scenario.change(image="v2")
            assert updated(scenario) == {name: keys[:1] for name, keys in GROUPS.items()}
        finish_one_at_a_time(scenario)
        uids = {key: each["metadata"]["uid"] for key, each in before.items()}
        assert uids.items() <= scenario.uids().items()
        assert scenario.settings("size") == dict.fromkeys(["db", *GROUPS["web"]], "small")
