"""Rollouts under the real Upjet runtime, judged by what happens in the cloud."""

import pytest
from harness.cloud import UPDATE
from harness.features import Feature
from harness.manifests import condition, is_true
from harness.needs import UPJET_PROVIDER
from harness.pacing import GATE, IMAGE, members, overrule, web
from harness.tokens import ACCEPTANCE
from harness.upjet import POOL, pool, provide

pytestmark = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)

CANARY = [{"count": 1}]
ONE_AT_A_TIME = {"maxConcurrent": 1}
# Short, so that a member which only the clock could settle gives up its slot within a test.
SETTLE_SECONDS = 1


class Pools:
    """A scenario whose group `web` is of Pools."""

    def __init__(self, scenario, upjet):
        self.scenario, self.upjet, self.cloud = scenario, upjet, upjet.cloud

    def start(self, step_input, replicas=2, image="v1"):
        step_input = {"settleTime": f"{SETTLE_SECONDS}s"} | step_input
        self.scenario.start(step_input, replicas=replicas, image=image)
        self.scenario.wait("the Pools", self.scenario.is_ready)
        self.wait_for("Released")
        self.scenario.settle()
        self.keys = {each["metadata"]["name"]: key for key, each in self.live().items()}

    def live(self):
        return self.scenario.resources()

    def specs(self, field="image"):
        return {key: each["spec"]["forProvider"].get(field) for key, each in self.live().items()}

    def actual(self, field="image"):
        return {self.keys[name]: each.get(field) for name, each in self.cloud.pools.items()}

    def asked_for(self, image):
        """The members for which the cloud has ever been asked for it."""
        asked = (each for each in self.cloud.history if each.changes.get("image") == image)
        return {self.keys[each.pool] for each in asked if each.method == UPDATE}

    def updating(self):
        return {self.keys[name]: each for name, each in self.cloud.running().items()}

    def update_of(self, key):
        self.scenario.wait(f"the cloud to update {key}", lambda: key in self.updating())
        return self.updating()[key]

    def finish(self, *keys):
        for key in keys:
            self.cloud.end(self.update_of(key))

    def wait_for(self, reason):
        # Crossplane can write an older condition over a newer one for a moment.
        def holds():
            if self.scenario.reason() == reason:
                self.scenario.reconcile()
                return self.scenario.reason() == reason
            return False

        self.scenario.wait(f"the reason {reason}", holds)

    def outlast(self):
        self.scenario.outlast(SETTLE_SECONDS)

    def assert_in_flight(self, *keys):
        """And nothing else, for longer than `settleTime`."""
        for key in keys:
            self.update_of(key)
        self.outlast()
        reason, message = self.scenario.sequenced()
        assert self.updating().keys() == set(keys), message
        assert reason != "Paused", message
        assert f"{len(keys)} in flight" in message


@pytest.fixture
def pools(needs, request):
    needs(UPJET_PROVIDER, "kubectl")
    scenario = request.getfixturevalue("scenario")
    with provide(scenario.api, scenario.name) as upjet:
        yield Pools(scenario, upjet)


def fail_the_canary(pools):
    """Returns the second attempt, which Upjet makes at once."""
    pools.start(web(CANARY, pool(image=IMAGE)))
    pools.scenario.edit(image="bad")
    first = pools.update_of("web-1")
    # Upjet loses the report of an operation that ends while its reconciler still writes the status.
    pools.scenario.settle()
    pools.cloud.end(first, "bad is not allowed")
    retry = pools.update_of("web-1")
    pools.scenario.wait("the retry to show", lambda: is_true(pools.live()["web-1"], "Synced"))
    pools.wait_for("Paused")
    return retry


def fail_the_canary_twice(pools):
    """Upjet then rests until its next poll."""
    pools.cloud.end(fail_the_canary(pools), "bad is not allowed")
    pools.scenario.wait("the refusal", lambda: not is_true(pools.live()["web-1"], "Synced"))
    pools.scenario.settle()


def test_the_cloud_never_has_more_updates_than_the_cap(pools):
    pools.start(web([], pool(image=IMAGE)), replicas=4)
    pools.scenario.edit(image="v2")
    pools.assert_in_flight("web-1", "web-2")
    pools.finish("web-2")
    pools.assert_in_flight("web-1", "web-3")
    pools.finish("web-1", "web-3", "web-4")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2, 3, 4), "v2")
    assert pools.cloud.most_updates_at_once == 2


def test_a_failed_canary_stays_failed_while_upjet_is_synced_during_its_retry(pools):
    fail_the_canary(pools)
    pools.outlast()
    assert (pools.scenario.reason(), pools.asked_for("bad")) == ("Paused", members(1))

    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2), "bad")


