"""RolloutKinds through the real provider-http, against a stand-in for GCP."""

import time
from http import HTTPStatus

import pytest
from harness import gcp as stand_in
from harness.api import ref
from harness.manifests import is_true, plan_input, read
from harness.needs import folder
from harness.processes import Server, wait_for

TOKEN = "not-a-real-token"
POLL_SECONDS = 1
PARENT = "projects/acme/locations/europe-west1"
NAME = f"{PARENT}/rolloutKinds/stores"
THEIRS = {
    "unitKind": f"{PARENT}/unitKinds/store",
    "rolloutOrchestrationStrategy": "Google.Cloud.Simple.AllAtOnce",
    "unitFilter": "unit.labels.tier == 'gold'",
    "annotations": {"owner": "someone else"},
}
PACING = {"maxConcurrentOperationsCount": 3, "maxConcurrentOperationsPercent": {"value": "12.5"}}


@pytest.fixture(scope="module")
def real_provider(needs, request):
    needs("provider-http", "PROVIDER_HTTP_CRDS")
    api = request.getfixturevalue("crossplane").api
    api.define(*read(*folder("PROVIDER_HTTP_CRDS").glob("*.yaml")))
    secret = ref("v1", "Secret", "gcp-token", "default")
    api.apply(secret | {"stringData": {"header": f"Bearer {TOKEN}"}})
    credentials = {"source": "Secret", "secretRef": secret["metadata"] | {"key": "header"}}
    for config in [
        ref("http.m.crossplane.io/v1alpha2", "ClusterProviderConfig", "gcp"),
        ref("http.crossplane.io/v1alpha1", "ProviderConfig", "gcp"),
    ]:
        api.apply(config | {"spec": {"credentials": credentials}})
    # Its metrics port is fixed, and on every address, so it needs the suite's network namespace.
    env = {"KUBECONFIG": str(api.kubeconfig)}
    with Server("provider-http", 8080, f"--poll={POLL_SECONDS}s", env=env):
        yield


@pytest.fixture
def gcp(real_provider):
    with stand_in.serve(TOKEN) as gcp:
        yield gcp


def stores(gcp, **fields):
    entry = {
        "name": "stores",
        "project": "acme",
        "location": "europe-west1",
        "unitKind": "store",
        "providerConfigRef": {"name": "gcp"},
        "target": {"kind": "Request", "endpoint": gcp.endpoint},
    }
    return {"rolloutKinds": [entry | fields], "statusField": "rollout"}


def wait_for_reads(scenario, gcp, count=3):
    """Returns the writes that were made meanwhile."""
    start = len(gcp.calls)
    scenario.wait("the provider to poll", lambda: len(gcp.calls) >= start + count)
    return [call for call in gcp.calls[start:] if call[0] != "GET"]


def requests(scenario):
    """Those that terminate, too."""
    group = "http.m.crossplane.io" if scenario.scope(scenario.xr) else "http.crossplane.io"
    return scenario.all(ref(f"{group}/v1alpha2", "Request"))


def end_grace_periods(scenario):
    """For half a minute after a creation, even a failed one, a provider only reads."""
    marks = {f"crossplane.io/external-create-{each}": None for each in ["pending", "succeeded"]}
    for request in requests(scenario):
        scenario.api.patch_if_present(request, {"metadata": {"annotations": marks}})


def remove_the_entry(scenario):
    def are_gone():
        end_grace_periods(scenario)
        return not requests(scenario)

    scenario.recompose(scenario.step({}))
    scenario.settle()
    scenario.wait("the Requests to go", are_gone)


def wait_until_released(scenario):
    def is_released():
        scenario.reconcile()
        time.sleep(POLL_SECONDS / 4)
        return scenario.is_ready() and scenario.sequenced()[0] == "Released"

    scenario.wait("the XR to be ready", is_released)


def test_it_creates_updates_replaces_and_deletes_a_paced_rollout_kind(gcp, scenario):
    note = '" + env.HOME + "\\(.) {{ .Values.x }} null \n  <é>'
    fields = {
        "unitUpdatePacing": PACING,
        "errorBudget": {"allowedCount": 0, "allowedPercentage": 10},
        "unitFilter": "unit.name != null",
        "annotations": {"note": note, "json": '{"a": 1}', "empty": ""},
        "labels": {"Team": "Retail"},
    }
    scenario.start(stores(gcp, **fields))
    wait_until_released(scenario)
    ((name, created),) = gcp.rollout_kinds.items()
    assert created["annotations"] == fields["annotations"]
    assert created["labels"]["team"] == "retail"
    assert created["unitUpdatePacing"]["maxConcurrentOperationsCount"] == 3
    status = scenario.live()["status"]["rollout"]["rolloutKinds"]["stores"]
    assert (status["name"], status["uid"]) == (name, created["uid"])
    wait_for_reads(scenario, gcp)
    assert gcp.writes() == [("POST", 200)]

    fields |= {"unitUpdatePacing": {"maxConcurrentOperationsCount": 5}, "unitFilter": ""}
    scenario.recompose(scenario.step(stores(gcp, **fields)))
    scenario.wait("the update", lambda: gcp.masks)
    wait_until_released(scenario)
    assert gcp.rollout_kinds[name]["unitUpdatePacing"] == {"maxConcurrentOperationsCount": 5}
    assert "unitFilter" not in gcp.rollout_kinds[name]
    assert gcp.masks == ["annotations,errorBudget,labels,unitFilter,unitUpdatePacing"]

    gcp.failing["POST"] = HTTPStatus.SERVICE_UNAVAILABLE
    scenario.recompose(scenario.step(stores(gcp, **fields, unitKind="kiosk")))
    scenario.wait("a creation to fail", lambda: ("POST", 503) in gcp.calls)
    wait_for_reads(scenario, gcp)
    assert list(gcp.rollout_kinds) == [name], "the old one stays until the new one is ready"
    gcp.failing.clear()
    end_grace_periods(scenario)
    scenario.wait("the replacement", lambda: name not in gcp.rollout_kinds)
    (replacement,) = gcp.rollout_kinds.values()
    assert replacement["unitKind"] == f"{PARENT}/unitKinds/kiosk"

    remove_the_entry(scenario)
    assert gcp.rollout_kinds == {}
    assert [code for method, code in gcp.calls if method == "DELETE"] == [200, 200]


