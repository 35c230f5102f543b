"""The examples, through `crossplane render`."""

import json

import pytest
from harness.features import Feature
from harness.functions import Rollout, go_function
from harness.manifests import EXAMPLES, by_key, condition, is_true, parse, plan, read, write
from harness.needs import ISOLATION, ROOT, program
from harness.processes import run

pytestmark = [pytest.mark.core, pytest.mark.crossplane_has(Feature.RENDER)]

SEQUENCER = ROOT / "examples/sequencer"
# What each example creates while nothing exists.
FIRST_WAVES = {
    "canary": {"canary-1"},
    "checks": {f"{group}-{n}" for group in ("web", "service") for n in range(1, 5)},
    "groups": {"network"},
    "labels": {"network", "database", "events"},
    "network": {"network"},
    "tags": {"subnet", "workers", "resource-group"},
    "ordering": {"config"},
    "pacing": {"edge-1", "edge-2"},
    "platform": {"network", "database"},
    "removals": {"network"},
    "rollout-kind": {"stores", "kiosks-f45d1487"},
    "shop": {"database"},
    "templates": {"assets", "backups"},
}


@pytest.fixture(scope="module")
def rollout(needs):
    needs("crossplane", "crossplane-core")
    with Rollout() as server:
        yield server


@pytest.fixture(scope="module")
def patch_and_transform(needs):
    needs("function-patch-and-transform", ISOLATION)
    with go_function("function-patch-and-transform") as server:
        yield server


def render(example, folder, servers, *options):
    functions = read(example / "functions.yaml")
    for function in functions:
        target = servers[function["metadata"]["name"]].address
        function["metadata"]["annotations"] = {
            "render.crossplane.io/runtime": "Development",
            "render.crossplane.io/runtime-development-target": target,
        }
    files = [example / "xr.yaml", example / "composition.yaml"]
    files.append(write(folder / "functions.yaml", *functions))
    engine = f"--crossplane-binary={program('crossplane-core')}"
    xrd = f"--xrd={example}/xrd.yaml"
    return run("crossplane", "render", *files, engine, xrd, *options, env={"HOME": str(folder)})


def body(resource):
    return {name: value for name, value in resource.items() if name not in {"metadata", "status"}}


@pytest.mark.parametrize("example", sorted(set(EXAMPLES) - {SEQUENCER}), ids=lambda path: path.name)
def test_an_example_renders_its_first_wave_as_planned(rollout, example, tmp_path):
    options = [f"--required-resources={path}" for path in example.glob("required-resources.yaml")]
    xr, *composed = parse(render(example, tmp_path, {"function-rollout": rollout}, *options))

    assert by_key(composed).keys() == FIRST_WAVES[example.name]
    assert is_true(xr, "Synced")
    assert is_true(xr, "Configured")
    assert not is_true(xr, "Ready")
    planned = plan(example)
    is_paced = "pacing:" in (example / "composition.yaml").read_text()
    is_waiting = is_paced or planned.keys() != FIRST_WAVES[example.name]
    assert is_true(xr, "Sequenced") != is_waiting
    for key, rendered in by_key(composed).items():
        assert body(rendered) == body(planned[key])


def test_required_templates_are_merged_and_pinned(rollout, tmp_path):
    example, servers = ROOT / "examples/templates", {"function-rollout": rollout}
    with pytest.raises(ChildProcessError, match="bucket-baseline"):
        render(example, tmp_path, servers)

    required = f"--required-resources={example}/required-resources.yaml"
    assets = by_key(parse(render(example, tmp_path, servers, required)))["assets"]
    assert assets["spec"]["forProvider"]["uniformBucketLevelAccess"] is True
    assert assets["spec"]["forProvider"]["website"] == {"mainPageSuffix": "index.html"}
    pins = json.loads(assets["metadata"]["annotations"]["rollout.fn.crossplane.io/template.pins"])
    assert {pin["name"] for pin in pins["templates"]} == {"bucket-baseline", "website"}


def test_another_functions_resource_is_withheld_and_then_released(
    rollout, patch_and_transform, tmp_path
):
    servers = {"function-rollout": rollout, "function-patch-and-transform": patch_and_transform}
    xr, *composed = parse(render(SEQUENCER, tmp_path, servers))
    assert by_key(composed).keys() == {"network"}
    assert condition(xr, "Ready")["status"] == "False"

    observed = f"--observed-resources={SEQUENCER}/observed.yaml"
    released = by_key(parse(render(SEQUENCER, tmp_path, servers, observed)))
    assert released.keys() == {"network", "subnet-apps"}
    assert released["subnet-apps"]["spec"]["forProvider"]["region"] == "europe-west1"


def test_plan_takes_renders_output(rollout, patch_and_transform, tmp_path):
    servers = {"function-rollout": rollout, "function-patch-and-transform": patch_and_transform}
    output = render(SEQUENCER, tmp_path, servers, f"--observed-resources={SEQUENCER}/observed.yaml")
    (tmp_path / "rendered.yaml").write_text(output)

    files = [SEQUENCER / "xr.yaml", SEQUENCER / "composition.yaml"]
    planned = plan(*files, f"--desired={tmp_path}/rendered.yaml")
    assert planned.keys() == {"network", "subnet-apps", "subnet-apps-network-usage"}
    assert body(planned["subnet-apps"]) == body(by_key(parse(output))["subnet-apps"])
    assert body(planned["subnet-apps"]) == body(plan(SEQUENCER)["subnet-apps"])
