"""`status`, `approve`, `suspend` and `resume`."""

import json
import re
from pathlib import Path

import pytest
from harness import provider
from harness.api import Api, ref
from harness.commands import audited, command, guest, output
from harness.crossplane import Crossplane
from harness.features import Feature
from harness.fleet import Fleet
from harness.functions import Rollout
from harness.manifests import FIXTURES, INPUT, KEY, LEDGER, OUR_PREFIX, read, step
from harness.needs import ROOT
from harness.pacing import GATE, IMAGE, members, start_change, stop_at_the_gate, web
from harness.processes import free_port, run, wait_for
from harness.provider import widget
from harness.scenario import Scenario
from test_protection import with_data

NAMESPACED = pytest.mark.crossplane_has(Feature.NAMESPACED_XRS)


def address(scenario: Scenario) -> list[str]:
    return [f"{scenario.xr['kind']}/{scenario.xr['metadata']['name']}", "-n", scenario.name]


def test_a_pipeline_waits_approves_and_waits_again(scenario: Scenario) -> None:
    stop_at_the_gate(scenario, web(GATE), replicas=3)
    admin, xr = scenario.api.kubeconfig, address(scenario)
    stopped = command(admin, "status", *xr, "--wait")
    assert (stopped.returncode, "approve the stage of web-1" in stopped.stdout) == (3, True)
    assert "AwaitingApproval" in output(admin, "status", "-A")
    assert 'wait_seconds_count{state="AwaitingApproval"}' in scenario.function.page("/metrics")

    assert command(admin, "approve", *xr, answer="n\n").returncode == 1
    scenario.settle()
    assert scenario.running("v2") == members(1)
    assert command(admin, "approve", *xr, answer="y\n").returncode == 0
    assert command(admin, "status", *xr, "--wait", "--timeout=3s").returncode == 1
    scenario.finish()
    final = json.loads(output(admin, "status", *xr, "--wait", "-o", "json"))
    assert (final["state"], final["groups"][0]["updated"], final["offers"]) == ("Released", 3, [])


def test_a_wait_trusts_no_reconcile_that_began_before_the_edit(
    scenario: Scenario, crossplane: Crossplane
) -> None:
    with Rollout(crossplane.server_certificates) as later:
        crossplane.register(f"{scenario.name}-later", later)
        scenario.compose(scenario.step(web(GATE)), step(f"{scenario.name}-later", INPUT))
        scenario.create(replicas=3, image="v1")
        scenario.finish()

        later.stall()
        calls = scenario.function.calls_answered()
        scenario.edit(poke=0)
        wait_for("the first step", lambda: scenario.function.calls_answered() > calls)
        scenario.edit(image="v2")
        scenario.function.stall()
        later.resume()
        arguments = ["status", *address(scenario), "--wait", "--timeout=6s"]
        waited = command(scenario.api.kubeconfig, *arguments)
        scenario.function.resume()
    assert (waited.returncode, "has not finished" in waited.stderr) == (1, True)


@NAMESPACED
def test_a_tenant_steers_with_rights_in_one_namespace(scenario: Scenario) -> None:
    scenario.start(web(GATE), replicas=3, image="v1")
    scenario.finish()
    xr, reading = address(scenario), [("e2e.example.org", "scenarios", "get list")]
    tenant = guest(scenario.api, scenario.name, *reading, ("", "configmaps", "list"))
    wait_for("the rights", lambda: command(tenant, "status", *xr).returncode == 0)
    for refused in [["suspend", *xr], ["status", "-A"]]:
        assert "a right is missing: " in command(tenant, *refused).stderr

    writing = ("e2e.example.org", "scenarios", "get list patch")
    guest(scenario.api, scenario.name, writing, ("", "configmaps", "list"))
    wait_for("the right to patch", lambda: command(tenant, "suspend", *xr).returncode == 0)
    scenario.change(image="v2")
    assert (scenario.reason(), scenario.running("v2")) == ("Suspended", set())
    assert "Suspended" in output(tenant, "status", "-n", scenario.name)
    output(tenant, "resume", *xr)
    scenario.settle()
    output(tenant, "approve", *xr, "--all", "--yes")
    scenario.finish()
    assert scenario.running("v2") == members(1, 2, 3)


@NAMESPACED
def test_data_is_lost_only_by_a_token_that_is_named(scenario: Scenario) -> None:
    scenario.start(with_data(scenario, "data"))
    scenario.finish()
    assert not scenario.ledger()
    scenario.recompose(scenario.step({}))
    scenario.settle()
    admin, xr = scenario.api.kubeconfig, address(scenario)
    assert "LOSE THE DATA of data" in output(admin, "status", "-n", scenario.name)
    assert command(admin, "approve", *xr, "--yes").returncode == 1

    (offer,) = json.loads(output(admin, "status", *xr, "-o", "json"))["offers"]
    output(admin, "approve", *xr, "--yes", "--token", offer["token"])
    scenario.wait("the removal", lambda: not scenario.resources() and not scenario.ledger())


def test_a_failure_that_only_a_rule_waits_for_can_be_accepted(scenario: Scenario) -> None:
    resources = [{"name": key, "resource": widget(image=IMAGE)} for key in ["db", "app"]]
    scenario.start({"resources": resources, "rules": [{"sequence": ["db", "app"]}]}, image="v1")
    scenario.finish()
    scenario.change(image="v2")
    provider.make_unsynced(scenario.api, scenario.resources()["db"])
    scenario.settle()
    shown = output(scenario.api.kubeconfig, "approve", *address(scenario), "--yes")
    assert "go on although db is not healthy" in shown
    scenario.wait("the update", lambda: scenario.running("v2") == {"db", "app"})


