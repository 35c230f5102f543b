"""Data is kept until a person says otherwise, under Crossplane's core."""

import re
from pathlib import Path

import pytest
import yaml
from harness import provider
from harness.features import Feature
from harness.manifests import EXAMPLES, condition, content
from harness.pacing import RELEASED, overrule
from harness.provider import widget
from harness.tokens import REMOVAL, kubectl

pytestmark = pytest.mark.usefixtures("kubectl")
namespaced = pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)

SIZE = {"storage": "1Gi"}
VOLUME = {
    "apiVersion": "v1",
    "kind": "PersistentVolume",
    "spec": {"accessModes": ["ReadWriteOnce"], "capacity": SIZE, "hostPath": {"path": "/data"}},
}
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": SIZE}},
}


def example(name: str) -> Path:
    return next(path for path in EXAMPLES if path.name == name)


def with_data(scenario, key, *others, **options):
    """No controller binds it, so it is ready once it exists."""
    body = CLAIM if scenario.scope(scenario.xr) else VOLUME
    resources = [{"name": key, "resource": body}]
    return {
        "resources": resources + [{"name": other, "resource": widget()} for other in others],
        "readiness": {"checks": [{"match": [key], "expression": "true"}]},
    } | options


def contents(scenario):
    return {key: content(each) for key, each in scenario.resources().items()}


@namespaced
@pytest.mark.parametrize("is_prevented", [True, False], ids=["prevented", "unlisted"])
def test_the_shops_database_survives_a_rename(scenario, provider_crds, is_prevented):
    def steps(key):
        text = (example("shop") / "composition.yaml").read_text()
        text = text if is_prevented else text.replace("preventRemoval: [database]", "")
        pipeline = yaml.safe_load(re.sub(r"\bdatabase\b", key, text))["spec"]["pipeline"]
        return [scenario.step(each["input"]) | {"step": each["step"]} for each in pipeline]

    scenario.define_example(example("shop"))
    scenario.compose(*steps("database"))
    scenario.create(tier="db-g1-small", machineType="e2-small", servers=2)
    scenario.finish()
    before = contents(scenario)

    scenario.recompose(*steps("db"))
    scenario.settle()
    assert contents(scenario) == before
    reason, message = scenario.sequenced()
    assert (reason, "database would be deleted" in message) == ("AwaitingApproval", True)

    if is_prevented:
        kubectl(scenario.api, re.search(r"kubectl (annotate .*? --overwrite)", message)[1])
    else:
        overrule(scenario, REMOVAL)
    scenario.finish()
    assert scenario.resources().keys() == {"db", "web-1", "web-2"}


def test_nothing_leaves_beside_held_data_and_a_revert_changes_nothing(scenario):
    scenario.start(with_data(scenario, "data", "policy"))
    scenario.finish()
    before = contents(scenario)

    scenario.recompose(scenario.step(with_data(scenario, "renamed")))
    scenario.settle()
    assert (contents(scenario), scenario.reason()) == (before, "AwaitingApproval")
    scenario.recompose(scenario.step(with_data(scenario, "data", "policy")))
    scenario.settle()
    assert (contents(scenario), scenario.sequenced()) == (before, RELEASED)

    scenario.recompose(scenario.step(with_data(scenario, "renamed", allowRemoval=["data"])))
    scenario.wait("the removal", lambda: scenario.resources().keys() == {"renamed"})


def test_a_later_step_takes_the_data_over_without_a_token(scenario):
    scenario.compose(scenario.step(with_data(scenario, "data")), scenario.later_step({}))
    scenario.create()
    scenario.finish()
    before = contents(scenario)
    scenario.recompose(scenario.step({}), scenario.later_step(with_data(scenario, "data")))
    scenario.settle()
    assert (contents(scenario), scenario.sequenced()) == (before, RELEASED)


def test_a_failure_shows_in_a_condition_and_leaves_the_xr_ready(scenario):
    scenario.start({"resources": [{"name": "db", "resource": widget()}]})
    scenario.finish()
    provider.make_unsynced(scenario.api, scenario.widgets()["db"])
    scenario.settle()
    healthy = condition(scenario.live(), "ResourcesHealthy")
    assert (healthy["status"], scenario.is_ready()) == ("False", True)
    assert "db" in healthy["message"]
