"""One XR under Crossplane, with a namespace and a function server of its own."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import provider
from harness.api import ref, ref_to
from harness.crossplane import Crossplane
from harness.features import Feature, has
from harness.functions import Rollout
from harness.manifests import (
    INPUT,
    KEY,
    LEDGER,
    Object,
    by_key,
    composition,
    condition,
    is_true,
    machinery,
    read,
    step,
)
from harness.processes import TIMEOUT_SECONDS, wait_for

PAUSED = "crossplane.io/paused"
PATIENCE_SECONDS = float(os.environ.get("E2E_TIMEOUT") or TIMEOUT_SECONDS)


class Scenario:
    XR_KIND = "Scenario"
    USAGE = ("protection.crossplane.io/v1beta1", "Usage")
    CONFIG = ("v1", "ConfigMap")
    ROLE = ("rbac.authorization.k8s.io/v1", "Role")

    def __init__(self, crossplane: Crossplane, name: str, function: Rollout) -> None:
        self.api, self.name, self.function = crossplane.api, name, function
        self.xr = self.ref(ref("e2e.example.org/v1", self.XR_KIND), name)
        self.usage_kind = ref(*self.USAGE)
        # Two kinds that this XR can compose, and that are ready once they exist.
        self.config_kind = {"apiVersion": self.CONFIG[0], "kind": self.CONFIG[1]}
        self.role_kind = {"apiVersion": self.ROLE[0], "kind": self.ROLE[1]}
        self.api.apply(ref("v1", "Namespace", name))
        self._changes = self.watch(provider.WIDGET)
        self._pokes = 0
        # By the XR's UID, the generation that Crossplane is known to have reported on.
        self._reported: dict[str, int] = {}
        crossplane.register(name, function)

    def scope(self, kind: Object) -> Object:
        """The scenario's `namespace`, if such objects have one."""
        return {"namespace": self.name} if self.api.is_namespaced(kind) else {}

    def ref(self, kind: Object, name: str = "") -> Object:
        return ref(kind["apiVersion"], kind["kind"], name, **self.scope(kind))

    def _is_own(self, live: Object) -> bool:
        """Of what is outside namespaces, only a name or an owner tells."""
        metadata = live["metadata"]
        names = [each["name"] for each in [metadata, *metadata.get("ownerReferences", [])]]
        return "namespace" in metadata or any(
            f"{name}-".startswith(f"{self.name}-") for name in names
        )

    def all(self, kind: Object) -> list[Object]:
        """The scenario's objects of a kind."""
        return list(filter(self._is_own, self.api.all(self.ref(kind))))

    def watch(self, kind: Object) -> list[tuple[str, Object]]:
        return self.api.watch(self.ref(kind), self._is_own)

    def findable(self, kind: Object, name: str) -> tuple[Object, Object]:
        """An object to create, and the fields of a look-up that finds it."""
        target, scope = self.ref(kind, name), self.scope(kind)
        lookup = {"apiVersion": kind["apiVersion"], "kind": kind["kind"], "matchName": name} | scope
        if scope and not has(Feature.NAMESPACED_LOOKUPS):
            lookup["matchLabels"] = target["metadata"]["labels"] = {"looked-up": "true"}
        return target, lookup

    def fitted(self, step_input: Object) -> Object:
        """The input as this kind of XR needs it."""
        return step_input

    def step(self, step_input: Object) -> Object:
        """A pipeline step that calls this scenario's server."""
        return step(self.name, INPUT | self.fitted(step_input))

    def later_step(self, step_input: Object) -> Object:
        """A second such step."""
        return self.step(step_input) | {"step": "later"}

    def compose(self, *steps: Object) -> None:
        self.api.apply(composition(self.name, self.xr, list(steps)))

    def recompose(self, *steps: Object) -> None:
        """Edits the Composition, and waits until the XR has moved to the new revision."""

        def revision() -> object:
            return machinery(self.live())["compositionRevisionRef"]

        before = revision()
        self.compose(*steps)
        self.wait("the new CompositionRevision", lambda: revision() != before)

    def _spec(self, machinery: Object) -> Object:
        """A spec with Crossplane's own fields in their place."""
        return {"crossplane": machinery}

    def create(self, **spec: object) -> None:
        chosen = self._spec({"compositionRef": {"name": self.name}})
        self.api.apply(self.xr | {"spec": chosen | spec})

    def start(self, step_input: Object, **spec: object) -> None:
        self.compose(self.step(step_input))
        self.create(**spec)

    def define_example(self, example: Path) -> None:
        """Makes the example's XR this scenario's."""
        xrd, xr = read(example / "xrd.yaml", example / "xr.yaml")
        schema = xrd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        schema["properties"]["spec"]["properties"]["poke"] = {"type": "integer"}
        self.api.define(xrd)
        for required in read(*example.glob("required-resources.yaml")):
            self.api.apply(required)

        xr["metadata"]["namespace"] = self.name
        self.xr = xr

    def start_example(self, example: Path, **spec: object) -> None:
        self.define_example(example)
        (composed,) = read(example / "composition.yaml")
        pipeline = composed["spec"]["pipeline"]
        self.compose(*(self.step(each["input"]) | {"step": each["step"]} for each in pipeline))
        self.create(**self.xr["spec"] | spec)

    def edit(self, **spec: object) -> None:
        self.api.patch(self.xr, {"spec": spec})

    def change(self, **spec: object) -> None:
        self.edit(**spec)
        self.settle()

    def delete(self) -> None:
        self.api.delete(self.xr)

    def live(self) -> Object:
        """The XR. In each reconcile Crossplane applies the conditions from its cache, so for a
        moment they can be older than some that it has reported. This waits that out."""

        def if_current() -> list[Object]:
            xr = self.api.get(self.xr)
            reported = self._reported.get(xr["metadata"]["uid"], 0) if xr else 0
            is_behind = reported and (
                condition(xr, "Synced").get("observedGeneration", reported) < reported
            )
            return [] if is_behind else [xr]

        return wait_for("the XR's conditions to catch up", if_current, PATIENCE_SECONDS)[0]

    def sequenced(self) -> tuple[str, str]:
        found = condition(self.live(), "Sequenced")
        return found["reason"], found["message"]

    def reason(self) -> str:
        """Of `Sequenced`, if the XR has that yet."""
        return str(condition(self.live(), "Sequenced").get("reason", ""))

    def failure(self) -> str:
        """Why the last reconcile failed, if it did."""
        return str(condition(self.live(), "Synced").get("message", ""))

    def is_ready(self) -> bool:
        return is_true(self.live(), "Ready")

    def _composed(self) -> dict[str, Object]:
        """The objects that the XR refers to."""
        found = (
            self.api.get(ref(each["apiVersion"], each["kind"], each["name"], self.name))
            for each in machinery(self.live()).get("resourceRefs", [])
        )
        return {each["metadata"]["annotations"][KEY]: each for each in found if each}

    def resources(self) -> dict[str, Object]:
        """The objects that the XR refers to, but for its ledger."""
        return by_key(self._composed().values())

    def ledger(self) -> Object:
        """Empty if the XR has none."""
        return self._composed().get(LEDGER, {})

    def running(self, image: str) -> set[str]:
        return {key for key, each in self.resources().items() if provider.image_of(each) == image}

    def widgets(self) -> dict[str, Object]:
        """The Widgets that exist, whether or not the XR refers to them."""
        return by_key(self.all(provider.WIDGET))

    def settings(self, field: str) -> dict[str, object]:
        """One field of `spec.forProvider`, of each Widget that has it."""
        specs = {key: each["spec"]["forProvider"] for key, each in self.widgets().items()}
        return {key: spec[field] for key, spec in specs.items() if field in spec}

    def wait(self, what: str, holds: Callable[[], object]) -> None:
        try:
            wait_for(what, holds, PATIENCE_SECONDS)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the XR's status is {self.live().get('status')}") from None

    def wait_for_schema(self, crd: Object, is_used: Callable[[], object]) -> None:
        # Crossplane may have cached the schemas before the API server published this one. It reads
        # them again when a CRD changes.
        def is_used_after_a_change() -> object:
            self.api.patch(crd, {"metadata": {"annotations": {"touched": str(time.time())}}})
            self.reconcile()
            return is_used()

        self.wait("the schema to be used", is_used_after_a_change)

    def reconcile(self) -> None:
        """Waits for a reconcile that began after this call, whether or not it succeeds."""
        # Crossplane reports the generation that the XR has when a reconcile ends, so the first
        # may have begun earlier.
        self._poke()
        self._poke()

    def _poke(self) -> None:
        """Causes a reconcile, and waits for a report."""
        self._pokes += 1
        poked = self.api.patch(self.xr, {"spec": {"poke": self._pokes}})["metadata"]
        generation = poked["generation"]
        self.wait(
            "a reconcile",
            lambda: condition(self.live(), "Synced").get("observedGeneration", 0) >= generation,
        )
        self._reported[poked["uid"]] = generation

    def settle(self, *, refused: bool = False) -> None:
        """Reconciles until nothing changes, so that what has not happened yet will not.

        With `refused`, the XR need not be Synced.
        """

        def is_at_rest() -> bool:
            before = self.versions()
            # The first may read a cache that lags.
            self._poke()
            self._poke()
            return (refused or is_true(self.live(), "Synced")) and self.versions() == before

        self.wait("the XR to come to rest", is_at_rest)

    def outlast(self, seconds: float, *, refused: bool = False) -> None:
        """Settles before and after that time, so that a clock which ran has had its effect."""
        self.settle(refused=refused)
        # The function counts in whole seconds.
        time.sleep(seconds + 1)
        self.settle(refused=refused)

    def pause(self) -> None:
        self.api.patch_if_present(self.xr, {"metadata": {"annotations": {PAUSED: "true"}}})

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pause()
        self.wait("the pause", lambda: "paused" in self.failure())
        yield
        self.api.patch(self.xr, {"metadata": {"annotations": {PAUSED: None}}})

    def lose_managed_fields(self) -> None:
        """What a restore from a backup does. Call it while the XR is paused."""
        for each in self._composed().values():
            restored = self.api.patch(each, {"metadata": {"managedFields": [{}]}})
            assert "managedFields" not in restored["metadata"]

    def restore(self) -> None:
        """Creates every composed object anew, with no status. Call it while the XR is paused."""
        kept = ["name", "generateName", "namespace", "labels", "annotations", "ownerReferences"]
        for each in self._composed().values():
            metadata = {name: value for name, value in each["metadata"].items() if name in kept}
            self.api.delete(each)
            self.api.create(ref_to(each), each | {"metadata": metadata})

    def make_ready(self, *keys: str) -> None:
        resources = self.resources()
        for key in keys:
            provider.make_ready(self.api, resources[key])
        self.settle()

    def finish(self, **at_provider: str) -> None:
        """Reports success for every resource, until the XR is Ready and nothing waits."""

        def is_finished() -> bool:
            for each in self.resources().values():
                provider.make_ready(self.api, each, **at_provider)
            self.settle()
            return self.is_ready() and condition(self.live(), "Sequenced").get("status") != "False"

        self.wait("the rollout to finish", is_finished)

    def versions(self) -> dict[str, str]:
        """Of the ledger too."""
        return {key: each["metadata"]["resourceVersion"] for key, each in self._composed().items()}

    def uids(self) -> dict[str, str]:
        """Of the resources that are not being deleted."""
        metadata = {key: each["metadata"] for key, each in self.resources().items()}
        return {
            key: each["uid"] for key, each in metadata.items() if "deletionTimestamp" not in each
        }

    def history(self) -> list[tuple[str, str, Object]]:
        """Every change to a Widget so far, in order: its type, the key and the object."""

        def has_caught_up() -> bool:
            last = {each["metadata"]["uid"]: (kind, each) for kind, each in list(self._changes)}
            return by_key(each for kind, each in last.values() if kind != "DELETED") == (
                self.widgets()
            )

        wait_for("the watch to catch up", has_caught_up)
        return [(kind, each["metadata"]["annotations"][KEY], each) for kind, each in self._changes]

    def ever_ran(self, image: str) -> list[str]:
        """The Widgets that have had it, in the order in which they got it."""
        had = (key for _, key, each in self.history() if provider.image_of(each) == image)
        return list(dict.fromkeys(had))

    def deleted(self) -> list[str]:
        return [key for kind, key, _ in self.history() if kind == "DELETED"]

    def _events(self) -> list[Object]:
        namespace = self.xr["metadata"].get("namespace", "default")
        recorded = self.api.all(ref("v1", "Event", namespace=namespace))
        name = self.xr["metadata"]["name"]
        return [each for each in recorded if each["involvedObject"]["name"] == name]

    def events(self) -> dict[str, int]:
        """How often each of the function's results has been recorded."""
        prefix = f'Pipeline step "{self.name}": '
        return {
            each["message"].removeprefix(prefix): each["count"]
            for each in self._events()
            if each["message"].startswith(prefix)
        }

    def warnings(self) -> list[str]:
        """The messages of the XR's Warning events."""
        return [each["message"] for each in self._events() if each["type"] == "Warning"]