@pytest.mark.crossplane_has(Feature.OPERATIONS)
def test_a_fleet_is_named_by_its_composition(fleet: Fleet) -> None:
    fleet.enrol(pacing={"stages": GATE})
    fleet.publish("v2")
    fleet.wait_until("v2", "AwaitingApproval")
    admin, name = fleet.api.kubeconfig, f"composition/{fleet.name}"
    assert name in output(admin, "status", "-A")
    output(admin, "suspend", name)
    output(admin, "approve", name, "--yes")
    fleet.wait_until("v2", "Suspended")
    assert fleet.on("v2") == ["t1"]
    output(admin, "resume", name)
    fleet.wait_until("v2", "Released", updated=3)


@pytest.mark.crossplane_has(Feature.OPERATIONS)
def test_a_suspended_fleet_holds_the_next_edit_too(fleet: Fleet) -> None:
    fleet.enrol()
    admin, name = fleet.api.kubeconfig, f"composition/{fleet.name}"
    output(admin, "suspend", name)
    fleet.publish("v2")
    fleet.wait_until("v2", "Suspended")
    assert fleet.on("v2") == []
    output(admin, "resume", name)
    fleet.wait_until("v2", "Released", updated=3)
    fleet.publish("v1")
    fleet.wait_until("v1", "Released", updated=3)


@NAMESPACED
def test_two_hundred_xrs_are_listed_in_pages(scenario: Scenario) -> None:
    """Their kind has a plain CRD, so that Crossplane leaves the frozen ledgers alone."""
    api, namespace = scenario.api, scenario.name
    api.define(*read(FIXTURES / "plain-crd.yaml"))
    (frozen,) = read(ROOT / "tests/fixtures/ledger-v1.yaml")
    for number in range(200):
        name = f"xr-{number}"
        references = [{"apiVersion": "v1", "kind": "ConfigMap", "name": name}]
        xr = api.apply(
            ref("plain.example.org/v1", "Plain", name, namespace)
            | {"spec": {"resourceRefs": references}}
        )
        owner = {"apiVersion": xr["apiVersion"], "kind": "Plain", "name": name}
        ledger = ref("v1", "ConfigMap", name, namespace)
        ledger["metadata"] |= {
            "labels": {LEDGER: "v1", f"{OUR_PREFIX}state": "AwaitingApproval"},
            "annotations": {KEY: LEDGER},
            "ownerReferences": [owner | {"uid": xr["metadata"]["uid"]}],
        }
        api.apply(ledger | {"data": {"ledger": frozen["awaitingApproval"]}})
    tenant = guest(
        api, namespace, ("plain.example.org", "plains", "list"), ("", "configmaps", "list")
    )
    wait_for("the rights", lambda: command(tenant, "status", "-n", namespace).returncode == 0)
    for kind in [[], ["plains"]]:
        rows = output(tenant, "status", *kind, "-n", namespace).splitlines()[1:]
        assert (len(rows), all("approve the stage of web-2" in row for row in rows)) == (200, True)
    assert any("continue=" in each["requestURI"] for each in audited(api))


@NAMESPACED
@pytest.mark.usefixtures("kubectl")
def test_the_printer_columns_show_the_rollout(scenario: Scenario) -> None:
    (xrd,) = read(FIXTURES / "scenario-xrd.yaml")
    xrd["metadata"]["name"] = "columns.e2e.example.org"
    xrd["spec"]["names"] = {"kind": "Column", "plural": "columns"}
    xrd["spec"]["versions"][0] |= read(ROOT / "deploy/gitops/printer-columns.yaml")[0]
    scenario.api.define(xrd)
    scenario.xr["kind"] = "Column"
    stop_at_the_gate(scenario, web(GATE), replicas=2)
    shown = run("kubectl", "get", "columns", "-A", "--kubeconfig", scenario.api.kubeconfig)
    header, row = (line.split() for line in shown.splitlines())
    assert [row[header.index(name)] for name in ["ROLLOUT", "HEALTHY"]] == [
        "AwaitingApproval",
        "True",
    ]


def test_what_is_missing_is_named(api: Api, tmp_path: Path) -> None:
    unreachable = tmp_path / "kubeconfig"
    (config,) = read(api.kubeconfig)
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    unreachable.write_text(json.dumps(config))
    for kubeconfig, arguments, said in [
        (api.kubeconfig, ["status", "shop/a"], 'the cluster has no kind "shop"'),
        (
            api.kubeconfig,
            ["resume", "configmap/a"],
            'there is no ConfigMap "a" in the namespace default',
        ),
        (api.kubeconfig, ["suspend", "namespace/default"], "is no XR"),
        (api.kubeconfig, ["status", "--context=other"], "cannot use the kubeconfig"),
        (tmp_path / "absent", ["status"], "cannot use the kubeconfig"),
        (unreachable, ["status"], "cannot reach the cluster"),
    ]:
        done = command(kubeconfig, *arguments)
        assert (done.returncode > 0, said in done.stderr) == (True, True), done.stderr


def test_the_recipe_for_a_page(scenario: Scenario) -> None:
    start_change(scenario, web(GATE), replicas=2)
    provider.make_failed(scenario.api, scenario.resources()["web-1"])
    scenario.settle()
    recipe = (ROOT / "docs/recipes.md").read_text().split("## When you are paged")[1]
    lines = re.findall(r"function-rollout ([^`\n]+)", recipe.split("\n## ")[0])
    here = " ".join(address(scenario))
    listed, shown, _ = (
        command(scenario.api.kubeconfig, *it.replace("shop/shop -n team", here).split(), answer="y")
        for it in lines
    )
    assert re.search(rf"{scenario.xr['metadata']['name']} +Paused", listed.stdout)
    assert re.search(r"web-1 +Failed", shown.stdout)
    scenario.wait("the next member", lambda: "web-2" in scenario.running("v2"))
