"""The runs of a stage's checks."""

import re

from harness.api import ref
from harness.manifests import KEY, OUR_PREFIX, Object, read
from harness.needs import ROOT
from harness.scenario import Scenario
from harness.tokens import kubectl

EXAMPLE = ROOT / "examples/checks"


def of_example(name: str) -> Object:
    (composition,) = read(EXAMPLE / "composition.yaml")
    checks: list[Object] = composition["spec"]["pipeline"][0]["input"]["checks"]
    return next(each for each in checks if each["name"] == name)


def runs(scenario: Scenario, check: Object) -> list[Object]:
    """Those that are not being deleted."""
    kind = ref(check["resource"]["apiVersion"], check["resource"]["kind"])
    return [
        each
        for each in scenario.all(kind)
        if each["metadata"]["annotations"][KEY].startswith(f"{OUR_PREFIX}check.{check['name']}.")
        and "deletionTimestamp" not in each["metadata"]
    ]


def only_run(scenario: Scenario, check: Object, after: Object | None = None) -> Object:
    """Waits until there is just one, and it is of a later attempt than `after`."""
    found: list[Object] = []

    def is_there() -> bool:
        found[:] = runs(scenario, check)
        # A reconcile that is under way may create a deleted run again, which the next one drops.
        keys = [each["metadata"]["annotations"][KEY] for each in found]
        return len(keys) == 1 and keys[0] != (after and after["metadata"]["annotations"][KEY])

    scenario.wait(f"a run of {check['name']}", is_there)
    return found[0]


def wait_for_failure(scenario: Scenario, run: Object) -> str:
    """Returns the arguments of the `kubectl` that runs it again."""
    commands: list[str] = []

    def is_reported() -> list[str]:
        reason, message = scenario.sequenced()
        pattern = rf"has failed .* kubectl (delete \S+ {run['metadata']['name']}(?: -n \S+)?)"
        commands[:] = re.findall(pattern, message) if reason == "Paused" else []
        return commands

    scenario.wait("the check's failure", is_reported)
    return commands[0]


def retry(scenario: Scenario, check: Object, failed: Object) -> Object:
    kubectl(scenario.api, wait_for_failure(scenario, failed))
    return only_run(scenario, check, after=failed)
