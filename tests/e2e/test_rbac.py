"""What docs/operations.md says of RBAC, under the roles of Crossplane's own Helm chart."""

import pytest
from harness import rbac
from harness.api import ApiError, ref
from harness.features import Feature
from harness.fleet import Fleet
from harness.manifests import FIXTURES, is_true, read, switchable
from harness.provider import widget

READ = ["get", "list", "watch"]
COMPOSE = [*READ, "create", "update", "patch", "delete"]
FINALIZER = "e2e.example.org/slow"


@pytest.fixture(scope="module", autouse=True)
def chart_roles(needs, crossplane, tmp_path_factory):
    needs("helm")
    with rbac.enforced(crossplane, tmp_path_factory.mktemp("rbac")):
        rbac.declare_provider(crossplane.api, *read(FIXTURES / "widget-crd.yaml"))
        rbac.wait_for_grant(crossplane.api, "e2e.example.org", "scenarios")
        yield


def test_the_kinds_that_need_no_grant(api, scenario):
    usage_group = scenario.usage_kind["apiVersion"].partition("/")[0]
    granted = [
        (usage_group, "usages"),
        ("apiextensions.crossplane.io", "environmentconfigs"),
        ("apiextensions.k8s.io", "customresourcedefinitions"),
        ("apps", "deployments"),
        *(("e2e.example.org", plural) for plural in ["widgets", "scenarios"]),
        *(("", plural) for plural in ["configmaps", "secrets", "services", "serviceaccounts"]),
    ]
    asked = [(verb, *kind) for kind in granted for verb in COMPOSE]
    assert [each for each in asked if not rbac.may(api, *each)] == []
    assert not rbac.may(api, "get", "apps", "statefulsets")


@pytest.mark.claimed_if_legacy
def test_usages_look_ups_templates_and_removals_need_no_grant(api, scenario):
    site, lookup = scenario.findable(ref("v1", "ConfigMap"), "site")
    api.apply(site | {"data": {"region": "north"}})
    template = ref("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig", scenario.name)
    api.apply(template | {"data": {"spec": {"forProvider": {"size": "small"}}}})
    bodies = {
        "network": widget(region="${lookups.site.data.region}"),
        "db": widget(),
        "app": scenario.config_kind,
    }
    scenario.start(
        {
            "lookups": [lookup | {"name": "site"}],
            "resources": [switchable(*each) for each in bodies.items()],
            "templates": {"apply": [{"match": ["db"], "names": [scenario.name]}]},
            "rules": [
                {"sequence": ["network", "db"]},
                {"sequence": ["db", "app"], "createOnly": True},
            ],
            "enableDeletionSequencing": True,
            "orderRemovals": True,
        }
    )
    scenario.finish()
    assert scenario.resources().keys() == {*bodies, "db-network-usage"}
    assert scenario.settings("region") == {"network": "north"}
    assert scenario.settings("size") == {"db": "small"}
    scenario.wait("the Usage", lambda: is_true(scenario.resources()["db-network-usage"], "Ready"))
    widgets = scenario.widgets()
    with pytest.raises(ApiError, match="in-use"):
        api.delete(widgets["network"])

    api.patch(widgets["db"], {"metadata": {"finalizers": [FINALIZER]}})
    scenario.change(without=list(bodies))
    scenario.wait("db to terminate", lambda: FINALIZER in scenario.sequenced()[1])
    assert "deletionTimestamp" not in scenario.widgets()["network"]["metadata"]
    api.patch(widgets["db"], {"metadata": {"finalizers": None}})
    scenario.wait("both to go", lambda: scenario.deleted() == ["db", "network"])
    assert scenario.resources() == {}


@pytest.mark.crossplane_has(Feature.OPERATIONS)
@pytest.mark.parametrize("fixture", ["tenant-xrd.yaml", "legacy-xrd.yaml"], ids=["xrs", "claims"])
def test_a_fleet_needs_no_grant(api, scenario, fixture):
    (xrd,) = read(FIXTURES / fixture)
    api.define(xrd)
    members = xrd["spec"].get("claimNames", xrd["spec"]["names"])
    rbac.wait_for_grant(api, "e2e.example.org", members["plural"])
    fleet = Fleet(scenario, xrd["spec"]["names"]["kind"])
    try:
        fleet.publish("v1")
        for name in ["a", "b"]:
            fleet.add(ref("e2e.example.org/v1", members["kind"], name, scenario.name))
        fleet.schedule()
        fleet.wait_until("v1", "Released", total=2, updated=2)
        fleet.publish("v2")
        fleet.wait_until("v2", "Released", updated=2)
        assert fleet.on("v2") == ["a", "b"]
    finally:
        fleet.stop()


def test_an_event_names_a_composed_kind_that_lacks_its_grant(api, scenario):
    def is_reported():
        return any(f'cannot patch resource "{plural}"' in each for each in scenario.warnings())

    role, plural = scenario.role_kind, f"{scenario.role_kind['kind'].lower()}s"
    scenario.start(
        {"resources": [{"name": "role", "resource": role | {"metadata": {"name": scenario.name}}}]}
    )
    scenario.wait("the refusal", is_reported)
    assert scenario.all(role) == []

    rbac.grant(api, "rbac.authorization.k8s.io", plural, COMPOSE)
    scenario.wait("the role", lambda: scenario.all(role))
    scenario.finish()
    assert scenario.resources().keys() == {"role"}


def test_a_look_up_that_lacks_its_grant_stalls_only_its_xr(api, crossplane, scenario):
    bystander = type(scenario)(crossplane, "bystander", scenario.function)
    lookup = {"name": "home", "apiVersion": "v1", "kind": "Namespace", "matchName": scenario.name}
    resources = [
        {"name": "reader", "resource": widget(home="${lookups.home.metadata.name}")},
        {"name": "other", "resource": widget()},
    ]
    scenario.start({"lookups": [lookup], "resources": resources})
    scenario.wait("the call that asks", scenario.function.calls_answered)
    bystander.start({"resources": resources[1:]})
    bystander.finish()
    bystander.pause()
    # Crossplane waits two minutes for its cache to fill, and leaves no trace meanwhile.
    assert scenario.widgets() == {}
    assert not any("Namespace" in each for each in [scenario.failure(), *scenario.warnings()])

    rbac.grant(api, "", "namespaces", READ)
    scenario.settle()
    assert scenario.settings("home") == {"reader": scenario.name}
