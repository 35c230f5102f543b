"""A scenario whose XR is cluster-scoped, on Crossplane 2."""

import pytest

from harness.features import Feature
from harness.manifests import FIXTURES, Object, read
from harness.scenario import Scenario


def definition() -> Object:
    (xrd,) = read(FIXTURES / "scenario-xrd.yaml")
    xrd["metadata"]["name"] = "clusterscenarios.e2e.example.org"
    names = {"kind": "ClusterScenario", "plural": "clusterscenarios"}
    xrd["spec"] |= {"scope": "Cluster", "names": names}
    return xrd


class ClusterScenario(Scenario):
    XR_KIND = "ClusterScenario"
    CONFIG = ("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig")

    def fitted(self, step_input: Object) -> Object:
        placed = {"metadata": {"namespace": self.name}}
        groups = step_input.get("groups", [])
        groups = [each | {"template": each["template"] | placed} for each in groups]
        return step_input | {"groups": groups}


in_each_scope = pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(Scenario, id="usual"),
        pytest.param(
            ClusterScenario, id="cluster", marks=pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
        ),
    ],
    indirect=True,
)
"""On Crossplane 1 the usual XR is cluster-scoped already."""
