"""Crossplane abandons the live object when a key gets another kind."""

from harness.manifests import condition, content
from harness.provider import widget


def db(resource):
    return {"resources": [{"name": "db", "resource": resource}]}


def test_a_protected_resource_may_not_change_its_kind(scenario):
    protected = {"preventRemoval": ["db"]}
    scenario.start(db(widget()) | protected)
    scenario.finish()
    before = scenario.resources()["db"]

    scenario.recompose(scenario.step(db(scenario.config_kind) | protected))
    scenario.reconcile()
    assert "preventRemoval" in scenario.failure()
    assert '"db"' in scenario.failure()
    assert content(scenario.resources()["db"]) == content(before)
    assert scenario.all(scenario.config_kind) == []

    scenario.recompose(scenario.step(db(widget()) | protected))
    scenario.settle()
    assert content(scenario.resources()["db"]) == content(before)


def test_any_other_changes_its_kind_with_a_warning(scenario):
    scenario.start(db(widget()))
    scenario.finish()
    changes = scenario.watch(scenario.xr)

    def warnings():
        # Only the reconcile that makes the change can see it, so the warning soon goes.
        conditions = [condition(xr, "Configured").get("message", "") for _, xr in list(changes)]
        return [each for each in [*conditions, *scenario.events()] if '"db"' in each]

    scenario.recompose(scenario.step(db(scenario.config_kind)))
    scenario.wait("a warning", warnings)
    assert "kind" in warnings()[0]
    scenario.settle()
    assert scenario.resources()["db"]["kind"] == scenario.config_kind["kind"]
