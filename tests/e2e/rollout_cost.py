"""Measures a rollout of 300 members with a cap of 30, under Crossplane's default circuit breaker.

It runs only when it is named:

FUNCTION_ROLLOUT=target/image/function-rollout tests/e2e/run -s rollout_cost.py
"""

import time

import pytest
from harness import provider
from harness.crossplane import Crossplane
from harness.features import Feature
from harness.manifests import condition
from harness.pacing import web
from harness.scenario import Scenario
from reconcile_cost import totals

MEMBERS, CAP = 300, 30
PLAIN_RECONCILES = 10
PATIENCE_SECONDS = 600
SECONDS_TO_REST, BREAKER_COOLDOWN_SECONDS = 20, 300


def provide_at_once(scenario: Scenario, image: str) -> None:
    """Answers each new generation as the watch brings it, until the XR is released."""
    changes, answered, read = scenario.watch(provider.WIDGET), set(), 0
    images, end = {}, time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < end:
        for _, widget in changes[read:]:
            read += 1
            name, generation = widget["metadata"]["name"], widget["metadata"]["generation"]
            images[name] = provider.image_of(widget)
            is_answered = condition(widget, "Ready").get("observedGeneration") == generation
            if not is_answered and (name, generation) not in answered:
                answered.add((name, generation))
                provider.make_ready(scenario.api, widget, image=images[name])
        if list(images.values()).count(image) == MEMBERS and scenario.reason() == "Released":
            return
        time.sleep(0.05)
    raise TimeoutError(f"{image} was not released")


@pytest.mark.crossplane_has(Feature.CIRCUIT_BREAKER)
def test_a_rollout(scenario: Scenario, crossplane: Crossplane) -> None:
    with crossplane.default_circuit_breaker():
        scenario.start(web([], pacing={"maxConcurrent": CAP}), replicas=MEMBERS, image="v1")
        provide_at_once(scenario, "v1")
        # Creating the members has opened the breaker. The XR is polled until that closes.
        time.sleep(SECONDS_TO_REST)
        before = totals(crossplane, [scenario.function])
        time.sleep(BREAKER_COOLDOWN_SECONDS - SECONDS_TO_REST)
        after = totals(crossplane, [scenario.function])
        plain = PLAIN_RECONCILES * (after[1] - before[1]) / (after[0] - before[0])

        changes = scenario.watch(provider.WIDGET)
        before, start = totals(crossplane, [scenario.function]), time.monotonic()
        scenario.edit(image="v2")
        provide_at_once(scenario, "v2")
        seconds, after = time.monotonic() - start, totals(crossplane, [scenario.function])
        is_throttled = condition(scenario.live(), "Responsive").get("status") == "False"
    count, reconciling, calls, _ = (end - start for start, end in zip(before, after, strict=True))
    # The provider makes one write to each member.
    writes = sum(kind == "MODIFIED" for kind, _ in changes) - MEMBERS
    print(
        f"\n{seconds:.1f} s, {seconds / plain:.1f} times ten plain reconciles ({plain:.1f} s): "
        f"{reconciling:.1f} s in {count:.0f} reconciles, of which {calls:.1f} s in calls; "
        f"{writes} writes to members; throttled: {is_throttled}"
    )
