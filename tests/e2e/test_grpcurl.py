"""A client that knows the protocol only by reflection."""

import json

import pytest
from harness.functions import Rollout
from harness.manifests import INPUT
from harness.processes import run

SERVICES = [f"apiextensions.fn.proto.{v}.FunctionRunnerService" for v in ["v1", "v1beta1"]]
CONFIG_MAP = {"apiVersion": "v1", "kind": "ConfigMap"}
# So that a body gets no marks.
ONLY_CREATION = {"orderUpdates": False, "orderRemovals": False}
REQUEST = {
    "meta": {"tag": "from-grpcurl"},
    "input": INPUT | ONLY_CREATION | {"rules": [{"sequence": ["first", "second"]}]},
    "desired": {"resources": {key: {"resource": CONFIG_MAP} for key in ["first", "second"]}},
}


@pytest.fixture(scope="module")
def address(needs):
    needs("grpcurl")
    with Rollout() as server:
        yield server.address


def call(address, method, request):
    return json.loads(run("grpcurl", "-plaintext", "-d", json.dumps(request), address, method))


@pytest.mark.parametrize("service", SERVICES)
def test_a_service_is_listed_described_and_called(address, service):
    assert service in run("grpcurl", "-plaintext", address, "list").split()
    assert "rpc RunFunction" in run("grpcurl", "-plaintext", address, "describe", service)

    response = call(address, f"{service}/RunFunction", REQUEST)
    assert response["meta"]["tag"] == "from-grpcurl"
    assert response["desired"]["resources"] == {"first": {"resource": CONFIG_MAP}}


@pytest.mark.parametrize("service", ["", *SERVICES])
def test_health_is_serving(address, service):
    health = call(address, "grpc.health.v1.Health/Check", {"service": service})
    assert health == {"status": "SERVING"}
