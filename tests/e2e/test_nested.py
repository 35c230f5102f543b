"""A paced group of XRs, which have resources and rollouts of their own."""

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.functions import Rollout
from harness.manifests import INPUT, composition, condition, is_true, step
from harness.pacing import GATE, IMAGE, members, overrule, web
from harness.provider import deployment, image_of
from harness.tokens import APPROVAL, commands
from harness.tokens import kubectl as run_kubectl

pytestmark = [
    pytest.mark.crossplane_has(Feature.NAMESPACED_XRS),
    pytest.mark.usefixtures("kubectl"),
]


def nested(scenario, *steps):
    """The template of an XR with that pipeline."""
    name = f"{scenario.name}-inner"
    scenario.api.apply(composition(name, scenario.xr, list(steps)))
    spec = {"crossplane": {"compositionRef": {"name": name}}, "image": IMAGE, "replicas": 2}
    return {"apiVersion": scenario.xr["apiVersion"], "kind": scenario.xr["kind"], "spec": spec}


def provide_until(scenario, kind, what, holds):
    """Reports success for the resources inside the members."""

    def provide():
        for each in scenario.all(kind):
            provider.make_ready(scenario.api, each)
        return holds()

    scenario.wait(what, provide)
    scenario.settle()


def test_a_member_whose_deployment_scales_up_waits_for_the_approval(scenario):
    app = deployment(IMAGE)
    del app["spec"]["replicas"]
    template = nested(scenario, scenario.step({"resources": [{"name": "app", "resource": app}]}))
    scenario.start(web(GATE, template) | {"settleTime": "1s"}, replicas=3, image="v1")
    provide_until(
        scenario, app, "v1", lambda: scenario.is_ready() and scenario.reason() == "Released"
    )
    scenario.edit(image="v2")
    provide_until(scenario, app, "the gate", lambda: scenario.reason() == "AwaitingApproval")

    last = scenario.resources()["web-3"]
    (inside,) = (
        each
        for each in scenario.all(app)
        if each["metadata"]["ownerReferences"][0]["uid"] == last["metadata"]["uid"]
    )
    scaled = scenario.api.patch(inside, {"spec": {"replicas": 5}})
    scenario.api.set_status(scaled, {"observedGeneration": scaled["metadata"]["generation"]})
    scenario.wait("web-3 to be unready", lambda: not is_true(scenario.api.get(last), "Ready"))
    scenario.outlast(1)
    assert (scenario.reason(), scenario.running("v2")) == ("AwaitingApproval", members(1))

    overrule(scenario)
    provide_until(scenario, app, "v2", lambda: scenario.reason() == "Released")
    assert scenario.running("v2") == members(1, 2, 3)


@pytest.fixture
def two_servers(crossplane, scenario):
    """By the name of its function. Stalling them in turn lets exactly one reconcile through."""
    certificates = crossplane.server_certificates
    with Rollout(certificates) as first, Rollout(certificates) as second:
        servers = {f"{scenario.name}-first": first, f"{scenario.name}-second": second}
        for name, server in servers.items():
            crossplane.register(name, server)
        yield servers
        for each in scenario.all(ref(scenario.xr["apiVersion"], scenario.xr["kind"])):
            scenario.api.annotate(each, "crossplane.io/paused", "true")


def test_a_member_that_was_reconciling_when_its_change_landed_keeps_its_slot(scenario, two_servers):
    (paces, first), (idles, second) = two_servers.items()
    template = nested(
        scenario, step(paces, INPUT | web(GATE)), step(idles, INPUT | {"conditionPrefix": "Later"})
    )
    settle_seconds = 8
    outer = web([], template, {"maxConcurrent": 1}) | {"settleTime": f"{settle_seconds}s"}
    scenario.start(outer, replicas=2, image="v1")
    provide_until(
        scenario,
        provider.WIDGET,
        "v1",
        lambda: scenario.is_ready() and scenario.reason() == "Released",
    )
    member = scenario.resources()["web-1"]

    def sequenced():
        return condition(scenario.api.get(member), "Sequenced")

    second.stall()
    calls = first.calls_answered()
    scenario.api.patch(member, {"spec": {"poke": 1}})
    scenario.wait("its reconcile to begin", lambda: first.calls_answered() > calls)
    first.stall()
    scenario.edit(image="v2")
    scenario.wait("the change to land", lambda: image_of(scenario.api.get(member)) == "v2")
    second.resume()
    generation = scenario.api.get(member)["metadata"]["generation"]
    scenario.wait(
        "its report",
        lambda: condition(scenario.api.get(member), "Synced")["observedGeneration"] == generation,
    )
    assert sequenced()["reason"] == "Released", "Crossplane stamps a result that is about v1"
    scenario.reconcile()
    first.resume()
    assert scenario.running("v2") == members(1)

    provide_until(
        scenario, provider.WIDGET, "its gate", lambda: sequenced()["reason"] == "AwaitingApproval"
    )
    scenario.outlast(settle_seconds)
    assert scenario.running("v2") == members(1)

    run_kubectl(scenario.api, *commands(sequenced()["message"], APPROVAL))
    provide_until(scenario, provider.WIDGET, "web-2", lambda: len(scenario.running("v2")) == 2)
