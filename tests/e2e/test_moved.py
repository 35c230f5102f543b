"""A live object gets another key, under Crossplane's core."""

import time

import pytest
from harness import provider
from harness.features import Feature
from harness.functions import go_function
from harness.manifests import OUR_PREFIX, by_key, condition, is_true, step
from harness.needs import ISOLATION
from harness.pacing import GATE, RELEASED, overrule, stop_at_the_gate, web
from harness.provider import widget

TEMPLATING = "function-go-templating"
TEMPLATE = """
apiVersion: e2e.example.org/v1
kind: Widget
metadata:
  annotations:
    gotemplating.fn.crossplane.io/composition-resource-name: DATABASE
spec: {forProvider: {image: postgres}}
---
{{ $host := dig "resources" "DATABASE" "resource" "status" "atProvider" "host" "none" .observed }}
apiVersion: e2e.example.org/v1
kind: Widget
metadata:
  annotations:
    gotemplating.fn.crossplane.io/composition-resource-name: app
spec: {forProvider: {image: "{{ $host }}"}}
---
apiVersion: {{ .observed.composite.resource.apiVersion }}
kind: {{ .observed.composite.resource.kind }}
status: {rollout: {host: "{{ $host }}"}}
"""


def objects(scenario):
    """By UID, all that a move must leave alone."""
    everything = scenario.all(provider.WIDGET) + scenario.all(scenario.usage_kind)
    kept = ["name", "generation", "deletionTimestamp"]
    return {
        each["metadata"]["uid"]: ([each["metadata"].get(name) for name in kept], each["spec"])
        for each in everything
    }


def wait_for_keys(scenario, keys):
    scenario.wait(f"the keys {sorted(keys)[:3]}", lambda: scenario.widgets().keys() == set(keys))
    scenario.settle()
    assert scenario.widgets().keys() == set(keys)


@pytest.fixture(scope="module")
def templating(needs, request):
    needs(TEMPLATING, ISOLATION)
    crossplane = request.getfixturevalue("crossplane")
    with go_function(TEMPLATING, crossplane.server_certificates) as server:
        crossplane.register(TEMPLATING, server)
        yield


def test_a_database_is_renamed_in_a_template_and_its_readers_notice_nothing(templating, scenario):
    def steps(key, **more):
        template = {
            "apiVersion": "gotemplating.fn.crossplane.io/v1beta1",
            "kind": "GoTemplate",
            "source": "Inline",
            "inline": {"template": TEMPLATE.replace("DATABASE", key)},
        }
        ours = {
            "rules": [{"sequence": [key, "app"]}],
            "preventRemoval": [key],
            "enableDeletionSequencing": True,
            "settleTime": "0s",
        }
        return [step(TEMPLATING, template), scenario.step(ours | more)]

    scenario.compose(*steps("database"))
    scenario.create()
    scenario.finish(host="10.0.0.1")
    before, uid = objects(scenario), scenario.uids()["database"]
    assert (len(before), scenario.settings("image")["app"]) == (3, "10.0.0.1")
    reports = scenario.watch(scenario.xr)

    scenario.recompose(*steps("db", moved=[{"from": "database", "to": "db"}]))
    wait_for_keys(scenario, ["db", "app"])
    assert (objects(scenario), scenario.uids()["db"]) == (before, uid)
    assert scenario.sequenced() == RELEASED

    scenario.recompose(*steps("database"))
    wait_for_keys(scenario, ["database", "app"])
    assert (objects(scenario), scenario.uids()["database"]) == (before, uid)
    assert any("moving" in condition(xr, "Sequenced")["message"] for _, xr in reports)
    for _, xr in reports:
        assert (is_true(xr, "Ready"), xr["status"]["rollout"]) == (True, {"host": "10.0.0.1"})


def by_item(step_input, count):
    """The same group with `forEach`, whose members are `web-n1` and so on."""
    (group,) = step_input["groups"]
    group = {name: value for name, value in group.items() if name != "replicas"}
    return {
        "variables": {"numbers": [str(number) for number in range(1, count + 1)]},
        "groups": [group | {"forEach": "${vars.numbers.map(it, 'n' + it)}"}],
        "moved": "${vars.numbers.map(it, {'from': 'web-' + it, 'to': 'web-n' + it})}",
    }


def test_a_hundred_members_go_from_replicas_to_for_each(scenario):
    counted = web(GATE, pacing={"maxConcurrent": 100})
    scenario.start(counted, replicas=100, image="v1")
    scenario.finish()
    before, uids = objects(scenario), scenario.uids()

    scenario.recompose(scenario.step(by_item(counted, 100)))
    wait_for_keys(scenario, [f"web-n{number}" for number in range(1, 101)])
    assert (objects(scenario), scenario.sequenced()) == (before, RELEASED)
    assert scenario.uids() == {key.replace("-", "-n"): uid for key, uid in uids.items()}
    labels = (each["metadata"]["labels"] for each in scenario.widgets().values())
    assert not any(f"{OUR_PREFIX}index" in each for each in labels)


@pytest.mark.usefixtures("kubectl")
def test_a_move_in_mid_rollout_outlasts_the_server_and_opens_no_gate(scenario):
    counted, keys = web(GATE, pacing={"maxConcurrent": 20}), [f"web-n{n}" for n in range(1, 21)]
    stop_at_the_gate(scenario, counted, 20)
    before, changes = objects(scenario), scenario.watch(provider.WIDGET)

    scenario.compose(scenario.step(by_item(counted, 20)))
    scenario.wait("the move", lambda: by_key(each for _, each in list(changes)).keys() & set(keys))
    scenario.function.kill()
    # Crossplane finishes the applies of this reconcile, and then waits for the server.
    time.sleep(3)
    assert 0 < len(scenario.widgets().keys() & set(keys)) < len(keys)
    scenario.function.start()
    wait_for_keys(scenario, keys)
    assert (objects(scenario), scenario.reason()) == (before, "AwaitingApproval")
    assert scenario.running("v2") == {"web-n1"}

    overrule(scenario)
    scenario.finish()
    assert (scenario.running("v2"), objects(scenario).keys()) == (set(keys), before.keys())


@pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
def test_a_newcomer_under_the_vacated_key_never_touches_the_moved_object(scenario):
    def composing(**images):
        resources = [{"name": key, "resource": widget(image=it)} for key, it in images.items()]
        return {"resources": resources}

    scenario.start(composing(a="first"))
    scenario.finish()
    ((uid, first),) = objects(scenario).items()
    entry = {"moved": [{"from": "a", "to": "b"}]}
    scenario.recompose(scenario.step(composing(a="second", b="first") | entry))
    wait_for_keys(scenario, "ab")
    assert scenario.settings("image") == {"a": "second", "b": "first"}
    assert (scenario.uids()["b"], objects(scenario)[uid]) == (uid, first)

    before = objects(scenario)
    scenario.recompose(scenario.step(composing(a="first")))
    scenario.settle()
    assert (objects(scenario), scenario.reason()) == (before, "AwaitingApproval")
    # A reconcile that is under way would hold it, and so bring it back.
    with scenario.paused():
        scenario.api.delete(scenario.widgets()["a"])
    scenario.wait("the move back", lambda: scenario.uids() == {"a": uid})
