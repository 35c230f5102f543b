"""A held resource loses nothing, after a restore or when another manager has taken its fields."""

import pytest
from harness import provider
from harness.api import ref, ref_to
from harness.features import Feature
from harness.manifests import content
from harness.pacing import GATE, overrule
from harness.provider import widget
from harness.scenario import PAUSED


def web(options=None, **for_provider):
    template = widget(image="${xr.spec.image}", **for_provider)
    group = {"name": "web", "replicas": 3, "template": template, "pacing": {"maxConcurrent": 1}}
    return {"groups": [group | (options or {})]}


def hold_all_but_the_first(scenario, image):
    scenario.change(image=image)
    assert scenario.settings("image") == {"web-1": image, "web-2": "v1", "web-3": "v1"}


def test_a_restore_without_the_predecessor_holds_its_reader(scenario):
    reader = widget(network="${observed.resources.network.resource.status.atProvider.id}")
    resources = [{"name": "network", "resource": widget()}, {"name": "app", "resource": reader}]
    scenario.start({"resources": resources, "rules": [{"sequence": ["network", "app"]}]})
    scenario.finish(id="first")
    before = scenario.widgets()

    with scenario.paused():
        scenario.lose_managed_fields()
        scenario.api.delete(before["network"])
    scenario.settle()
    after = scenario.widgets()
    assert after["network"]["metadata"]["uid"] != before["network"]["metadata"]["uid"]
    assert content(after["app"]) == content(before["app"])
    assert scenario.sequenced()[0] == "Waiting"

    scenario.finish(id="second")
    assert scenario.settings("network") == {"app": "second"}
    assert scenario.deleted() == ["network"]


@pytest.mark.claimed_if_legacy
def test_a_restore_leaves_a_paused_rollout_paused(scenario):
    scenario.start(web({"errorBudget": {"allowedCount": 0}}), image="v1")
    scenario.finish()
    hold_all_but_the_first(scenario, "bad")
    provider.make_failed(scenario.api, scenario.widgets()["web-1"])
    scenario.settle()
    assert scenario.sequenced()[0] == "Paused"
    before = scenario.widgets()

    with scenario.paused():
        scenario.lose_managed_fields()
    scenario.settle()
    assert scenario.settings("image") == {"web-1": "bad", "web-2": "v1", "web-3": "v1"}
    for key, each in scenario.widgets().items():
        assert content(each) == content(before[key])
    assert scenario.sequenced()[0] == "Paused"

    scenario.change(image="good")
    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(before, "good")


def test_a_list_that_the_reference_resolver_has_taken_stays(scenario):
    backend = {"groupSelector": {"matchLabels": {"tier": "web"}}}
    scenario.start(web(backend=[backend]), image="v1")
    scenario.finish()
    hold_all_but_the_first(scenario, "v2")
    held = scenario.widgets()["web-3"]

    resolved = [backend | {"group": "groups/web", "groupRef": {"name": "web"}}]
    with scenario.paused():
        provider.resolve_references(scenario.api, held, backend=resolved)
    scenario.settle()
    assert scenario.settings("backend")["web-3"] == resolved

    # With its next difference the resolver lets go of the list.
    provider.resolve_references(scenario.api, held, network="networks/main")
    scenario.settle()
    assert scenario.widgets()["web-3"]["spec"]["forProvider"] == {
        "image": "v1",
        "backend": resolved,
        "network": "networks/main",
    }


def test_a_late_initialized_field_of_an_empty_map_survives_a_restore_and_a_hold(scenario):
    scenario.start(web(disk={}), image="v1")
    scenario.finish()
    initialized = {key: {"size": 20} for key in scenario.widgets()}
    for each in scenario.widgets().values():
        scenario.api.patch(each, {"spec": {"forProvider": {"disk": {"size": 20}}}})
    scenario.finish()

    with scenario.paused():
        scenario.lose_managed_fields()
    scenario.settle()
    assert scenario.settings("disk") == initialized

    hold_all_but_the_first(scenario, "v2")
    assert scenario.settings("disk") == initialized

    # A hold that took the field over would lose it only now, with the update.
    scenario.finish()
    assert scenario.settings("image") == dict.fromkeys(initialized, "v2")
    assert scenario.settings("disk") == initialized


