"""A real API server accepts the input's CRD, and what the function composes."""

import pytest
from harness.api import ApiError
from harness.manifests import EXAMPLES, INPUT, plan, plan_input, read
from harness.needs import ROOT

METADATA = {"metadata": {"name": "example", "namespace": "default"}}
WORKSPACE_GROUPS = [
    "opentofu.upbound.io",
    "opentofu.m.upbound.io",
    "tf.upbound.io",
    "tf.m.upbound.io",
]


@pytest.fixture(scope="module")
def input_crd(api):
    api.define(*read(*ROOT.glob("package/input/*.yaml")))


def test_the_examples_inputs_are_objects_of_the_crd(api, input_crd):
    compositions = read(*(example / "composition.yaml" for example in EXAMPLES))
    inputs = [step["input"] for each in compositions for step in each["spec"]["pipeline"]]
    ours = [each for each in inputs if each["apiVersion"] == INPUT["apiVersion"]]
    assert ours
    for each in ours:
        assert api.dry_run(each | METADATA).keys() >= each.keys()


def test_the_crd_refuses_an_unknown_field(api, input_crd):
    with pytest.raises(ApiError, match=r"unknown field .*rules\[0\].sequense"):
        api.dry_run(INPUT | METADATA | {"rules": [{"sequence": ["a", "b"], "sequense": []}]})


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_examples_resources_are_valid(api, example, request):
    request.getfixturevalue("tag_crds" if example.name == "tags" else "provider_crds")
    # Usages are Crossplane's kind, and the tests under its core create them.
    resources = [each for each in plan(example).values() if each["kind"] != "Usage"]
    assert resources
    for each in resources:
        api.dry_run(each)


def test_a_providers_crd_refuses_an_unknown_field(provider_crds, api):
    network = plan(ROOT / "examples/labels")["network"]
    network["spec"]["forProvider"]["labels"] = {"team": "retail"}
    with pytest.raises(ApiError, match=r"unknown field .*spec.forProvider.labels"):
        api.dry_run(network)


@pytest.mark.parametrize("policy", ["Delete", "Orphan"])
@pytest.mark.parametrize("group", WORKSPACE_GROUPS)
def test_a_workspace_is_valid(provider_crds, api, group, policy, tmp_path):
    namespaced = ".m." in group
    entry = {
        "name": "wave",
        "project": "acme-prod",
        "unitKind": "store",
        "errorBudget": {"allowedCount": 1},
        "providerConfigRef": {"name": "gcp"},
        "deletionPolicy": policy,
        "target": {"apiVersion": f"{group}/v1beta1", "kind": "Workspace"},
    }
    workspace = plan_input(tmp_path, {"rolloutKinds": [entry]}, namespaced=namespaced)["wave"]

    stored = api.dry_run(workspace)
    assert stored["apiVersion"] == f"{group}/v1beta1"
    assert stored["spec"]["providerConfigRef"]["name"] == "gcp"
    assert stored["spec"]["forProvider"]["varmap"] == workspace["spec"]["forProvider"]["varmap"]
    if namespaced:
        deletes = bool({"*", "Delete"} & set(stored["spec"]["managementPolicies"]))
    else:
        deletes = stored["spec"]["deletionPolicy"] == "Delete"
    assert deletes == (policy == "Delete")


def test_labels_are_valid_for_every_gcp_kind(provider_crds, api, tmp_path):
    schemas = {
        (f"{crd['spec']['group']}/{version['name']}", crd["spec"]["names"]["kind"]): version[
            "schema"
        ]
        for crd in provider_crds
        for version in crd["spec"]["versions"]
        if ".gcp." in crd["spec"]["group"] and version["served"]
    }
    assert schemas
    for (api_version, kind), schema in schemas.items():
        parts = schema["openAPIV3Schema"]["properties"]
        required = parts["spec"]["properties"]["forProvider"].get("required", [])
        spec = {"forProvider": dict.fromkeys(required, "example")}
        resource = {"apiVersion": api_version, "kind": kind, "spec": spec}
        labels = {"defaults": {"Team": "Données Produit"}, "ownership": True}
        sections = {"resources": [{"name": "it", "resource": resource}], "labels": labels}

        labelled = plan_input(tmp_path, sections)["it"]
        # Observing only lifts the rules about which other fields a kind requires.
        labelled["spec"]["managementPolicies"] = ["Observe"]
        stored = api.dry_run(labelled)["spec"]["forProvider"]

        # The provider reports terraformLabels for a kind that has labels, except for Cloud SQL.
        at_provider = parts["status"]["properties"]["atProvider"]
        has_labels = kind == "DatabaseInstance" or "terraformLabels" in at_provider["properties"]
        assert ("'team': 'données-produit'" in str(stored)) == has_labels, kind
