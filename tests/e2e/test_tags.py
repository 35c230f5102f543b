"""AWS and Azure tags, against the providers' own CRDs."""

import pytest
from harness.features import Feature
from harness.manifests import is_true, plan_input

LABELS = {
    "defaults": {"CostCenter": 1042, "app.io/Team": "R&D"},
    "ownership": True,
    "children": True,
    "paths": [{"match": [".*"], "path": "metadata.labels"}],
}
OWNER = {"crossplane-composite": "shop", "crossplane-namespace": "default"}
COMMON = OWNER | {"crossplane-resource": "it", "CostCenter": "1042"}
AWS = COMMON | {"app.io/Team": "R-D"}
AZURE = COMMON | {"app.io-Team": "R&D"}
ELB = {"kubernetes.io/role/elb": "1"}
NAME = {"key": "Name", "value": "a (b)", "propagateAtLaunch": False}
AWS_LIST = [{"key": key, "value": AWS[key], "propagateAtLaunch": True} for key in sorted(AWS)]

# By kind: its group, what it has itself, and what it must end with.
KINDS = {
    "VPC": ("ec2.aws", {}, {"tags": AWS}),
    "Subnet": ("ec2.aws", {"tags": ELB}, {"tags": AWS | ELB}),
    "LaunchTemplate": (
        "ec2.aws",
        {"tagSpecifications": [{"resourceType": "volume"}]},
        {"tags": AWS, "tagSpecifications": [{"resourceType": "volume", "tags": AWS}]},
    ),
    "AutoscalingGroup": ("autoscaling.aws", {"tag": [NAME]}, {"tag": [NAME, *AWS_LIST]}),
    "ResourceGroup": ("azure", {}, {"tags": AZURE}),
    "Account": ("storage.azure", {"tags": {"On": True}}, {"tags": AZURE | {"On": "true"}}),
}


def required(kind):
    """The fields without which the API server refuses it."""
    more = {
        "AutoscalingGroup": {"minSize": 1, "maxSize": 2},
        "Account": {"accountTier": "Standard", "accountReplicationType": "LRS"},
    }
    is_aws = KINDS[kind][0].endswith("aws")
    return ({"region": "eu-west-1"} if is_aws else {"location": "westeurope"}) | more.get(kind, {})


def resource(kind):
    group, own, _ = KINDS[kind]
    spec = {"forProvider": required(kind) | own}
    return {"apiVersion": f"{group}.m.upbound.io/v1beta1", "kind": kind, "spec": spec}


@pytest.mark.parametrize("kind", KINDS)
def test_tags_are_valid(tag_crds, api, kind, tmp_path):
    sections = {"resources": [{"name": "it", "resource": resource(kind)}], "labels": LABELS}
    stored = api.dry_run(plan_input(tmp_path, sections)["it"])
    assert stored["spec"]["forProvider"] == required(kind) | KINDS[kind][2]
    assert stored["metadata"]["labels"].items() >= AWS.items()


def test_the_api_server_takes_any_text_as_a_kubernetes_label(tag_crds, api, tmp_path):
    texts = ["", "-", "日本", "a/b/c", "A.io/b", "a..b/c", "/a", "a/", " a b ", "é" * 70, "a" * 300]
    labels = LABELS | {"defaults": {text: text for text in texts}}
    sections = {"resources": [{"name": "it", "resource": resource("VPC")}], "labels": labels}
    stored = api.dry_run(plan_input(tmp_path, sections)["it"])
    assert len(stored["metadata"]["labels"]) > len(texts)


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_changed_tag_spares_the_providers_own(tag_crds, scenario):
    resources = [{"name": kind.lower(), "resource": resource(kind)} for kind in KINDS]
    labels = {"defaults": {"Version": "${xr.spec.image}"}}
    scenario.start({"resources": resources, "labels": labels}, image="v1")
    scenario.settle()
    providers = {"crossplane-name": "vpc"}
    scenario.api.patch(scenario.resources()["vpc"], {"spec": {"forProvider": {"tags": providers}}})

    scenario.change(image="v2")
    scenario.settle()
    live = {key: each["spec"]["forProvider"] for key, each in scenario.resources().items()}
    assert live["vpc"]["tags"] == providers | {"Version": "v2"}
    assert live["resourcegroup"]["tags"] == {"Version": "v2"}
    version = {"key": "Version", "value": "v2", "propagateAtLaunch": False}
    assert live["autoscalinggroup"]["tag"] == [NAME, version]
    assert is_true(scenario.live(), "Configured")