def test_a_pause_that_the_template_sets_is_lifted_again(scenario):
    step_input = web() | {"settleTime": "1s"}
    annotations = {PAUSED: "${string('reconciling' in xr.spec.without)}"}
    step_input["groups"][0]["template"]["metadata"] = {"annotations": annotations}

    def provide_until_all_are(wanted):
        def provide():
            values = set()
            for each in scenario.widgets().values():
                values.add(value := each["metadata"]["annotations"][PAUSED])
                if value == "true":
                    provider.make_unsynced(scenario.api, each, "ReconcilePaused")
                else:
                    provider.make_ready(scenario.api, each)
            scenario.settle()
            return values == {wanted} and scenario.reason() == "Released"

        scenario.wait(f"every member to have {PAUSED}={wanted}", provide)

    scenario.start(step_input, image="v1")
    scenario.finish()
    scenario.edit(without=["reconciling"])
    provide_until_all_are("true")
    scenario.edit(without=[])
    provide_until_all_are("false")


def gated(template):
    group = {"name": "web", "replicas": 3, "template": template, "pacing": {"stages": GATE}}
    return {"groups": [group], "settleTime": "0s"}


@pytest.fixture
def default_class(api):
    ingress_class = ref("networking.k8s.io/v1", "IngressClass", "public")
    ingress_class["metadata"]["annotations"] = {
        "ingressclass.kubernetes.io/is-default-class": "true"
    }
    api.apply(ingress_class | {"spec": {"controller": "e2e.example.org/none"}})
    yield
    api.delete(ingress_class)


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
@pytest.mark.usefixtures("default_class")
@pytest.mark.parametrize("is_restored", [False, True])
def test_ingresses_that_were_only_held_keep_their_default_class(scenario, is_restored):
    spec = {
        "ingressClassName": "${xr.spec.image == 'v2' ? optional.of('internal') : optional.none()}",
        "defaultBackend": {"service": {"name": "web", "port": {"number": 80}}},
    }
    ingress = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "spec": spec}

    members = scenario.resources

    def classes():
        return [each["spec"].get("ingressClassName") for _, each in sorted(members().items())]

    scenario.start(gated(ingress), image="v1")
    scenario.finish()
    assert classes() == ["public"] * 3
    before = members()

    with scenario.paused():
        scenario.edit(image="v2")
        if is_restored:
            scenario.lose_managed_fields()
    scenario.settle()
    assert classes() == ["internal", "public", "public"]

    scenario.change(image="v1")
    scenario.finish()
    for key in ["web-2", "web-3"]:
        assert content(members()[key]) == content(before[key])


OLD = "xr.spec.image == 'v1'"


@pytest.mark.usefixtures("kubectl")
def test_a_dropped_field_goes_after_a_restore_in_mid_rollout(scenario):
    debug = f"${{{OLD} ? optional.of(true) : optional.none()}}"
    scenario.start(gated(widget(debug=debug, disk={"type": "ssd"})), image="v1")
    scenario.finish()
    scenario.api.patch(scenario.widgets()["web-3"], {"spec": {"forProvider": {"disk": {"gb": 9}}}})
    scenario.finish()
    scenario.change(image="v2")
    scenario.make_ready("web-1")

    with scenario.paused():
        scenario.lose_managed_fields()
    scenario.settle()
    assert scenario.settings("debug") == {"web-2": True, "web-3": True}

    overrule(scenario)
    scenario.finish()
    assert scenario.settings("debug") == {}
    assert scenario.settings("disk")["web-3"] == {"type": "ssd", "gb": 9}


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_an_update_right_after_a_restore_drops_an_item_and_keeps_a_sidecar(scenario):
    def containers(of):
        return of["spec"]["template"]["spec"]["containers"]

    template = provider.deployment("app")
    containers(template)[0] |= {
        "env": f"${{({OLD} ? ['A', 'B'] : ['A']).map(it, {{'name': it}})}}",
        "ports": f"${{({OLD} ? [80, 81] : [80]).map(it, {{'containerPort': it}})}}",
    }
    group = {"name": "web", "replicas": 2, "template": template, "pacing": {}}
    scenario.start({"groups": [group]}, image="v1")
    scenario.finish()
    sidecar = {"template": {"spec": {"containers": [{"name": "mesh", "image": "mesh"}]}}}
    for each in scenario.resources().values():
        scenario.api.apply(ref_to(each) | {"spec": sidecar}, manager="mesh")
    scenario.finish()

    with scenario.paused():
        scenario.edit(image="v2")
        scenario.lose_managed_fields()
    scenario.settle()
    scenario.finish()
    for each in scenario.resources().values():
        app, mesh = containers(each)
        assert app["env"] == [{"name": "A"}]
        assert app["ports"] == [{"containerPort": 80, "protocol": "TCP"}]
        assert mesh["name"] == "mesh"
