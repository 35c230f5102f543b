"""A paced group, and what its provider and its operator do in a rollout."""

from collections.abc import Callable

from harness import provider
from harness.manifests import Object, condition
from harness.processes import wait_for
from harness.scenario import PATIENCE_SECONDS, Scenario
from harness.tokens import APPROVAL, commands, kubectl

IMAGE = "${xr.spec.image}"
GATE = [{"count": 1, "approval": True}]
RELEASED = ("Released", "nothing waits")


def web(
    stages: list[Object],
    template: Object | None = None,
    pacing: Object | None = None,
    **options: object,
) -> Object:
    """An input with one group, which has a cap of two unless `pacing` gives another."""
    group = {
        "name": "web",
        "replicas": "${xr.spec.replicas}",
        "template": template or provider.widget(image=IMAGE),
        "pacing": {"maxConcurrent": 2, "stages": stages} | (pacing or {}),
    }
    return {"groups": [group | options]}


def members(*indexes: int) -> set[str]:
    return {f"web-{index}" for index in indexes}


def start_change(scenario: Scenario, step_input: Object, replicas: int) -> None:
    """Finishes v1, and asks for v2."""
    scenario.start(step_input, replicas=replicas, image="v1")
    scenario.finish()
    scenario.change(image="v2")


def stop_at_the_gate(scenario: Scenario, step_input: Object, replicas: int) -> None:
    """Leaves web-1 on v2, and the others waiting for an approval."""
    start_change(scenario, step_input, replicas)
    scenario.make_ready("web-1")
    assert (scenario.reason(), scenario.running("v2")) == ("AwaitingApproval", members(1))


def overrule(scenario: Scenario, kind: str = APPROVAL) -> None:
    """Runs the command in the condition's message."""
    # A reconcile from a cache that lags may report an earlier state for a moment.
    (command,) = wait_for(
        f"a command with a token of the kind {kind}",
        lambda: commands(scenario.sequenced()[1], kind),
        PATIENCE_SECONDS,
    )
    kubectl(scenario.api, command)


def provide_until(scenario: Scenario, what: str, holds: Callable[[], object]) -> None:
    """Reports on each new generation, and never pokes the XR, as in a real cluster."""

    def has_report(each: Object) -> bool:
        status = each.get("status", {})
        seen = status.get("observedGeneration", condition(each, "Ready").get("observedGeneration"))
        return bool(seen == each["metadata"]["generation"])

    def provide() -> object:
        for each in scenario.resources().values():
            if not has_report(each):
                provider.make_ready(scenario.api, each, image=provider.image_of(each))
        return holds()

    scenario.wait(what, provide)


def provide_until_released(scenario: Scenario, image: str, count: int) -> None:
    def is_released() -> bool:
        is_sent = len(scenario.running(image)) == count
        return is_sent and scenario.reason() == "Released" and scenario.is_ready()

    provide_until(scenario, f"{image} to be released", is_released)