def finish_the_fix(pools):
    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2), "good")
    assert pools.asked_for("bad") == members(1)


def test_a_fix_is_in_flight_while_the_last_operation_has_still_failed(pools):
    fail_the_canary_twice(pools)
    pools.scenario.edit(image="good")
    pools.assert_in_flight("web-1")
    assert condition(pools.live()["web-1"], "LastAsyncOperation")["status"] == "False"
    finish_the_fix(pools)


@pytest.mark.parametrize("callback", ["written", "lost"])
def test_a_fix_is_in_flight_although_upjet_answers_it_with_the_old_error(pools, callback):
    fail_the_canary_twice(pools)
    # After a quick refusal, Upjet's reconciler races with its callback. These are the outcomes in
    # which the reconciler reports the error, and so gives it a generation.
    canary = pools.live()["web-1"]
    generation = canary["metadata"]["generation"]
    condition(canary, "Synced")["observedGeneration"] = generation
    if callback == "lost":
        succeeded = {"status": "True", "reason": "Success", "message": ""}
        condition(canary, "LastAsyncOperation").update(succeeded)
    pools.scenario.api.set_status(canary, canary["status"])
    pools.scenario.settle()

    changes = pools.scenario.watch(POOL)

    def repeats_the_error():
        reports = (condition(each, "Synced") for _, each in changes)
        errors = (each for each in reports if each["status"] == "False")
        return any(each.get("observedGeneration", 0) > generation for each in errors)

    pools.scenario.edit(image="good")
    pools.scenario.wait("the old error at the new generation", repeats_the_error)
    # The error stays for Upjet's backoff, which is a second here and grows to a minute.
    pools.upjet.process.stall()
    pools.assert_in_flight("web-1")
    pools.upjet.process.resume()
    finish_the_fix(pools)


def test_a_fix_is_in_flight_although_a_retry_of_the_old_value_fails_after_it(pools):
    retry = fail_the_canary(pools)
    pools.scenario.change(image="good")
    pools.cloud.end(retry, "bad is not allowed")
    pools.scenario.wait("the refusal", lambda: not is_true(pools.live()["web-1"], "Synced"))
    pools.outlast()
    reason, message = pools.scenario.sequenced()
    assert reason != "Paused", message

    # Upjet sends the fix at its next poll, or when an annotation changes.
    pools.scenario.api.annotate(pools.live()["web-1"], "poll", "now")
    finish_the_fix(pools)


def test_a_value_that_is_refused_at_once_reaches_only_the_canary(pools):
    pools.cloud.refused = {"bad"}
    pools.start(web(CANARY, pool(image=IMAGE)))
    pools.scenario.edit(image="bad")
    pools.wait_for("Paused")
    assert pools.specs() == {"web-1": "bad", "web-2": "v1"}
    pools.scenario.edit(image="good")
    finish_the_fix(pools)


def test_a_fix_that_is_refused_too_pauses_again(pools):
    fail_the_canary_twice(pools)
    pools.scenario.edit(image="worse")
    pools.assert_in_flight("web-1")
    pools.cloud.end(pools.update_of("web-1"), "worse is not allowed")
    pools.wait_for("Paused")
    assert pools.specs() == {"web-1": "worse", "web-2": "v1"}


def test_a_revert_of_a_refused_update_finishes_without_a_call_to_the_cloud(pools):
    fail_the_canary_twice(pools)
    pools.scenario.edit(image="v1")
    pools.wait_for("Released")
    assert pools.specs() == pools.actual() == dict.fromkeys(members(1, 2), "v1")
    assert pools.asked_for("v1") == set()


def test_a_rollback_is_in_flight_until_the_cloud_has_finished_it(pools):
    pools.start(web(GATE, pool(image=IMAGE)))
    pools.scenario.edit(image="v2")
    pools.finish("web-1")
    pools.wait_for("AwaitingApproval")

    pools.scenario.edit(image="v1")
    pools.assert_in_flight("web-1")
    pools.finish("web-1")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2), "v1")
    assert pools.asked_for("v2") == members(1)


def test_a_rollback_in_mid_update_keeps_to_the_cap(pools):
    # A member that is reverted in mid-update gives no sign, so only `settleTime` keeps its slot.
    longer_than_the_update = {"settleTime": "40s"}
    pools.start(web([], pool(image=IMAGE), ONE_AT_A_TIME) | longer_than_the_update, replicas=3)
    pools.scenario.edit(image="v2")
    pools.finish("web-1")
    pools.update_of("web-2")

    # web-2 still reports v1 and is Synced, but the cloud is taking it to v2.
    pools.scenario.edit(image="v1")
    pools.outlast()
    assert pools.updating().keys() == members(2), pools.scenario.sequenced()
    pools.cloud.slow.clear()
    pools.finish("web-2")
    everywhere = dict.fromkeys(members(1, 2, 3), "v1")
    pools.scenario.wait("the rollback", lambda: pools.actual() == everywhere)
    pools.wait_for("Released")
    assert (pools.cloud.most_updates_at_once, pools.asked_for("v2")) == (1, members(1, 2))


