"""Measures the figures behind deploy/runtime-config.yaml. It runs only when it is named:

FUNCTION_ROLLOUT=target/image/function-rollout tests/e2e/run -s footprint.py
"""

import os
import re
import time
from pathlib import Path

import grpc  # type: ignore[import-untyped, import-not-found, unused-ignore]
from harness.functions import Rollout
from harness.manifests import INPUT, read
from harness.needs import ROOT
from harness.processes import Server
from harness.protobuf import field, struct
from harness.scenario import Scenario

RUN_FUNCTION = "/apiextensions.fn.proto.v1.FunctionRunnerService/RunFunction"


def peak_mib(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def cpu_seconds(server: Server) -> float:
    user, system = Path(f"/proc/{server.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def configured_mib(bound: str) -> int:
    (config,) = read(ROOT / "deploy/runtime-config.yaml")
    (container,) = config["spec"]["deploymentTemplate"]["spec"]["template"]["spec"]["containers"]
    return int(container["resources"][bound]["memory"].removesuffix("Mi"))


def test_a_fleet_fits_the_request(scenario: Scenario) -> None:
    server, xrs, members, calls = scenario.function, 50, 20, 500
    print(f"\nidle: {peak_mib(server):.1f} MiB")
    (example,) = read(ROOT / "examples/pacing/composition.yaml")
    step_input = example["spec"]["pipeline"][0]["input"] | {"waitingTTL": "1s"}
    step_input["groups"][0]["pacing"] = {"maxConcurrent": members}
    scenario.compose(scenario.step(step_input))
    for number in range(xrs):
        scenario.xr["metadata"]["name"] = f"edge-{number}"
        scenario.create(replicas=members, image="edge:1")
    scenario.wait("the last XR's members", lambda: "status" in scenario.live())

    first, before, start = server.calls_answered(), cpu_seconds(server), time.monotonic()
    while server.calls_answered() < first + calls and time.monotonic() < start + 100:
        time.sleep(2)
    made, used = server.calls_answered() - first, cpu_seconds(server) - before
    print(
        f"{xrs} XRs of {members} Deployments: {peak_mib(server):.1f} MiB, {made} calls, "
        f"{made / (time.monotonic() - start):.1f} a second, {1000 * used / made:.1f} ms of CPU each"
    )
    assert peak_mib(server) < configured_mib("requests")


def test_a_burst_of_large_requests_fits_the_limit() -> None:
    data = {f"key-{number}": "x" * 64 for number in range(20)}
    body = field(1, struct({"apiVersion": "v1", "kind": "ConfigMap", "data": data}))
    state = b"".join(field(2, field(1, f"map-{number}") + field(2, body)) for number in range(1000))
    request = field(2, state) + field(3, state) + field(4, struct(INPUT))

    with Rollout() as server, grpc.insecure_channel(server.address) as channel:
        call = channel.unary_unary(RUN_FUNCTION)
        for _ in range(5):
            # As many as Crossplane makes at once.
            for answer in [call.future(request) for _ in range(100)]:
                assert len(answer.result()) > len(state)
        print(f"\n100 calls at once, of {len(request) / 2**20:.1f} MiB: {peak_mib(server):.1f} MiB")
        assert peak_mib(server) < configured_mib("limits")
