"""A Composition with many XRs, and the CronOperation that moves them."""

import json
from collections.abc import Callable

from harness.api import ref
from harness.manifests import INPUT, OUR_PREFIX, Object, composition, is_true, machinery, step
from harness.processes import wait_for
from harness.scenario import PATIENCE_SECONDS, PAUSED, Scenario
from harness.tokens import APPROVAL, commands, kubectl

OPERATIONS = "ops.crossplane.io/v1alpha1"
REVISIONS = ref("apiextensions.crossplane.io/v1", "CompositionRevision")
ENVIRONMENT_CONFIG = ("apiextensions.crossplane.io/v1beta1", "EnvironmentConfig")
MARK = f"{OUR_PREFIX}fleet.member"
BAD = "bad"
"""An XR fails on a revision of this version."""


class Fleet:
    def __init__(self, scenario: Scenario, kind: str) -> None:
        self.api, self.name, self._scenario = scenario.api, scenario.name, scenario
        self.kind = ref("e2e.example.org/v1", kind)
        self.cron = ref(OPERATIONS, "CronOperation", self.name)
        self.ledger = ref(*ENVIRONMENT_CONFIG, f"rollout-fleet-{self.name}")
        self.defaults: Object = {"settleTime": "1s"}
        """Settings of every schedule."""
        self.revisions: dict[str, str] = {}
        """Each version's CompositionRevision."""
        self._created: list[Object] = []

    def publish(self, version: str, **sections: object) -> None:
        """Edits the Composition. Besides any sections, it shows its version in the XR's status."""
        shown = "${xr.spec.missing}" if version == BAD else version
        steps = [self._scenario.step({"composite": {"status": {"version": shown}}} | sections)]
        self.api.apply(composition(self.name, self.kind, steps))

        def newest() -> Object | None:
            own = [each for each in self.api.all(REVISIONS) if self._is_own(each)]
            last = max(own, key=lambda each: int(each["spec"]["revision"]), default=None)
            return last if last and last["spec"]["pipeline"] == steps else None

        self.revisions[version] = wait_for("the revision", newest)["metadata"]["name"]

    def _is_own(self, revision: Object) -> bool:
        return bool(revision["metadata"]["labels"]["crossplane.io/composition-name"] == self.name)

    def add(self, member: Object, **fields: object) -> Object:
        """Creates an XR, or a claim, and waits until it is ready."""
        chosen: Object = {"compositionRef": {"name": self.name}} | fields
        is_legacy = "Legacy" in member["kind"]
        self.api.apply(member | {"spec": chosen if is_legacy else {"crossplane": chosen}})
        self._created.append(member)
        self.wait("the new member", lambda: is_true(self.api.get(member), "Ready"))
        return member

    def add_tenants(self, *names: str, namespace: str = "") -> None:
        namespace = namespace or self.name
        self.api.apply(ref("v1", "Namespace", namespace))
        for name in names:
            self.add(ref("e2e.example.org/v1", "Tenant", name, namespace))

    def enrol(self, **settings: object) -> None:
        """Schedules the Fleet while every XR is on v1."""
        self.schedule("Forbid", **settings)
        self.wait_until("v1", "Released", total=len(self._created))
        # An XR that has yet to report on its pin is unsettled, and would not be the canary.
        self.let_run()

    def schedule(self, concurrency: str = "Forbid", **settings: object) -> None:
        fleet = INPUT | {"kind": "Fleet", "composition": self.name} | self.defaults | settings
        template = {"spec": {"mode": "Pipeline", "pipeline": [step(self.name, fleet)]}}
        spec = {"schedule": "@every 1s", "concurrencyPolicy": concurrency}
        self.api.apply(self.cron | {"spec": spec | {"operationTemplate": template}})

    def stop(self) -> None:
        for each in [self.cron, *self._created]:
            self.api.patch_if_present(each, {"metadata": {"annotations": {PAUSED: "true"}}})

    def operations(self) -> list[Object]:
        """The oldest first."""
        every = self.api.all(ref(OPERATIONS, "Operation"))
        own = (each for each in every if each["metadata"]["name"].rpartition("-")[0] == self.name)
        return sorted(own, key=lambda each: str(each["metadata"]["name"]))

    def _succeeded(self) -> list[Object]:
        return [each for each in self.operations() if is_true(each, "Succeeded")]

    def output(self) -> Object:
        """Of the last Operation that has succeeded."""
        done = self._succeeded()
        return dict(done[-1]["status"]["pipeline"][0]["output"]) if done else {}

    def wait(self, what: str, holds: Callable[[], object]) -> None:
        try:
            wait_for(what, holds, PATIENCE_SECONDS)
        except TimeoutError as error:
            last = [each.get("status") for each in self.operations()[-2:]]
            raise TimeoutError(f"{error}; the last Operations have {json.dumps(last)}") from None

    def wait_until(self, version: str, state: str, **counts: int) -> None:
        wanted = {"revision": self.revisions[version], "state": state} | counts
        self.wait(f"the output {wanted}", lambda: wanted.items() <= self.output().items())

    def let_run(self, operations: int = 3) -> None:
        """Waits for more Operations, so that what has not happened yet will not."""
        before = {each["metadata"]["name"] for each in self.operations()}
        since: set[str] = set()

        def have_run() -> bool:
            since.update({each["metadata"]["name"] for each in self._succeeded()} - before)
            return len(since) >= operations

        self.wait("more Operations", have_run)

    def summary(self, version: str) -> str:
        revision = self.api.get(REVISIONS | {"metadata": {"name": self.revisions[version]}})
        return str(revision["metadata"].get("annotations", {}).get(f"{OUR_PREFIX}fleet", ""))

    def overrule(self, version: str, kind: str = APPROVAL) -> None:
        """Runs the command that the revision's annotation gives."""
        self.wait("the command", lambda: commands(self.summary(version), kind))
        (command,) = commands(self.summary(version), kind)
        kubectl(self.api, command)

    def members(self) -> dict[str, Object]:
        live = (self.api.get(each) for each in self._created)
        return {each["metadata"]["name"]: each for each in live if each}

    def on(self, version: str) -> list[str]:
        """The names of the members that are on a version's revision."""
        wanted = {"name": self.revisions[version]}
        members = self.members().items()
        return [
            name for name, it in members if machinery(it).get("compositionRevisionRef") == wanted
        ]