def test_a_second_change_keeps_the_slot_of_a_member_that_is_still_on_the_first(pools):
    pools.start(web([], pool(image=IMAGE), ONE_AT_A_TIME))
    pools.scenario.edit(image="v2")
    pools.update_of("web-1")
    pools.scenario.change(image="v3")
    pools.finish("web-1")
    pools.scenario.wait("the second update", lambda: pools.asked_for("v3"))
    pools.assert_in_flight("web-1")
    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2), "v3")


def test_a_restart_of_the_provider_frees_no_slot(pools):
    pools.start(web([], pool(image=IMAGE), ONE_AT_A_TIME))
    pools.scenario.edit(image="v2")
    update = pools.update_of("web-1")
    pools.upjet.restart()
    pools.scenario.wait("the provider to ask again", lambda: update.requests > 1)
    pools.assert_in_flight("web-1")
    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.actual() == dict.fromkeys(members(1, 2), "v2")


def test_a_normalized_field_is_done_only_when_its_report_has_changed(pools):
    pools.start(web([], pool(version=IMAGE), ONE_AT_A_TIME), image="1.30")
    assert pools.live()["web-1"]["status"]["atProvider"]["version"] == "1.30.5-gke.1"
    pools.scenario.edit(image="1.31")
    pools.assert_in_flight("web-1")
    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.actual("version") == dict.fromkeys(members(1, 2), "1.31.5-gke.1")


def test_a_suppressed_difference_stops_at_the_deadline_with_a_token(pools):
    pacing = ONE_AT_A_TIME | {"deadline": "10s"}
    pools.start(web([], pool(engineVersion=IMAGE), pacing), image="15.5")
    reports = pools.scenario.watch(pools.scenario.xr)
    pools.scenario.edit(image="15.4")
    pools.wait_for("Paused")
    assert pools.specs("engineVersion") == {"web-1": "15.4", "web-2": "15.5"}
    assert any("engineVersion" in condition(xr, "Sequenced")["message"] for _, xr in reports)

    overrule(pools.scenario, ACCEPTANCE)
    pools.scenario.wait("the next", lambda: pools.specs("engineVersion")["web-2"] == "15.4")
    assert pools.actual("engine_version") == dict.fromkeys(members(1, 2), "15.5")


def test_a_field_that_forces_replacement_fails_one_member_until_it_is_reverted(pools):
    pools.start(web([], pool(zone=IMAGE), ONE_AT_A_TIME), image="a")
    pools.scenario.edit(image="b")
    pools.wait_for("Paused")
    assert "requires replacing" in str(pools.live()["web-1"]["status"]["conditions"])
    assert pools.specs("zone") == {"web-1": "b", "web-2": "a"}

    pools.scenario.edit(image="a")
    pools.wait_for("Released")
    assert pools.specs("zone") == pools.actual("zone") == dict.fromkeys(members(1, 2), "a")
    assert len(pools.cloud.history) == 2, "only the creations"


def test_a_hold_keeps_a_late_initialized_field_and_a_resolved_reference(pools):
    labels = {"role": "parent"}
    parent = {"name": "parent", "resource": pool() | {"metadata": {"labels": labels}}}
    template = pool(image=IMAGE, parentSelector={"matchLabels": labels})
    rules = [{"sequence": ["parent", "web-.*"]}]
    pools.start(web([], template, ONE_AT_A_TIME) | {"resources": [parent], "rules": rules})
    before = pools.live()
    spec = before["web-2"]["spec"]["forProvider"]
    name = before["parent"]["metadata"]["name"]
    assert (spec["diskType"], spec["parent"], spec["parentRef"]["name"]) == ("standard", name, name)

    pools.scenario.edit(image="v2")
    pools.assert_in_flight("web-1")
    assert (
        pools.live()["web-2"]["metadata"]["generation"] == before["web-2"]["metadata"]["generation"]
    )
    pools.finish("web-1", "web-2")
    pools.wait_for("Released")
    assert pools.live()["web-2"]["spec"]["forProvider"] == spec | {"image": "v2"}
    updates = [each.changes for each in pools.cloud.history if each.method == UPDATE]
    assert updates == [{"image": "v2"}] * 2
