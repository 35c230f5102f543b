"""Measures a real reconcile with three Go functions, and with one step of ours in their place.

It runs only when it is named:

FUNCTION_ROLLOUT=target/image/function-rollout tests/e2e/run -s reconcile_cost.py
"""

import re
import time
from contextlib import ExitStack

import pytest
import yaml
from footprint import cpu_seconds, peak_mib
from harness import provider
from harness.crossplane import Crossplane
from harness.functions import go_function, page
from harness.manifests import Object, step
from harness.needs import ISOLATION, Needs
from harness.processes import Server
from harness.scenario import Scenario

GO_FUNCTIONS = ["function-go-templating", "function-auto-ready", "function-sequencer"]
RULES = {"rules": [{"sequence": ["db-.*", "app-.*"]}]}
RECONCILES = 30


def body(name: str) -> Object:
    settings = {f"setting{number}": f"{name}-of-the-shop-in-europe" for number in range(50)}
    kind = {field: provider.WIDGET[field] for field in ["apiVersion", "kind"]}
    return kind | {"spec": {"forProvider": settings}}


def go_steps() -> list[Object]:
    annotations = {"gotemplating.fn.crossplane.io/composition-resource-name": "{{ . }}"}
    document = yaml.safe_dump(body("{{ . }}") | {"metadata": {"annotations": annotations}})
    template = (
        "{{- range .observed.composite.resource.spec.items }}\n---\n" + document + "{{ end }}"
    )
    templating = {"apiVersion": "gotemplating.fn.crossplane.io/v1beta1", "kind": "GoTemplate"}
    sequencing = {"apiVersion": "sequencer.fn.crossplane.io/v1beta1", "kind": "Input"}
    return [
        step(GO_FUNCTIONS[0], templating | {"source": "Inline", "inline": {"template": template}}),
        {"step": "ready", "functionRef": {"name": GO_FUNCTIONS[1]}},
        step(GO_FUNCTIONS[2], sequencing | RULES),
    ]


def our_step(scenario: Scenario) -> Object:
    loop = {"name": "all", "forEach": "${xr.spec.items}", "key": "${item}"}
    return scenario.step({"groups": [loop | {"template": body("${item}")}]} | RULES)


def totals(crossplane: Crossplane, servers: list[Server]) -> list[float]:
    """Reconciles, their seconds, those of them spent in calls, and the functions' CPU seconds."""
    (port,) = re.findall(r"--metrics-port=(\d+)", " ".join(crossplane.server.arguments))
    metrics = page(f"127.0.0.1:{port}", "/metrics")
    reconciles = r'controller_runtime_reconcile_time_seconds_{}\{{controller="composite/scenarios\.'
    series = [
        reconciles.format("count"),
        reconciles.format("sum"),
        r"function_run_function_seconds_sum",
    ]
    sums = [
        sum(map(float, re.findall(rf"^{name}.* (\S+)$", metrics, re.MULTILINE))) for name in series
    ]
    return [*sums, sum(map(cpu_seconds, servers))]


@pytest.mark.parametrize("functions", ["go", "ours"])
@pytest.mark.parametrize("size", [10, 100])
def test_a_settled_xr(
    scenario: Scenario, crossplane: Crossplane, needs: Needs, functions: str, size: int
) -> None:
    with ExitStack() as stack:
        servers: list[Server] = [scenario.function]
        if functions == "go":
            needs(*GO_FUNCTIONS, ISOLATION)
            certificates = crossplane.server_certificates
            servers = [stack.enter_context(go_function(it, certificates)) for it in GO_FUNCTIONS]
            for name, server in zip(GO_FUNCTIONS, servers, strict=True):
                crossplane.register(name, server)
        scenario.compose(*go_steps() if functions == "go" else [our_step(scenario)])
        scenario.create(items=[f"{['db', 'app'][n % 2]}-{n}" for n in range(size)])
        scenario.finish()
        assert len(scenario.widgets()) == size

        before = totals(crossplane, servers)
        for _ in range(RECONCILES):
            scenario.reconcile()
        # The last one is counted once it has returned.
        time.sleep(2)
        after = totals(crossplane, servers)
        count, *seconds = (end - start for start, end in zip(before, after, strict=True))
        assert count >= RECONCILES
        whole, calls, cpu = (1000 * each / count for each in seconds)
        print(
            f"\n{size} resources, {functions}: {whole:.0f} ms a reconcile, {calls:.1f} ms in calls, "
            f"{cpu:.1f} ms of the functions' CPU, {sum(map(peak_mib, servers)):.0f} MiB"
        )
