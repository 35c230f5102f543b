"""Ordered and paced removals, with finalizers that take time, under Crossplane's core."""

import time

import pytest
from harness import provider
from harness.api import ref
from harness.features import Feature
from harness.manifests import FIXTURES, OUR_PREFIX, by_key, read, switchable
from harness.provider import widget

FINALIZER = "e2e.example.org/slow"
EVERYTHING = ["network", "subnet", "vm-1", "vm-2"]


def three_levels(scenario, **options):
    """Each level is of another kind, so that each needs a look-up of its own."""
    bodies = [scenario.config_kind, scenario.role_kind, widget(), widget()]
    return {
        "orderRemovals": True,
        "resources": [switchable(*each) for each in zip(EVERYTHING, bodies, strict=True)],
        "rules": [{"sequence": ["network", "subnet", "vm-.*"]}],
        "statusField": "rollout",
    } | options


def existing(scenario):
    """Whether or not the XR still refers to them."""
    kinds = [scenario.config_kind, scenario.role_kind, provider.WIDGET]
    return by_key(each for kind in kinds for each in scenario.all(kind))


def terminating(scenario):
    found = existing(scenario).items()
    return sorted(key for key, each in found if "deletionTimestamp" in each["metadata"])


def start_slow_to_delete(scenario, step_input, **spec):
    scenario.start(step_input, **spec)
    scenario.finish()
    for each in existing(scenario).values():
        scenario.api.patch(each, {"metadata": {"finalizers": [FINALIZER]}})
    scenario.settle()


def release(scenario, *keys):
    for key in keys:
        scenario.api.patch(existing(scenario)[key], {"metadata": {"finalizers": None}})


def assert_waves(scenario, *waves):
    for wave in waves:
        for done, key in enumerate(wave):
            scenario.settle()
            assert terminating(scenario) == wave[done:]
            release(scenario, key)
    scenario.settle()
    assert terminating(scenario) == []
    # Crossplane answers look-ups from a cache, which may still have the last object.
    scenario.wait("the end", lambda: scenario.sequenced() == ("Released", "nothing waits"))


