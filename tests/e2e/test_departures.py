"""Old members of a paced group stay for their replacements, with nothing set."""

import pytest
from harness import provider
from harness.features import Feature
from harness.provider import deployment, widget


def for_each(template, name="web", **options):
    group = {"name": name, "forEach": "${xr.spec.items}", "key": "web-${item}"}
    return {"groups": [group | {"template": template, "pacing": {"maxConcurrent": 1}}]} | options


def test_a_member_that_is_ready_by_a_check_stays_until_its_replacement_is(scenario):
    check = {"match": ["group/web"], "expression": "object.spec.forProvider.image == 'up'"}
    template = widget(image="${item in xr.spec.without ? 'down' : 'up'}")
    scenario.start(for_each(template, readiness={"checks": [check]}), items=["a"], without=["b"])
    scenario.settle()
    scenario.change(items=["b"])
    assert scenario.widgets().keys() == {"web-a", "web-b"}
    scenario.edit(without=[])
    scenario.finish(image="up")
    assert scenario.widgets().keys() == {"web-b"}


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_so_does_one_that_is_scaling_up(scenario):
    scenario.start(for_each(deployment("v1")), items=["a"])
    scenario.finish()
    scenario.api.set_status(
        scenario.resources()["web-a"], {"readyReplicas": 1, "availableReplicas": 1}
    )
    scenario.change(items=["b"])
    assert scenario.uids().keys() == {"web-a", "web-b"}
    scenario.make_ready("web-b")
    assert scenario.uids().keys() == {"web-b"}


def test_renaming_the_group_and_the_step_meanwhile_releases_no_old_member(scenario):
    scenario.start(for_each(widget()), items=["a", "b", "c"])
    scenario.finish()
    scenario.change(items=["x", "y", "z"])
    scenario.recompose(scenario.step(for_each(widget(), name="servers", conditionPrefix="New")))
    scenario.settle()
    assert scenario.widgets().keys() == {"web-a", "web-b", "web-c", "web-x"}
    provider.make_ready(scenario.api, scenario.widgets()["web-x"])
    scenario.settle()
    assert scenario.deleted() == ["web-c"]
