"""A canary that is Ready is still stopped by its check."""

import pytest
from harness import checks, prometheus, provider
from harness.api import ref
from harness.features import Feature
from harness.manifests import is_true, read
from harness.needs import folder
from harness.pacing import members, overrule, provide_until_released, start_change, web
from harness.processes import Server
from harness.tokens import ACCEPTANCE, kubectl

pytestmark = pytest.mark.usefixtures("kubectl")
in_a_namespace = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)


def checked_by(check, **sections):
    return web([{"count": 1, "checks": [check["name"]]}]) | {"checks": [check]} | sections


def wait_for_the_rest(scenario, image):
    scenario.wait("the next stage", lambda: scenario.settings("image")["web-2"] == image)


def fail_job(api, job):
    failed = {"status": "True", "reason": "BackoffLimitExceeded"}
    conditions = [failed | {"type": kind} for kind in ["FailureTarget", "Failed"]]
    api.set_status(job, {"conditions": conditions, "startTime": provider.TIME})


@in_a_namespace
def test_a_failed_job_stops_a_ready_canary_until_it_is_run_again(scenario):
    smoke = checks.of_example("smoke")
    start_change(scenario, checked_by(smoke), replicas=3)
    scenario.make_ready("web-1")
    first, canary = checks.only_run(scenario, smoke), scenario.widgets()["web-1"]
    (container,) = first["spec"]["template"]["spec"]["containers"]
    assert container["args"][2:] == [f"http://{canary['metadata']['name']}/cart"]

    fail_job(scenario.api, first)
    checks.wait_for_failure(scenario, first)
    # A Job's template can't be changed, so the XR would not be Synced if a hold tried to.
    scenario.settle()
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("Paused", ["web-1"])
    assert is_true(scenario.widgets()["web-1"], "Ready")
    assert scenario.is_ready()
    assert checks.only_run(scenario, smoke)["metadata"]["generation"] == 1

    provider.make_ready(scenario.api, checks.retry(scenario, smoke, first))
    wait_for_the_rest(scenario, "v2")
    scenario.wait("the Job to go", lambda: not checks.runs(scenario, smoke))
    provide_until_released(scenario, "v2", 3)


def test_a_check_that_times_out_is_accepted_by_its_token(scenario):
    slow = {"name": "slow", "timeout": "3s", "resource": provider.widget(image="probe")}
    start_change(scenario, checked_by(slow), replicas=2)
    provider.make_ready(scenario.api, scenario.widgets()["web-1"])
    scenario.wait("the timeout", lambda: "which has timed out" in scenario.sequenced()[1])
    scenario.settle()
    assert (scenario.reason(), scenario.running("v2")) == ("Paused", members(1))

    overrule(scenario, ACCEPTANCE)
    wait_for_the_rest(scenario, "v2")
    scenario.wait("the check to go", lambda: not checks.runs(scenario, slow))


@in_a_namespace
def test_a_status_that_is_no_subresource_is_left_to_its_controller(scenario):
    """The CRD stands in for Argo Rollouts', and the test for its controller."""
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    spec = {
        "group": "argoproj.io",
        "scope": "Namespaced",
        "names": {"kind": "AnalysisRun", "plural": "analysisruns"},
        "versions": [version | {"schema": {"openAPIV3Schema": schema}}],
    }
    crd = ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "analysisruns.argoproj.io")
    scenario.api.define(crd | {"spec": spec})
    latency = checks.of_example("latency")
    start_change(scenario, checked_by(latency, variables={"prometheus": "unused"}), replicas=2)
    scenario.make_ready("web-1")

    run = checks.only_run(scenario, latency)
    scenario.api.patch(run, {"status": {"phase": "Running"}})
    scenario.settle()
    run = checks.only_run(scenario, latency)
    owners = [
        it["manager"] for it in run["metadata"]["managedFields"] if "f:status" in it["fieldsV1"]
    ]
    assert (scenario.reason(), run["status"], len(owners)) == ("Soaking", {"phase": "Running"}, 1)

    scenario.api.patch(run, {"status": {"phase": "Successful"}})
    wait_for_the_rest(scenario, "v2")


@pytest.fixture
def metrics(needs, crossplane, tmp_path):
    needs("prometheus", "provider-http", "PROVIDER_HTTP_CRDS")
    api = crossplane.api
    api.define(*read(*folder("PROVIDER_HTTP_CRDS").glob("*.yaml")))
    config = ref("http.m.crossplane.io/v1alpha2", "ClusterProviderConfig", "default")
    api.apply(config | {"spec": {"credentials": {"source": "None"}}})
    # Its metrics port is fixed, and on every address, so it needs the suite's network namespace.
    provider_http = Server("provider-http", 8080, env={"KUBECONFIG": str(api.kubeconfig)})
    with provider_http, prometheus.serve(tmp_path) as served:
        yield served


@in_a_namespace
def test_prometheus_passes_a_canary_only_with_traffic_and_few_errors(metrics, scenario):
    errors = checks.of_example("errors")
    start_change(scenario, checked_by(errors, variables={"prometheus": metrics.url}), replicas=2)
    canary, other = (scenario.widgets()[key] for key in ["web-1", "web-2"])
    metrics.count_requests(scenario.name, other["metadata"]["name"], 500)
    provider.make_ready(scenario.api, canary)
    without_traffic = checks.only_run(scenario, errors)
    checks.wait_for_failure(scenario, without_traffic)

    metrics.count_requests(scenario.name, canary["metadata"]["name"], 200)
    scenario.outlast(3)
    status = checks.only_run(scenario, errors)["status"]
    assert (status["response"]["statusCode"], status["failed"]) == (200, 1)
    assert (scenario.reason(), scenario.ever_ran("v2")) == ("Paused", ["web-1"])

    kubectl(scenario.api, checks.wait_for_failure(scenario, without_traffic))
    wait_for_the_rest(scenario, "v2")
    scenario.wait("the request to go", lambda: not checks.runs(scenario, errors))
    provide_until_released(scenario, "v2", 2)

    metrics.count_requests(scenario.name, canary["metadata"]["name"], 503)
    scenario.change(image="v3")
    provider.make_ready(scenario.api, scenario.widgets()["web-1"], image="v3")
    checks.wait_for_failure(scenario, checks.only_run(scenario, errors))
    scenario.settle()
    assert (scenario.is_ready(), scenario.ever_ran("v3")) == (True, ["web-1"])


@pytest.mark.parametrize(
    "resource",
    [
        {"apiVersion": "batch/v1", "kind": "Jbo", "spec": {}},
        pytest.param(
            {
                "apiVersion": "batch/v1",
                "kind": "Job",
                "spec": {"template": {"spec": {"containerz": []}}},
            },
            marks=in_a_namespace,
        ),
    ],
    ids=["kind", "field"],
)
def test_a_check_that_fails_every_reconcile_times_out_and_is_accepted(scenario, resource):
    check = {"name": "smoke", "timeout": "2s", "resource": resource}
    start_change(scenario, web([{"count": 1, "checks": ["smoke"]}]) | {"checks": [check]}, 2)
    provider.make_ready(scenario.api, scenario.widgets()["web-1"], image="v2")
    scenario.wait("the timeout", lambda: scenario.reason() == "Paused" or scenario.reconcile())
    assert scenario.ever_ran("v2") == ["web-1"]
    overrule(scenario, ACCEPTANCE)
    scenario.wait("the rest", lambda: scenario.ever_ran("v2") == ["web-1", "web-2"])
