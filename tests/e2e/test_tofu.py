"""The Workspace's module and varmap, applied by tofu against a stand-in provider."""

import json

import pytest
from harness import terraform_plugin
from harness.manifests import plan_input
from harness.processes import run

AWKWARD = 'a ${file("secret")} %{ if true }b%{ endif } $${c} "quoted" \\n\nsecond line, é'
MINIMAL = {"name": "wave", "project": "acme-prod", "unitKind": "store", "rolloutKindId": "wave"}


@pytest.fixture
def apply(needs, tmp_path):
    needs("tofu")

    def apply(entry, spec=None, provider="google-beta", edit=lambda module: module):
        """The resource's arguments and the module's outputs."""
        workspace = plan_input(tmp_path, {"rolloutKinds": [entry]}, spec=spec)["wave"]
        for_provider = workspace["spec"]["forProvider"]
        # As provider-opentofu lays them out.
        (tmp_path / "main.tf").write_text(edit(for_provider["module"]))
        (tmp_path / "varmap.tfvars.json").write_text(json.dumps(for_provider["varmap"]))
        with terraform_plugin.serve(provider, tmp_path / "s") as env:
            options = ["-auto-approve", "-no-color", "-var-file=varmap.tfvars.json"]
            run("tofu", "apply", *options, env=env, cwd=tmp_path)
        state = json.loads((tmp_path / "terraform.tfstate").read_text())
        outputs = {name: each["value"] for name, each in state["outputs"].items()}
        return state["resources"][0]["instances"][0]["attributes"], outputs

    return apply


def test_every_value_arrives_unchanged(apply):
    unit_filter = "unit.labels.tier == \"${var.project}\"\n  && unit.name != '%{x}'"
    entry = MINIMAL | {
        "location": "europe-west1",
        "rolloutOrchestrationStrategy": "Google.Cloud.Simple.AllAtOnce",
        "updateUnitKindStrategy": "UPDATE_UNIT_KIND_STRATEGY_NEVER",
        "errorBudget": {"allowedCount": 2, "allowedPercentage": 10},
        "unitFilter": "${xr.spec.filter}",
        "labels": {"Team": "Retail"},
        "annotations": "${xr.spec.annotations}",
    }
    annotations = {"note": AWKWARD, "${var.project}": "a key"}

    arguments, outputs = apply(entry, {"filter": unit_filter, "annotations": annotations})

    assert arguments.pop("labels")["team"] == "retail"
    assert arguments == terraform_plugin.REPORTED | {
        "project": "acme-prod",
        "location": "europe-west1",
        "rollout_kind_id": "wave",
        "unit_kind": "projects/acme-prod/locations/europe-west1/unitKinds/store",
        "rollout_orchestration_strategy": "Google.Cloud.Simple.AllAtOnce",
        "update_unit_kind_strategy": "UPDATE_UNIT_KIND_STRATEGY_NEVER",
        "error_budget": [{"allowed_count": 2, "allowed_percentage": 10}],
        "unit_filter": unit_filter,
        "annotations": annotations,
    }
    assert outputs == terraform_plugin.REPORTED


@pytest.mark.parametrize("provider", ["google-beta", "google"])
def test_what_is_not_set_stays_unset(apply, provider):
    arguments, _ = apply(MINIMAL | {"target": {"terraformProvider": provider}}, provider=provider)

    assert arguments["error_budget"] == []
    for name in ["update_unit_kind_strategy", "unit_filter", "annotations"]:
        assert arguments[name] is None


def test_half_an_error_budget_is_enough(apply):
    arguments, _ = apply(MINIMAL | {"errorBudget": {"allowedCount": 1}})
    assert arguments["error_budget"] == [{"allowed_count": 1, "allowed_percentage": None}]


def test_the_stand_in_refuses_an_unknown_argument(apply):
    with pytest.raises(ChildProcessError, match="Unsupported argument"):
        apply(MINIMAL, edit=lambda module: module.replace("  unit_filter ", "  filter "))
