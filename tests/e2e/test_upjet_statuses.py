"""The real Upjet runtime reports what tests/fixtures/upjet-statuses.yaml says it does."""

import time
from contextlib import suppress

import pytest
import yaml
from harness.api import ref
from harness.cloud import CREATE, DELETE, UPDATE
from harness.manifests import read
from harness.needs import ROOT, UPJET_PROVIDER
from harness.processes import wait_for
from harness.scenario import PATIENCE_SECONDS
from harness.statuses import normalize
from harness.upjet import pool, provide

(STORIES,) = read(ROOT / "tests/fixtures/upjet-statuses.yaml")
# Long enough for the provider to write a status that the fixture lacks.
QUIET_SECONDS = 0.3
# The callback of an operation races with the reconciler, and the loser's status is never written.
# A change in the runtime shows in every attempt.
ATTEMPTS = 3


class Stage:
    """One Pool, and the events that the fixture names."""

    def __init__(self, api, upjet, namespace):
        self.api, self.upjet, self.cloud = api, upjet, upjet.cloud
        self.pool = pool(image="v1", engineVersion="15.5")
        self.pool["metadata"] = {"name": "pool", "namespace": namespace}
        self.changes = api.watch(self.pool)
        self.cloud.slow = {CREATE, UPDATE, DELETE}
        self.events = {
            "it is created": lambda: api.apply(self.pool),
            "it is deleted": lambda: api.delete(self.pool),
            "the spec changes": lambda: self.edit(image="v2"),
            "the spec is fixed": lambda: self.edit(image="v3"),
            "the spec is reverted": lambda: self.edit(image="v1"),
            "the spec gets a lower version": lambda: self.edit(engineVersion="15.4"),
            "the cloud finishes": lambda: self.cloud.end(self.operation()),
            "the cloud refuses": lambda: self.cloud.end(self.operation(), "no"),
            "the provider restarts": self.restart,
        }

    def edit(self, **fields):
        self.api.patch(self.pool, {"spec": {"forProvider": fields}})

    def operation(self):
        return wait_for("an operation", lambda: self.cloud.running().get("pool"), PATIENCE_SECONDS)

    def restart(self):
        operation = self.operation()
        self.upjet.restart()
        wait_for("the provider to ask again", lambda: operation.requests > 1, PATIENCE_SECONDS)

    def difference(self, story):
        """Plays the story up to its first step that differs from the fixture, and describes that."""
        if "after" in story and (found := self.difference(STORIES[story["after"]])):
            return found
        for step in story["steps"]:
            seen = self.play(step, story.get("field", "image"))
            if seen != step["statuses"]:
                printed = yaml.safe_dump(seen, default_flow_style=None, sort_keys=False, width=120)
                return f"when {step['when']}, it reported:\n{printed}"
        return None

    def play(self, step, field):
        start = len(self.changes)
        before = self.changes[-1][1] if start else {}

        def seen():
            return normalize(self.changes[start:], before, field)

        self.events[step["when"]]()
        with suppress(TimeoutError):
            wait_for("the statuses", lambda: len(seen()) >= len(step["statuses"]), PATIENCE_SECONDS)
        time.sleep(QUIET_SECONDS)
        return seen()


@pytest.mark.parametrize("name", STORIES)
def test_the_runtime_reports_what_the_fixture_says(needs, request, name):
    needs(UPJET_PROVIDER)
    api = request.getfixturevalue("api")
    for attempt in range(ATTEMPTS):
        namespace = f"upjet-{name}-{attempt}"
        api.apply(ref("v1", "Namespace", namespace))
        with provide(api, namespace) as upjet:
            difference = Stage(api, upjet, namespace).difference(STORIES[name])
        if not difference:
            break
        print(difference)
    assert not difference, difference
