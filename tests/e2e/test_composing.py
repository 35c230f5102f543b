"""Loops, look-ups and the XR's own fields, under Crossplane's core."""

import base64

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature, has
from harness.manifests import FIXTURES, composition, condition, read
from harness.provider import widget

IDS = "${groups.env.map(env, env.status.atProvider.id)}"


def environments(collection, **options):
    return {
        "groups": [{"name": "env", "forEach": collection, "template": widget(of="${item}")}],
        "resources": [{"name": "lb", "resource": widget(ids=IDS)}],
        "composite": {"status": {"rollout": {"ids": IDS}}},
    } | options


def report_ids(scenario):
    for key, each in scenario.widgets().items():
        provider.make_ready(scenario.api, each, id=key)
    scenario.settle()


def shown_ids(scenario):
    return scenario.live()["status"].get("rollout", {}).get("ids")


@pytest.mark.claimed_if_legacy
def test_removing_an_item_deletes_its_member_once_its_reader_has_moved(scenario):
    scenario.start(
        environments("${xr.spec.items}", orderRemovals=True), items=["dev", "qa", "prod"]
    )
    scenario.settle()
    assert shown_ids(scenario) is None
    report_ids(scenario)
    report_ids(scenario)
    assert shown_ids(scenario) == ["env-dev", "env-prod", "env-qa"]
    before = scenario.versions()

    scenario.change(items=["prod", "dev"])
    assert scenario.settings("ids") == {"lb": ["env-dev", "env-prod"]}
    assert scenario.deleted() == []
    provider.make_ready(scenario.api, scenario.widgets()["lb"], id="lb")
    scenario.settle()
    assert scenario.deleted() == ["env-qa"]
    assert all(scenario.versions()[key] == before[key] for key in ["env-dev", "env-prod"])


def test_a_deleted_member_never_shortens_a_list(scenario):
    scenario.start(environments("${xr.spec.items}"), items=["a", "b"])
    scenario.settle()
    report_ids(scenario)

    scenario.api.delete(scenario.widgets()["env-a"])
    scenario.settle()
    assert "status" not in scenario.widgets()["env-a"]
    assert scenario.widgets()["lb"]["metadata"]["generation"] == 1
    assert shown_ids(scenario) == ["env-a", "env-b"]


def test_members_from_a_look_up_outlast_its_object(scenario):
    site, lookup = scenario.findable(ref("v1", "ConfigMap"), "site")
    computed = {"namespace": "${xr.metadata.namespace}"} if scenario.scope(scenario.xr) else {}
    lookups = [lookup | {"name": "site"} | computed]
    scenario.start(environments("${lookups.site.data.envs.split(',')}", lookups=lookups))
    scenario.settle()
    assert scenario.widgets() == {}
    assert 'there is no ConfigMap "site"' in scenario.sequenced()[1]

    scenario.api.apply(site | {"data": {"envs": "a,b"}})
    scenario.settle()
    report_ids(scenario)
    before = scenario.versions()
    assert before.keys() == {"env-a", "env-b", "lb"}

    scenario.api.delete(site)
    scenario.settle()
    assert scenario.versions() == before
    scenario.api.apply(site | {"data": {"envs": "b"}})
    scenario.settle()
    assert (scenario.settings("ids"), scenario.deleted()) == ({"lb": ["env-b"]}, [])
    provider.make_ready(scenario.api, scenario.widgets()["lb"], id="lb")
    scenario.settle()
    assert scenario.deleted() == ["env-a"]


def test_a_name_in_a_namespace_is_found_or_its_reader_asks_for_labels(scenario):
    scenario.api.apply(ref("v1", "ConfigMap", "site", scenario.name))
    lookup = {"name": "site", "apiVersion": "v1", "kind": "ConfigMap", "matchName": "site"}
    resources = [
        {"name": "reader", "resource": widget(site="${lookups.site.metadata.name}")},
        {"name": "other", "resource": widget()},
    ]
    scenario.start({"lookups": [lookup | {"namespace": scenario.name}], "resources": resources})
    scenario.settle()
    if has(Feature.NAMESPACED_LOOKUPS):
        assert scenario.settings("site") == {"reader": "site"}
    else:
        assert scenario.widgets().keys() == {"other"}
        assert "add matchLabels" in scenario.sequenced()[1]


def test_a_rule_waits_for_a_looked_up_object_to_be_ready(scenario):
    db, lookup = scenario.findable(provider.WIDGET, "db")
    shared = scenario.api.apply(widget() | db)
    scenario.start(
        {
            "lookups": [lookup | {"name": "db"}],
            "resources": [{"name": "app", "resource": widget()}],
            "rules": [{"sequence": ["lookup/db", "app"]}],
        }
    )
    scenario.settle()
    assert scenario.resources() == {}
    provider.make_ready(scenario.api, shared)
    scenario.settle()
    assert scenario.resources().keys() == {"app"}


def test_a_claim_gets_conditions_and_connection_details(scenario):
    api, name = scenario.api, scenario.name
    api.define(*read(FIXTURES / "legacy-xrd.yaml"))
    source, lookup = scenario.findable(ref("v1", "Secret"), "source")
    api.apply(source | {"stringData": {"password": "hunter2"}})
    step_input = {
        "lookups": [lookup | {"name": "source"}],
        "conditionTarget": "CompositeAndClaim",
        "composite": {
            "conditions": [{"type": "Source", "when": "has(lookups.source)", "reason": "Found"}],
            "connectionDetails": {"url": "db://${base64.decode(lookups.source.data.password)}"},
        },
    }
    legacy = composition(name, ref("e2e.example.org/v1", "XLegacy"), [scenario.step(step_input)])
    legacy["spec"]["writeConnectionSecretsToNamespace"] = name
    api.apply(legacy)
    claim = ref("e2e.example.org/v1", "Legacy", name, name)
    chosen = {"compositionRef": {"name": name}, "writeConnectionSecretToRef": {"name": "out"}}
    api.apply(claim | {"spec": chosen})

    def url():
        published = api.get(ref("v1", "Secret", "out", name)).get("data", {})
        return base64.b64decode(published.get("url", ""))

    def reason():
        return condition(api.get(claim), "Source").get("reason")

    scenario.wait("the claim's Secret", lambda: url() == b"db://hunter2")
    scenario.wait("the condition", lambda: reason() == "Found")
    assert condition(api.get(claim), "Sequenced")["reason"] == "Released"

    api.delete(source)
    api.patch(claim, {"spec": {"poke": 1}})
    scenario.wait("the condition to turn", lambda: reason() == "NotFound")
    assert url() == b"db://hunter2"
    api.delete(claim)