def test_an_observed_resource_gets_only_kubernetes_labels(tag_crds, api, tmp_path):
    observed = resource("VPC")
    observed["spec"]["managementPolicies"] = ["Observe"]
    sections = {"resources": [{"name": "it", "resource": observed}], "labels": LABELS}
    stored = api.dry_run(plan_input(tmp_path, sections)["it"])
    assert stored["spec"]["forProvider"] == required("VPC")
    assert stored["metadata"]["labels"].items() >= AWS.items()


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_the_providers_tags_leave_an_immutable_member_current(tag_crds, scenario):
    group = {"name": "vpc", "replicas": 1, "template": resource("VPC"), "pacing": {}}
    paths = [{"match": ["group/vpc"], "path": "spec.forProvider.tags", "immutable": True}]
    labels = {"defaults": {"Version": "${xr.spec.image}"}, "paths": paths}
    scenario.start({"groups": [group], "labels": labels}, image="v1")
    scenario.settle()
    scenario.finish()
    before = scenario.resources()["vpc-1"]
    providers = {"crossplane-name": "vpc"}
    scenario.api.patch(before, {"spec": {"forProvider": {"tags": providers}}})

    scenario.change(image="v2")
    after = scenario.resources()["vpc-1"]
    assert after["spec"]["forProvider"]["tags"] == providers | {"Version": "v1"}
    revision = "rollout.fn.crossplane.io/revision"
    assert after["metadata"]["annotations"][revision] == before["metadata"]["annotations"][revision]


@pytest.mark.crossplane_has(Feature.NAMESPACED_RESOURCES)
def test_a_held_member_keeps_its_list_of_tags(tag_crds, scenario):
    template = resource("AutoscalingGroup")
    group = {"name": "pool", "replicas": 2, "template": template, "pacing": {"maxConcurrent": 1}}
    labels = {"defaults": {"Version": "${xr.spec.image}"}}
    # The provider is asynchronous and mirrors no list, so only time settles a member.
    scenario.start({"groups": [group], "labels": labels, "settleTime": "1s"}, image="v1")
    scenario.settle()
    scenario.finish()

    def values():
        live = scenario.resources()
        lists = (live[key]["spec"]["forProvider"]["tag"] for key in sorted(live))
        return [[tag["value"] for tag in tags] for tags in lists]

    scenario.change(image="v2")
    assert values() == [[NAME["value"], "v2"], [NAME["value"], "v1"]]
    scenario.finish()
    assert values() == [[NAME["value"], "v2"]] * 2


@pytest.mark.parametrize("kind", ["VPC", "ResourceGroup"])
@pytest.mark.crossplane_has(Feature.SCHEMAS)
def test_tags_are_discovered_in_a_providers_schema(tag_crds, scenario, kind):
    """The real CRD, under a service that the table lacks."""
    (real,) = (crd for crd in tag_crds if crd["spec"]["names"]["kind"] == kind)
    group = f"unlisted.{KINDS[kind][0].split('.')[-1]}.m.upbound.io"
    name = f"{real['spec']['names']['plural']}.{group}"
    crd = real | {"metadata": {"name": name}, "spec": real["spec"] | {"group": group}}
    scenario.api.define(crd)
    unlisted = resource(kind) | {"apiVersion": f"{group}/v1beta1"}
    labels = {"defaults": {"Team": "Retail"}, "discover": True}
    scenario.start({"resources": [{"name": "it", "resource": unlisted}], "labels": labels})
    scenario.settle()

    scenario.wait_for_schema(
        crd, lambda: "tags" in scenario.resources()["it"]["spec"]["forProvider"]
    )
    assert scenario.resources()["it"]["spec"]["forProvider"]["tags"] == {"Team": "Retail"}
