"""What is missing from the live state holds one resource, and never stops the whole XR."""

import pytest
from harness import provider
from harness.manifests import content
from harness.provider import WIDGET, widget

with_and_without_a_rule = pytest.mark.parametrize("is_ordered", [True, False], ids=["rule", "none"])


def app_after(key, predecessor, app, is_ordered):
    resources = [{"name": key, "resource": predecessor}, {"name": "app", "resource": app}]
    return {"resources": resources, "rules": [{"sequence": [key, "app"]}] if is_ordered else []}


@with_and_without_a_rule
def test_one_edit_adds_a_setting_and_reads_the_status_that_it_produces(scenario, is_ordered):
    scenario.start(app_after("db", widget(), widget(host="primary"), is_ordered))
    scenario.finish()
    before = scenario.widgets()["app"]

    reader = widget(host="${observed.resources.db.resource.status.atProvider.replicaHost}")
    scenario.recompose(scenario.step(app_after("db", widget(replica=True), reader, is_ordered)))
    scenario.settle()
    assert scenario.settings("replica") == {"db": True}
    scenario.make_ready("db")
    assert content(scenario.widgets()["app"]) == content(before)
    reason, message = scenario.sequenced()
    assert reason == "Waiting"
    assert "app" in message
    assert "replicaHost" in message

    provider.make_ready(scenario.api, scenario.widgets()["db"], replicaHost="replica")
    scenario.settle()
    assert scenario.settings("host") == {"app": "replica"}
    scenario.make_ready("app")
    assert scenario.sequenced()[0] == "Released"
    assert scenario.deleted() == []


@with_and_without_a_rule
def test_a_removed_config_map_key_is_repaired_while_its_reader_stays(scenario, is_ordered):
    config = scenario.config_kind | {"data": {"host": "db", "port": "5432"}}
    scenario.start(app_after("config", config, widget(), is_ordered))
    scenario.finish()
    reader = widget(host="${observed.resources.config.resource.data.host}")
    scenario.recompose(scenario.step(app_after("config", config, reader, is_ordered)))
    scenario.finish()
    before = scenario.resources()
    assert scenario.settings("host") == {"app": "db"}

    scenario.api.patch(before["config"], {"data": {"host": None}})
    scenario.settle()
    after = scenario.resources()
    assert after["config"]["data"] == config["data"]
    assert content(after["app"]) == content(before["app"])
    assert scenario.sequenced()[0] == "Released"


def test_a_new_reader_without_a_rule_is_withheld_until_the_field_is_reported(scenario):
    reader = widget(host="${observed.resources.db.resource.status.atProvider.address}")
    scenario.start(app_after("db", widget(), reader, is_ordered=False))
    scenario.settle()
    scenario.make_ready("db")
    assert scenario.widgets().keys() == {"db"}
    assert not scenario.is_ready()
    assert "address" in scenario.sequenced()[1]

    scenario.finish(address="10.0.0.1")
    assert scenario.settings("host") == {"app": "10.0.0.1"}


def test_a_predecessor_composes_the_template_that_its_successor_needs(scenario):
    baseline = widget(template={"spec": {"forProvider": {"size": "large"}}})
    baseline["metadata"] = {"name": "baseline"}
    source = WIDGET | scenario.scope(WIDGET) | {"fieldPath": "spec.forProvider.template"}
    templates = {"source": source, "apply": [{"match": ["app"], "names": ["baseline"]}]}
    scenario.start(
        app_after("baseline", baseline, widget(), is_ordered=True) | {"templates": templates}
    )
    scenario.settle()
    assert scenario.widgets().keys() == {"baseline"}
    assert scenario.sequenced()[0] == "Waiting"

    scenario.finish()
    created = next(each for _, key, each in scenario.history() if key == "app")
    assert created["spec"]["forProvider"] == {"size": "large"}
