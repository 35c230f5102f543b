"""A change waits for its window, and then goes with nobody's help."""

import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from harness import provider
from harness.features import Feature
from harness.manifests import switchable
from harness.pacing import IMAGE, overrule
from harness.tokens import WAIVER

RESOURCES = [switchable(key, provider.widget(image=IMAGE)) for key in ["app", "old"]]
KOLKATA = timezone(timedelta(hours=5, minutes=30))


def start(scenario, **sections):
    scenario.start({"resources": RESOURCES} | sections, image="v1", items=["00:00", "00:00"])
    scenario.finish()


# Elsewhere the next poll starts the change, and that may be a minute later.
@pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)
def test_a_change_goes_by_itself_when_its_window_opens(scenario):
    window = {"from": "${xr.spec.items[0]}", "to": "${xr.spec.items[1]}"}
    # Only the TTL that ends at the opening can cause a reconcile then.
    ttls = {"cacheTTL": "1h", "waitingTTL": "1h"}
    start(scenario, windows=[window | {"timeZone": "Asia/Kolkata"}], **ttls)
    opening = (datetime.now(KOLKATA) + timedelta(seconds=80)).replace(second=0, microsecond=0)
    span = [f"{each:%H:%M}" for each in [opening, opening + timedelta(hours=1)]]
    scenario.change(image="v2", without=["old"], items=span)
    reason, message = scenario.sequenced()
    assert (reason, scenario.settings("image")) == ("Suspended", {"app": "v1", "old": "v1"})
    assert f"the next opens at {opening.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" in message

    time.sleep(max(0, opening.timestamp() - time.time() - 2))
    assert (scenario.ever_ran("v2"), scenario.deleted()) == ([], [])
    scenario.wait("the change", lambda: scenario.settings("image") == {"app": "v2"})


def test_a_token_lets_one_change_past_a_freeze(kubectl, scenario):
    start(scenario, suspendWhen="true")
    scenario.change(image="v2")
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("Suspended", [])

    overrule(scenario, WAIVER)
    scenario.wait("the change", lambda: scenario.running("v2") == {"app", "old"})
    scenario.change(image="v3")
    assert (scenario.reason(), scenario.ever_ran("v3")) == ("Suspended", [])
