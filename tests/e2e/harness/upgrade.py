"""A scenario that starts under an older release, and goes on under this one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness.crossplane import Crossplane
from harness.functions import Rollout
from harness.manifests import OUR_PREFIX, Object, content
from harness.needs import PROGRAM_VARIABLES, program
from harness.scenario import Scenario


def needs_release(release: str) -> pytest.MarkDecorator:
    reason = f"{PROGRAM_VARIABLES[release]} does not name an older binary"
    return pytest.mark.skipif(not program(release), reason=reason)


@dataclass
class Upgrade:
    scenario: Scenario
    crossplane: Crossplane
    newer: Rollout

    def switch(self) -> None:
        """Crossplane calls the newer server from its next call on."""
        self.crossplane.register(self.scenario.name, self.newer)

    def switch_and_settle(self) -> None:
        def is_called() -> int:
            self.scenario.reconcile()
            return self.newer.calls_answered()

        self.switch()
        self.scenario.wait("a call", is_called)
        self.scenario.function.kill()
        self.scenario.settle()


@contextmanager
def from_release(crossplane: Crossplane, release: str, name: str) -> Iterator[Upgrade]:
    certificates = crossplane.server_certificates
    with Rollout(certificates, release) as older, Rollout(certificates) as newer:
        scenario = Scenario(crossplane, name, older)
        try:
            yield Upgrade(scenario, crossplane, newer)
        finally:
            scenario.pause()


def snapshot(scenario: Scenario) -> dict[str, Object]:
    """By key, each object with its name, UID, generation, spec, revision and pins."""
    pins = f"{OUR_PREFIX}template.pins"
    return {
        key: content(each) | {"pins": each["metadata"]["annotations"].get(pins)}
        for key, each in scenario.resources().items()
    }