@pytest.mark.claimed_if_legacy
def test_three_levels_leave_in_order(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    scenario.change(without=EVERYTHING)
    name = existing(scenario)["vm-1"]["metadata"]["name"]
    message = (
        f"keeping network, subnet for vm-1 (Widget.e2e.example.org {name}), "
        f"which is terminating with the finalizers [{FINALIZER}]"
    )
    assert scenario.sequenced() == ("Waiting", message)
    assert scenario.live()["status"]["rollout"]["removing"] == EVERYTHING
    assert scenario.is_ready()
    assert_waves(scenario, ["vm-1", "vm-2"], ["subnet"], ["network"])
    assert existing(scenario) == {}


def test_the_next_level_goes_without_anyone_touching_the_xr(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    scenario.change(without=EVERYTHING)
    release(scenario, "vm-1", "vm-2")
    scenario.wait("the subnet's deletion", lambda: terminating(scenario) == ["subnet"])


def test_the_order_outlives_its_rule_and_its_entries(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    scenario.recompose(scenario.step({"orderRemovals": True}))
    assert_waves(scenario, ["vm-1", "vm-2"], ["subnet"], ["network"])


def test_resources_that_leave_in_separate_changes_keep_the_order(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    scenario.change(without=["vm-1", "vm-2"])
    scenario.change(without=EVERYTHING)
    assert_waves(scenario, ["vm-1", "vm-2"], ["subnet"], ["network"])


def test_another_steps_resources_are_ordered_too(scenario):
    ordering = three_levels(scenario, conditionPrefix="Later")
    composing = {"resources": ordering.pop("resources")}
    scenario.compose(scenario.step(composing), scenario.later_step(ordering))
    scenario.create(without=[])
    scenario.finish()
    scenario.api.patch(existing(scenario)["vm-1"], {"metadata": {"finalizers": [FINALIZER]}})
    scenario.change(without=EVERYTHING)
    assert sorted(existing(scenario)) == ["network", "subnet", "vm-1"]
    assert_waves(scenario, ["vm-1"])
    assert existing(scenario) == {}


def test_a_paced_group_shrinks_within_its_cap(scenario):
    web = {"name": "web", "replicas": "${xr.spec.replicas}", "template": widget()}
    paced = {"orderRemovals": True, "groups": [web | {"pacing": {"maxConcurrent": 2}}]}
    start_slow_to_delete(scenario, paced, replicas=5)
    scenario.change(replicas=1)
    for going, gone in [([4, 5], 5), ([3, 4], 3), ([2, 4], 4)]:
        assert terminating(scenario) == [f"web-{index}" for index in going]
        release(scenario, f"web-{gone}")
        scenario.settle()
    assert_waves(scenario, ["web-2"])
    assert sorted(existing(scenario)) == ["web-1"]


@pytest.mark.parametrize("has_usages", [False, True], ids=["plain", "usages"])
@pytest.mark.claimed_if_legacy
def test_a_replaced_dependency_stays_until_its_user_has_moved(scenario, has_usages):
    config = {"name": "config", "namePattern": "config-${xr.spec.image}"}
    step_input = {
        "orderRemovals": True,
        "orderUpdates": True,
        "enableDeletionSequencing": has_usages,
        "groups": [config | {"template": scenario.config_kind}],
        "resources": [{"name": "app", "resource": widget(config="${xr.spec.image}")}],
        "rules": [{"sequence": ["group/config", "app"]}],
    }
    scenario.start(step_input, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    assert scenario.settings("config") == {"app": "v2"}
    provider.make_failed(scenario.api, scenario.widgets()["app"])
    scenario.settle()
    assert "keeping config-v1 for app, which has failed" in scenario.sequenced()[1]
    assert sorted(existing(scenario)) == ["app", "config-v1", "config-v2"]

    scenario.finish()
    assert sorted(existing(scenario)) == ["app", "config-v2"]


def test_an_undo_keeps_what_is_held_and_recreates_what_went(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    before = scenario.uids()
    scenario.change(without=EVERYTHING)
    scenario.change(without=[])
    assert sorted(scenario.resources()) == ["network", "subnet"]
    assert "not creating vm-1 yet, because of the old vm-1" in scenario.sequenced()[1]

    release(scenario, "vm-1", "vm-2")
    scenario.finish()
    after = scenario.uids()
    assert [key for key in EVERYTHING if after[key] == before[key]] == ["network", "subnet"]


def test_killing_the_function_in_the_middle_loses_no_order(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    scenario.change(without=EVERYTHING)
    scenario.function.kill()
    release(scenario, "vm-1")
    # Crossplane's call blocks meanwhile, and leaves no trace to wait for.
    time.sleep(2)
    assert terminating(scenario) == ["vm-2"]

    scenario.function.start()
    assert_waves(scenario, ["vm-2"], ["subnet"], ["network"])


def test_a_copy_of_our_labels_holds_nothing_and_remove_now_skips_the_order(scenario):
    start_slow_to_delete(scenario, three_levels(scenario), without=[])
    metadata = existing(scenario)["vm-1"]["metadata"]
    copy = scenario.ref(provider.WIDGET, f"{scenario.name}-copy") | {"spec": {"forProvider": {}}}
    copy["metadata"] |= {name: metadata[name] for name in ["labels", "finalizers"]}
    copy["metadata"]["annotations"] = {"crossplane.io/composition-resource-name": "vm-copy"}
    scenario.api.delete(scenario.api.apply(copy))
    scenario.change(without=EVERYTHING)
    release(scenario, "vm-1", "vm-2")
    scenario.settle()
    assert terminating(scenario) == ["subnet", "vm-copy"]

    now = {"metadata": {"annotations": {f"{OUR_PREFIX}remove-now": "true"}}}
    scenario.api.patch(existing(scenario)["network"], now)
    scenario.settle()
    assert terminating(scenario) == ["network", "subnet", "vm-copy"]


def cluster_scoped_xr(scenario):
    (xrd,) = read(FIXTURES / "scenario-xrd.yaml")
    xrd["metadata"]["name"] = "platforms.removals.example.org"
    names = {"kind": "Platform", "plural": "platforms"}
    xrd["spec"] |= {"group": "removals.example.org", "scope": "Cluster", "names": names}
    scenario.api.define(xrd)
    return ref("removals.example.org/v1", "Platform", scenario.name)


@pytest.mark.parametrize(("kind", "create_only"), [("Gadget", False), ("Gizmo", True)])
@pytest.mark.crossplane_has(Feature.COMPOSED_CRDS)
def test_a_crd_goes_only_once_its_kind_is_looked_up_no_more(scenario, kind, create_only):
    """A look-up of a kind whose CRD has gone blocks Crossplane."""
    plural, schema = f"{kind.lower()}s", {"openAPIV3Schema": {"type": "object"}}
    crd = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.e2e.example.org")
    crd["spec"] = {
        "group": "e2e.example.org",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    bodies = {
        "crd": crd,
        "config": ref("v1", "ConfigMap", "config", scenario.name),
        "custom": ref("e2e.example.org/v1", kind, "custom", scenario.name),
    }
    step_input = {
        "allowRemoval": ["crd"],
        "resources": [switchable(*each) for each in bodies.items()],
        "readiness": {"checks": [{"match": ["custom"], "expression": "true"}]},
        "rules": [
            {"sequence": ["crd", "custom"], "createOnly": create_only},
            {"sequence": ["config", "custom"]},
        ],
    }
    scenario.xr = cluster_scoped_xr(scenario)
    scenario.start(step_input)
    scenario.wait("the XR to be ready", scenario.is_ready)
    scenario.reconcile()

    scenario.edit(without=["crd", "custom"])
    scenario.wait("the CRD to go", lambda: not scenario.api.get(crd))
    scenario.reconcile()
    scenario.reconcile()
    assert scenario.sequenced() == ("Released", "nothing waits")
