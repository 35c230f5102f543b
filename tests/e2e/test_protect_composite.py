"""Crossplane refuses to delete an XR whose Composition protects it."""

from http import HTTPStatus

import pytest
from harness.api import ApiError
from harness.cluster_scoped import in_each_scope
from harness.features import Feature
from harness.manifests import composition, is_true
from harness.pacing import IMAGE
from harness.provider import widget

PROTECTED = {"protectComposite": "${xr.spec.image == 'production'}"}
IN_USE = "crossplane.io/in-use"


def is_protected(scenario, xr):
    return IN_USE in scenario.api.get(xr)["metadata"].get("labels", {})


@in_each_scope
def test_the_xr_can_be_deleted_only_once_the_setting_is_off(scenario):
    scenario.start(PROTECTED, image="production")
    scenario.wait("the protection", lambda: is_protected(scenario, scenario.xr))
    with pytest.raises(ApiError, match="protectComposite") as refusal:
        scenario.api.delete(scenario.xr)
    assert refusal.value.status == HTTPStatus.CONFLICT

    scenario.edit(image="test")
    scenario.wait("the Usage to go", lambda: not is_protected(scenario, scenario.xr))
    scenario.outlast(3)
    assert "deletionTimestamp" not in scenario.live()["metadata"], "no deletion is replayed"
    scenario.api.delete(scenario.xr)
    scenario.wait("the XR to go", lambda: not scenario.api.get(scenario.xr))


@pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
def test_a_parent_holds_a_protected_child_and_goes_on(scenario):
    name = f"{scenario.name}-inner"
    scenario.api.apply(composition(name, scenario.xr, [scenario.step(PROTECTED)]))
    spec = {"crossplane": {"compositionRef": {"name": name}}, "image": "production"}
    body = {"apiVersion": scenario.xr["apiVersion"], "kind": scenario.xr["kind"], "spec": spec}
    app = {"name": "app", "resource": widget(image=IMAGE)}
    scenario.start({"resources": [app, {"name": "child", "resource": body}]}, image="v1")
    scenario.finish()
    child = scenario.resources()["child"]
    scenario.wait("the protection", lambda: is_protected(scenario, child))
    scenario.settle()

    scenario.recompose(scenario.step({"resources": [app]}))
    scenario.change(image="v2")
    assert (is_true(scenario.live(), "Synced"), scenario.settings("image")) == (True, {"app": "v2"})
    assert "child would be deleted, which protectComposite" in scenario.sequenced()[1]

    with scenario.paused():
        scenario.api.patch(child, {"spec": {"image": "test"}})
    scenario.wait("the child to go", lambda: not scenario.api.get(child))
