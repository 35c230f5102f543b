"""An XR that relied on the old defaults gains our marks, and nothing else."""

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import OUR_PREFIX, condition
from harness.needs import PRE_LEDGER_RELEASE
from harness.pacing import IMAGE
from harness.provider import deployment, widget
from harness.upgrade import from_release, needs_release

pytestmark = [
    needs_release(PRE_LEDGER_RELEASE),
    pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES),
]

CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
JOB_POD = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a"}]}
BODIES = {
    "data": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": CLAIM_SPEC},
    "secret": {"apiVersion": "v1", "kind": "Secret", "stringData": {"pin": "12345"}},
    "db": widget(image=IMAGE),
    "migrate": {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": JOB_POD}}},
    "app": deployment(IMAGE),
    "service": {"apiVersion": "v1", "kind": "Service", "spec": {"ports": [{"port": 80}]}},
    "dns": widget(target="${observed.resources.app.resource.metadata.name}"),
}
COMPOSING = {
    "resources": [{"name": key, "resource": body} for key, body in BODIES.items()],
    "readiness": {"checks": [{"match": ["data"], "expression": "true"}]},
}
ORDERING = {"rules": [{"sequence": ["data", "secret", "db", "migrate", "app", "service"]}]}
SIZED = {"inline": {"t": {"spec": {"forProvider": {"size": 1}}}}}
TEMPLATED = {"templates": SIZED | {"apply": [{"match": ["dns"], "names": ["t"]}]}}


def without_marks(scenario):
    """A new annotation raises a Deployment's generation, and restarts nothing."""

    def stripped(each):
        metadata = each["metadata"]
        own = [metadata.get(name, {}).items() for name in ["labels", "annotations"]]
        own = [{key: value for key, value in it if not key.startswith(OUR_PREFIX)} for it in own]
        return each | {"metadata": [metadata["uid"], own], "status": None}

    return {key: stripped(each) for key, each in scenario.resources().items()}


@pytest.mark.parametrize("steps", ["one", "two"])
def test_an_xr_at_rest_starts_no_rollout_and_is_ordered_from_then_on(crossplane, steps):
    with from_release(crossplane, PRE_LEDGER_RELEASE, f"defaults-{steps}") as upgrade:
        scenario = upgrade.scenario
        if steps == "one":
            scenario.compose(scenario.step(COMPOSING | ORDERING | TEMPLATED))
        else:
            scenario.compose(scenario.step(COMPOSING), scenario.later_step(ORDERING | TEMPLATED))
        scenario.create(image="v1")
        scenario.finish()
        before = without_marks(scenario)

        upgrade.switch_and_settle()
        assert without_marks(scenario) == before
        marks = [each["metadata"]["annotations"] for each in scenario.resources().values()]
        assert all(f"{OUR_PREFIX}revision" in each for each in marks)
        assert not any(f"{OUR_PREFIX}record" in each for each in marks)
        assert condition(scenario.live(), "Sequenced")["reason"] == "Released"

        scenario.make_ready("app")
        scenario.change(image="v2")
        images = [provider.image_of(scenario.resources()[key]) for key in ["db", "app"]]
        assert images == ["v2", "v1"]
