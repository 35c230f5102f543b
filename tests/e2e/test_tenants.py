"""Tenants stay apart, and secrets stay secret."""

import json

import pytest
from harness.api import ref
from harness.features import Feature
from harness.manifests import OUR_PREFIX, revision
from harness.needs import PRE_LEDGER_RELEASE
from harness.pacing import GATE
from harness.provider import widget
from harness.upgrade import from_release, needs_release

pytestmark = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)

SECRET = {"apiVersion": "v1", "kind": "Secret"}
PINS = {
    "name": "pin",
    "replicas": 3,
    "template": SECRET | {"stringData": {"pin": "${xr.spec.image}"}},
    "pacing": {"stages": GATE},
}


def plant(scenario, namespace, name, kind="Secret"):
    scenario.api.apply(ref("v1", "Namespace", namespace))
    planted = ref("v1", kind, name, namespace)
    planted["metadata"]["labels"] = {"of": scenario.name}
    data = "stringData" if kind == "Secret" else "data"
    scenario.api.apply(planted | {data: {"password": f"of-{namespace}"}})


def peers(scenario, **options):
    lookup = SECRET | {"name": "peers", "matchLabels": {"of": scenario.name}} | options
    group = {"name": "peer", "forEach": "${lookups.peers}", "key": "peer-${item.metadata.name}"}
    return {"lookups": [lookup], "groups": [group | {"template": widget()}]}


def test_a_list_keeps_to_the_namespace_and_holds_what_may_come_from_another(scenario):
    plant(scenario, scenario.name, "own")
    plant(scenario, f"{scenario.name}-neighbour", "theirs")
    scenario.start(peers(scenario))
    scenario.finish()
    assert set(scenario.widgets()) == {"peer-own"}

    scenario.recompose(scenario.step(peers(scenario, allNamespaces=True)))
    scenario.finish()
    uids = scenario.uids()
    assert set(uids) == {"peer-own", "peer-theirs"}

    scenario.recompose(scenario.step(peers(scenario)))
    scenario.settle()
    _, message = scenario.sequenced()
    assert scenario.uids() == uids
    assert "allNamespaces: true" in message
    assert "neighbour" not in message

    scenario.recompose(scenario.step(peers(scenario, namespace="${xr.metadata.namespace}")))
    scenario.settle()
    assert set(scenario.uids()) == {"peer-own"}


def test_a_name_finds_the_own_namespace_and_what_is_in_none(scenario):
    for kind in ["Secret", "ConfigMap"]:
        plant(scenario, scenario.name, "own", kind)
        plant(scenario, f"{scenario.name}-neighbour", "theirs", kind)
    role = ref("rbac.authorization.k8s.io/v1", "ClusterRole", scenario.name)
    role["metadata"]["labels"] = {"of": scenario.name}
    scenario.api.apply(role)
    cluster_scoped = {"apiVersion": role["apiVersion"], "kind": role["kind"]}
    lookups = [
        {"name": f"{name}{kind}", "apiVersion": "v1", "kind": kind, "matchName": name}
        for name in ["own", "theirs"]
        for kind in ["Secret", "ConfigMap"]
    ] + [cluster_scoped | {"name": "role", "matchName": scenario.name}]
    found = {each["name"]: f"${{has(lookups.{each['name']})}}" for each in lookups}
    lookups.append(cluster_scoped | {"name": "roles", "matchLabels": {"of": scenario.name}})
    found["roles"] = "${size(lookups.roles)}"
    scenario.start({"lookups": lookups, "composite": {"status": {"rollout": found}}})
    scenario.settle()
    assert scenario.live()["status"]["rollout"] == {
        "ownSecret": True,
        "ownConfigMap": True,
        "theirsSecret": False,
        "theirsConfigMap": False,
        "role": True,
        "roles": 1,
    }


def test_the_secret_of_another_step_reaches_the_status_only_if_declared_public(scenario):
    body = SECRET | {"stringData": {"user": "app", "password": "hunter2"}}
    composing = scenario.step({"resources": [{"name": "login", "resource": body}]})

    def publishing(expression):
        status = {"rollout": {"login": f"${{{expression}}}"}}
        return scenario.later_step({"composite": {"status": status}})

    scenario.compose(composing, publishing("desired.resources.login.resource.stringData"))
    scenario.create()
    scenario.wait("the failure", lambda: "a Secret's data" in scenario.failure())
    assert "hunter2" not in json.dumps([scenario.live(), scenario.warnings()])

    user = "nonSensitive(desired.resources.login.resource.stringData.user)"
    scenario.recompose(composing, publishing(user))
    scenario.settle()
    assert scenario.live()["status"]["rollout"] == {"login": "app"}


def revisions(scenario):
    return {key: revision(each) for key, each in scenario.resources().items()}


def pins(scenario):
    return sorted(each["data"]["pin"] for each in scenario.resources().values())


def assert_a_new_pin_stops_at_the_gate(scenario):
    assert scenario.reason() == "Released"
    scenario.change(image="48213")
    assert scenario.reason() == "AwaitingApproval"
    assert pins(scenario) == ["MTExMTE=", "MTExMTE=", "NDgyMTM="]
    scenario.change(image="11111")
    assert (scenario.reason(), pins(scenario)) == ("Released", ["MTExMTE="] * 3)


def test_a_restore_keys_the_revisions_of_secrets_anew_and_starts_no_rollout(scenario):
    scenario.start({"groups": [PINS], "settleTime": "0s"}, image="11111")
    scenario.settle()
    before = revisions(scenario)
    with scenario.paused():
        scenario.restore()
    scenario.settle()
    assert not set(before.values()) & set(revisions(scenario).values())
    assert_a_new_pin_stops_at_the_gate(scenario)


@needs_release(PRE_LEDGER_RELEASE)
def test_an_upgrade_keys_the_revisions_drops_copied_marks_and_starts_no_rollout(crossplane):
    allowed = f"{OUR_PREFIX}allow-deletion"
    copying = {"metadata": {"annotations": "${xr.metadata.?annotations}"}}
    with from_release(crossplane, PRE_LEDGER_RELEASE, "tenant-upgrade") as upgrade:
        scenario = upgrade.scenario
        scenario.compose(
            scenario.step({"groups": [PINS | {"template": PINS["template"] | copying}]})
        )
        scenario.xr["metadata"]["annotations"] = {allowed: "true"}
        scenario.create(image="11111")
        scenario.settle()
        unkeyed, uids = revisions(scenario), scenario.uids()
        assert allowed in json.dumps(scenario.resources())

        upgrade.switch_and_settle()
        stored = json.dumps([scenario.resources(), scenario.ledger()])
        assert not [each for each in [allowed, *unkeyed.values()] if each in stored]
        assert scenario.uids() == uids
        assert_a_new_pin_stops_at_the_gate(scenario)
