"""A later step of this function respects what an earlier one withholds or holds."""

from harness.manifests import INPUT, composition, condition, content, step, write
from harness.processes import run
from harness.provider import widget

LATER = {"conditionPrefix": "Later"}


def test_a_later_step_appends_nothing_to_a_held_member(scenario):
    template = widget(image="${xr.spec.image}", args=["--serve"])
    group = {"name": "web", "replicas": 2, "template": template, "pacing": {"maxConcurrent": 1}}
    templates = {
        "inline": {"logging": {"spec": {"forProvider": {"args": ["--log"]}}}},
        "apply": [{"match": ["web-.*"], "names": ["logging"]}],
        "lists": [{"path": "spec.forProvider.args", "strategy": "append"}],
    }
    scenario.compose(
        scenario.step({"groups": [group]}), scenario.later_step(LATER | {"templates": templates})
    )
    scenario.create(image="v1")
    scenario.finish()
    merged = {key: ["--log", "--serve"] for key in ["web-1", "web-2"]}
    assert scenario.settings("args") == merged
    before = scenario.widgets()["web-2"]

    # A list that grew would never let the XR come to rest.
    scenario.edit(image="v2")
    scenario.reconcile()
    assert scenario.settings("args") == merged
    scenario.settle()
    assert scenario.settings("image") == {"web-1": "v2", "web-2": "v1"}
    assert content(scenario.widgets()["web-2"]) == content(before)

    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(merged, "v2")
    assert scenario.settings("args") == merged


def test_validate_warns_of_another_function_after_pacing(tmp_path):
    group = {"name": "web", "template": widget(), "pacing": {"maxConcurrent": 1}}
    paced, other = step("function-rollout", INPUT | {"groups": [group]}), step("patches", {})

    def validate(*steps):
        xr = {"apiVersion": "example.org/v1", "kind": "Shop"}
        path = write(tmp_path / "composition.yaml", composition("shop", xr, list(steps)))
        return run("function-rollout", "validate", path)

    assert "warning" not in validate(other, paced)
    assert 'warning: step "patches"' in validate(paced, other)


def test_a_later_step_waits_for_members_that_an_earlier_one_withholds(scenario):
    first = {
        "resources": [{"name": key, "resource": widget()} for key in ["network", "web-1", "web-2"]],
        "rules": [{"sequence": ["network", "web-.*"]}],
    }
    second = {
        "resources": [{"name": "lb", "resource": widget()}],
        "groups": [{"name": "web", "members": ["web-.*"]}],
        "rules": [{"sequence": ["group/web", "lb"]}],
    }
    scenario.compose(scenario.step(first), scenario.later_step(LATER | second))
    scenario.create()
    scenario.settle()
    assert scenario.widgets().keys() == {"network"}
    later = condition(scenario.live(), "LaterSequenced")
    assert later["status"] == "False"
    assert "lb" in later["message"]

    scenario.make_ready("network")
    scenario.make_ready("web-1")
    assert scenario.widgets().keys() == {"network", "web-1", "web-2"}

    scenario.make_ready("web-2")
    assert "lb" in scenario.widgets()