def test_it_adopts_and_leaves_alone_what_the_entry_does_not_set(gcp, scenario):
    before = gcp.store(NAME, THEIRS)
    scenario.start(stores(gcp, rolloutKindId="stores", unitUpdatePacing=PACING))
    wait_until_released(scenario)
    assert gcp.masks == ["labels,unitUpdatePacing"]
    assert gcp.rollout_kinds[NAME].items() >= (THEIRS | {"uid": before["uid"]}).items()

    gcp.rollout_kinds[NAME]["unitFilter"] = "false"
    gcp.rollout_kinds[NAME]["labels"]["goog-managed"] = "true"
    assert wait_for_reads(scenario, gcp) == []
    del gcp.rollout_kinds[NAME]["unitUpdatePacing"]
    scenario.wait("the repair", lambda: "unitUpdatePacing" in gcp.rollout_kinds[NAME])
    assert gcp.rollout_kinds[NAME]["unitFilter"] == "false"
    wait_for_reads(scenario, gcp)
    assert gcp.writes() == [("PATCH", 200)] * 2


def test_a_conflict_on_create_leads_to_adoption(gcp, scenario):
    gcp.store(NAME, THEIRS)
    gcp.failing["GET"] = HTTPStatus.SERVICE_UNAVAILABLE
    scenario.start(stores(gcp, rolloutKindId="stores"))
    scenario.wait("the conflict", lambda: ("POST", 409) in gcp.calls)
    wait_for_reads(scenario, gcp, 1)
    scenario.reconcile()
    assert not scenario.is_ready()
    gcp.failing.clear()
    wait_until_released(scenario)
    assert gcp.writes() == [("POST", 409), ("PATCH", 200)]


def test_one_of_another_unit_kind_is_never_patched_or_deleted(gcp, scenario):
    theirs = dict(gcp.store(NAME, THEIRS))
    scenario.start(stores(gcp, rolloutKindId="stores", unitKind="kiosk"))
    scenario.wait("the conflict", lambda: ("POST", 409) in gcp.calls)
    wait_for_reads(scenario, gcp, 2)
    scenario.reconcile()
    assert not scenario.is_ready()

    remove_the_entry(scenario)
    assert gcp.rollout_kinds == {NAME: theirs}
    assert set(gcp.writes()) == {("POST", 409)}


def test_a_refused_write_is_not_ready_and_a_stale_token_writes_nothing(gcp, scenario):
    gcp.store(NAME, THEIRS)
    gcp.failing["PATCH"] = HTTPStatus.BAD_REQUEST
    scenario.start(stores(gcp, rolloutKindId="stores"))
    scenario.wait("two refusals", lambda: gcp.calls.count(("PATCH", 400)) >= 2)
    scenario.reconcile()
    assert not scenario.is_ready()
    gcp.failing.clear()
    wait_until_released(scenario)

    gcp.token = "newer"
    assert wait_for_reads(scenario, gcp) == []
    (request,) = scenario.resources().values()
    assert "HTTP 401" in str(request["status"]["conditions"])
    scenario.recompose(scenario.step({}))
    wait_for_reads(scenario, gcp, 1)
    assert scenario.api.get(request), "only a 404 counts as gone"


def test_the_cluster_scoped_twin_orphans_and_takes_404_for_gone(gcp, crossplane, tmp_path):
    api = crossplane.api
    for policy in ["Orphan", "Delete"]:
        entry = stores(gcp, rolloutKindId="stores", deletionPolicy=policy)
        (request,) = plan_input(tmp_path, entry, namespaced=False).values()
        assert request["apiVersion"] == "http.crossplane.io/v1alpha2"
        api.apply(request)
        wait_for("the provider", lambda it=request: is_true(api.get(it), "Ready"))
        if policy == "Delete":
            gcp.failing["GET"] = HTTPStatus.NOT_FOUND
            gcp.failing["POST"] = HTTPStatus.SERVICE_UNAVAILABLE
        api.delete(request)
        wait_for("the Request to go", lambda it=request: not api.get(it))
        assert list(gcp.rollout_kinds) == [NAME]
    assert "DELETE" not in dict(gcp.calls)
