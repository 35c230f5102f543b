"""Scenarios as Crossplane 1 has them: a cluster-scoped XR, perhaps with a claim."""

from http import HTTPStatus

from harness.api import ApiError, ref
from harness.manifests import FIXTURES, Object, condition, read
from harness.scenario import Scenario

AWAITED = "Awaited"


def definitions() -> list[Object]:
    """The legacy twins of the Widget and the Scenario."""
    crd, xrd = read(FIXTURES / "widget-crd.yaml", FIXTURES / "scenario-xrd.yaml")
    crd["spec"]["scope"] = "Cluster"
    xrd["apiVersion"] = "apiextensions.crossplane.io/v1"
    xrd["metadata"]["name"] = "xscenarios.e2e.example.org"
    del xrd["spec"]["scope"]
    xrd["spec"]["claimNames"] = xrd["spec"]["names"]
    xrd["spec"]["names"] = {"kind": "XScenario", "plural": "xscenarios"}
    return [crd, xrd]


class LegacyScenario(Scenario):
    XR_KIND = "XScenario"
    USAGE = ("apiextensions.crossplane.io/v1beta1", "Usage")
    CONFIG = ("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig")
    ROLE = ("rbac.authorization.k8s.io/v1", "ClusterRole")

    def fitted(self, step_input: Object) -> Object:
        has_usages = "enableDeletionSequencing" in step_input
        return step_input | ({"usageVersion": "v1"} if has_usages else {})

    def _spec(self, machinery: Object) -> Object:
        return machinery

    def _poke(self) -> None:
        # Conditions have no observedGeneration here. The reconcile that overwrites the first mark
        # may have begun earlier, but the next one can't have.
        for _ in range(2):
            self.wait("a Synced condition", self._mark_synced)
            self.wait("a reconcile", lambda: condition(self.live(), "Synced")["reason"] != AWAITED)

    def _mark_synced(self) -> bool:
        """Changes only the reason, which also causes a reconcile."""
        xr = self.live()
        if not (synced := condition(xr, "Synced")):
            return False
        synced["reason"] = AWAITED
        unless_changed = {"resourceVersion": xr["metadata"]["resourceVersion"]}
        try:
            self.api.patch(xr, {"metadata": unless_changed, "status": xr["status"]}, "/status")
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            return False
        return True


class ClaimedScenario(LegacyScenario):
    """Creations, edits and the deletion go through a claim."""

    @property
    def claim(self) -> Object:
        return ref("e2e.example.org/v1", "Scenario", self.name, self.name)

    def create(self, **spec: object) -> None:
        bound = {name: self.xr[name] for name in ["apiVersion", "kind"]} | {"name": self.name}
        chosen = {"compositionRef": {"name": self.name}, "resourceRef": bound}
        self.api.apply(self.claim | {"spec": chosen | spec})
        self.wait("the claim's XR", self.live)

    def edit(self, **spec: object) -> None:
        self.api.patch(self.claim, {"spec": spec})
        self.wait(
            "the edit to reach the XR",
            lambda: all(self.live()["spec"].get(name) == spec[name] for name in spec),
        )

    def delete(self) -> None:
        self.api.delete(self.claim)
